"""Programs that an older MLIR saved mean what they meant then."""

import numpy as np

from e2e import tosa
from e2e.harness import on_every_device
from e2e.program_file import ProgramFile

FILE = ProgramFile("old")
NO_PADDING = [0, 0, 0, 0]


@FILE.case()
def packs(x):
    return x.reshape(2, 2, 2, 3).transpose(0, 2, 1, 3), x


@FILE.case(absolute=1e-5)
def transposed_matmuls(a, b):
    return a.T @ abs(a), a @ abs(a).T, b.mT @ np.exp(b), b @ np.exp(b).mT


@FILE.case((6, 6), (24, 24), absolute=1e-4)
def elementwise(x, n):
    return ((np.exp(x) - n % 256) * 2 + 2).reshape(-1, 2, 3)


@FILE.case(absolute=1e-6)
def tosa_shapes(x, bias):
    part = (x.transpose(2, 0, 1).reshape(4, 6) * bias)[1:, 2:5]
    return -np.maximum(np.tile(np.pad(part, [(0, 1), (1, 0)]), 2), -0.5).sum(0, keepdims=True)


@FILE.case()
def tosa_quantized(x, w, v):
    sums = tosa.convolve(x, w, [1, -2, 3, 400], -128, 0, pad=[1, 1, 1, 1], stride=[2, 2])
    y = np.clip(tosa.apply_scale(sums, 1234567890, np.int64(41), twice=True) - 3, -90, 127)
    y = y[:, :4, :4].reshape(1, 2, 2, 2, 2, 4).max((2, 4))
    y = tosa.average(y, -3, 7, kernel=[2, 2], pad=NO_PADDING, stride=[1, 1])
    return np.trunc(((y.reshape(1, 4) - 7) @ (v + 2).T + 1) / 3)


@FILE.case(absolute=1e-5)
def tosa_images(x, w, bias):
    y = tosa.transposed(x, w, bias, 0, 0, [0, -1, 0, -1], [2, 2])
    return tosa.resize(y, [4, 2, 4, 2], [-1, -1], [1, 1], nearest=False)


@FILE.case(
    (2, 3, 3, 3, 3), (2, 3, 3, 1, 3), absolute=1e-5, prepare=lambda _, x, y: [len(y) > 1, x, y]
)
def tosa_branch(take, x, y):
    return (x + y) @ x if take else x + y


@FILE.case()
def tosa_clauses(x):
    return np.minimum(x, 0.5).reshape(1, 2, 2, 4, 2).max(2).transpose(3, 0, 1, 2).argmax(3)


@on_every_device(FILE.group())
def test_old_spellings(check_case, group, case, device):
    check_case(group, case, device)
