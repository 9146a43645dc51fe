"""The ops that ONNX Runtime's optimiser and quantiser write, against ONNX Runtime."""

import numpy as np
import onnx
import pytest

from models.graphs import floats, integers, one_node, parse

BATCH, TIME, HEADS, DEPTH = 2, 5, 4, 16
HIDDEN = HEADS * DEPTH


def states(time=TIME, width=HIDDEN):
    return floats(BATCH, time, width)


def key_mask(time=TIME):
    return (np.arange(time) < np.array([[time], [time - 2]])).astype(np.int32)


def int32(values):
    return np.array(values, np.int32)


@pytest.mark.parametrize("op", ["FastGelu", "BiasGelu"])
def test_gelu(agrees, op):
    agrees(*one_node(f"com.microsoft.{op}", [states(), floats(HIDDEN)]))


def test_simplified_layer_norm(agrees):
    agrees(*one_node("SimplifiedLayerNormalization", [states(), floats(HIDDEN)], epsilon=1e-5))


@pytest.mark.parametrize(
    ("op", "vectors"), [("SkipLayerNormalization", 3), ("SkipSimplifiedLayerNormalization", 2)]
)
def test_skip_layer_norm(agrees, op, vectors):
    inputs = [states(), states(), *(floats(HIDDEN) for _ in range(vectors))]
    agrees(*one_node(f"com.microsoft.{op}", inputs, ["y", "", "", "sum"], epsilon=1e-5))


def test_embed_layer_norm(agrees):
    ids = [integers(0, count, BATCH, TIME, dtype=np.int32) for count in (11, 2)]
    tables = [floats(rows, HIDDEN) for rows in (11, 9, 2)]
    inputs = [*ids, *tables, floats(HIDDEN), floats(HIDDEN), key_mask()]
    agrees(*one_node("com.microsoft.EmbedLayerNormalization", inputs, 2, weights=range(2, 7)))


@pytest.mark.parametrize(
    "mask", [None, key_mask(), int32([TIME, 2])], ids=["none", "flags", "ends"]
)
@pytest.mark.parametrize("unidirectional", [0, 1])
def test_attention(agrees, mask, unidirectional):
    inputs = [states(), floats(HIDDEN, 3 * HIDDEN) / 8, floats(3 * HIDDEN), mask]
    settings = {"num_heads": HEADS, "unidirectional": unidirectional}
    agrees(*one_node("com.microsoft.Attention", inputs, weights=[1, 2], **settings))


def test_attention_with_a_past(agrees):
    past = floats(2, BATCH, HEADS, 3, DEPTH)
    inputs = [states(), floats(HIDDEN, 3 * HIDDEN) / 8, floats(3 * HIDDEN), key_mask(8), past]
    agrees(*one_node("com.microsoft.Attention", inputs, 2, num_heads=HEADS, unidirectional=1))


def test_multi_head_attention(agrees):
    bias = floats(1, HEADS, TIME, 7)
    inputs = [states(), states(7), states(7), floats(3 * HIDDEN), key_mask(7), bias]
    agrees(*one_node("com.microsoft.MultiHeadAttention", inputs, num_heads=HEADS))


def test_multi_head_attention_with_a_past(agrees):
    past = [floats(BATCH, HEADS, 3, DEPTH) for _ in range(2)]
    inputs = [states(), states(), states(), None, None, None, *past]
    settings = {"num_heads": HEADS, "unidirectional": 1}
    agrees(*one_node("com.microsoft.MultiHeadAttention", inputs, 3, **settings))


