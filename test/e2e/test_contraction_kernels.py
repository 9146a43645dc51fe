"""Each type's microkernel, on sizes that lie to both sides of every boundary inside it."""

import itertools

import numpy as np

from e2e.cases import Group
from e2e.contraction import Contraction, random_data, small_integers
from e2e.harness import on_every_device
from e2e.tensors import DTYPES, is_float

MATMUL, BY_ROWS = "mk,kn->mn", "mk,nk->mn"

# All as (M, N, K). Register tiles have 4 to 8 rows and 8 to 64 columns, and dot-product
# instructions take 2, 4 or 8 terms.
TILE_EDGES = [(1, 1, 1), (3, 7, 2), (6, 16, 8), (7, 17, 3), (8, 64, 5), (9, 65, 7), (47, 95, 13)]
EMPTY = [(0, 5, 7), (5, 0, 7), (5, 7, 0)]
# Cache blocks take 200 to 1500 terms and 100 to 1000 columns; a narrow result is split by rows.
BLOCKS = [(37, 35, 3101), (35, 2101, 41), (1003, 19, 67), (131, 203, 301)]
# Up to about 32 rows, weights are read in place. So are weights of under 32 KiB.
FEW_ROWS = [(1, 531, 1031), (2, 2101, 67), (5, 259, 515), (16, 257, 263), (33, 257, 263)]
SMALL_WEIGHTS = [(67, 61, 59), (67, 97, 89)]
EVERY_PATH = TILE_EDGES + EMPTY + BLOCKS + FEW_ROWS + SMALL_WEIGHTS
# For a type that differs from another only in its loads or its instruction.
MAIN_PATHS = [(7, 17, 3), (5, 7, 0), (67, 61, 59), (37, 259, 531), (2, 531, 1031)]

SWEEP = [
    *EVERY_PATH,
    *itertools.product([*range(1, 10), 12, 13], (1, 8, 15, 16, 24, 31, 33, 48, 64, 97), (9,)),
    *((11, 33, k) for k in (*range(1, 18), 255, 256, 257, 511, 512, 513, 1024, 1025, 1537)),
    *((m, 523, 269) for m in range(1, 36)),
    *((41, n, 531) for n in (127, 128, 129, 255, 256, 257, 511, 513, 1023, 1025)),
    (4099, 33, 130),
    (301, 1103, 1601),
]


def with_non_finite(rng, shapes, types):
    """Puts them at the edges, beside the padding, where one times a padded zero would be a NaN."""
    a, b, c = random_data(rng, shapes, types)
    a[0, 0], a[-1, -1] = np.nan, np.inf
    b[0, -1], b[-1, 0] = -np.inf, np.inf
    # This zero is no padding: where it meets an infinity, the result must be a NaN.
    a[1:2, 0] = 0
    c[-2:-1, -2:-1] = np.nan
    return a, b, c


def lowest(rng, shapes, types):
    pairs = zip(shapes, types, strict=True)
    return [np.full(shape, np.iinfo(DTYPES[t]).min, DTYPES[t]) for shape, t in pairs]


def extremes(rng, shapes, types):
    """The pairs of products that saturate a 16-bit sum."""
    limits = [np.iinfo(DTYPES[element]) for element in types]
    return [
        rng.choice(np.array([limit.min, limit.max], limit.dtype), shape)
        for shape, limit in zip(shapes, limits, strict=True)
    ]


def label(types):
    return types.replace(" ", "_")


def kernel_cases(types, sizes, prefix=""):
    """Both layouts of the weights, one overwriting its result and one adding to it."""
    name = prefix + label(types)
    common = {"types": types, "dynamic": "*"}
    special = [(9, 19, 7), (3, 259, 133), (37, 131, 531)]
    makers = [with_non_finite] if is_float(types) else [lowest, extremes]
    for suffix, equation, accumulate in (("", MATMUL, False), ("_by_rows", BY_ROWS, True)):
        plain = Contraction(name + suffix, equation, sizes, accumulate=accumulate, **common)
        yield plain.case(also=[(special, maker) for maker in makers])


def other_types(types, **options):
    sizes = [(7, 17, 3), (47, 95, 13), (1, 259, 131), (37, 131, 61), (5, 7, 0)]
    return Contraction(label(types), MATMUL, sizes, types, dynamic="*", **options).case()


# The first of each kind is the one that meets every path in `make test`.
TUNED = {
    "float": ["f32 f32 f32", "f64 f64 f64", "f16 f16 f32", "f32 f16 f32", "i32 i32 i32"],
    "bf16": ["bf16 bf16 f32"],
    "i8": ["i8 i8 i32", "u8 u8 i32", "u8 i8 i32"],
}

GROUPS = []
for kernel, all_types in TUNED.items():
    quick = [*kernel_cases(all_types[0], EVERY_PATH)]
    quick += [case for types in all_types[1:] for case in kernel_cases(types, MAIN_PATHS)]
    quick += [
        Contraction(f"static_{kernel}_{name}", equation, [sizes], all_types[0]).case()
        for name, equation, sizes in (
            ("blocked", "km,kn->mn", (67, 131, 531)),
            ("few_rows", BY_ROWS, (3, 259, 515)),
        )
    ]
    sweep = [case for types in all_types for case in kernel_cases(types, SWEEP, "sweep_")]
    GROUPS += [Group(kernel, quick, kernel), Group(f"sweep_{kernel}", sweep, long=True)]

# An rhs of a million elements, in rows of 2048 or more, comes in shallow blocks.
STREAMED = [
    Contraction("streamed", MATMUL, [(19, 2051, 517), (53, 2051, 517)], dynamic="*").case(),
    Contraction("streamed_under_few_strips", MATMUL, [(23, 2064, 521)]).case(),
]

OTHER_TYPES = [
    *map(other_types, ["f16 f32 f32", "f32 bf16 f32", "f32 f32 f64", "f32 i8 f32", "i8 u8 i32"]),
    *map(other_types, ["i8 i8 i8", "i16 i16 i32", "u16 u16 i32", "i32 i32 i64", "i64 i64 i64"]),
    other_types("f16 f16 f16", data=small_integers),
    other_types("bf16 bf16 bf16", data=small_integers),
    Contraction("cast_unsigned", MATMUL, [(19, 35, 67)], "u8 u8 i32", op="matmul").case(),
    # 140,000 products of 2^14 pass 2^31, and the sum wraps.
    Contraction("i8_wraps", MATMUL, [(2, 3, 140_000)], "i8 i8 i32", data=lowest).case(),
]


@on_every_device(*GROUPS, Group("streamed", STREAMED), Group("other_types", OTHER_TYPES))
def test_kernel(check_case, group, case, device):
    check_case(group, case, device)
