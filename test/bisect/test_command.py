"""The report, the flags and the errors of `bisect` on a program."""

import re
from pathlib import Path

import numpy as np
import pytest

from bisect_logs import join_dumps, save
from cli.helpers import IDENTITIES, MATMUL, MATMUL_INPUTS, assert_error
from safetensors_files import safetensors

TWO_KERNELS = """\
func.func @f(%a: tensor<20x30xf32>, %b: tensor<30x30xf32>) -> tensor<20x30xf32> {
  %c = linalg.matmul ins(%a, %b : tensor<20x30xf32>, tensor<30x30xf32>)
                     outs(%a : tensor<20x30xf32>) -> tensor<20x30xf32>
  %d = linalg.softmax dimension(0) ins(%c : tensor<20x30xf32>)
                      outs(%a : tensor<20x30xf32>) -> tensor<20x30xf32>
  return %d : tensor<20x30xf32>
}
"""
WEIGHTED = """\
util.global private @w = #flow.parameter.named<"m"::"w"> : tensor<3xf32>
func.func @f(%x: tensor<3xf32>) -> tensor<3xf32> {
  %w = util.global.load @w : tensor<3xf32>
  %y = arith.mulf %x, %w : tensor<3xf32>
  return %y : tensor<3xf32>
}
"""


def line_of(report, name):
    return re.search(rf"^ +\d+  {name} +(.*)", report, re.MULTILINE)[1]


def test_there_is_a_line_for_each_pass(stepwell):
    report = stepwell("bisect", "-", input=MATMUL).stdout
    log = stepwell("compile", "-", "--mlir-print-ir-after-all", "-o", "m.swm", input=MATMUL).stderr
    passes = re.findall(r"IR Dump After \S+ \((\S+)\) //", log)
    gates = {f"{phase}-verify" for phase in ("input", "flow", "stream", "codegen", "hal")}
    listed = re.findall(r"^ +\d+  ([a-z]\S+) ", report, re.MULTILINE)
    assert listed == [*(name for name in passes if name not in gates), "machine-code"]
    assert line_of(report, "machine-code").startswith("agrees")


@pytest.mark.parametrize("flag", ["--device=reference", "--target=cpu:aarch64"])
def test_machine_code_may_be_skipped(stepwell, flag):
    report = stepwell("bisect", "-", flag, input=MATMUL).stdout
    assert line_of(report, "machine-code").startswith("skipped: ")
    assert line_of(report, "cpu-lower-mma").startswith("agrees")


def test_a_program_may_have_been_through_some_phases(stepwell):
    flow = stepwell("compile", "-", "--compile-to=flow", input=MATMUL).stdout
    report = stepwell("bisect", "-", input=flow).stdout
    assert "flow-" not in report
    assert line_of(report, "machine-code").startswith("agrees")


def test_the_first_results_can_be_checked_and_written(stepwell):
    right, wrong = (f"--expected_output=2x2xf32=58,64,139,{last}" for last in (154, 155))
    assert "[SUCCESS]" in stepwell("bisect", "-", *MATMUL_INPUTS, right, input=MATMUL).stdout
    done = stepwell("bisect", "-", *MATMUL_INPUTS, wrong, input=MATMUL, status=1)
    assert "No culprit" in done.stdout
    assert "[FAILED]" in done.stdout
    stepwell("bisect", "-", "--dim=d0=3", "--dim=d2=5", "--output=@c.npy", input=MATMUL)
    assert np.load("c.npy").shape == (3, 5)


def test_parameters_are_read_or_made_up(stepwell, tmp_path):
    report = stepwell("bisect", "-", input=WEIGHTED).stdout
    assert line_of(report, "machine-code").startswith("skipped: ")
    (tmp_path / "w.safetensors").write_bytes(safetensors({"w": np.float32([1, 2, 3])}))
    flags = ["--parameters=m=w.safetensors", "--input=3xf32=2", "--expected_output=3xf32=2,4,6"]
    report = stepwell("bisect", "-", *flags, input=WEIGHTED).stdout
    assert line_of(report, "machine-code") == "agrees"


def test_a_program_that_fails_by_itself_blames_no_pass(stepwell, verdict):
    flags = ["-", "--input=2x3xf32=1", "--input=4x2xf32=1"]
    assert verdict(*flags, input=MATMUL)["verdict"] == "inconclusive"
    assert_error(stepwell("bisect", *flags, input=MATMUL, status=1), "@matmul fails by itself")


