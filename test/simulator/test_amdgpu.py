"""Upstream's `amdgpu` ops in a user's kernel, and IREE's kernels for gfx942."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from simulator.kernels import NAMES, draw, launch


def multiply(op, a, b, c, suffix=""):
    """Each lane passes its row of each array to `op`."""
    arrays = {"a": a, "b": b, "c": c}
    types = [f"vector<{x.shape[1]}x{NAMES[x.dtype]}>" for x in arrays.values()]
    body = "\n".join(
        f"%v{x} = vector.load %{x}[%t, %c0] : !{x}, {vector}"
        for x, vector in zip(arrays, types, strict=True)
    )
    body += f"""
      %d = amdgpu.{op} %va * %vb + %vc {suffix} : {", ".join(types)}
      vector.store %d, %c[%t, %c0] : !c, {types[2]}"""
    return launch(body, arrays, threads=len(c)), arrays


def by_lanes(matrix, runs):
    """Each run of 16 lanes takes the next part of every row."""
    return np.ascontiguousarray(matrix.reshape(16, runs, -1).swapaxes(0, 1).reshape(16 * runs, -1))


@pytest.mark.parametrize(
    ("op", "dtype", "runs", "suffix"),
    [
        ("mfma 16x16x16", np.float16, 4, "blgp = none"),
        ("mfma 16x16x32", np.int8, 4, "blgp = none"),
        ("wmma 16x16x16", np.float16, 2, ""),
        ("wmma 16x16x16", np.int8, 2, "{unsignedA}"),
    ],
)
def test_a_product(simulate, op, dtype, runs, suffix):
    depth, sums = int(op.split("x")[-1]), np.int32 if dtype == np.int8 else np.float32
    a, b, c = draw((16, depth), dtype, 1), draw((depth, 16), dtype, 2), draw((16, 16), sums, 3)
    kernel = multiply(op, by_lanes(a, runs), by_lanes(b.T, runs), by_lanes(c.T, runs), suffix)
    expected = (a.view(np.uint8) if "unsigned" in suffix else a).astype(sums) @ b + c
    outcome = simulate(*kernel)
    np.testing.assert_array_equal(outcome.arrays["c"], by_lanes(expected.T, runs))
    assert outcome.counters["matrix_instructions"] == 1


def test_a_product_on_rdna3(simulate):
    a, b = draw((2, 16, 16), np.float16, 1)
    zeros = np.zeros((32, 8), np.float32)
    held = simulate(*multiply("wmma 16x16x16", np.tile(a, (2, 1)), np.tile(b, (2, 1)), zeros))
    actual = held.arrays["c"].reshape(2, 16, 8).transpose(2, 0, 1).reshape(16, 16)
    np.testing.assert_array_equal(actual, a.astype(np.float32) @ b.T)


@pytest.mark.parametrize(
    ("suffix", "lanes", "flags", "phrase"),
    [
        ("blgp = bcast_first_32", 64, [], "does not know 'blocks', 'cbsz', 'abid', 'blgp'"),
        ("blgp = none", 32, [], "needs 64 lanes, but the workgroup has only 32"),
        ("blgp = none", 64, ["--target=cuda:sm_90"], "needs gfx942 or gfx950 or gfx90a, not cuda"),
    ],
)
def test_a_product_that_cannot_run(report, suffix, lanes, flags, phrase):
    a, c = np.ones((lanes, 4), np.float16), np.ones((lanes, 4), np.float32)
    error = report(*multiply("mfma 16x16x16", a, a, c, suffix), *flags)
    assert "'amdgpu.mfma'" in error
    assert phrase in error


BUFFERS = {"x": draw((4, 8), np.int32, 0), "y": np.full((8, 8), 9, np.int32)}
FAT = "memref<4x8xi32, #amdgpu.address_space<fat_raw_buffer>>"
INDICES = f"""%zero = arith.constant 0 : i32 %i = arith.index_cast {{{{t * 2}}}} : index to i32
  %fat = amdgpu.fat_raw_buffer_cast %x : !x to {FAT}
