"""Upstream's `nvgpu` ops in a user's kernel."""

import numpy as np
import pytest

from simulator.kernels import draw, launch

TILE = "memref<16x16xf16, 3>"
AMPERE = f"""\
%sa = memref.alloc() : {TILE}
%sb = memref.alloc() : {TILE}
%ka = nvgpu.device_async_copy %a[ROW, HALF], %sa[ROW, HALF], 8 : !a to {TILE}
%kb = nvgpu.device_async_copy %b[ROW, HALF], %sb[ROW, HALF], 8, %c5 : !b to {TILE}
%group = nvgpu.device_async_create_group %ka, %kb
nvgpu.device_async_wait %group
gpu.barrier
%x = nvgpu.ldmatrix %sa[ROW, HALF] {{numTiles = 4 : i32, transpose = false}}
    : {TILE} -> vector<4x2xf16>
%y = nvgpu.ldmatrix %sb[ROW, %c0] {{numTiles = 2 : i32, transpose = true}}
    : {TILE} -> vector<2x2xf16>
%z = arith.constant dense<1.0> : vector<2x2xf32>
%d = nvgpu.mma.sync (%x, %y, %z) {{mmaShape = [16, 8, 16]}}
    : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
vector.store %d, %c[%t, %c0, %c0] : !c, vector<2x2xf32>"""
AMPERE = AMPERE.replace("ROW", "{{t mod 16}}").replace("HALF", "{{t floordiv 16 * 8}}")


def ampere(old="", new=""):
    a, b = draw((2, 16, 16), np.float16, 0)
    arrays = {"a": a, "b": b, "c": np.zeros((32, 2, 2), np.float32)}
    assert old in AMPERE
    return launch(AMPERE.replace(old, new), arrays), arrays


def test_a_product_on_ampere(simulate):
    program, arrays = ampere()
    actual = simulate(program, arrays).arrays["c"].reshape(8, 4, 2, 2).transpose(2, 0, 1, 3)
    expected = arrays["a"].astype(np.float32) @ np.pad(arrays["b"][:, :5], ((0, 0), (0, 3))) + 1
    np.testing.assert_array_equal(actual.reshape(16, 8), expected)


@pytest.mark.parametrize(
    ("old", "new", "phrases"),
    [
        ("wait %group", "wait %group {numGroups = 1 : i32}",
         ["<stdin>:9:", "asynchronous 'nvgpu.device_async_copy' of thread 0", "<stdin>:4:"]),
        ("%sb[{{t mod 16}}, %c0]", "%sb[{{t mod 16}}, {{t floordiv 9 * 4}}]",
         ["<stdin>:11:", "misaligned", "thread 9 (lane 9"]),
    ],
)  # fmt: skip
def test_faults_on_ampere(report, old, new, phrases):
    error = report(*ampere(old, new))
    assert all(phrase in error for phrase in phrases), error


def tensor_map(tile, swizzle="swizzle_128b"):
    return (
        f"!nvgpu.tensormap.descriptor<tensor = memref<{tile}, 3>, swizzle = {swizzle}, "
        "l2promo = none, oob = zero, interleave = none>"
    )


