"""The check of a contender's answer: what it lets through, and what it catches."""

import numpy as np
import pytest

from harness.case import Case
from harness.errors import BenchError
from harness.matmul import TYPES, Matmul


def products(case):
    """Each term of each sum, in the result's type, from the files that a contender reads."""
    matmul = case.workload
    lhs, rhs = (
        np.fromfile(path, tensor.dtype).reshape(tensor.shape).astype(matmul.result.dtype)
        for path, tensor in zip(case.operands, matmul.operands, strict=True)
    )
    subscripts = (
        f"{'km' if matmul.transpose_lhs else 'mk'},{'nk' if matmul.transpose_rhs else 'kn'}"
    )
    return np.einsum(f"{subscripts}->kmn", lhs, rhs)


def answer_with(case, terms):
    terms.cumsum(axis=0, dtype=terms.dtype)[-1].tofile(case.answer)
    case.check_answer()


@pytest.mark.parametrize("types", TYPES)
@pytest.mark.parametrize("transposed", [(False, False), (True, False), (False, True)])
def test_a_plain_sum_passes_and_one_lost_term_does_not(tmp_path, types, transposed):
    case = Case(Matmul(3, 5, 3200, types, *transposed), tmp_path)
    answer_with(case, products(case))
    with pytest.raises(BenchError, match="wrong answer"):
        answer_with(case, products(case)[:-1])


def test_an_element_that_was_never_written_is_wrong(tmp_path):
    case = Case(Matmul(3, 5, 7), tmp_path)
    terms = products(case)
    terms[0, 1, 2] = np.nan
    with pytest.raises(BenchError, match="in 1 of 15 elements: element 7 is nan"):
        answer_with(case, terms)
