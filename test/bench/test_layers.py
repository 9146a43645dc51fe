"""The layers' programs say what their references do, and the whole-program bars can be missed."""

import pytest

from harness import layers, programs
from harness.bars import judge
from harness.case import Case
from harness.processes import Usage
from harness.results import Arena, Compilation, Results

SMALL = [
    layers.mlp(3, 8, 20),
    layers.convolution("nhwc", 6, 3, 5, 3, stride=2),
    layers.convolution("nchw", 5, 4, None, 3),
    layers.convolution("nhwc", 3, 256, None, 3),
    layers.layer_norm(3, 20),
    layers.attention(2, 5, 5, 8, causal=True),
    layers.quantized(4, 2, 64, group=32),
    layers.reduction("max", "columns", 5, 9),
]


@pytest.mark.parametrize("layer", SMALL, ids=lambda layer: layer.name)
def test_a_layer_gives_its_reference(stepwell, tmp_path, layer):
    case = Case(layer, tmp_path)
    inputs = case.input_flags(layer.argument_count)
    stepwell("run", "-", *inputs, f"--output=@{case.answer}", input=layer.program())
    case.check_answer()


def test_a_tensor_lives_until_its_last_reshape_is_read():
    flow = """func.func @main(%x: tensor<4xf32>) {
      %a = sw.dispatch @k ins(%x) -> tensor<2x5xf32>
      %view = tensor.collapse_shape %a
      %b = sw.dispatch @k ins(%x) -> tensor<3xf32>
      %c = sw.dispatch @k ins(%view, %b) -> tensor<7xf32>
      %d = sw.dispatch @k ins(%c) -> tensor<100xf32>
      return %d
    }"""
    assert programs.largest_live_bytes(flow) == 4 * (10 + 3 + 7)


def test_a_wasteful_arena_and_a_quadratic_compiler_miss_their_bars():
    runs = [
        Compilation("chain", 10, Usage(1, 0), Usage(2, 0)),
        Compilation("chain", 100, Usage(100, 0), Usage(50, 0)),
    ]
    bars = judge(Results(arenas=[Arena("model", 100, 111)], compilations=runs))
    assert [(bar.figure, bar.met) for bar in bars] == [(1.11, False), (2, False), (10, False)]