"""
KEEP = "\nvector.store %v, %y[{{t floordiv 4}}, {{t mod 4 * 2}}] : !y, vector<2xi32>"


@pytest.mark.parametrize(
    "load",
    [
        "amdgpu.raw_buffer_load %x[%zero, %i] : !x, i32, i32 -> vector<2xi32>",
        f"vector.load %fat[%c0, {{{{t * 2}}}}] : {FAT}, vector<2xi32>",
        f"vector.transfer_read %fat[%c0, {{{{t * 2}}}}], %zero {{in_bounds = [true]}} : {FAT}, "
        "vector<2xi32>",
    ],
    ids=["raw", "fat", "transfer"],
)
def test_a_buffer_runs_on_across_rows_and_then_gives_zeros(simulate, load):
    actual = simulate(launch(f"{INDICES} %v = {load} {KEEP}", BUFFERS), BUFFERS).arrays["y"]
    np.testing.assert_array_equal(actual, np.pad(BUFFERS["x"], ((0, 4), (0, 0))))


@pytest.mark.parametrize(
    ("load", "phrase"),
    [
        ("{indexOffset = 1 : i32} %x[%zero, %i] : !x, i32, i32", "only in part"),
        ("%x[%zero, %zero] sgprOffset %i : !x, i32, i32", "only by its 'sgprOffset'"),
        ("{boundsCheck = false} %x[%zero, %i] : !x, i32, i32", "out of bounds of a buffer"),
    ],
)
def test_what_a_buffer_does_not_promise(report, load, phrase):
    body = f"{INDICES} %v = amdgpu.raw_buffer_load {load} -> vector<2xi32> {KEEP}"
    assert phrase in report(launch(body, BUFFERS), BUFFERS)


def test_a_fat_pointer_checks_each_word(simulate):
    load = f"vector.load %fat[%c0, {{{{t * 2 + 1}}}}] : {FAT}, vector<2xi32>"
    actual = simulate(launch(f"{INDICES} %v = {load} {KEEP}", BUFFERS), BUFFERS).arrays["y"]
    np.testing.assert_array_equal(actual.flat, np.pad(BUFFERS["x"].flat[1:], (0, 33)))


def test_stores_and_atomics_out_of_range_do_nothing(simulate):
    body = f"""{INDICES}
      amdgpu.raw_buffer_store %i -> %x[%zero, %i] : i32 -> !x, i32, i32
      amdgpu.raw_buffer_atomic_smax %i -> %y[%zero, %zero] : i32 -> !y, i32, i32
      amdgpu.raw_buffer_atomic_umin {{indexOffset = 1 : i32}} %zero -> %y[%i, %i]
          : i32 -> !y, i32, i32"""
    after = simulate(launch(body, BUFFERS), BUFFERS).arrays
    x, y = BUFFERS["x"].copy(), BUFFERS["y"].copy()
    x.flat[::2], y.flat[0], y.flat[1::18] = range(0, 32, 2), 62, 0
    np.testing.assert_array_equal(after["x"], x)
    np.testing.assert_array_equal(after["y"], y)


def test_a_gather_to_shared_memory(simulate):
    arrays = {"x": draw(64, np.int32, 0)}
    body = """amdgpu.gather_to_lds %x[{{63 - t}}], %s[%c8] : i32, !x, !s
      amdgpu.lds_barrier
      %v = memref.load %s[{{t + 8}}] : !s
      memref.store %v, %x[%t] : !x"""
    actual = simulate(launch(body, arrays, threads=64), arrays).arrays["x"]
    np.testing.assert_array_equal(actual, arrays["x"][::-1])


@pytest.fixture
def last_kernel(corpus):
    log = (corpus / "reference" / "amdgpu-pipeline.log").read_text()
    return log[log.rindex("// -----// IR Dump") :]


def test_the_last_kernel_of_irees_log(stepwell, last_kernel, pass_arrays, tmp_path):
    a, b = draw((2, 256, 256), np.float16, 0)
    flags = [*pass_arrays({"a": a, "b": b}), f"--output=@{tmp_path}/c.npy"]
    flags += ["--device=sim", "--target=amdgpu:gfx942", f"--stats={tmp_path}/stats.json"]
    stepwell("run", "-", *flags, input=last_kernel)
    np.testing.assert_array_equal(np.load(tmp_path / "c.npy"), a.astype(np.float32) @ b)
    counters = json.loads((tmp_path / "stats.json").read_text())
    assert counters["matrix_instructions"] == (256 // 16) ** 3
    assert counters["global_bytes"] == 16 * 2 * 64 * 256 * 2 + 256 * 256 * 4
    assert counters["shared_bytes"] == 34304
    assert counters["barriers"] == 16 * 2 * 2


@pytest.mark.parametrize("dropped", [0, 1])
def test_irees_kernel_needs_both_its_barriers(stepwell, last_kernel, tmp_path, dropped):
    start, end = list(re.finditer("gpu.barrier", last_kernel))[dropped].span()
    (tmp_path / "edited.log").write_text(last_kernel + last_kernel[:start] + last_kernel[end:])
    report = json.loads(stepwell("bisect", tmp_path / "edited.log", "--json", status=None).stdout)
    assert "race on shared memory" in report["culprit"]["reason"]


def matmul(m, n, k):
    a, b, c = f"tensor<{m}x{k}xf16>", f"tensor<{k}x{n}xf16>", f"tensor<{m}x{n}xf32>"
    return f"""func.func @f(%a: {a}, %b: {b}) -> {c} {{
      %zeros = arith.constant dense<0.0> : {c}
      %c = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zeros : {c}) -> {c}
      return %c : {c}
    }}"""


SOFTMAX = """func.func @f(%a: tensor<4x1024xf32>) -> tensor<4x1024xf32> {
  %e = tensor.empty() : tensor<4x1024xf32>
  %r = linalg.softmax dimension(1) ins(%a : tensor<4x1024xf32>) outs(%e : tensor<4x1024xf32>)
      -> tensor<4x1024xf32>
  return %r : tensor<4x1024xf32>
}"""


@pytest.mark.long
@pytest.mark.parametrize(
    "program", [matmul(256, 256, 256), matmul(100, 90, 70), SOFTMAX], ids=["even", "odd", "softmax"]
)
def test_logs_of_iree_compile(stepwell, tmp_path, program):
    name = "iree-compile"
    compiler = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    if not compiler:
        pytest.skip("iree-compile is not installed")
    flags = ["--iree-hal-target-device=hip", "--iree-rocm-target=gfx942", "-o", tmp_path / "f.vmfb"]
    done = subprocess.run(
        [compiler, "-", *flags, "--mlir-print-ir-after-all"],
        input=program.encode(), stderr=subprocess.PIPE, check=True,
    )  # fmt: skip
    (tmp_path / "f.log").write_bytes(done.stderr)
    report = stepwell("bisect", tmp_path / "f.log").stdout
    assert "No culprit" in report
    skipped = re.findall(r"skipped: @f_dispatch\w+: (.*)", report)
    assert set(skipped) == {"it is in the llvm dialect"}
