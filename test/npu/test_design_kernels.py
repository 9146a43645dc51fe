"""Functions that a design only declares."""

import numpy as np
import pytest

from npu.designs import CORE_FIFOS, acquire, array_matmul, core, device, release, round_trip

TYPES = "(memref<16xi32>, memref<16xi32>)"
BODY = """
func.func @scale(%from: memref<{0}xi32>, %to: memref<{0}xi32>) {{
  linalg.add ins(%from, %from : memref<{0}xi32>, memref<{0}xi32>) outs(%to : memref<{0}xi32>)
  return
}}"""


def calling(inputs=64):
    objects = acquire("in", "Consume"), acquire("out", "Produce")
    done = release("in", "Consume"), release("out", "Produce")
    call = f"func.call @scale(%in, %out) : {TYPES} -> ()"
    program = core("c0_0", *objects, call, *done, attributes='link_with = "scale.o"')
    return device(f"func.func private @scale{TYPES}", CORE_FIFOS, program, round_trip(inputs, 64))


@pytest.mark.parametrize("shape", ["16", "?", "4x4"])
def test_a_body_from_a_file(run_design, random_ints, tmp_path, shape):
    (tmp_path / "kernels.mlir").write_text(BODY.format(shape))
    x = random_ints(64)
    outcome = run_design(calling(), [x], "--kernels=kernels.mlir", results=2)
    assert np.array_equal(outcome.results[1], x + x)
    # Three accesses, the sum and the loop, for each element.
    assert 5 * 64 <= max(tile["core_busy_cycles"] for tile in outcome.stats["tiles"]) < 6 * 64


def test_a_body_of_another_type(refusal, tmp_path):
    (tmp_path / "kernels.mlir").write_text("func.func @scale(%x: i32) { return }")
    assert "its body at kernels.mlir:1:1 is (i32) -> ()" in refusal(
        calling(), "--kernels=kernels.mlir"
    )


def test_without_a_body_the_values_are_unknown(run_design, refusal):
    outcome = run_design(calling(), [], results=2)
    assert "the values of the results are unknown, since @scale has no body" in outcome.stderr
    assert (outcome.results, outcome.stats["host_bytes"]) == ([], 512)
    assert "cannot be checked" in refusal(calling(), *["--expected_output=64xi32=0"] * 2)


def test_without_a_body_a_deadlock_is_still_found(refusal):
    assert "deadlock" in refusal(calling(inputs=48))


@pytest.mark.parametrize(
    ("chip", "dtype", "tiles"),
    [
        ("npu1", np.int8, (4, 8, 8)),
        ("npu1", np.int16, (4, 4, 4)),
        ("npu2", np.int8, (8, 8, 8)),
        ("npu2", np.int16, (4, 4, 8)),
    ],
)
def test_the_models_of_zero_and_matmul(run_design, random_ints, chip, dtype, tiles):
    design = array_matmul(128, (32, 16, 32), tiles, f"i{np.iinfo(dtype).bits}", chip, kernels=True)
    a, b = random_ints((128, 128), dtype), random_ints((128, 128), dtype)
    outcome = run_design(design, [a, b], results=3)
    assert np.array_equal(outcome.results[2], a.astype(np.int32) @ b.astype(np.int32))
    assert f"tiles of {'x'.join(map(str, tiles))}" in outcome.stderr


@pytest.mark.parametrize(
    ("name", "tiles"), [("matmul", (4, 8, 4)), ("matmul_scalar", (32, 16, 32))]
)
def test_the_models_for_floats(stepwell, random_ints, tmp_path, name, tiles):
    design = array_matmul(128, (32, 16, 32), tiles, "bf16", kernels=True)
    a, b = (random_ints((128, 128), np.int8).astype(np.float32) for _ in range(2))
    flags = ["--output=", "--output=", "--output=@c.npy"]
    for label, array in (("a", a), ("b", b)):
        (array.view(np.uint32) >> 16).astype(np.uint16).tofile(tmp_path / label)
        flags.append(f"--input=128x128xbf16=@{label}")
    stepwell("run", "-", *flags, input=design.replace("@matmul", f"@{name}"), cwd=tmp_path)
    assert np.array_equal(np.load(tmp_path / "c.npy"), a @ b)
