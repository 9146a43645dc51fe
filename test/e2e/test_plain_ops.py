"""An op with no tuned schedule still compiles, and gives the right answer."""

import math

import numpy as np

from e2e.harness import on_every_device
from e2e.program_file import ProgramFile
from e2e.tensors import DTYPES

FILE = ProgramFile("plain")
LENGTHS = [(1,), (0,), (67,), (70001,)]
MATRICES = [(1, 1), (0, 5), (5, 0), (7, 13), (259, 531)]
# One correct rounding to f32.
ROUNDED = 2.0**-24


@FILE.case(*(shape * 2 for shape in MATRICES), relative=ROUNDED)
def add(a, b):
    return a + b


@FILE.case()
def arith_on_tensors(a, b):
    return np.where(a < b, a * b, a), a < b


@FILE.case(*(shape * 3 for shape in LENGTHS))
def select_by_mask(mask, a, b):
    return np.where(mask, a, b)


@FILE.case(prepare=lambda x: [x * 100])
def conversions(x):
    return x.astype(np.float16), x.astype(DTYPES["bf16"]).astype(float), x, np.trunc(x)


@FILE.case(relative=ROUNDED)
def rank_zero(a, b):
    return a * b


@FILE.case((67, 67), prepare=lambda a, b: [a, (b >> 20) | 1])
def divide_integers(a, b):
    return np.sign(a * b) * (abs(a) // abs(b))


@FILE.case(*LENGTHS, relative=ROUNDED)
def scale_by_one_element(x, factors):
    return x * factors[2]


@FILE.case()
def indices():
    return np.arange(131)[:, None] * 1000 + np.arange(259)


@FILE.case(*((*shape, shape[0]) for shape in MATRICES), absolute=3e-4)
def sum_rows(x, start):
    return start + x.sum(1)


@FILE.case()
def sum_outer_and_inner(x, start):
    return start + x.sum((0, 2))


@FILE.case(*MATRICES, prepare=lambda x: [-abs(x)])
def maximum_of_all(x):
    return x.max(initial=-np.inf)


@FILE.case(prepare=lambda x, start: [np.where(x > 0.98, np.nan, x), start])
def two_results_of_one_loop(x, start):
    return np.minimum(start, x.min(0)), np.maximum(start, x.max(0))


@FILE.case(*MATRICES)
def transpose(x):
    return x.transpose(2, 0, 1)


@FILE.case()
def transpose_over_itself(x):
    return -x.T


@FILE.case()
def broadcast(x):
    return np.broadcast_to(x[:, None], (3, 13, 9))


@FILE.case(absolute=1e-5)
def convolution(image, weights, start):
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))
    return start + np.einsum("nyxchw,hwcf->nyxf", windows[:, ::2, :, :, :, ::2], weights)


@FILE.case(relative=1e-5)
def softmax(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


@FILE.case((7,), (0,))
def reshapes(x):
    return -x.reshape(2 * len(x), 3)


@FILE.case()
def slices(x):
    moved = x.copy()
    moved[0:6:2, 1:6] = x[1::3, 2::4]
    return x[1::3, 2::4], x[4], moved


@FILE.case(*LENGTHS)
def second_half(x):
    return x[len(x) // 2 :]


@FILE.case((7,), (0,), (531,))
def pad(x):
    return np.pad(x, ((1, 4), (2, 3)), constant_values=-7)


@FILE.case((7,), (0,), (531,))
def concat(a, b):
    return np.concatenate([a, b, a], 1)


def spread(x):
    """Covers -10 to 10, and leads with the values that approximations tend to lose."""
    x = (x - np.copysign(0.5, x)) * 20
    x[:6] = [0, np.nan, np.inf, -np.inf, 2.5, -3.5]
    return [x]


def math_function(name, reference, absolute=1e-6, relative=1e-6):
    def named(x):
        return reference(x)

    named.__name__ = name
    FILE.case((1003,), absolute=absolute, relative=relative, prepare=spread)(named)


math_function("exp", np.exp, absolute=0)
math_function("exp_f64", np.exp, absolute=0, relative=1e-14)
math_function("log", np.log)
math_function("tanh", np.tanh)
math_function("erf", np.vectorize(math.erf))
math_function("sin", np.sin)
math_function("cos", np.cos)
math_function("sqrt", np.sqrt, absolute=0, relative=ROUNDED)
math_function("rsqrt", lambda x: 1 / np.sqrt(x), absolute=0)
math_function("floor", np.floor, absolute=0, relative=0)
math_function("roundeven", np.rint, absolute=0, relative=0)


@FILE.case(relative=2e-6, prepare=lambda a, b: [abs(a) * 9, b * 3])
def power_and_remainder(a, b):
    return a**b, np.fmod(a, b)


@on_every_device(FILE.group("plain"))
def test_plain_op(check_case, group, case, device):
    check_case(group, case, device)
