"""Cooperative matrices, on words of shared memory and on memrefs of their own elements."""

import numpy as np
import pytest

from simulator.kernels import draw, launch, words


def multiply(element, sums, depth, transpose="", barrier="gpu.barrier"):
    """A lies in shared words with padded rows, and B and C in memrefs of their own."""
    dtype, sum_type = {"f16": (np.float16, np.float32), "si8": (np.int8, np.int32)}[element]
    a, b = draw((16, depth), dtype, 1), draw((depth, 16), dtype, 2)
    stored = np.ascontiguousarray(b.T if transpose else b)
    arrays = {"a": words(a).reshape(-1), "b": stored, "c": np.zeros((16, 16), sum_type)}
    lhs = f'!gpu.mma_matrix<16x{depth}x{element}, "AOp">'
    rhs = f'!gpu.mma_matrix<{depth}x16x{element}, "BOp">'
    result = f'!gpu.mma_matrix<16x16x{sums}, "COp">'
    body = f"""
      %v = vector.load %a[{{{{t * 4}}}}] : !a, vector<4xi32>
      vector.store %v, %s[{{{{t floordiv 2 * 12 + t mod 2 * 4}}}}] : !s, vector<4xi32>
      {barrier}
      %x = gpu.subgroup_mma_load_matrix %s[%c0] {{leadDimension = 12 : index}} : !s -> {lhs}
      %y = gpu.subgroup_mma_load_matrix %b[%c0, %c0]
          {{leadDimension = {stored.shape[1]} : index {transpose}}} : !b -> {rhs}
      %three = arith.constant {"3.0" if sums == "f32" else 3} : {sums}
      %z = gpu.subgroup_mma_constant_matrix %three : {result}
      %d = gpu.subgroup_mma_compute %x, %y, %z : {lhs}, {rhs} -> {result}
      %e = gpu.subgroup_mma_elementwise mul{sums[0]} %d, %z : ({result}, {result}) -> {result}
      gpu.subgroup_mma_store_matrix %e, %c[%c0, %c0] {{leadDimension = 16 : index {transpose}}}
          : {result}, !c"""
    product = (a.astype(sum_type) @ b.astype(sum_type) + 3) * 3
    return launch(body, arrays), arrays, product.T if transpose else product


@pytest.mark.parametrize("transpose", ["", ", transpose"])
@pytest.mark.parametrize("types", [("f16", "f32", 16), ("si8", "i32", 32)])
def test_a_product(simulate, types, transpose):
    program, arrays, expected = multiply(*types, transpose)
    np.testing.assert_array_equal(simulate(program, arrays).arrays["c"], expected)


def test_a_load_needs_a_barrier_after_the_stores(report):
    program, arrays, _ = multiply("f16", "f32", 16, barrier="")
    assert "race on shared memory" in report(program, arrays)
