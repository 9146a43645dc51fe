"""`check`: what counts as a test, and how the total and the exit status follow."""

from pathlib import Path

import pytest

from cli.helpers import assert_error, identity


def check_function(header, expected):
    return f"""\
func.func {header}() {{
  %0 = util.unfoldable_constant dense<[1, 2]> : tensor<2xi32>
  check.expect_eq_const(%0, dense<[1, {expected}]> : tensor<2xi32>) : tensor<2xi32>
  return
}}
"""


@pytest.fixture(autouse=True)
def _write_programs(tmp_path):
    skipped = [check_function(header, 3) for header in ["@__init", "@a$b", "private @helper"]]
    (tmp_path / "good.mlir").write_text("".join([check_function("@one", 2), *skipped]))
    (tmp_path / "mixed.mlir").write_text(check_function("@bad", 77) + check_function("@good", 2))
    (tmp_path / "broken.mlir").write_text("func.func @")


def test_skipped_names_are_not_counted(stepwell):
    done = stepwell("check", "good.mlir")
    assert (done.stdout, done.stderr) == ("[PASSED] good.mlir @one\n1 passed, 0 failed\n", "")


def test_a_failure_does_not_stop_the_rest(stepwell):
    done = stepwell("check", "mixed.mlir", "broken.mlir", "missing.mlir", "good.mlir", status=1)
    assert done.stdout.splitlines() == [
        "[FAILED] mixed.mlir @bad",
        "[PASSED] mixed.mlir @good",
        "[FAILED] broken.mlir",
        "[FAILED] missing.mlir",
        "[PASSED] good.mlir @one",
        "2 passed, 3 failed",
    ]
    assert done.stderr.count("error:") == 3
    for phrase in ["mixed.mlir:3:", "77", "broken.mlir:1:", "'missing.mlir'"]:
        assert phrase in done.stderr


def test_expect_failure_inverts_the_status_of_tests_that_ran(stepwell):
    assert stepwell("check", "--expect_failure", "mixed.mlir").stdout.endswith("1 failed\n")
    assert_error(stepwell("check", "--expect-failure", "good.mlir", status=1), "every test passed")
    stepwell("check", "--expect_failure", "broken.mlir", status=1)


def test_a_module(stepwell_run, compile_text):
    module = compile_text(Path("mixed.mlir").read_text())
    done = stepwell_run("check", f"--module={module}", "--device=local-sync", status=1)
    assert done.stdout.endswith("\n1 passed, 1 failed\n")


@pytest.mark.parametrize(
    ("source", "phrase"),
    [(identity("f", "i32"), "@f takes 1"), (check_function("@__init", 2), "no public function")],
)
def test_what_cannot_be_tested_does_not_pass(stepwell, source, phrase):
    done = stepwell("check", "-", input=source, status=1)
    assert_error(done, phrase)
    assert done.stdout.endswith("\n0 passed, 1 failed\n")
