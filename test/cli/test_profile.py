"""`bench --profile` and `--trace`. Only counts are checked, and no speed."""

import json
import os

import pytest

from cli.helpers import assert_error
from vulkan_drivers import environment

# Two products of one shape, and a lookup of 8 rows.
PROGRAM = """\
!square = tensor<64x64xf32>
func.func @main(%a: !square, %b: !square) -> tensor<8x64xf32> {
  %zeros = arith.constant dense<0.0> : !square
  %0 = linalg.matmul ins(%a, %b : !square, !square) outs(%zeros : !square) -> !square
  %1 = linalg.matmul ins(%0, %a : !square, !square) outs(%zeros : !square) -> !square
  %2 = tensor.extract_slice %1[3, 0] [8, 64] [2, 1] : !square to tensor<8x64xf32>
  return %2 : tensor<8x64xf32>
}"""
NAME = 'a "\\ \x1b[1mname.mlir'


@pytest.fixture
def program(tmp_path):
    (tmp_path / NAME).write_text(PROGRAM)
    return NAME


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_each_kernel_has_its_place_and_its_work(stepwell, program, device):
    env = os.environ | environment("lavapipe")
    done = stepwell("bench", program, "--profile", "--json", f"--device={device}", env=env)
    kernels = json.loads(done.stdout)["kernels"]
    facts = {(k["location"], k["runs"], k["operations"], k["bytes"]) for k in kernels}
    assert facts == {
        (f"{NAME}:4:8", 2, 2 * 2 * 64**3, 2 * 3 * 4 * 64**2),
        (f"{NAME}:6:8", 1, 0, 2 * 4 * 8 * 64),
    }
    assert sum(kernel["share"] for kernel in kernels) == pytest.approx(1, abs=1e-4)
    assert all(kernel["of_roof"] > 0 for kernel in kernels)


def test_the_runtime_alone_prints_the_table_and_writes_the_trace(
    stepwell, stepwell_run, program, tmp_path
):
    stepwell("compile", program, "-o", "m.swm")
    printed = stepwell_run("bench", "m.swm", "--profile", "--trace=trace.json").stdout
    assert "of roof" in printed
    assert "name.mlir:4:8" in printed
    assert "\x1b" not in printed
    call, *events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["args"]["source"] for event in events] == [f"{NAME}:{n}:8" for n in (4, 5, 6)]
    end = call["ts"]
    for event in events:
        assert event["ph"] == "X"
        assert event["ts"] >= end
        end = event["ts"] + event["dur"]
    assert end <= call["ts"] + call["dur"]


def test_on_the_npu_times_are_the_estimate(stepwell, root):
    flags = "--target=npu:npu1", "--timing-only", "--profile", "--json"
    report = json.loads(stepwell("bench", root / "examples/matmul_i8.mlir", *flags).stdout)
    assert [kernel["ms"] for kernel in report["kernels"]] == [
        pytest.approx(report["device_ms"], 1e-3)
    ]


def test_refusals(stepwell, program, tmp_path):
    assert_error(
        stepwell("bench", program, "--profile", "--device=reference", status=1), "compiled kernels"
    )
    assert_error(stepwell("bench", program, f"--trace={program}", status=1), "a file of its own")
    assert (tmp_path / NAME).read_text() == PROGRAM


def test_an_operand_that_is_read_twice_counts_once(stepwell):
    square = PROGRAM.replace("ins(%a, %b", "ins(%a, %a").replace("ins(%0, %a", "ins(%0, %0")
    kernels = json.loads(stepwell("bench", "-", "--profile", "--json", input=square).stdout)
    assert max(kernel["bytes"] for kernel in kernels["kernels"]) == 2 * 2 * 4 * 64**2
