"""A user's own kernel: how it is launched, the `gpu` ops in it, and what is reported of it."""

import numpy as np
import pytest

from cli.helpers import assert_error
from simulator.kernels import SHARED, draw, launch

# Each workgroup reverses its row through shared memory.
REVERSE = f"""\
gpu.module @reverse {{
  gpu.func @reverse(%x: memref<3x64xi32>, %y: memref<3x64xi32>)
      workgroup(%s: memref<64xi32, {SHARED}>) kernel {{
    %t = gpu.thread_id x
    %g = gpu.block_id x
    %v = memref.load %x[%g, %t] : memref<3x64xi32>
    memref.store %v, %s[%t] : memref<64xi32, {SHARED}>
    gpu.barrier
    %other = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %w = memref.load %s[%other] : memref<64xi32, {SHARED}>
    memref.store %w, %y[%g, %t] : memref<3x64xi32>
    gpu.return
  }}
}}"""
ROWS = {"x": draw((3, 64), np.int32, 0), "y": np.zeros((3, 64), np.int32)}
SHAPE = "--grid=3", "--block=64,1,1"
HOSTED = f"""module attributes {{gpu.container_module}} {{ {REVERSE}
  func.func @main(%x: memref<3x64xi32>, %y: memref<3x64xi32>) {{
    %one = arith.constant 1 : index
    %rows = arith.constant 3 : index
    %columns = arith.constant 64 : index
    %start = gpu.wait async
    %own, %made = gpu.alloc async [%start] () : memref<3x64xi32>
    %done = gpu.launch_func async [%made] @reverse::@reverse blocks in (%rows, %one, %one)
        threads in (%columns, %one, %one) args(%x : memref<3x64xi32>, %own : memref<3x64xi32>)
    %copied = gpu.memcpy async [%done] %y, %own : memref<3x64xi32>, memref<3x64xi32>
    gpu.wait [%copied]
    gpu.dealloc %own : memref<3x64xi32>
    return
  }}
}}"""
KNOWN = REVERSE.replace(
    "kernel {",
    "kernel attributes {known_block_size = array<i32: 64, 1, 1>, "
    "known_grid_size = array<i32: 3, 1, 1>} {",
)


@pytest.mark.parametrize(
    ("program", "flags"),
    [(REVERSE, SHAPE), (HOSTED, ()), (KNOWN, ()), (REVERSE, (*SHAPE, "--target=amdgpu:gfx942"))],
    ids=["flags", "host", "attributes", "target"],
)
def test_a_kernel_is_launched(simulate, program, flags):
    np.testing.assert_array_equal(simulate(program, ROWS, *flags).arrays["y"], ROWS["x"][:, ::-1])


@pytest.mark.parametrize(
    ("program", "flags", "phrase"),
    [
        (REVERSE, ["--grid=3"], "give --block"),
        (REVERSE, ["--block=64"], "give --grid"),
        (REVERSE, ["--grid=3,0", "--block=64"], "one to three positive sizes"),
        (REVERSE, ["--grid=1,1,1,1", "--block=64"], "one to three positive sizes"),
        (REVERSE, ["--grid=3", "--block=64,64,64"], "at most 4096 threads"),
        (REVERSE, ["--grid=3", "--block=2048", "--target=cuda:sm_80"], "1024 threads that sm_80"),
        (REVERSE.replace("<64xi32,", "<20000xi32,"), [*SHAPE, "--target=amdgpu:gfx942"],
         "needs 80000 bytes of shared memory, but gfx942 has 65536"),
        (KNOWN, ["--block=32"], "written for [64, 1, 1], but --block gives [32, 1, 1]"),
        (HOSTED, SHAPE, "this program has none"),
    ],
)  # fmt: skip
def test_a_launch_that_cannot_be(report, program, flags, phrase):
    assert phrase in report(program, ROWS, *flags)


