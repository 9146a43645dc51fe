"""Attention that is written out in other ops becomes one kernel, and what resembles it does not."""

import numpy as np

from e2e.attention import attend, softmax
from e2e.harness import on_every_device
from e2e.program_file import ProgramFile

FILE = ProgramFile("written_attention")


@FILE.case(*((3, m, 3, k, 3, k, m, k) for m, k in [(1, 70), (30, 130), (5, 0)]), absolute=1e-5)
def scaled_and_masked(q, k, v, mask):
    return attend(q, k, v, mask, scale=0.25)


@FILE.case(absolute=1e-5)
def in_tosa(x, k, v, hidden):
    k, v = k.reshape(2, 3, 8, 33).swapaxes(2, 3), v.reshape(2, 3, 33, 8)
    return attend(x.swapaxes(1, 2), k, v, np.where(hidden, -np.inf, 0), 0.5).swapaxes(1, 2)


@FILE.case(absolute=1e-3)
def one_row_of_halves(q, k, v, is_open):
    return attend(q, k.swapaxes(1, 2), v, np.where(is_open, 0, -np.inf), scale=1)


def spoil_rows(q, k, v, mask):
    mask[0] = -np.inf
    mask[2, 1], mask[3, 2] = np.nan, np.inf
    return q, k, v, mask


@FILE.case(*((m, k, k, m, k) for m, k in [(5, 70), (40, 130)]), absolute=2e-3, prepare=spoil_rows)
def with_zeros_for_nan(q, k, v, mask):
    return np.nan_to_num(softmax(q @ k / 4 + mask)) @ v


@FILE.case(absolute=1e-5)
def not_along_the_keys(x):
    return softmax((x @ x).T).T @ x


@FILE.case(absolute=1e-5)
def not_from_zero(x):
    return x + softmax(x @ x) @ x


@FILE.case(absolute=1e-5)
def not_the_only_user(x):
    return softmax(x @ x) @ x, softmax(x @ x)


@on_every_device(FILE.group())
def test_written_attention(check_case, group, case, device):
    check_case(group, case, device)


def test_which_are_recognised(stepwell):
    for name, source in FILE.parts.items():
        flow = stepwell("compile", "-", "--compile-to=flow", "-o", "-", input=source).stdout
        assert ("sw.attention " in flow) != name.startswith("not_"), name
        assert ("math.exp" in flow) == name.startswith("not_"), name
