"""The ops of IREE's `iree_linalg_ext`, and attention among the ops that surround it in models."""

import numpy as np

from e2e.attention import LOG2E, attend
from e2e.harness import on_every_device
from e2e.program_file import ProgramFile

FILE = ProgramFile("linalg_ext")


@FILE.case((11, 5, 5), (11, 0, 0), prepare=lambda table, ids, out: [table, ids % 11, out])
def gather_rows(table, ids, out):
    return table[ids]


def masked_points(first, at, mask, last):
    """A point that is switched off may lie anywhere."""
    return [first, np.where(mask[..., None], at % [7, 5], at), mask, last]


@FILE.case(prepare=masked_points)
def gather_masked_points(table, at, mask, out):
    return np.where(mask, table[at[:, 1] % 5, at[:, 0] % 7], out)


@FILE.case((20, 20, 9), (20, 20, 12), (0, 0, 9), prepare=lambda x, ids, y: [x, ids % 6, y])
def scatter_rows(updates, ids, whole):
    for update, (row,) in zip(updates, ids, strict=True):
        whole[row, :9] = update - whole[row, :9]
    return whole


@FILE.case(prepare=masked_points)
def scatter_masked_points(updates, at, mask, whole):
    for update, (column, row) in zip(updates[mask], at[mask], strict=True):
        whole[row, column] = update
    return whole


@FILE.case((0,), (1,), (33,))
def scan_inclusive(x, start):
    totals = np.subtract.accumulate(x, 1)
    return totals, totals[:, -1] if x.size else start


@FILE.case()
def scan_exclusive(x, start):
    totals = start + x.cumsum() - x
    return totals, totals[-1]


@FILE.case((1,), (200,), prepare=lambda x, best, at: [x % 5, best % 6, at])
def arg_max(x, best, at):
    return np.maximum(x.max(1), best), np.where(x.max(1) > best, 1000 + x.argmax(1), at)


@FILE.case(*((n, n) for n in (0, 1, 2, 64, 301)), prepare=lambda keys, x: [keys % 20, x])
def sort_pairs(keys, values):
    order = keys.argsort(0, kind="stable")
    return np.take_along_axis(keys, order, 0), np.take_along_axis(values, order, 0)


@FILE.case()
def sort_into(x):
    return -np.sort(-x)


@FILE.case((5,), (130,), prepare=lambda x: [np.round(x * 30)])
def top_five(x):
    order = (-x).argsort(kind="stable")[:, :5]
    return np.take_along_axis(x, order, 1), order


@FILE.case(absolute=1e-5)
def attention_with_no_maps(q, k, v):
    return attend(q, k, v.swapaxes(1, 2), scale=1)


@FILE.case(absolute=1e-5)
def attention_that_reads_a_table(q, k, bias):
    return attend(q, k, k, bias / LOG2E, scale=0.5)


@FILE.case((1, 130), (37, 50), absolute=1e-5)
def heads_inside_the_sequence(q, k):
    k = k.swapaxes(1, 2).repeat(2, 1)
    return attend(q.swapaxes(1, 2), k, k, scale=0.5).swapaxes(1, 2)


@on_every_device(FILE.group())
def test_linalg_ext(check_case, group, case, device):
    check_case(group, case, device)
