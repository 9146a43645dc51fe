"""`--stats`, on kernels whose costs are worked out by hand."""

import numpy as np
import pytest

from cli.helpers import MATMUL, MATMUL_INPUTS, assert_error
from simulator.kernels import launch

NVIDIA, CDNA3, CDNA4 = "cuda:sm_80", "amdgpu:gfx942", "amdgpu:gfx950"
ARRAYS = {"x": np.zeros(4096, np.int32)}


@pytest.fixture
def count(simulate):
    def run(body, target=NVIDIA, **shape):
        shape = {"threads": 32 if target == NVIDIA else 64, "words": 8192, **shape}
        return simulate(launch(body, ARRAYS, **shape), ARRAYS, f"--target={target}").counters

    return run


def store(index, words=1):
    return f"""%zero = arith.constant dense<0> : vector<{words}xi32>
      vector.store %zero, %s[{{{{{index}}}}}] : !s, vector<{words}xi32>
    """


@pytest.mark.parametrize(
    ("target", "words", "index", "conflicts"),
    [
        (NVIDIA, 1, "t", 0),
        (NVIDIA, 1, "t * 2", 1),
        (NVIDIA, 1, "t * 32", 31),
        (NVIDIA, 1, "t * 33", 0),
        # Sixteen lanes are served together for 8 bytes, and eight for 16.
        (NVIDIA, 2, "t * 2", 0),
        (NVIDIA, 2, "t * 32", 2 * 15),
        (NVIDIA, 4, "t * 4", 0),
        (NVIDIA, 4, "t * 32", 4 * 7),
        (NVIDIA, 4, "t * 36", 0),
        # Not aligned for one access of 16 bytes, so two of 8.
        (NVIDIA, 4, "t * 4 + 2", 2 * 2),
        (CDNA3, 1, "t", 0),
        (CDNA3, 1, "t * 32", 2 * 31),
        (CDNA4, 1, "t * 32", 31),
    ],
)
def test_conflicts_of_a_store(count, target, words, index, conflicts):
    assert count(store(index, words), target)["bank_conflicts"] == conflicts


@pytest.mark.parametrize(
    ("target", "index", "conflicts"),
    [
        # Lanes 0-3 are served with lanes 20-23, and so on: all eight groups collide.
        (CDNA3, "t mod 4 * 4 + (t floordiv 4 + t floordiv 16) mod 2 * 16 + t floordiv 8 * 32", 8),
        (CDNA3, "t * 4", 0),
        (CDNA3, "0", 0),
        (CDNA4, "t * 4", 0),
        (CDNA4, "t mod 8 * 4 + t floordiv 8 * 64", 4),
    ],
)
def test_conflicts_of_amds_wide_loads(count, target, index, conflicts):
    fill = store("t * 4", 4) + "vector.store %zero, %s[{{t * 4 + 256}}] : !s, vector<4xi32>"
    load = f"gpu.barrier %v = vector.load %s[{{{{{index}}}}}] : !s, vector<4xi32>"
    assert count(f"{fill} {load}", target)["bank_conflicts"] == conflicts


@pytest.mark.parametrize(("pitch", "conflicts"), [(4, 0), (8, 1), (32, 7), (36, 0)])
def test_conflicts_of_copies_and_block_loads(count, pitch, conflicts):
    counters = count(f"""%all = arith.constant true
      sw.copy_async %x[{{{{t * 4}}}}] to %s[{{{{t * {pitch}}}}}] if %all : !x, !s
      sw.commit_copies sw.await_copies 0 gpu.barrier
      %v = sw.load_blocks %s[{{{{t * {pitch}}}}}] : !s, vector<2xi32>""")
    # Four phases of the copy, and two of the load.
    assert counters["bank_conflicts"] == 6 * conflicts
    assert counters["global_bytes"] == 512
    assert counters["shared_bytes_moved"] == 512 + 256


def test_lanes_that_skip_a_trip_stay_in_step(count):
    # Each trip's lanes hit 16 banks. Joined across trips, they would collide in pairs.
    body = """scf.for %i = %c0 to %c2 step %c1 {
      %mine = arith.cmpi eq, %i, {{t mod 2}} : index
      scf.if %mine { STORE }
    }"""
    stores = store("t floordiv 2 + t mod 2 * 32")
    assert count(body.replace("STORE", stores))["bank_conflicts"] == 0
    assert count(stores)["bank_conflicts"] == 1


@pytest.mark.parametrize(
    ("words", "index", "lines"), [(1, "t", 1), (1, "t + 1", 2), (1, "t * 32", 32), (4, "t * 4", 4)]
)
def test_global_transactions(count, words, index, lines):
    counters = count(f"%v = vector.load %x[{{{{{index}}}}}] : !x, vector<{words}xi32>", groups=3)
    assert counters["global_bytes"] == 3 * 32 * 4 * words
    assert counters["global_transactions"] == 3 * lines


def test_instructions_and_barriers_count_once_for_all_their_threads(count):
    body = """%a = arith.constant dense<0> : vector<4xi32>
      %b = arith.constant dense<0> : vector<2xi32>
      %own = memref.alloca() : memref<4xi32>
      vector.store %a, %own[%c0] : memref<4xi32>, vector<4xi32>
      scf.for %i = %c0 to %c5 step %c1 {
        %d = sw.mma "sm80_mma_m16n8k32_s8" [1, 16, 8, 32] %a, %b, %a {lanes = 32}
            : vector<4xi32>, vector<2xi32>, vector<4xi32>
        gpu.barrier
      }"""
    assert count(body + store("t"), threads=64, groups=3, words=100) == {
        "workgroups": 3,
        "matrix_instructions": 3 * 2 * 5,
        "bank_conflicts": 0,
        "global_bytes": 0,
        "global_transactions": 0,
        "shared_bytes": 400,
        "shared_bytes_moved": 3 * 64 * 4,
        "barriers": 3 * 5,
        "barrier_phases": 0,
    }


def test_only_the_simulator_has_counters(stepwell, tmp_path):
    flags = [*MATMUL_INPUTS, f"--stats={tmp_path}/s.json"]
    assert_error(stepwell("run", "-", *flags, input=MATMUL, status=1), "needs --device=sim")
    stepwell("run", "-", *flags, "--device=sim", input=MATMUL)
    assert '"global_bytes": ' in (tmp_path / "s.json").read_text()
