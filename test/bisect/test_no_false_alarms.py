"""The pipeline is right, so no pass is blamed, and all that is above the llvm dialect runs."""

import re

import pytest

from bisect_programs import save_largest_call
from e2e.generator.program import draw_program

# The last two store nibbles into new memory, and take cosines of a row that ends mid-vector.
QUICK_PROGRAMS, LONG_PROGRAMS = [*range(8), 521, 172], 600
CORPUS_PARTS = 16
LLVM_PASSES = [
    "cpu-lower-kernel-abi",
    "codegen-lower-to-llvm",
    "hal-lower-host",
    "hal-link-variant",
]


def assert_all_ran(report):
    assert "Culprit" not in report, report
    assert "starts afresh" not in report, report
    assert set(re.findall(r"(\S+) +skipped: ", report)) <= set(LLVM_PASSES), report
    total, executed = map(int, re.search(r"(\d+) snapshots: (\d+) executed", report).groups())
    assert executed >= 0.8 * total
    print(f"{executed} of {total} snapshots executed")


@pytest.mark.parametrize(
    "number",
    [
        pytest.param(number, marks=[pytest.mark.long] * (number not in QUICK_PROGRAMS))
        for number in range(LONG_PROGRAMS)
    ],
)
def test_random_program(stepwell, number):
    program = draw_program(number)
    done = stepwell("bisect", "-", input=program.text(), status=None)
    # Some take sizes and indices that no made-up input has.
    if "fails by itself" in done.stderr:
        print("with the generator's inputs")
        assert "Culprit" not in done.stdout, done.stdout
        done = stepwell("bisect", "-", *save_largest_call(program), input=program.text())
    assert_all_ran(done.stdout)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["state", "tosa"])
def test_own_programs(stepwell, root, name):
    done = stepwell("bisect", root / "test" / "e2e" / "programs" / f"{name}.mlir")
    # The machine code of one needs its parameters.
    assert_all_ran(re.sub(r".*needs the parameter.*", "", done.stdout))


@pytest.mark.parametrize(
    "body",
    [
        "%one = util.unfoldable_constant 1 : i32\n check.expect_true(%one) : i32",
        "%bits = flow.tensor.bitcast %x : tensor<1xi8> -> !bits\n"
        "%byte = flow.tensor.bitcast %bits : !bits -> tensor<1xi8>\n"
        "check.expect_eq(%byte, %x) : tensor<1xi8>",
    ],
    ids=["a condition", "packed bits"],
)
def test_irees_ops_agree_with_ours(stepwell, body):
    program = f"""!bits = tensor<8xi1, #iree_encoding.packed_storage>
    func.func @f(%x: tensor<1xi8>) {{
      {body}
      check.expect_eq(%x, %x) : tensor<1xi8>
      return
    }}"""
    assert_all_ran(stepwell("bisect", "-", input=program).stdout)


@pytest.mark.parametrize(
    "part", [0, *(pytest.param(part, marks=pytest.mark.long) for part in range(1, CORPUS_PARTS))]
)
def test_the_corpus(stepwell, corpus, part):
    paths = sorted((corpus / "corpus" / "e2e").glob("*/*.mlir"))[part::CORPUS_PARTS]
    assert paths
    for path in paths:
        report = stepwell("bisect", path).stdout
        assert_all_ran(report)
        assert "by itself" not in report, report
