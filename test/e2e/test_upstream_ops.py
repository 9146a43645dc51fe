"""The rarer ops and control flow of upstream's dialects, which input rewrites as common ones."""

import numpy as np

from e2e.harness import on_every_device
from e2e.program_file import ProgramFile

FILE = ProgramFile("upstream")
ROUNDED = 2.0**-24


@FILE.case((23, 23), (0, 0), absolute=2e-5)
def map_and_reduce(a, b, start):
    return start + (a * b).sum(0)


@FILE.case(relative=ROUNDED)
def elementwise_with_maps(a, b):
    return a.T - b


@FILE.case()
def quantized_matmul(a, b, c):
    return c + (a + 3) @ (b - 11)


@FILE.case(absolute=1e-5)
def fill_rng():
    rows, columns = np.indices((5, 19))
    first = (rows + 42) * 1103515245 + 12345
    second = ((columns + first).astype(np.int32).astype(int) * 1103515245 + 12345).astype(np.int32)
    return (second + 2147483647.0) * 8 * 2.3283064e-10 - 2


@FILE.case(absolute=1e-4)
def winograd(image, weights, start):
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))
    return start + np.einsum("nyxchw,fhwc->nyxf", windows, weights)


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def with_special_rows(x):
    x[0, ::2], x[1], x[2, 7], x[3, 18] = -np.inf, -np.inf, np.nan, np.inf
    x[4] = np.finfo(np.float32).min
    return [x]


@FILE.case(relative=1e-5, prepare=with_special_rows)
def softmax_of_special_values(x):
    return softmax(x)


@FILE.case(relative=1e-3)
def softmax_of_many_halves(x):
    return softmax(x)


@FILE.case((10, 4, 3), (8, 1, 8), (0, 0, 2))
def tiles_of_any_size(x, into):
    padded = np.pad(x, ((0, into[0].size - len(x)), (0, 0)), constant_values=-7)
    return padded.T.reshape(into.shape), into.reshape(5, into[0].size).T[: len(x)]


@FILE.case((11,), (0,), prepare=lambda x, at: [x, at % (4, 8)])
def gather(x, at):
    found = x[at[..., 0], :, at[..., 1]]
    return found, found[:, :, None, :, None]


def distinct_columns(rows, into, at):
    return [rows, into, (np.arange(len(at)) * 4 % 9)[:, None]]


@FILE.case((5, 5), (0, 0), prepare=distinct_columns)
def scatter(rows, into, at):
    into[:, at[:, 0]] = rows.T
    return into


@FILE.case((4,), (37,))
def reflecting_pad(x):
    return np.pad(x, (3, 0), "reflect")


@FILE.case(relative=ROUNDED)
def unknown_ranks(a, b):
    return a * a, b * b, np.array([1, 2])


@FILE.case()
def sparse_constant():
    return np.array([[0, 5, 0, 0], [0, 0, 0, 0], [0, 0, 0, -6]])


@FILE.case(relative=1e-6)
def two_results_of_arithmetic(x, n):
    return np.sin(x), np.cos(x), n * n, n * n >> 32


@FILE.case()
def index_and_affine_ops(x):
    i = np.arange(19)
    return x // 5 + np.where(x < i, i // 5 * 100 + i % 5 % 3, i ** (i // 5))


@FILE.case((3, 8), (8, 3))
def select_of_whole_tensors(a, b):
    return a if len(a) > len(b) else b


@FILE.case((7,), (2,), (3,), (0,))
def index_switch(x):
    return {7: x * x, 2: np.tile(x, 2)}.get(len(x), x)


@FILE.case((0,), (1,), (5,), (12,))
def blocks(x):
    while len(x) not in (0, 5):
        x = np.concatenate([x, 2 * x])
        if len(x) >= 20:
            break
    return x


@FILE.case()
def forall_of_two_outputs(x, y):
    touched = np.arange(6) % 3 != 0
    return np.where(touched, x * x, x), np.where(touched[:, None], x.T, y)


@FILE.case((9,), (0,))
def parallel_with_reductions(x):
    return np.array([1 + x.sum(), x.max(initial=1)])


@FILE.case()
def affine_loop_and_branch(x):
    return (2 * x * x + x) * x + x


@FILE.case()
def tensors_in_a_body(x):
    return (x * x).sum(1)


@FILE.case(prepare=lambda a, b, add: [a, b, False])
def wrong_sizes_in_a_branch_not_taken(a, b, add):
    return a


@on_every_device(FILE.group())
def test_upstream_op(check_case, group, case, device):
    check_case(group, case, device)