@pytest.mark.parametrize(("past", "time"), [(0, TIME), (6, 1)], ids=["prompt", "step"])
@pytest.mark.parametrize(
    "settings", [{}, {"do_rotary": 1}, {"local_window_size": 3}], ids=["plain", "rotary", "window"]
)
def test_group_query_attention(agrees, past, time, settings):
    fresh = [states(time), states(time, 2 * DEPTH), states(time, 2 * DEPTH)]
    caches = [floats(BATCH, 2, past, DEPTH) for _ in range(2)]
    lengths = [int32([past + time - 1] * BATCH), int32(past + time)]
    angles = floats(16, DEPTH // 2)
    tables = [np.cos(angles), np.sin(angles)] if "do_rotary" in settings else []
    inputs = [*fresh, *caches, *lengths, *tables]
    op = "com.microsoft.GroupQueryAttention"
    agrees(*one_node(op, inputs, 3, num_heads=HEADS, kv_num_heads=2, **settings))


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding(agrees, interleaved):
    angles = floats(16, DEPTH // 2)
    inputs = [states(), integers(0, 16, BATCH, TIME), np.cos(angles), np.sin(angles)]
    agrees(*one_node("com.microsoft.RotaryEmbedding", inputs, interleaved=interleaved))


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize(
    ("bits", "k", "is_one_row", "level"),
    [
        *((4, k, False, 0) for k in (64, 80)),
        (8, 64, False, 0),
        *((4, 96, True, level) for level in (0, 4)),
        (4, 80, False, 4),
    ],
)
def test_matmul_n_bits(agrees, has_zero_points, bits, k, is_one_row, level):
    n, block = 24, 32
    blocks = -(-k // block)
    weights = integers(0, 256, n, blocks, block * bits // 8, dtype=np.uint8)
    inputs = [
        floats(1, k) if is_one_row else states(width=k),
        weights,
        floats(n * blocks) / 2**bits,
    ]
    if has_zero_points:
        inputs.append(integers(0, 256, n * -(-blocks * bits // 8), dtype=np.uint8))
    settings = {"K": k, "N": n, "bits": bits, "block_size": block, "accuracy_level": level}
    constants = range(1, len(inputs))
    agrees(*one_node("com.microsoft.MatMulNBits", inputs, weights=constants, **settings))


def test_causal_attention_on_more_keys_than_queries(agrees, stepwell, save):
    def attend(queries):
        inputs = [states(queries), states(4), states(4)]
        return one_node(
            "com.microsoft.MultiHeadAttention", inputs, num_heads=HEADS, unidirectional=1
        )

    agrees(*attend(1))
    error = stepwell("compile", save(attend(2)[0]), "--compile-to=input", status=1).stderr
    assert "a new key for each query" in error


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    ("op", "count", "settings"),
    [
        ("Add", 2, {}),
        ("Mul", 2, {}),
        ("Concat", 3, {"axis": 1}),
        ("Sigmoid", 1, {}),
        ("LeakyRelu", 1, {"alpha": 0.3}),
        ("AveragePool", 1, {"kernel_shape": [3, 3], "strides": [2, 2]}),
        ("GlobalAveragePool", 1, {"channels_last": 0}),
    ],
)
def test_qlinear(agrees, dtype, op, count, settings):
    def parameters(scale):
        return [np.array(scale, np.float32), integers(50, 70, dtype=dtype)]

    def operand(i):
        return [integers(0, 127, 2, 3, 7, 5, dtype=dtype), *parameters(0.0213 + 0.0117 * i)]

    operands, result = [x for i in range(count) for x in operand(i)], parameters(0.0371)
    inputs = result + operands if op == "Concat" else operands + result
    constants = [i for i, x in enumerate(inputs) if x.ndim == 0]
    agrees(*one_node(f"com.microsoft.QLinear{op}", inputs, weights=constants, **settings))


@pytest.mark.parametrize("element", ["INT4", "UINT4"])
@pytest.mark.parametrize("zero_points", ["none", "one", "each"])
def test_one_row_by_weights_of_four_bits(agrees, element, zero_points):
    def nibbles(*shape):
        kind = onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, element))
        return integers(*((-8, 8) if element == "INT4" else (0, 16)), *shape).astype(kind)

    blocks = (24, 3) if zero_points != "one" else ()
    graph = f"""
    decode (float[1, 96] x) => (float[1, 24] y) {{
      w = DequantizeLinear<axis = 1, block_size = {32 if blocks else 0}>(
          q, scales{", zeros" * (zero_points != "none")})
      y = Gemm<transB = 1>(x, w)
    }}"""
    scales = np.asarray(floats(24, 3) if blocks else 0.3, np.float32)
    model = parse(graph, 21, q=nibbles(24, 96), scales=scales, zeros=nibbles(*blocks))
    agrees(model, {"x": floats(1, 96)})


def test_one_row_by_groups_that_straddle_vectors(agrees):
    """The first 32 weights share a scale, and the next do not."""
    graph = """
    decode (float[1, 96] x) => (float[1, 24] y) {
      w = DequantizeLinear<axis = 1, block_size = 40>(q, scales)
      y = Gemm<transB = 1>(x, w)
    }"""
    kind = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4)
    model = parse(graph, 21, q=integers(-8, 8, 24, 96).astype(kind), scales=floats(24, 3))
    agrees(model, {"x": floats(1, 96)})
