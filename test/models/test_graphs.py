"""Models of several nodes, as exporters write them, against ONNX Runtime."""

import numpy as np
import pytest

from models.graphs import floats, integers, one_node, parse

SPLIT_HEADS = """
split (float[batch, time, 12] x) => (float[batch, time, 3, 4] y) {
  shape = Shape(x)
  batch = Gather(shape, first)
  time = Gather(shape, second)
  batches = Unsqueeze(batch, axes)
  times = Unsqueeze(time, axes)
  wanted = Concat<axis = 0>(batches, times, heads)
  split = Reshape(x, wanted)
  y = Relu(split)
}"""
SPLIT_CONSTANTS = {"first": 0, "second": 1, "axes": [0], "heads": [3, -1]}

LAYER_NORM = """
norm (float[batch, time, 32] x) => (float[batch, time, 32] y) {
  mean = ReduceMean<axes = [-1]>(x)
  centred = Sub(x, mean)
  squares = Pow(centred, two)
  variance = ReduceMean<axes = [-1]>(squares)
  safe = Add(variance, epsilon)
  deviation = Sqrt(safe)
  normal = Div(centred, deviation)
  scaled = Mul(normal, gain)
  y = Add(scaled, shift)
}"""
GELU = """
gelu (float[batch, time, 32] x) => (float[batch, time, 32] y) {
  product = MatMul(x, weights)
  biased = Add(product, shift)
  scaled = Div(biased, root)
  error = Erf(scaled)
  raised = Add(error, one)
  gated = Mul(biased, raised)
  y = Mul(gated, half)
}"""
ATTENTION = """
attention (float[batch, time, 32] x) => (float[batch, time, 32] y) {
  keys = Transpose<perm = [0, 2, 1]>(x)
  scores = MatMul(x, keys)
  scaled = Div(scores, root)
  odds = Softmax<axis = -1>(scaled)
  y = MatMul(odds, x)
}"""
NUMBERS = {"two": 2, "epsilon": 1e-5, "root": 2**0.5, "one": 1, "half": 0.5}
LAYER_CONSTANTS = {name: np.float32(number) for name, number in NUMBERS.items()} | {
    "gain": floats(32),
    "shift": floats(32),
    "weights": floats(32, 32) / 6,
}


def count_kernels(stepwell, path):
    """Of the calls, leaving out the work on weights that is done once."""
    text = stepwell("compile", path, "--compile-to=flow").stdout
    return text.count("sw.dispatch")


def test_sizes_stay_dynamic(agrees):
    shapes = [(1, 1), (2, 7), (5, 3)]
    agrees(parse(SPLIT_HEADS, **SPLIT_CONSTANTS), *({"x": floats(*s, 12)} for s in shapes))


def test_shape_arithmetic_launches_no_kernel(stepwell, save):
    assert count_kernels(stepwell, save(parse(SPLIT_HEADS, **SPLIT_CONSTANTS))) == 1


def test_dim_pins_a_named_size(stepwell, save):
    path = save(parse(SPLIT_HEADS, **SPLIT_CONSTANTS))
    assert (
        "tensor<2x?x12xf32>"
        in stepwell("compile", path, "--dim=batch=2", "--compile-to=input").stdout
    )
    error = stepwell("compile", path, "--dim=width=2", "--compile-to=input", status=1).stderr
    assert "width" in error
    assert "batch, time" in error


@pytest.mark.parametrize("graph", [LAYER_NORM, GELU, ATTENTION], ids=["norm", "gelu", "attention"])
def test_a_layer_in_small_ops(agrees, graph):
    agrees(parse(graph, 14, **LAYER_CONSTANTS), {"x": floats(2, 9, 32)}, {"x": floats(1, 40, 32)})


@pytest.mark.parametrize("graph", [LAYER_NORM, GELU, ATTENTION], ids=["norm", "gelu", "attention"])
def test_a_layer_in_small_ops_is_one_kernel(stepwell, save, graph):
    assert count_kernels(stepwell, save(parse(graph, 14, **LAYER_CONSTANTS))) == 1


def test_an_input_with_an_initializer_is_a_constant(agrees):
    graph = "add (float[3] x, float[3] w) => (float[3] y) { y = Add(x, w) }"
    agrees(parse(graph, w=floats(3)), {"x": floats(3)})


def test_branches_read_the_values_around_them(agrees):
    graph = """
    choose (bool first, float[n] x) => (float[m] y) {
      y = If(first) <
        then_branch = a () => (float[m] twice) { twice = Concat<axis = 0>(x, x) },
        else_branch = b () => (float[m] negated) { negated = Neg(x) }>
    }"""
    agrees(parse(graph), *({"first": np.array(c), "x": floats(5)} for c in (True, False)))


def test_a_loop_ends_early_and_stacks_its_trips(agrees):
    graph = """
    grow (int64 most, float[3] x) => (float[3] y, float[trips, 3] all) {
      y, all = Loop(most, yes, x) <body = trip (int64 i, bool c, float[3] v) =>
          (bool again, float[3] next, float[3] seen) {
        next = Add(v, v)
        seen = Identity(v)
        again = Less(i, last)
      }>
    }"""
    model = parse(graph, yes=True, last=4)
    agrees(model, *({"most": np.array(most), "x": floats(3)} for most in (2, 9)))


def test_functions_take_attributes(agrees):
    graph = """
    outer (float[4] x) => (float[4] y) {
      inner = local.Leak<slope = 0.25>(x)
      y = local.Leak<slope = 3.0>(inner)
    }
    <domain: "local", opset_import: ["": 20]>
    Leak <slope> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }"""
    agrees(parse(graph), {"x": floats(4)})


