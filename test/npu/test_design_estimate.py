"""The estimate of cycles, the counters and the trace."""

import itertools
import json

import pytest

from npu.designs import (
    INCREMENT,
    acquire,
    array_matmul,
    core,
    device,
    fifo,
    move,
    release,
    round_trip,
    sequence,
    vector_matmul,
    wait,
)


def find_tile(stats, column, row):
    return next(tile for tile in stats["tiles"] if (tile["column"], tile["row"]) == (column, row))


def test_scalar_code_does_one_op_a_cycle(run_design):
    stats = run_design(device(INCREMENT, round_trip()), []).stats
    tile = find_tile(stats, 0, 2)
    # For each element a load, a sum, a store and the loop. For each object four locks and a loop.
    assert 4 * 64 + 5 * 4 <= tile["core_busy_cycles"] <= 4 * 64 + 5 * 4 + 4
    assert 0 < tile["core_stall_cycles"] <= stats["cycles"] - tile["core_busy_cycles"]
    assert (stats["cores_used"], stats["host_bytes"], stats["mac_utilization"]) == (1, 512, 0)


def streaming(columns, chip, words=1 << 16):
    """Each column sends on both of its channels to a core that only lets the words go."""
    parts, transfers, shape = [], [], f"{words}xi32"
    for column, row in itertools.product(range(columns), range(2)):
        name, tile = f"in{column}_{row}", f"c{column}_{row}"
        parts.append(fifo(name, f"s{column}", tile, "1024xi32"))
        parts.append(core(tile, acquire(name, "Consume", "1024xi32"), release(name, "Consume")))
        transfers.insert(0, move("x", name, row, [words], shape=shape, token=True))
        transfers.append(wait(name))
    return device(*parts, sequence(*transfers, shapes=[shape]), chip=chip, columns=columns)


@pytest.mark.parametrize(
    ("chip", "columns", "bytes_a_cycle"), [("npu1", 1, 8), ("npu1", 4, 15), ("npu2", 8, 50 / 1.8)]
)
def test_streams_move_a_word_a_cycle_until_the_host_is_the_limit(
    run_design, chip, columns, bytes_a_cycle
):
    stats = run_design(streaming(columns, chip), []).stats
    assert 0.98 * bytes_a_cycle < stats["host_bytes"] / stats["cycles"] <= bytes_a_cycle


@pytest.mark.parametrize(
    ("chip", "element", "tiles", "measured"),
    [
        ("npu1", "i8", (4, 8, 8), 192),
        ("npu1", "bf16", (4, 8, 4), 113),
        ("npu2", "i8", (8, 8, 8), 384),
        ("npu2", "bf16", (8, 8, 8), 158),
    ],
)
@pytest.mark.parametrize("depth", [8, 256])
def test_a_core_nears_its_best_measurement_and_never_beats_it(
    run_design, chip, element, tiles, measured, depth
):
    wide, count = "f32" if element == "bf16" else "i32", 32 * depth
    buffers = [f"%{name} = aie.buffer(%c0_0) : memref<{count}x{element}>" for name in "ab"]
    body = vector_matmul("a", "b", "out", (32, depth, 32), tiles, element)
    program = core(
        "c0_0", acquire("out", "Produce", f"1024x{wide}"), body, release("out", "Produce"), times=1
    )
    host = sequence(move("x", "out", 0), wait("out"))
    design = device(*buffers, fifo("out", "c0_0", "s0", f"1024x{wide}"), program, host, chip=chip)
    stats = run_design(design, [], "--timing-only").stats
    assert stats["macs"] == 32 * 32 * depth
    rate = stats["macs"] / find_tile(stats, 0, 2)["core_busy_cycles"]
    assert 0.95 * measured < rate <= measured if depth == 256 else rate < 0.6 * measured


def test_timing_alone_gives_the_same_counters(run_design):
    design = array_matmul(256, (32, 64, 32))
    full, timed = (run_design(design, [], *flags, results=3) for flags in ([], ["--timing-only"]))
    assert full.stats == timed.stats
    assert (len(full.results), len(timed.results)) == (3, 0)
    assert "unknown, since only the timing was simulated" in timed.stderr
    assert full.stats["cores_used"] == 16
    assert full.stats["host_bytes"] == 256 * 256 * (2 + 2 + 4)
    peak = full.stats["cycles"] * 16 * 256
    assert full.stats["mac_utilization"] == pytest.approx(256**3 / peak, rel=1e-4)


@pytest.mark.parametrize(("inputs", "status"), [(64, 0), (32, 1)])
def test_the_trace_has_a_lane_for_each_actor(run_design, tmp_path, inputs, status):
    run_design(device(INCREMENT, round_trip(inputs, 64)), [], "--trace=trace.json", status=status)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    lanes = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert {"sequence", "core", "S2MM 0", "MM2S 0"} == set(lanes.values())
    spans = [event for event in events if event["ph"] == "X"]
    assert "wait for a full object of @in" in {span["name"] for span in spans}
    for lane in lanes:
        own = sorted((span["ts"], span["dur"]) for span in spans if span["tid"] == lane)
        assert all(a[0] + a[1] <= b[0] + 1e-9 for a, b in itertools.pairwise(own))