def find_fault(faulty, wanted):
    """The flag that plants the first fault in TWO_KERNELS whose description matches."""
    for seed in range(100):
        flag = f"--fault={seed}"
        done = faulty("bisect", "-", flag, input=TWO_KERNELS, status=None)
        if re.search(wanted, done.stderr + done.stdout, re.DOTALL):
            return done.stdout
    pytest.fail("no such fault was planted")


def test_the_report_shows_the_kernel_the_element_the_map_and_the_diff(faulty):
    report = find_fault(faulty, r"wrong op: arith.divf after (flow-|stream-).*in kernel")
    assert line_of(report, "plant-fault") == "WRONG"
    assert line_of(report, "machine-code") == "not run"
    assert "Culprit: plant-fault (line 4)" in report
    found = re.search(r"in kernel @f_reduction_0 of @f, result 0 differs in (\d+) of 600 ", report)
    assert int(found[1]) > 300
    assert re.search(r"elements: \[\d+, \d+\] is [-\d.e+]+, not [-\d.e+]+", report)
    assert "Inputs: 20x30xf32, 30x30xf32" in report
    assert len(re.findall(r"(?m)^ +\d+  [Xx.]{30}$", report)) == 10
    assert re.findall(r"(?m)^([-+]) +%\w+ = (\S+)", report) == [
        ("-", "arith.divf"),
        ("+", "arith.mulf"),
    ]


def test_the_map_shows_where_the_wrong_elements_lie(stepwell):
    def fill(rows):
        return f"""func.func @f(%x: tensor<3x4xi32>) -> tensor<3x4xi32> {{
          %z = arith.constant dense<1000> : tensor<{rows}x2xi32>
          %r = tensor.insert_slice %z into %x[0, 1] [{rows}, 2] [1, 1]
              : tensor<{rows}x2xi32> into tensor<3x4xi32>
          return %r : tensor<3x4xi32>
        }}"""

    report = stepwell("bisect", save(fill(1), "a.mlir"), save(fill(2), "b.mlir"), status=1).stdout
    assert re.findall(r"(?m)^ +\d+  ([Xx.?]+)$", report) == ["....", ".XX.", "...."]
    assert "2 of 12 elements: [1, 1] is 1000, not " in report


def test_the_reproducer_holds_the_culprits_input_and_its_pass(stepwell, command):
    subtraction = """func.func @f(%a: i32, %b: i32) -> i32 {
      %dead = arith.muli %a, %b : i32
      %r = arith.subi %a, %b : i32
      return %r : i32
    }"""
    broken = subtraction.replace("subi", "addi")
    log = join_dumps(("cse", subtraction), ("canonicalize", broken))
    report = stepwell("bisect", save(log), "--reproducer=r.mlir", status=1).stdout
    assert "Wrote 'r.mlir'" in report
    assert "arith.muli" in Path("r.mlir").read_text()
    after = command("stepwell-opt")("--run-reproducer", "r.mlir").stdout
    assert "arith.subi" in after
    assert "arith.muli" not in after


@pytest.mark.parametrize(
    ("source", "flags", "phrase"),
    [
        ("func.func @f(", [], "expected"),
        ("func.func @f(%x: tensor<*xf32>) { return }", [], "rank"),
        ("", [], "is empty"),
        ("module {}", [], "no public function"),
        (MATMUL, ["--function=g"], "no function named 'g'; the functions are matmul"),
        (MATMUL, ["--input=2xf32"], "expected tensor<?x?xf32>"),
        (MATMUL, ["--dim=m=3"], "no dynamic size named 'm'"),
        (MATMUL, ["--push_constants=1"], "--push_constants gives 1"),
        (MATMUL, ["--target=cpu:none"], "none"),
        (MATMUL, ["--target=cpu", "--target=cpu:aarch64"], "one target at a time"),
        (MATMUL, ["--parameters=absent"], "absent"),
        (MATMUL, ["a", "b"], "give their folder"),
        (IDENTITIES, ["--input=1"], "choose a function"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_get_one_error(stepwell, source, flags, phrase):
    done = stepwell("bisect", "-", "--json", *flags, input=source, status=1)
    assert_error(done, phrase)
    assert not done.stdout


def test_a_module_is_refused(stepwell):
    stepwell("compile", "-", "-o", "m.swm", input=MATMUL)
    assert_error(stepwell("bisect", "m.swm", status=1), "compiled module")
