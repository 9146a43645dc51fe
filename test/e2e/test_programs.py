"""Contractions among other ops: chains, calls, shared values, globals, and look-alikes."""

import numpy as np

from e2e.harness import on_every_device
from e2e.program_file import ProgramFile

FILE = ProgramFile("composed")
WEIGHTS = np.array([[1, -2, 3], [0.5, 4, -1.5], [-3, 0.25, 2]])
# For f32 sums of a few dozen terms near 1, and for sums of such sums.
ONE_SUM, NESTED_SUMS = 2e-5, 1e-3


@FILE.case((1,), (0,), (45,), absolute=NESTED_SUMS)
def chain(x, u, v, w):
    return x @ u @ v @ w


@FILE.case(absolute=ONE_SUM)
def dense_layer(x, w, bias):
    return np.maximum(x @ w + bias, 0)


@FILE.case(absolute=ONE_SUM)
def fill_that_is_not_zero(a, b):
    return a @ b + 2.5, a @ b - 1.5


@FILE.case(absolute=ONE_SUM)
def accumulator_is_read_afterwards(a, b, c):
    return c + a @ b, c + 2 * a @ b, 2 * a @ b, c


@FILE.case(absolute=NESTED_SUMS)
def one_value_is_every_operand(a):
    p = a + a @ a
    return p + p @ p


@FILE.case(absolute=ONE_SUM)
def one_fill_starts_two_sums(a, b):
    return a @ b, b @ a, np.zeros_like(a)


@FILE.case((7,), (0,))
def returns_its_arguments(a, b):
    return b, a, a


@FILE.case(absolute=ONE_SUM)
def returns_one_value_twice(a, b):
    return a @ b, a @ b, (a @ b).ravel()


@FILE.case()
def returns_constants():
    return np.array([3, -1, 4]), np.full((2, 5), 1.5)


@FILE.case((21, 9), absolute=ONE_SUM)
def nested_calls(a, b):
    return a @ b, b @ a


@FILE.case(absolute=ONE_SUM)
def transposed_by_its_producers(a, b):
    return a.T @ b.T


@FILE.case(absolute=ONE_SUM)
def narrowed_by_its_producer(a, b):
    return a @ b.astype(np.float16)


@FILE.case(absolute=ONE_SUM)
def multiplies_slices(a, into):
    into[4:13, 7:26] += a[3:21:2, 5:18] @ a[1:14, 2:40:2]
    return into


@FILE.case(absolute=ONE_SUM)
def constant_in_three_roles(x):
    return WEIGHTS + WEIGHTS @ x @ WEIGHTS, WEIGHTS


@FILE.case(absolute=ONE_SUM)
def splat_weights(x):
    return x @ np.full((37, 67), 0.75)


@FILE.case(absolute=ONE_SUM)
def mutable_weights(x):
    step = np.eye(3) + x
    return WEIGHTS, step @ step @ WEIGHTS


@FILE.case()
def mutable_total(x):
    return np.arange(1, 6) + x, np.arange(1, 6)


@FILE.case(absolute=ONE_SUM)
def operands_in_the_other_order(a, b, c):
    return c + a @ b


@FILE.case(absolute=ONE_SUM)
def maximum_of_sums(a, b, c):
    return np.maximum(c, (a[:, :, None] + b).max(1))


@FILE.case(absolute=ONE_SUM)
def subtracts_products(a, b, c):
    return c - a @ b


@FILE.case(absolute=ONE_SUM)
def squares_its_left(a, b, c):
    return c + (a * a).sum(1, keepdims=True)


@FILE.case()
def multiplies_before_widening(a, b, c):
    return c + (a[:, :, None] * b).astype(np.int8).sum(1)


@on_every_device(FILE.group())
def test_program(check_case, group, case, device):
    check_case(group, case, device)
