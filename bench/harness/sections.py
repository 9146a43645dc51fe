"""The parts of a run: which workloads each measures, and against whom."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import iree, machine, processes, timing
from .contenders import Bench, Lineup
from .matmul import Matmul, Projection
from .results import DYNAMIC, IREE, OWN_F32, STEPWELL, Entry, Footprint, Race
from .workload import Workload

CUBE = Matmul(1024, 1024, 1024)
F32 = [
    Matmul(64, 64, 64),
    Matmul(256, 256, 256),
    CUBE,
    Matmul(2048, 2048, 2048),
    Matmul(1000, 999, 1001),
    Matmul(128, 1536, 384),
    Matmul(3136, 64, 576),
    *(Matmul(rows, 8640, 3200) for rows in (1, 4, 16, 128)),
]
HALF_WEIGHTS = [Matmul(rows, 8640, 3200, "f32xf16", transpose_rhs=True) for rows in (1, 16, 128)]
# For each type: a square, a layer of a small model, and a few rows against large weights.
OTHER_TYPES = [
    Matmul(*shape, types)
    for types in ("f64", "f16", "bf16", "i8", "i32")
    for shape in ((1024, 1024, 1024), (128, 1536, 384), (4, 8640, 3200))
]
ONE_ROW = [HALF_WEIGHTS[0], Projection(1, 8640, 3200)]
CONSTANT_WEIGHTS = [
    Matmul(*shape, constant_rhs=True)
    for shape in ((1024, 1024, 1024), (128, 1536, 384), (16, 2048, 2048))
]
LEAST_OPERATIONS_FOR_DYNAMIC = 2 * 256**3


def _races(bench: Bench, section: str, workloads: Sequence[Workload]) -> Iterator[Lineup]:
    """A line-up for each workload and thread count. The caller adds to it; then it is raced."""
    for workload in workloads:
        for threads in bench.thread_counts:
            with Lineup(bench, workload, threads) as lineup:
                lineup.add_stepwell()
                yield lineup
                bench.results.races.setdefault(section, []).append(lineup.race(bench.rounds))


def shapes(bench: Bench, matmuls: Sequence[Matmul], dynamic: bool, peak: bool) -> None:
    """The shapes that the user chose."""
    for matmul in matmuls:
        for lineup in _races(bench, "shapes", [matmul]):
            lineup.add_libraries()
            lineup.add_iree()
            if dynamic:
                lineup.add_stepwell(DYNAMIC, replace(matmul, dynamic=True))
            if peak:
                lineup.add_fma_peak()


def f32(bench: Bench) -> None:
    for matmul in F32:
        for lineup in _races(bench, "f32", [matmul]):
            lineup.add_libraries()
            lineup.add_iree()
            if matmul.operations >= LEAST_OPERATIONS_FOR_DYNAMIC:
                lineup.add_stepwell(DYNAMIC, replace(matmul, dynamic=True))
            if matmul == CUBE:
                lineup.add_fma_peak()


def types(bench: Bench) -> None:
    # Only the mean of these many rows is judged, so each can be shorter.
    bench = replace(bench, rounds=replace(bench.rounds, seconds=bench.rounds.seconds / 2))
    for lineup in _races(bench, "types", [*OTHER_TYPES, *HALF_WEIGHTS]):
        lineup.add_iree()
        if lineup.case.workload == replace(CUBE, types="i8"):
            lineup.add_stepwell(OWN_F32, CUBE)


def constant(bench: Bench) -> None:
    for lineup in _races(bench, "constant", CONSTANT_WEIGHTS):
        lineup.add_libraries()


def bandwidth(bench: Bench) -> None:
    weights = ONE_ROW[0].operands[1].nbytes
    for lineup in _races(bench, "bandwidth", ONE_ROW):
        lineup.add_read(weights)
    if cache := machine.last_level_cache_bytes(machine.cpus()):
        bench.results.note(
            f"One row's {weights / 2**20:.0f} MiB of weights"
            f" {'fit' if weights <= cache else 'do not fit'} in the {cache / 2**20:g} MiB"
            " last-level cache. Whatever part stays there between calls helps Stepwell, and not"
            " the plain read."
        )


def compile_time(bench: Bench) -> None:
    for workload in (CUBE, replace(CUBE, dynamic=True)):
        with tempfile.TemporaryDirectory(prefix="stepwell-") as folder:
            source, module = Path(folder, "main.mlir"), Path(folder, "module")
            source.write_text(workload.program())
            commands = {STEPWELL: bench.compile_command(source, module)}
            if bench.iree:
                commands[IREE] = bench.iree.compile_command(source, module, iree.USUAL_FLAGS)
            turns = [partial(processes.wall_seconds, command) for command in commands.values()]
            times = timing.interleave(turns, timing.Rounds(least=5, seconds=0))
        entries = {name: Entry("", seconds) for name, seconds in zip(commands, times, strict=True)}
        race = Race(workload.name, len(machine.cpus()), workload.operations, entries=entries)
        bench.results.races.setdefault("compile", []).append(race)


def memory(bench: Bench) -> None:
    # Each thread has scratch of its own, so the most threads take the most.
    threads = max(bench.thread_counts)
    for workload in [*F32, Projection(128, 8640, 3200)]:
        with Lineup(bench, workload, threads) as lineup:
            worker, case = lineup.add_stepwell(), lineup.case
            worker.sample(calls=3, samples=1)
            resident = worker.resident_bytes()
            worker.verify()
            command: processes.Command = [
                bench.programs / "stepwell",
                *("bench", case.module, "--json", f"--threads={threads}"),
                *case.input_flags(workload.argument_count),
            ]
            allocated = json.loads(processes.run(command))["peak_bytes"]
        operands = sum(tensor.nbytes for tensor in workload.operands)
        bench.results.footprints.append(
            Footprint(workload.name, threads, operands, workload.result.nbytes, resident, allocated)
        )


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "f32": f32,
    "types": types,
    "constant": constant,
    "bandwidth": bandwidth,
    "compile": compile_time,
    "memory": memory,
}