# C, 128x128, is A times B, with 64 of k. B comes as two boxes, and C leaves by TMA.
HOPPER = f"""\
!mapA = {tensor_map("128x64xf16")}
!mapB = {tensor_map("64x64xf16")}
!mapC = {tensor_map("128x128xf32", "none")}
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!sums = !nvgpu.warpgroup.accumulator<fragmented = vector<128x128xf32>>
!tileA = memref<128x64xf16, #gpu.address_space<workgroup>>
!tileB = memref<64x128xf16, #gpu.address_space<workgroup>>
!halfB = memref<64x64xf16, #gpu.address_space<workgroup>>
!tileC = memref<128x128xf32, #gpu.address_space<workgroup>>
!descA = !nvgpu.warpgroup.descriptor<tensor = !tileA>
!descB = !nvgpu.warpgroup.descriptor<tensor = !tileB>
func.func @f(%a: memref<120x64xf16>, %b: memref<64x128xf16>, %c: memref<120x128xf32>) {{
  %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index  %c128 = arith.constant 128 : index
  %atB = arith.constant 16384 : index  %atHalf = arith.constant 24576 : index
  %atC = arith.constant 32768 : index  %room = arith.constant 98304 : i32
  %ua = memref.cast %a : memref<120x64xf16> to memref<*xf16>
  %ub = memref.cast %b : memref<64x128xf16> to memref<*xf16>
  %uc = memref.cast %c : memref<120x128xf32> to memref<*xf32>
  %ma = nvgpu.tma.create.descriptor %ua box[%c128, %c64] : memref<*xf16> -> !mapA
  %mb = nvgpu.tma.create.descriptor %ub box[%c64, %c64] : memref<*xf16> -> !mapB
  %mc = nvgpu.tma.create.descriptor %uc box[%c128, %c128] : memref<*xf32> -> !mapC
  gpu.launch blocks(%g, %gy, %gz) in (%nx = %c1, %ny = %c1, %nz = %c1)
      threads(%t, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
      dynamic_shared_memory_size %room {{
    %s = gpu.dynamic_shared_memory : !bytes
    %sa = memref.view %s[%c0][] : !bytes to !tileA
    %sb = memref.view %s[%atB][] : !bytes to !tileB
    %left = memref.view %s[%atB][] : !bytes to !halfB
    %right = memref.view %s[%atHalf][] : !bytes to !halfB
    %sc = memref.view %s[%atC][] : !bytes to !tileC
    %first = arith.cmpi eq, %t, %c0 : index
    %bars = nvgpu.mbarrier.create -> !barriers
    nvgpu.mbarrier.init %bars[%c0], %c1, predicate = %first : !barriers
    nvgpu.mbarrier.init %bars[%c1], %c128, predicate = %first : !barriers
    gpu.barrier
    scf.if %first {{
      nvgpu.tma.async.load %ma[%c0, %c0], %bars[%c0] to %sa : !mapA, !barriers -> !tileA
      nvgpu.tma.async.load %mb[%c0, %c0], %bars[%c0] to %left : !mapB, !barriers -> !halfB
      nvgpu.tma.async.load %mb[%c64, %c0], %bars[%c0] to %right : !mapB, !barriers -> !halfB
      nvgpu.mbarrier.arrive.expect_tx %bars[%c0], %atC : !barriers
    }}
    %even = arith.constant false
    nvgpu.mbarrier.try_wait.parity %bars[%c0], %even, %atC : !barriers
    %da = nvgpu.warpgroup.generate.descriptor %sa, %ma : !tileA, !mapA -> !descA
    %db = nvgpu.warpgroup.generate.descriptor %sb, %mb : !tileB, !mapB -> !descB
    %zeros = nvgpu.warpgroup.mma.init.accumulator -> !sums
    %d = nvgpu.warpgroup.mma %da, %db, %zeros {{transposeB}} : !descA, !descB, !sums -> !sums
    nvvm.wgmma.wait.group.sync.aligned 0
    nvgpu.warpgroup.mma.store %d, %sc : !sums to !tileC
    nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async>}}
    %token = nvgpu.mbarrier.arrive %bars[%c1] : !barriers -> !nvgpu.mbarrier.token
    scf.while : () -> () {{
      %done = nvgpu.mbarrier.test.wait %bars[%c1], %token : !barriers, !nvgpu.mbarrier.token
      %again = arith.cmpi eq, %done, %even : i1
      scf.condition(%again)
    }} do {{ scf.yield }}
    scf.if %first {{
      nvgpu.tma.async.store %sc to %mc[%c0, %c0] : !tileC -> !mapC
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0
    }}
    gpu.terminator
  }}
  return
}}"""
MATRICES = {
    "a": draw((120, 64), np.float16, 1),
    "b": draw((64, 128), np.float16, 2),
    "c": np.zeros((120, 128), np.float32),
}


def test_a_product_on_hopper(simulate):
    outcome = simulate(HOPPER, MATRICES)
    expected = MATRICES["a"].astype(np.float32) @ MATRICES["b"]
    np.testing.assert_array_equal(outcome.arrays["c"], expected)
    assert outcome.counters["matrix_instructions"] == 2 * 4
    assert outcome.counters["global_bytes"] == sum(x.nbytes for x in MATRICES.values())


@pytest.mark.parametrize(
    ("dropped", "phrase"),
    [
        ("nvgpu.mbarrier.try_wait", "the asynchronous 'nvgpu.tma.async.load' of thread 0 writes"),
        ("nvvm.wgmma.wait", "before its wait"),
        ("nvvm.fence.proxy", "with no proxy fence between"),
        ("nvgpu.mbarrier.arrive.expect_tx", "deadlock, with threads 0-127 waiting"),
        ("gpu.barrier", "sets up this phased barrier, with no barrier before its use"),
    ],
)
def test_each_wait_on_hopper_is_needed(report, dropped, phrase):
    assert phrase in report(HOPPER.replace(dropped, "//"), MATRICES)


def test_an_op_that_is_left_out_is_named(report):
    program = HOPPER.replace(
        "%even =", "%p = nvgpu.mbarrier.get %bars[%c0] : !barriers -> i32 %even ="
    )
    assert "'nvgpu.mbarrier.get': the interpreter does not know" in report(program, MATRICES)
