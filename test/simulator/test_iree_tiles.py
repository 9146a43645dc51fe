"""IREE's tiles for matrix instructions: whole, and spread over lanes that share a tensor."""

import numpy as np
import pytest

from simulator.kernels import draw

FIELDS = """<
  indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>],
  iterator_types = [#linalg.iterator_type<reduction>],
  kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16{}>,
  semantics = #iree_gpu.mma_semantics<distributed = {}, opaque = true>{}>"""
HEAD = """!in = tensor<2x16x16xf16>
!out = tensor<16x16xf32>
!part = tensor<2x1x4xf16>
func.func @f(%a: !in, %b: !in, %c: !out) -> !out {"""
PERMUTED = ", permutations = [array<i64: 0, 1>, array<i64: 1, 0>, array<i64: 0, 1>]"
WHOLE = f"""{HEAD}
  %d = iree_codegen.inner_tiled ins(%a, %b) outs(%c) {FIELDS.format("", "false", PERMUTED)}
      : !in, !in into !out
  return %d : !out
}}"""


def by_lanes(is_column_major):
    """Each lane stages a part of B that another lane then multiplies."""
    place, sizes = ("%i, %four", "1, 4") if is_column_major else ("%four, %i", "4, 1")
    sums = f"tensor<{sizes.replace(', ', 'x')}xf32>"
    fields = FIELDS.format(", col_major = true" if is_column_major else "", "true", "")
    return f"""{HEAD}
      %empty = bufferization.alloc_tensor() <{{memory_space = #gpu.address_space<workgroup>}}> : !in
      %d = scf.forall (%run, %lane) in (4, 16) shared_outs(%o = %c) -> !out {{
        %i = iree_codegen.index_hint %lane(#iree_gpu.lane_increment<16, aligned>) : index
        %four = affine.apply affine_map<(run) -> (run * 4)>(%run)
        %other = affine.apply affine_map<(i) -> (15 - i)>(%i)
        %staged = iree_gpu.barrier_region ins(%empty : !in) {{
        ^bb0(%into: !in):
          %x = tensor.extract_slice %b[0, %other, %four] [2, 1, 4] [1, 1, 1] : !in to !part
          %y = tensor.insert_slice %x into %into[0, %other, %four] [2, 1, 4] [1, 1, 1]
              : !part into !in
          iree_gpu.yield %y : !in
        }} : !in
        %x = tensor.extract_slice %a[0, %i, %four] [2, 1, 4] [1, 1, 1] : !in to !part
        %y = tensor.extract_slice %staged[0, %i, %four] [2, 1, 4] [1, 1, 1] : !in to !part
        %z = tensor.extract_slice %o[{place}] [{sizes}] [1, 1] : !out to {sums}
        %r = iree_codegen.inner_tiled ins(%x, %y) outs(%z) {fields} : !part, !part into {sums}
        scf.forall.in_parallel {{
          tensor.parallel_insert_slice %r into %o[{place}] [{sizes}] [1, 1] : {sums} into !out
        }}
      }} {{mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}}
      return %d : !out
    }}"""


@pytest.mark.parametrize(
    "program", [WHOLE, by_lanes(False), by_lanes(True)], ids=["whole", "lanes", "columns"]
)
def test_a_product(stepwell, pass_arrays, tmp_path, program):
    (a, b), c = draw((2, 2, 16, 16), np.float16, 0), draw((16, 16), np.float32, 1)
    flags = [*pass_arrays({"a": a, "b": b, "c": c}), f"--output=@{tmp_path}/d.npy"]
    stepwell("run", "-", "--device=reference", *flags, input=program)
    expected = np.einsum("tmk,tnk->mn", a.astype(np.float32), b) + c
    np.testing.assert_array_equal(np.load(tmp_path / "d.npy"), expected)


def test_an_unknown_kind_is_refused(stepwell):
    program = WHOLE.replace("mma_layout<", "virtual_mma_layout<V")
    flags = ["--input=2x16x16xf16", "--input=2x16x16xf16", "--input=16x16xf32"]
    done = stepwell("run", "-", "--device=reference", *flags, input=program, status=1)
    assert "does not know this kind of tile" in done.stderr
