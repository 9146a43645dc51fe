"""Networks of convolutions, whose images a CPU keeps with their channels innermost."""

import re

import numpy as np
import onnx
import pytest

from models.graphs import floats, integers, parse

WEIGHTS = {
    "stem": floats(16, 3, 3, 3) / 5,
    "dense": floats(16, 16, 3, 3) / 12,
    "depthwise": floats(16, 1, 3, 3) / 3,
    "point": floats(16, 16, 1, 1) / 4,
    "merge": floats(16, 32, 1, 1) / 6,
    "grouped": floats(16, 4, 3, 3) / 6,
    "halves": floats(16, 8, 3, 3) / 8,
    "wide": floats(16, 1, 5, 5) / 5,
    "line": floats(16, 16, 1, 5) / 9,
    "bias": floats(16),
    "slopes": floats(16, 1, 1),
    "variance": np.abs(floats(16)) + 1,
    "doubled": np.array([1, 1, 2, 2], np.float32),
    "border": [0, 0, 1, 2, 0, 0, 2, 0],
    "order": integers(0, 16, 16),
    "flat": [0, 16, -1],
    "zero": [0],
    "one": [1],
    "eight": [8],
    "far": [999],
    "trips": 2,
    "yes": True,
}
SAME = "pads = [1, 1, 1, 1]"
# Each takes an image of 16 channels from {x} to {y}, and starts its other names with {y}.
BLOCKS = {
    "residual": f"{{y}}c = Conv<{SAME}>({{x}}, dense, bias) {{y}}r = Relu({{y}}c)"
    " {y} = Add({y}r, {x})",
    "depthwise": f"{{y}} = Conv<{SAME}, group = 16>({{x}}, depthwise, bias)",
    "strided": f"{{y}} = Conv<{SAME}, group = 16, strides = [2, 2]>({{x}}, depthwise)",
    "grouped": f"{{y}} = Conv<{SAME}, group = 4>({{x}}, grouped)",
    "halves": f"{{y}} = Conv<{SAME}, group = 2>({{x}}, halves, bias)",
    "strided_halves": f"{{y}} = Conv<{SAME}, group = 2, strides = [1, 2]>({{x}}, halves)",
    "gated": "{y}c = Conv<pads = [2, 2, 2, 2], group = 16>({x}, wide, bias) {y}s = Sigmoid({y}c)"
    " {y} = Mul({y}c, {y}s)",
    "flatten": "{y}f = Reshape({x}, flat) {y}p = Softmax<axis = 2>({y}f) {y}s = Shape({x})"
    " {y} = Reshape({y}p, {y}s)",
    "line": "{y} = Conv<pads = [0, 2, 0, 2]>({x}, line)",
    "upward": "{y} = ConvTranspose<strides = [2, 1]>({x}, dense)",
    "max_pool": f"{{y}} = MaxPool<{SAME}, kernel_shape = [3, 3], strides = [2, 2]>({{x}})",
    "mean_pool": f"{{y}} = AveragePool<{SAME}, kernel_shape = [3, 3]>({{x}})",
    "excite": "{y}m = GlobalAveragePool({x}) {y}c = Conv({y}m, point) {y}s = Sigmoid({y}c)"
    " {y} = Mul({x}, {y}s)",
    "concat": "{y}p = Conv({x}, point) {y}c = Concat<axis = 1>({x}, {y}p) {y} = Conv({y}c, merge)",
    "swap": "{y}a = Slice({x}, zero, eight, one) {y}b = Slice({x}, eight, far, one)"
    " {y} = Concat<axis = 1>({y}b, {y}a)",
    "shuffle": "{y} = Gather<axis = 1>({x}, order)",
    "pad": "{y} = Pad({x}, border)",
    "edge": '{y} = Pad<mode = "edge">({x}, border)',
    "resize": '{y} = Resize<mode = "linear">({x}, , doubled)',
    "batch_norm": "{y} = BatchNormalization({x}, bias, bias, bias, variance)",
    "leak": "{y} = PRelu({x}, slopes)",
    "softmax": "{y} = Softmax<axis = 1>({x})",
    "turn": "{y} = Transpose<perm = [0, 1, 3, 2]>({x})",
    "loop": "{y} = Loop(trips, yes, {x}) <body = trip"
    " (int64 {y}i, bool {y}c, float[n, 16, ?, ?] {y}v)"
    f" => (bool {{y}}d, float[n, 16, ?, ?] {{y}}w) {{{{ {{y}}w = Conv<{SAME}>({{y}}v, dense)"
    " {y}d = Identity({y}c) }}>",
}


def network(blocks, size="n, 3, h, w", results=()):
    """`results` are the numbers of the blocks whose images are results too."""
    nodes = (BLOCKS[block].format(x=f"t{i}", y=f"t{i + 1}") for i, block in enumerate(blocks))
    graph = f"""
    network (float[{size}] x) => () {{
      t0 = Conv<{SAME}>(x, stem, bias)
      {" ".join(nodes)}
      y = Conv<{SAME}>(t{len(blocks)}, dense)
    }}"""
    model = parse(graph, **WEIGHTS)
    names = "y", *(f"t{i + 1}" for i in results)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return model


def list_images(stepwell, path, *flags):
    """The shape of each kernel's result."""
    text = stepwell("compile", path, "--compile-to=flow", *flags).stdout
    return re.findall(r"sw\.dispatch.* -> tensor<(\w+)xf32>", text)


def test_only_the_ends_keep_their_layout(stepwell, save):
    blocks = "residual", "depthwise", "concat", "halves", "leak", "mean_pool", "residual"
    images = list_images(stepwell, save(network(blocks, "2, 3, 20, 24")))
    assert images.count("2x20x24x16") >= len(blocks)
    assert images.count("2x16x20x24") == 1


def test_a_gpu_keeps_the_layout(stepwell, save):
    path = save(network(["residual"], "2, 3, 20, 24"))
    assert set(list_images(stepwell, path, "--target=vulkan")) == {"2x16x20x24"}


@pytest.mark.parametrize("agrees", ["cpu"], indirect=True)
@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(4, 60))]
)
def test_a_random_network(agrees, seed):
    """Each four seeds hold every block once."""
    random = np.random.default_rng(seed // 4)
    blocks = random.permutation(list(BLOCKS))[seed % 4 :: 4]
    results = np.flatnonzero(np.random.default_rng(seed).random(len(blocks)) < 0.2)
    size = ["n, 3, 13, 18", "n, 3, h, w", "2, 3, 13, 18"][seed % 3]
    agrees(network(blocks, size, results), {"x": floats(2, 3, 13, 18)}, tolerance=1e-3)
