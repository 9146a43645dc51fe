"""Constant operands, which are packed once: every spelling, side, layout and type."""

from e2e.cases import Group
from e2e.constants import KINDS
from e2e.contraction import Contraction
from e2e.harness import on_every_device

MATMUL, BY_ROWS = "mk,kn->mn", "mk,nk->mn"


def weights(name, equation, columns, terms, types="f32 f32 f32", kind="resource", **options):
    """One packed form must serve every count of rows."""
    sizes = [(rows, columns, terms) for rows in (1, 0, 2, 7, 33, 70)]
    return Contraction(name, equation, sizes, types, "m", constants={1: kind}, **options)


def packed(types):
    name = "weights_" + types.replace(" ", "_")
    return [
        weights(name, MATMUL, 131, 1603, types).case(),
        weights(f"{name}_by_rows", BY_ROWS, 1031, 37, types, accumulate=True).case(),
    ]


SPELLINGS = [
    Contraction(f"{side}_{kind}", MATMUL, [(19, 35, 23)], op="matmul", constants={position: kind})
    for kind in KINDS
    for position, side in enumerate(("left", "right"))
]

PLACES = [
    Contraction("both_constant", MATMUL, [(19, 35, 23)], constants={0: "hex", 1: "hex"}),
    Contraction("constant_sum", MATMUL, [(19, 35, 23)], accumulate=True, constants={2: "hex"}),
    Contraction("constant_batches", "bmk,bkn->bmn", [(3, 19, 35, 23)], constants={1: "hex"}),
    Contraction("constant_two_sums", "mkl,lnk->mn", [(9, 35, 5, 7)], constants={1: "hex"}),
    Contraction("constant_matrix_of_matvec", "mk,k->m", [(259, 131)], constants={0: "hex"}),
    Contraction("constant_vector_of_matvec", "mk,k->m", [(259, 131)], constants={1: "hex"}),
    Contraction("constant_without_terms", MATMUL, [(5, 7, 0)], constants={1: "hex"}),
    Contraction("constant_i8_literal", MATMUL, [(9, 19, 7)], "i8 i8 i32", constants={1: "literal"}),
    Contraction(
        "constant_left_of_any_columns",
        "km,kn->mn",
        [(131, n, 531) for n in (1, 3, 0, 70, 259)],
        dynamic="n",
        constants={0: "resource"},
    ),
    Contraction(
        "constant_for_every_batch",
        "bmk,nk->bmn",
        [(1, 1, 259, 131), (3, 1, 259, 131), (2, 37, 259, 131)],
        "f32 f16 f32",
        dynamic="bm",
        constants={1: "util_global"},
    ),
    weights("constant_into_transposed", "mk,kn->nm", 131, 67),
    weights("constant_of_one_column", MATMUL, 1, 67),
]


@on_every_device(
    Group("constant_spellings", [c.case() for c in SPELLINGS]),
    Group("constant_places", [c.case() for c in PLACES]),
    Group("constant_float", packed("f32 f32 f32") + packed("f32 f16 f32"), "float"),
    Group("constant_bf16", packed("bf16 bf16 f32"), "bf16"),
    Group("constant_i8", packed("i8 i8 i32"), "i8"),
    Group(
        "constant_other_types",
        [c for t in ("f64 f64 f64", "f16 f16 f32", "i32 i32 i32", "u8 u8 i32") for c in packed(t)],
    ),
)
def test_constant(check_case, group, case, device):
    check_case(group, case, device)