@pytest.mark.parametrize(
    ("old", "new", "phrases"),
    [
        ("gpu.barrier", "",
         ["<stdin>:7:", "race on shared memory: thread 31 reads element 32 and thread 32 writes",
          "the first is at <stdin>:10:", "workgroup [0, 0, 0]"]),
        ("gpu.barrier", "%c = arith.cmpi ult, %t, %g : index scf.if %c { gpu.barrier } "
         "else { gpu.barrier }",
         ["<stdin>:8:", "divergent barrier", "thread 0 waiting", "threads 1-63 waiting",
          "workgroup [1, 0, 0]"]),
        ("gpu.barrier", "%n = gpu.grid_dim x %zero = gpu.block_id y %one = gpu.block_dim y "
         "scf.for %i = %zero to %n step %one { %k = arith.remui %t, %n : index "
         "%c = arith.cmpi eq, %i, %k : index scf.if %c { gpu.barrier } }",
         ["<stdin>:8:", "divergent barrier: threads 0 and 1 reach it in different trips"]),
        ("63 - t", "64 - t", ["<stdin>:10:", "out of bounds", "thread 0 (lane 0 of subgroup 0)"]),
        ("memref.store %v, %s[%t]",
         "%c = arith.cmpi ne, %t, %g : index scf.if %c { memref.store %v, %s[%t] "
         f": memref<64xi32, {SHARED}> }} memref.prefetch %s[%t], read, locality<0>, data",
         ["<stdin>:10:", "uninitialised", "element 0", "thread 63 (lane 31 of subgroup 1)"]),
        ("%v = memref.load %x[%g, %t]",
         "%u = vector.load %x[%g, %g] {alignment = 8} : memref<3x64xi32>, vector<2xi32> "
         "%v = memref.load %x[%g, %t]",
         ["<stdin>:6:", "misaligned", "thread 0 (lane 0", "workgroup [1, 0, 0]"]),
    ],
    ids=["race", "divergence", "trips", "bounds", "uninitialised", "misaligned"],
)  # fmt: skip
def test_a_fault_has_its_lanes_and_its_line(report, old, new, phrases):
    error = report(REVERSE.replace(old, new), ROWS, *SHAPE)
    assert all(phrase in error for phrase in phrases), error


def test_the_read_behind_an_undefined_result_is_named(report):
    body = """%own = memref.alloca() : memref<i32>
      %v = memref.load %own[] : memref<i32>
      memref.store %v, %y[%c0, %t] : !y"""
    error = report(launch(body, ROWS), ROWS)
    assert "<stdin>:3:12: 'memref.load': uninitialised memory is read in thread 0" in error


def test_neighbouring_bytes_do_not_race(simulate, report):
    def kernel(index):
        return launch(
            f"""%bytes = memref.alloc() : memref<64xi8, {SHARED}>
            %v = arith.constant 1 : i8
            memref.store %v, %bytes[{{{{{index}}}}}] : memref<64xi8, {SHARED}>""",
            ROWS,
        )

    simulate(kernel("t"), ROWS)
    assert "thread 0 writes element 0 and thread 1 writes" in report(kernel("t floordiv 2"), ROWS)


LANE = np.arange(64)
VALUES = np.random.default_rng(1).integers(-99, 99, 64).astype(np.int32)


@pytest.fixture
def exchange(simulate):
    """What each of 64 threads has as `%r`, given its `%v`."""

    def run(ops, target):
        arrays = {"x": VALUES}
        body = f"%v = memref.load %x[%t] : !x\n{ops}\nmemref.store %r, %x[%t] : !x"
        return simulate(launch(body, arrays, 64), arrays, f"--target={target}").arrays["x"]

    return run


def sums(*shape):
    """Over the second of these dimensions."""
    return np.broadcast_to(VALUES.reshape(shape).sum(1, keepdims=True), shape).reshape(-1)


