"""The tables for real models, and their bars."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.bars import Bar, judge_geomean, judge_worst, list_speedups
from harness.report import list_bars, show_number, show_percent, table
from harness.results import BANDWIDTH, IREE, STEPWELL, Race, by_threads

BEGIN = "<!-- `make bench-models` rewrites everything from here -->"
ONNX_RUNTIME = "ONNX Runtime"
# The least speed against each peer: as a geomean, and on any one model.
LIMITS = {ONNX_RUNTIME: (1.1, 0.95), IREE: (1.5, 1.0)}


@dataclass(frozen=True)
class Costs:
    name: str
    compile_seconds: dict[str, float]
    # In bytes.
    weights: int
    arena: int
    peak: int

    @property
    def share(self) -> float:
        return self.peak / (self.weights + self.arena)


@dataclass
class Results:
    races: list[Race]
    costs: list[Costs]
    # The models that stay out of the bars against peers.
    quantised: set[str]


def judge(results: Results) -> Iterator[Bar]:
    for threads, races in by_threads(results.races).items():
        plain = [race for race in races if race.name not in results.quantised]
        for peer, (mean, least) in LIMITS.items():
            speedups = list_speedups(plain, peer)
            yield from judge_geomean(f"Against {peer}, {threads}: geomean", speedups, mean)
            yield from judge_worst(f"Against {peer}, {threads}: worst", speedups, least)
        for name, share in list_speedups(races, BANDWIDTH).items():
            measure = f"Decoding's share of the read bandwidth, {threads}"
            yield Bar(measure, share, 0.85, percent=True, worst=name)
    ceilings = {
        "Time to compile against IREE's": (
            {
                each.name: each.compile_seconds[STEPWELL] / each.compile_seconds[IREE]
                for each in results.costs
                if IREE in each.compile_seconds
            },
            1.0,
        ),
        "Peak memory against weights + arena": ({c.name: c.share for c in results.costs}, 1.1),
    }
    for measure, (figures, limit) in ceilings.items():
        yield from judge_worst(measure, figures, limit, at_most=True, percent=True)


def _latencies(races: list[Race]) -> str:
    families = STEPWELL, *LIMITS
    rows = [
        [
            race.name,
            *(
                show_number(1000 * race.entries[f].median) if f in race.entries else "fails"
                for f in families
            ),
            *(show_number(race.speedup(peer), 2) for peer in LIMITS),
            show_percent(race.speedup(BANDWIDTH)),
        ]
        for race in races
    ]
    return table(["Model", *families, *(f"vs {peer}" for peer in LIMITS), "Of bandwidth"], rows)


def _costs(costs: list[Costs]) -> str:
    heads = ["Stepwell compiles", "IREE compiles", "Weights", "Arena", "Peak", "Peak / both"]
    rows = [
        [
            each.name,
            *(show_number(each.compile_seconds.get(family)) for family in (STEPWELL, IREE)),
            *(show_number(size / 2**20) for size in (each.weights, each.arena, each.peak)),
            show_number(each.share, 2),
        ]
        for each in costs
    ]
    return table(["Model", *heads], rows)


def render(results: Results) -> str:
    parts = []
    for threads, races in by_threads(results.races).items():
        parts += [f"### Models, {threads} (ms)", _latencies(races)]
    parts += ["### Models: time to compile (s) and memory (MiB)", _costs(results.costs)]
    return "\n\n".join([*parts, "### Bars for models", list_bars([*judge(results)])])
