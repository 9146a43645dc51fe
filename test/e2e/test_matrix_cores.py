"""Narrow types, on the shapes that reach each way of feeding a GPU's matrix instructions."""

from e2e.attention import Attention
from e2e.cases import Group
from e2e.contraction import Contraction, small_integers
from e2e.harness import on_every_device
from e2e.layers import add, layered
from e2e.test_attention import MASKED, SOFT_CAP, USUAL, bias, causal, lowest_float, window
from e2e.test_convolutions import SAME, convolution, in_both_layouts
from e2e.test_fused_matmuls import gelu, matmul

HALVES, BYTES = "f16 f16 f32", "i8 i8 i32"
ORDERS = {"nn": "mk,kn->mn", "nt": "mk,nk->mn", "tn": "km,kn->mn", "tt": "km,nk->nm"}


def contraction(name, order, sizes, types=HALVES, **options):
    return Contraction(name, ORDERS.get(order, order), sizes, types, **options).case()


def with_gelu_as_halves(layers):
    y = gelu(layers, add(layers, matmul(layers, types=HALVES), layers.input("n")))
    return layers.map("mn", "f16", [y], ["%r = arith.truncf %a : f32 to f16"], lambda a: a)


def to_bytes(layers):
    body = ["%r = arith.trunci %a : i32 to i8"]
    return layers.map("mn", "i8", [matmul(layers, "nk", BYTES)], body, lambda a: a)


def of_slices(offset):
    def build(layers):
        x = layers.slice(layers.input("MK", "f16"), "mk", (3, offset))
        w = layers.slice(layers.input("KN", "f16"), "kn", (1, 8))
        return layers.contract(x, w, layers.fill("mn", "f32"))

    return layered(f"of_slices_at_{offset}", build, "mnkMNK", [(40, 48, 136, 50, 64, 152)])


# Sizes are (m, n, k). Rows of 16 bytes can be copied as they are, and the last step is ragged.
MATMULS = [
    *(contraction(f"halves_{order}", order, [(72, 88, 328)]) for order in ORDERS),
    *(contraction(f"bytes_{order}", order, [(80, 48, 272)], BYTES) for order in ("nn", "nt")),
    contraction("ragged", "nn", [(37, 67, 99), (5, 7, 0), (0, 7, 5), (9, 9, 3)], dynamic="*"),
    contraction("any_rows", "bmk,bkn->bmn", [(2, 33, 24, 72), (0, 1, 24, 72)], dynamic="bm"),
    contraction("split", "nt", [(7, 24, 1096)], accumulate=True),
    contraction("bfloats", "nn", [(16, 32, 64)], "bf16 bf16 bf16", data=small_integers),
    contraction("singles", "nn", [(40, 24, 52)], "f32 f32 f32"),
    contraction("halves_by_bytes", "nt", [(24, 24, 80)], "f16 i8 f32"),
    *(
        contraction(kind, "nt", [(24, 32, 144)], f"{kind} {kind} f32")
        for kind in ("f8E4M3FN", "f8E4M3FNUZ", "f8E5M2")
    ),
    layered("gelu_as_halves", with_gelu_as_halves, "mnk", [(40, 64, 72)]),
    layered("to_bytes", to_bytes, "mnk", [(40, 128, 64)]),
    *map(of_slices, (8, 5)),
    *in_both_layouts("padded", [(1, 7, 6, 16, 24, 3, 3)], types=HALVES, fused=True, **SAME),
    convolution("unpadded", "nhwc", "ijcf", "nhwcfij", [(2, 9, 8, 8, 16, 3, 2)], types=HALVES),
]
# Enough tiles for the largest, for bands of them, and for several on each of Hopper's workgroups.
LARGE = [
    contraction("large", "nn", [(2048, 2176, 72)]),
    contraction("large_bytes", "nt", [(1408, 3072, 144)], BYTES),
    contraction("large_ragged", "tt", [(1301, 1703, 41)]),
    contraction("many_batches", "bmk,bkn->bmn", [(300, 16, 16, 200)]),
]


def attention(name, subscripts, shapes, element="f16", **options):
    return Attention(name, subscripts, shapes, element=element, **options).case()


# Sizes are (batch, depth, keys, rows, columns).
ATTENTION = [
    attention("flash", USUAL, [(2, 64, 192, 128, 64)]),
    attention("flash_causal", MASKED, [(1, 32, 208, 150, 32)], mask=causal),
    attention("flash_window", MASKED, [(2, 24, 203, 37, 40)], mask=window, dynamic="km"),
    attention("flash_bfloats", USUAL, [(1, 128, 70, 20, 128)], "bf16"),
    attention("flash_transposed", "dmb,bdk,bnk,km->nbm", [(2, 19, 72, 21, 21)]),
]
MORE_ATTENTION = [
    attention(
        "flash_any",
        USUAL,
        [
            (b, 40, k, m, n)
            for b, k, m, n in [
                (2, 77, 9, 150),
                (1, 0, 9, 8),
                (0, 9, 9, 8),
                (1, 9, 0, 8),
                (1, 9, 9, 0),
            ]
        ],
        dynamic="bkmn",
    ),
    attention("flash_heads_inside", "mbd,kbd,kbn->mbn", [(3, 80, 600, 70, 72)]),
    attention("flash_deep", USUAL, [(1, 256, 100, 40, 256)]),
    attention("flash_long_causal", MASKED, [(2, 64, 512, 512, 64)], "bf16", mask=causal),
    attention(
        "flash_bias", "bmd,bkd,bkn,bmk->bmn", [(2, 80, 96, 50, 80)], mask_element="f16", mask=bias
    ),
    attention(
        "flash_lowest", MASKED, [(2, 16, 200, 133, 16)], mask_element="f32", mask=lowest_float
    ),
    attention("flash_soft_cap", MASKED, [(2, 16, 99, 21, 8)], region=SOFT_CAP),
    attention("flash_heads", "bmhgd,bkhd,bkhn,bk->bmhgn", [(2, 16, 4, 3, 130, 5, 24)]),
    attention("flash_keys_inside", "bmd,bdk,bnk->bmn", [(2, 32, 136, 40, 24)]),
]


@on_every_device(
    Group("matrix_matmuls", MATMULS, "matrix"),
    Group("matrix_attention", ATTENTION, "matrix"),
    Group("matrix_large", LARGE, long=True),
    Group("matrix_more_attention", MORE_ATTENTION, long=True),
)
def test_on_matrix_cores(check_case, group, case, device):
    check_case(group, case, device)
