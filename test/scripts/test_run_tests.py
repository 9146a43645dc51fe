"""The total that `make test` prints can be trusted: no kind of breakage counts as a pass."""

import pytest

from run_tests import Suite, Tally, run_suite

PASSED = "<testcase/>"
FAILED = "<testcase><failure/></testcase>"
BROKEN = "<testcase><error/></testcase>"
SKIPPED = "<testcase><skipped/></testcase>"


def reporting(cases, status=0):
    return ["sh", "-c", f'echo "<testsuite>{cases}</testsuite>" >"$0"; exit {status}']


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (reporting(PASSED * 2 + SKIPPED), Tally(2, 0, 1)),
        (reporting(PASSED + FAILED + BROKEN, status=1), Tally(1, 2)),
        (reporting(PASSED, status=1), Tally(1, 1)),
        (reporting(""), Tally(0, 1)),
        (reporting(SKIPPED), Tally(0, 1, 1)),
        (reporting("<testcase"), Tally(0, 1)),
        (["true"], Tally(0, 1)),
        (["./no-such-runner"], Tally(0, 1)),
    ],
    ids=["clean", "failures", "crash", "empty", "all-skipped", "cut", "no-report", "no-runner"],
)
def test_tally(tmp_path, command, expected):
    report = tmp_path / "report.xml"
    report.write_text(f"<testsuite>{PASSED * 9}</testsuite>")  # From an earlier run.
    assert run_suite(Suite("suite", command), report) == expected


def test_stale_programs_do_not_run_after_a_failed_build(tmp_path):
    suite = Suite("suite", reporting(PASSED), setup=[["false"]])
    assert run_suite(suite, tmp_path / "report.xml") == Tally(0, 1)
