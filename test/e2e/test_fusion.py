"""Fused kernels on the loop schedule: tails, masks, windows, and reductions cut into parts."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from e2e.cases import Call, seeded
from e2e.harness import check_call, on_every_device
from e2e.program_file import ProgramFile
from e2e.tensors import Expected, random_values

FILE = ProgramFile("fused")


def softmax(x, axis):
    weights = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return weights / weights.sum(axis, keepdims=True)


def windows(x, axes, padding):
    padded = np.pad(x, [(int(i in axes),) * 2 for i in range(x.ndim)], constant_values=padding)
    return sliding_window_view(padded, (3, 3), axes)


@FILE.case((0, 5), (1, 1), (3, 11), (1009, 401), (3, 1000003))
def long_sum(x):
    return x.sum() + 7


@FILE.case((0, 3, 3), (3, 0, 0), (1, 41, 41), (77, 5, 5), (4099, 67, 67), absolute=1e-3)
def column_sums_then_halved(x, start):
    return (start + x.sum(0)) / 2


@FILE.case((3,), (203,), absolute=1e-4)
def column_sums_with_one_left_over(x):
    return x.sum(0)


@FILE.case(absolute=1e-2)
def sums_around_a_dimension(x):
    return x.sum((0, 2))


def with_zeros_and_nans(x):
    x[0], x[1] = -abs(x[0]), abs(x[1])
    x[2], x[3], x[4] = -abs(x[2]), abs(x[3]), -0.0
    x[2, 5], x[2, 70] = -0.0, 0.0
    x[3, 5], x[3, 70] = 0.0, -0.0
    x[5, 76], x[6, 3] = np.nan, -np.nan
    return [x]


@FILE.case(relative=1e-6, prepare=with_zeros_and_nans)
def extremes_keep_nan_and_order_zeros(x):
    # NumPy takes the two zeros as equal.
    greatest, least = x.max(1), x.min(1)
    greatest[2], least[3] = 0.0, -0.0
    return 1 / greatest, 1 / least


@FILE.case((3, 1), (0, 9), (9, 0), (5, 8), (301, 203), relative=1e-5)
def softmax_of_rows(x):
    return softmax(x, 1)


@FILE.case((1, 3), (0, 9), (9, 0), (3001, 43), relative=1e-5)
def softmax_of_columns(x):
    return softmax(x, 0)


@FILE.case(relative=1e-5)
def softmax_of_one_long_row(x):
    return softmax(x, 1)


@FILE.case(relative=1e-5)
def softmax_of_channels(x):
    return softmax(x, 1)


@FILE.case(relative=1e-5)
def rms_norm_that_keeps_its_dimension(x):
    return x / np.sqrt((x * x).sum(2, keepdims=True))


@FILE.case(absolute=1e-5)
def padded_depthwise_by_pixels(x, w):
    return np.einsum("nhwcij,ijc->nhwc", windows(x, (1, 2), 0), w)


@FILE.case((1,), (7,), (19,), absolute=1e-5)
def wide_depthwise_of_any_width(x, w):
    padded = np.pad(x, [(0, 0), (2, 2), (3, 3), (0, 0)])
    return np.einsum("nhwcij,ijc->nhwc", sliding_window_view(padded, (5, 7), (1, 2)), w)


@FILE.case(prepare=lambda x: [-abs(x)])
def padded_pooling_by_planes(x):
    return windows(x, (2, 3), -np.inf)[:, :, ::2, ::2].max((4, 5))


@FILE.case((1, 1), (8, 8), (83, 83), (531, 531))
def sum_with_own_transpose(x):
    return x + x.T


@FILE.case(absolute=1e-6)
def slices_backwards_and_with_gaps(x):
    return x[:, 100:63:-1] - x[:, 2::3]


@FILE.case(absolute=1e-6)
def broadcast_under_a_collapse(x, scales):
    return -(x * scales[..., None]).reshape(3, -1)


@FILE.case((3,), (101,), prepare=lambda x, table: [x % 20 - 15, abs(table // 2)])
def branch_guards_its_lanes(x, table):
    return np.where(x > 0, table[x.clip(0)] // x.clip(1), x)


@FILE.case(absolute=1e-5)
def product_read_in_two_orders(a, v):
    square = (a @ v).reshape(16, 16)
    return square - square.T


@on_every_device(FILE.group())
def test_fused_kernel(check_case, group, case, device):
    check_case(group, case, device)


def test_result_larger_than_the_caches(harness, stepwell_run, tmp_path):
    """Rows of an odd length start at every alignment, and only some may go past the caches."""
    source = tmp_path / "subtract.mlir"
    source.write_text("""
        func.func @f(%x: tensor<?x4099xf32>, %y: tensor<4099xf32>) -> tensor<?x4099xf32> {
          %rows = linalg.broadcast ins(%y : tensor<4099xf32>) outs(%x : tensor<?x4099xf32>)
              dimensions = [0]
          %r = arith.subf %x, %rows : tensor<?x4099xf32>
          return %r : tensor<?x4099xf32>
        }""")
    x, y = (random_values(seeded(shape), shape, "f32") for shape in [(2500, 4099), (4099,)])
    module = harness.compile(source, tmp_path / "subtract.swm")
    check_call(stepwell_run, module, "f", Call([x, y], [Expected(x - y, "f32")]), tmp_path)
