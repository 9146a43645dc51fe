"""A contraction is known by its indexing maps, however it is spelled and whatever its shapes."""

from e2e.cases import Group
from e2e.contraction import NAMED_OPS, Contraction
from e2e.harness import on_every_device

MATMUL = NAMED_OPS["matmul"]
BATCH_MATMUL = NAMED_OPS["batch_matmul"]


def named(op, sizes, **options):
    return Contraction(op, NAMED_OPS[op], sizes, op=op, **options)


NAMED = [
    named("dot", [(1003,), (1,), (0,), (70001,)], dynamic="*"),
    named("matvec", [(37, 130), (1, 5), (700, 301), (5, 0)], dynamic="*"),
    named("vecmat", [(37, 130), (1, 5), (700, 301), (5, 0)], dynamic="*"),
    named("matmul", [(33, 47, 29)]),
    named("batch_matvec", [(3, 37, 50)]),
    named("batch_vecmat", [(3, 37, 50)]),
    named("batch_matmul", [(3, 13, 21, 17), (70, 3, 5, 4), (2, 67, 130, 90)], dynamic="*"),
    named("batch_reduce_matmul", [(4, 13, 21, 17)]),
    named("mmt4d", [(3, 4, 2, 8, 5, 2)]),
    Contraction("matmul_with_maps", "km,nk->mn", [(19, 35, 23)], op="matmul"),
    Contraction("matmul_broadcasting_its_left", "k,kn->mn", [(9, 21, 17)], op="matmul"),
    Contraction("batch_matmul_of_one_right", "bmk,kn->bmn", [(3, 9, 21, 17)], op="batch_matmul"),
    Contraction("contract", "mbk,kbn->nmb", [(3, 9, 21, 17)], op="contract"),
    Contraction("contract_extending", MATMUL, [(9, 21, 17)], "i8 i8 i32", op="contract"),
]

TRANSPOSED = [
    Contraction(
        f"transposed_{left}_{right}_{result}",
        f"{left},{right}->{result}",
        [(37, 53, 41), (2, 300, 270), (270, 3, 300), (70, 150, 530)],
        dynamic="*",
    )
    for left in ("mk", "km")
    for right in ("kn", "nk")
    for result in ("mn", "nm")
]

MANY_DIMENSIONS = [
    Contraction("sum_is_the_outer_loop", MATMUL, [(19, 35, 23)], loop_order="knm"),
    Contraction("two_batches", "bcmk,bckn->bcmn", [(2, 3, 9, 19, 11)]),
    Contraction("batch_is_innermost", "mkb,knb->mnb", [(5, 9, 19, 11)]),
    Contraction("attention_scores", "bmck,bnck->bcmn", [(2, 3, 17, 21, 16)], dynamic="bmn"),
    Contraction("one_left_for_all", "mk,bkn->bmn", [(3, 9, 19, 11), (1, 40, 70, 33)], dynamic="*"),
    Contraction("one_right_for_all", "bmk,kn->bmn", [(3, 9, 19, 11), (40, 1, 70, 33)], dynamic="*"),
    Contraction("result_repeats", "mk,kn->bmn", [(3, 9, 19, 11)], accumulate=True),
    Contraction("two_sums", "mkl,kln->mn", [(9, 19, 5, 7), (13, 35, 41, 37)], dynamic="*"),
    Contraction("two_sums_crossed", "mkl,lnk->mn", [(9, 19, 5, 7), (13, 35, 41, 37)], dynamic="*"),
    Contraction("three_sums_i8", "kmlj,jnlk->mn", [(9, 19, 3, 5, 7)], "i8 i8 i32"),
    Contraction("sum_of_the_left_alone", "mkl,kn->mn", [(9, 19, 5, 7)]),
    Contraction("two_rows_apart", "mkp,kn->pnm", [(5, 7, 19, 11)], dynamic="mk"),
    Contraction("two_columns_apart", "mk,nkq->qmn", [(9, 5, 7, 11)], dynamic="nq"),
    Contraction("two_of_each", "mkpl,qlnk->nmqp", [(3, 5, 7, 4, 6, 9)]),
    Contraction("outer_product", "m,n->mn", [(19, 35)]),
    Contraction("dot_of_each_row", "bk,bk->b", [(19, 135)]),
    Contraction("sum_of_all_products", "kl,lk->", [(19, 35)]),
    Contraction("matvec_transposed", "km,k->m", [(37, 130), (700, 301)], dynamic="*"),
]

ZERO_SIZES = [(0, 5, 7), (5, 0, 7), (5, 7, 0), (0, 0, 0), (70, 130, 0), (0, 300, 300)]
SHAPES = [
    Contraction("static_ones", MATMUL, [(1, 1, 1)], op="matmul"),
    Contraction("static_one_term", MATMUL, [(19, 35, 1)], op="matmul"),
    Contraction("static_whole_tiles", MATMUL, [(48, 64, 64)], op="matmul"),
    Contraction("static_no_rows", MATMUL, [(0, 5, 7)], op="matmul"),
    Contraction("static_no_columns", MATMUL, [(5, 0, 7)], op="matmul"),
    Contraction("static_no_terms", MATMUL, [(5, 7, 0)], op="matmul"),
    Contraction("static_no_terms_added", MATMUL, [(5, 7, 0)], op="matmul", accumulate=True),
    Contraction("empty_batch", BATCH_MATMUL, [(0, 3, 5, 7), (2, 3, 5, 0)], dynamic="*"),
    Contraction("one_of_two_sums_empty", "mkl,lnk->mn", [(3, 5, 0, 7), (3, 5, 7, 0)], dynamic="*"),
    Contraction("dynamic_rows", MATMUL, [(m, 150, 70) for m in (1, 5, 33, 0, 130)], dynamic="m"),
    Contraction("dynamic_columns", MATMUL, [(21, n, 70) for n in (1, 17, 0, 530)], dynamic="n"),
    Contraction("dynamic_terms", MATMUL, [(21, 35, k) for k in (1, 17, 0, 1601)], dynamic="k"),
    Contraction("dynamic_on_one_side", MATMUL, [(21, 35, 17)], op="matmul", dynamic="mk,,n"),
    Contraction("dynamic_into_static", MATMUL, [(21, 35, 17)], op="matmul", dynamic="*,*,"),
    Contraction(
        "accumulating",
        MATMUL,
        [(21, 35, 17), (1, 300, 270), (45, 70, 1601), *ZERO_SIZES],
        op="matmul",
        dynamic="*",
        accumulate=True,
    ),
    Contraction("accumulating_transposed", "mk,kn->nm", [(21, 35, 1601)], accumulate=True),
]


@on_every_device(
    Group("named", [c.case() for c in NAMED]),
    Group("transposed", [c.case() for c in TRANSPOSED]),
    Group("many_dimensions", [c.case() for c in MANY_DIMENSIONS]),
    Group("shapes", [c.case() for c in SHAPES]),
)
def test_form(check_case, group, case, device):
    check_case(group, case, device)