def test_dynamic_quantisation(agrees):
    graph = """
    linear (float[rows, 40] x) => (float[rows, 24] y) {
      q, scale, zero = DynamicQuantizeLinear(x)
      sums = MatMulInteger(q, w, zero, w_zero)
      wide = Cast<to = 1>(sums)
      y = Mul(wide, scale)
    }"""
    model = parse(graph, w=integers(0, 256, 40, 24, dtype=np.uint8), w_zero=np.uint8(120))
    agrees(model, {"x": floats(7, 40)})


def test_a_convolution_between_quantisations(agrees):
    graph = """
    conv (float[n, 3, 9, 9] x) => (float[n, 8, 5, 5] y) {
      q = QuantizeLinear(x, scale, zero)
      rounded = DequantizeLinear(q, scale, zero)
      filter = DequantizeLinear<axis = 0>(w, w_scale)
      y = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(rounded, filter)
    }"""
    w = integers(-127, 128, 8, 3, 3, 3, dtype=np.int8)
    model = parse(graph, scale=np.float32(1 / 32), zero=np.int8(3), w=w, w_scale=floats(8) / 99)
    agrees(model, {"x": floats(2, 3, 9, 9)})


def test_sizes_that_depend_on_data(agrees):
    graph = """
    pick (float[n, 4] x) => (float[m] y) {
      positive = Greater(x, zero)
      places = NonZero(positive)
      rows = Transpose(places)
      picked = GatherND(x, rows)
      y = CumSum(picked, axis)
    }"""
    model = parse(graph, zero=np.float32(0), axis=0)
    agrees(model, {"x": floats(6, 4)}, {"x": -abs(floats(2, 4))})


def test_lstm_in_both_directions(agrees):
    weights = [floats(2, 20, 6), floats(2, 20, 5), floats(2, 40)]
    inputs = [floats(7, 3, 6), *weights, np.array([7, 2, 5], np.int32)]
    agrees(
        *one_node("LSTM", inputs, 3, weights=[1, 2, 3], hidden_size=5, direction="bidirectional")
    )


@pytest.mark.parametrize(
    ("op", "opset", "settings"),
    [
        ("Softmax", 7, {"axis": 1}),
        ("Squeeze", 7, {"axes": [2]}),
        ("Clip", 7, {"min": -0.5, "max": 0.25}),
        ("Slice", 9, {"starts": [1, -3], "ends": [9, -1], "axes": [0, 3]}),
        ("Pad", 9, {"pads": [0, 0, 0, 2, 0, 1, 0, 0], "mode": "reflect"}),
        ("Upsample", 7, {"scales": [1.0, 1.0, 2.0, 3.0]}),
        ("ReduceSum", 11, {"axes": [1, -1], "keepdims": 0}),
    ],
)
def test_older_opsets(agrees, op, opset, settings):
    agrees(*one_node(op, [floats(2, 3, 1, 5)], opset=opset, **settings))


def test_nodes_out_of_order(agrees):
    graph = """
    late (bool first, float[3] x) => (float[3] y) {
      y = If(first) <
        then_branch = a () => (float[3] sum) { sum = Add(negated, twice) },
        else_branch = b () => (float[3] same) { same = Identity(x) }>
      negated = Neg(twice)
      twice = Mul(x, x)
    }"""
    agrees(parse(graph), *({"first": np.array(c), "x": floats(3)} for c in (True, False)))


PYTORCHS_ATTENTION = """
attention (float[batch, 2, time, 8] q, float[batch, 2, keys, 8] k, float[batch, 2, keys, 8] v,
           float[batch, 1, time, keys] mask) => (float[batch, 2, time, 8] y) {
  shape = Shape(k)
  keys = Gather(shape, third)
  flatShape = Concat<axis = 0>(rest, keys, eight)
  flat = Reshape(k, flatShape)
  turned = Transpose<perm = [0, 2, 1]>(flat)
  leading = Shape<end = 2>(k)
  turnedShape = Concat<axis = 0>(leading, eight, keys)
  kt = Reshape(turned, turnedShape)
  qs = Mul(q, root)
  ks = Mul(kt, root)
  products = MatMul(qs, ks)
  scores = Add(products, mask)
  weights = Softmax(scores)
  isUndefined = IsNaN(weights)
  safe = Where(isUndefined, zero, weights)
  y = MatMul(safe, v)
}"""


def test_attention_as_pytorch_exports_it(agrees, stepwell, save):
    numbers = {"root": np.float32([0.6]), "zero": np.float32(0)}
    model = parse(PYTORCHS_ATTENTION, third=[2], rest=[-1], eight=[8], **numbers)
    mask = floats(3, 1, 20, 9)
    mask[1, 0, 4] = -np.inf
    q, k, v = floats(3, 2, 20, 8), floats(3, 2, 9, 8), floats(3, 2, 9, 8)
    agrees(model, {"q": q, "k": k, "v": v, "mask": mask})
    assert count_kernels(stepwell, save(model)) == 1


def test_a_tied_table_is_stored_once(agrees, tmp_path):
    graph = """
    tied (int64[n] ids) => (float[n, 1001] y) {
      rows = Gather(table, ids)
      y = Gemm<transB = 1>(rows, table)
    }"""
    table = floats(1001, 300)
    agrees(parse(graph, table=table), {"ids": np.array([1000, 0, 17, -3])}, tolerance=1e-3)
    assert (tmp_path / "model.swm").stat().st_size < 1.2 * table.nbytes
