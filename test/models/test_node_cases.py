"""ONNX's own backend tests. The table in the docs says which ops must pass."""

import pytest

from onnx_cases import TABLE, Verdict, judge, judge_all, list_cases, read_table, write_table

# Collecting the cases takes a while, so one worker does.
pytestmark = pytest.mark.xdist_group("node cases")
WHOLE_OPS = [op for op, (passed, tests) in read_table().items() if passed == tests]


@pytest.fixture(scope="module")
def cases():
    return list_cases()


@pytest.mark.parametrize("op", WHOLE_OPS)
def test_a_case_of_each_op(bin_dir, cases, op):
    own = [case for case in cases if case.op == op and "_expanded" not in case.name]
    outcome = judge(bin_dir / "stepwell", own[len(own) // 2])
    assert outcome.verdict is Verdict.PASSED, outcome.message


def test_other_values_do_not_pass(bin_dir, cases):
    case = next(case for case in cases if case.name == "test_add")
    case = type(case)(**vars(case) | {"expected": [case.expected[0][::-1]]})
    assert judge(bin_dir / "stepwell", case).verdict is Verdict.DISPUTED


@pytest.mark.long
def test_every_case(bin_dir, cases):
    outcomes = judge_all(bin_dir / "stepwell", cases)
    verdicts = [outcome.verdict for outcome in outcomes]
    assert verdicts.count(Verdict.PASSED) >= 0.85 * len(cases)
    assert write_table(cases, outcomes) == TABLE.read_text()