@pytest.mark.parametrize(
    ("ops", "on_nvidia", "on_amd"),
    [
        ("%r = gpu.subgroup_reduce add %v : (i32) -> i32", sums(2, 32), sums(1, 64)),
        ("%r = gpu.subgroup_reduce add %v cluster(size = 4, stride = 2) : (i32) -> i32",
         sums(8, 4, 2), sums(8, 4, 2)),
        ("%r = gpu.all_reduce maxsi %v {} : (i32) -> i32", VALUES.max(), VALUES.max()),
        ("%r = gpu.all_reduce %v { ^bb(%a: i32, %b: i32): %c = arith.addi %a, %b : i32 "
         "gpu.yield %c : i32 } : (i32) -> i32", VALUES.sum(), VALUES.sum()),
        ("%l = arith.constant 5 : i32 %r = gpu.subgroup_broadcast %v, specific_lane %l : i32",
         VALUES[LANE // 32 * 32 + 5], VALUES[5]),
        ("%w, %ok = gpu.rotate %v, 3, 32 : i32 %r = arith.select %ok, %w, %v : i32",
         VALUES[LANE // 32 * 32 + (LANE + 3) % 32],
         VALUES[np.where(LANE < 32, (LANE + 3) % 32, LANE)]),
        ("%l = gpu.lane_id %i = gpu.subgroup_id : index %n = gpu.num_subgroups : index "
         "%a = affine.apply affine_map<(l, i, n) -> (l + i * 100 + n * 1000)>(%l, %i, %n) "
         "%r = arith.index_cast %a : index to i32",
         LANE % 32 + LANE // 32 * 100 + 2000, LANE + 1000),
    ],
    ids=["reduce", "cluster", "all", "region", "broadcast", "rotate", "ids"],
)  # fmt: skip
def test_lanes_exchange_values(exchange, ops, on_nvidia, on_amd):
    np.testing.assert_array_equal(exchange(ops, "cuda:sm_80"), on_nvidia)
    np.testing.assert_array_equal(exchange(ops, "amdgpu:gfx942"), on_amd)


def dpp(permutation):
    return f"%old = arith.constant 777 : i32 %r = amdgpu.dpp %old %v {permutation} : i32"


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        (dpp("quad_perm([1 : i32, 0 : i32, 3 : i32, 2 : i32])"), VALUES[LANE ^ 1]),
        (dpp("row_shr(2 : i32)"), np.where(LANE % 16 < 2, 777, VALUES[LANE - 2])),
        (dpp("row_shl(2 : i32) {bound_ctrl = true}"),
         np.where(LANE % 16 > 13, 0, np.roll(VALUES, -2))),
        (dpp("row_ror(3 : i32)"), np.roll(VALUES.reshape(4, 16), 3, 1).reshape(-1)),
        (dpp("wave_rol"), np.roll(VALUES, -1)),
        (dpp("row_mirror {bank_mask = 3 : i32}"), np.where(LANE % 16 < 8, VALUES[LANE ^ 15], 777)),
        # As a newer MLIR prints it.
        (dpp("row_bcast_15(unit) row_mask(10)"),
         np.repeat([777, VALUES[15], 777, VALUES[47]], 16)),
        ("%r = amdgpu.swizzle_bitmode %v 28 1 4 : i32", VALUES[(LANE & 60 | 1) ^ 4]),
        ("%r = amdgpu.permlane_swap %v 32 : i32", VALUES[LANE ^ 32]),
    ],
)  # fmt: skip
def test_amds_exchanges(exchange, ops, expected):
    np.testing.assert_array_equal(exchange(ops, "amdgpu:gfx950"), expected)


def test_an_exchange_among_some_lanes_is_refused(report):
    body = """%some = arith.cmpi ult, %t, %c3 : index %v = arith.constant 1 : i32
      scf.if %some { %r = gpu.subgroup_reduce add %v : (i32) -> i32 }"""
    assert "the simulator cannot run" in report(launch(body, ROWS), ROWS)


def test_a_kernel_prints(stepwell):
    body = """%h = arith.constant 0.5 : f32 %n = arith.constant -3 : i32
      gpu.printf "%lu: %5.2f%% %d\\n", %t, %h, %n : index, f32, i32"""
    done = stepwell("run", "-", "--device=sim", input=launch(body, {}, threads=2))
    assert "0:  0.50% -3\n1:  0.50% -3\n" in done.stdout
    program = launch(body.replace("%lu", "%s"), {})
    assert_error(stepwell("run", "-", "--device=sim", input=program, status=1), "'%s: ' is unknown")
