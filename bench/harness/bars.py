"""The bars that Stepwell sets itself, and whether a run's results meet them."""

import itertools
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from .machine_code import JUDGED
from .results import (
    BANDWIDTH,
    CONTRACTION,
    DYNAMIC,
    IREE,
    ONEDNN,
    OPENBLAS,
    OWN_F32,
    PEAK,
    SCALAR,
    STEPWELL,
    VECTOR,
    Footprint,
    Interpretation,
    KernelCode,
    Race,
    Results,
    by_threads,
)

# Memory becomes resident a huge page at a time, and a first call also touches code and stacks.
# Against smaller operands than this, the resident set says nothing about packing.
LEAST_OPERANDS_FOR_RESIDENT = 4 << 20


@dataclass(frozen=True)
class Bar:
    measure: str
    figure: float
    limit: float
    at_most: bool = False
    percent: bool = False
    # Where the figure is the worst of several, the workload that gave it.
    worst: str = ""

    @property
    def met(self) -> bool:
        return self.figure <= self.limit if self.at_most else self.figure >= self.limit


def judge(results: Results) -> list[Bar]:
    """Every bar that the run measured."""
    bars: list[Bar] = []
    for threads, races in by_threads(results.section("f32")).items():
        label = f"f32 against the faster of OpenBLAS and oneDNN, {threads}"
        speedups = list_speedups(races, OPENBLAS, ONEDNN)
        bars += judge_geomean(f"{label}: geomean", speedups, 1.15)
        bars += judge_worst(f"{label}: worst shape", speedups, 0.97)
    for threads, races in by_threads(results.section("f32", "types")).items():
        bars += judge_geomean(f"Against IREE, {threads}: geomean", list_speedups(races, IREE), 1.1)
    alone = [race for race in results.section("f32") if race.threads == 1]
    bars += judge_worst(
        "Share of the FMA peak, 1 thread", list_speedups(alone, PEAK), 0.92, percent=True
    )
    for threads, races in by_threads(results.section("types")).items():
        bars += judge_worst(f"i8 against our f32, {threads}", list_speedups(races, OWN_F32), 1.5)
    for threads, races in by_threads(results.section("bandwidth")).items():
        label = f"One row's share of the read bandwidth, {threads}"
        bars += judge_worst(label, list_speedups(races, BANDWIDTH), 0.8, percent=True)
    for threads, races in by_threads(results.section("f32")).items():
        # The static program's speed-up is the dynamic one's time in units of its own.
        label = f"Time with dynamic sizes against static, {threads}: worst shape"
        bars += judge_worst(label, list_speedups(races, DYNAMIC), 1.05, at_most=True, percent=True)
    times = list_speedups(results.section("compile"), STEPWELL, of=IREE)
    bars += judge_worst("Time to compile against IREE's", times, 1.0, at_most=True, percent=True)
    bars += _memory(results.footprints)
    bars += _whole_programs(results)
    bars += _interpreter(results.interpretations)
    label = "Vulkan against IREE" + ", on a software driver" * results.is_vulkan_software
    bars += judge_geomean(f"{label}: geomean", list_speedups(results.section("vulkan"), IREE), 1.0)
    bars += _code(results.kernels.get(JUDGED.name, {}))
    return bars


def _code(found: dict[str, KernelCode]) -> Iterator[Bar]:
    if IREE not in found:
        return
    measures = {
        "registers": "registers",
        "shared memory": "shared_bytes",
        "instructions per MFMA": "instructions",
    }
    for label, field in measures.items():
        ratio = getattr(found[STEPWELL], field) / getattr(found[IREE], field)
        measure = f"Code for gfx942 against IREE's: {label}"
        yield from judge_worst(measure, {JUDGED.name: ratio}, 1.0, at_most=True, percent=True)


def _interpreter(runs: list[Interpretation]) -> Iterator[Bar]:
    ops = {r.name: r.scalar_ops / r.seconds / 1e6 for r in runs if r.kind == SCALAR}
    yield from judge_worst("Interpreter: millions of scalar ops a second", ops, 20)
    rates = {r.name: r.multiply_adds / r.seconds / 1e9 for r in runs if r.kind == CONTRACTION}
    yield from judge_worst("Interpreter: billions of multiply-adds a second in linalg", rates, 1)
    times = {r.name: r.seconds for r in runs if r.kind == VECTOR}
    yield from judge_worst(
        "Interpreter: seconds for a matmul as vector code", times, 2, at_most=True
    )


def _whole_programs(results: Results) -> Iterator[Bar]:
    for threads, races in by_threads(results.section("layers")).items():
        yield from judge_geomean(
            f"Layers against IREE, {threads}: geomean", list_speedups(races, IREE), 1.2
        )
        for rival in (IREE, ONEDNN):
            label = f"Layers against {rival}, {threads}: worst"
            yield from judge_worst(label, list_speedups(races, rival), 0.9)
    for threads, races in by_threads(results.section("streaming")).items():
        label = f"Large tensors' share of the bandwidth, {threads}: worst"
        yield from judge_worst(label, list_speedups(races, BANDWIDTH), 0.8, percent=True)

    compared = [(run, run.iree) for run in results.compilations if run.iree]
    runs = results.compilations
    ceilings = {
        "Time of a tiny call against IREE's": (
            list_speedups(results.section("overhead"), STEPWELL, of=IREE),
            1.0,
        ),
        "Arena against the tensors live at once": (
            {arena.name: arena.arena_bytes / arena.live_bytes for arena in results.arenas},
            1.1,
        ),
        "Time to compile a long program against IREE's": (
            {f"{r.name}, {r.ops}": r.stepwell.seconds / iree.seconds for r, iree in compared},
            1.0,
        ),
        # "About linear": a quadratic part that matters would show as several times.
        "Time for each op of a long program against a short one's": (
            {
                long.name: long.stepwell.seconds / long.ops / (short.stepwell.seconds / short.ops)
                for short, long in itertools.pairwise(runs)
                if short.name == long.name
            },
            1.25,
        ),
    }
    for measure, (figures, limit) in ceilings.items():
        yield from judge_worst(measure, figures, limit, at_most=True, percent=True)


def list_speedups(races: list[Race], *rivals: str, of: str = STEPWELL) -> dict[str, float]:
    figures = {race.name: race.speedup(*rivals, of=of) for race in races}
    return {name: figure for name, figure in figures.items() if figure is not None}


def judge_geomean(measure: str, figures: dict[str, float], limit: float) -> Iterator[Bar]:
    if figures:
        yield Bar(
            f"{measure} of {len(figures)}", statistics.geometric_mean(figures.values()), limit
        )


def judge_worst(
    measure: str,
    figures: dict[str, float],
    limit: float,
    at_most: bool = False,
    percent: bool = False,
) -> Iterator[Bar]:
    if figures:
        name = (max if at_most else min)(figures, key=figures.__getitem__)
        yield Bar(measure, figures[name], limit, at_most, percent, name)


def _memory(footprints: list[Footprint]) -> Iterator[Bar]:
    large = [f for f in footprints if f.operands >= LEAST_OPERANDS_FOR_RESIDENT]
    shares = {
        "Allocated memory": {f.name: f.allocated / f.allowance for f in footprints},
        f"Resident memory (operands from {LEAST_OPERANDS_FOR_RESIDENT >> 20} MiB)": {
            f.name: f.resident / f.allowance for f in large
        },
    }
    for kind, figures in shares.items():
        label = f"{kind} against operands + result + one packed copy"
        yield from judge_worst(label, figures, 1.0, at_most=True, percent=True)
