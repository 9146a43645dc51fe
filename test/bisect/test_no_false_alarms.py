"""The pipeline is right, so no pass is blamed, and all that is above the llvm dialect runs."""

import re

import pytest

from e2e.generator.program import draw_program

QUICK_PROGRAMS, LONG_PROGRAMS = 8, 600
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


def check_files(stepwell, paths):
    assert paths
    for path in paths:
        report = stepwell("bisect", path).stdout
        assert_all_ran(report)
        assert "by itself" not in report, report


@pytest.mark.parametrize(
    "number",
    [
        pytest.param(number, marks=[pytest.mark.long] * (number >= QUICK_PROGRAMS))
        for number in range(LONG_PROGRAMS)
    ],
)
def test_random_program(stepwell, number):
    done = stepwell("bisect", "-", input=draw_program(number).text(), status=None)
    assert_all_ran(done.stdout)
    # Some take sizes and indices that no made-up input has.
    assert done.returncode == 0 or "fails by itself" in done.stderr, done.stderr


@pytest.mark.parametrize("name", ["state", "tosa"])
def test_own_programs(stepwell, root, name):
    done = stepwell("bisect", root / "test" / "e2e" / "programs" / f"{name}.mlir")
    # The machine code of one needs its parameters.
    assert_all_ran(re.sub(r".*needs the parameter.*", "", done.stdout))


def test_some_of_the_corpus(stepwell, corpus):
    check_files(stepwell, sorted((corpus / "corpus" / "e2e").glob("*/*.mlir"))[::16])


@pytest.mark.long
def test_the_corpus(stepwell, corpus):
    check_files(stepwell, sorted((corpus / "corpus" / "e2e").glob("*/*.mlir")))
