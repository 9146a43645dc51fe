"""IREE's own ops in whole programs."""

import numpy as np

from e2e.harness import on_every_device
from e2e.program_file import ProgramFile

PROGRAMS = ProgramFile("iree")


@PROGRAMS.case((1,), (5,))
def flow_ops(t, x):
    moved = t.copy()
    moved[:, 1:3] = t[:, 2:]
    return moved.reshape(2, -1), np.append(t[0, 1], np.full(len(t) - 1, x))


@PROGRAMS.case((0,), (7,))
def util_call(t):
    return t.astype(np.float32).view(np.int16).reshape(-1, 2)


@PROGRAMS.case((0,), (6,))
def launch(t):
    return t[::-1]


@on_every_device(PROGRAMS.group())
def test_iree_ops(check_case, group, case, device):
    check_case(group, case, device)
