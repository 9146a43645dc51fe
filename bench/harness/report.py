"""Results as Markdown, for the terminal and for the generated part of a page."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from .bars import Bar, judge
from .errors import BenchError
from .processes import Usage
from .results import (
    BANDWIDTH,
    DYNAMIC,
    IREE,
    ONEDNN,
    OPENBLAS,
    OWN_F32,
    PEAK,
    STEPWELL,
    WITH_TRANSFERS,
    Race,
    Results,
    by_threads,
)

BEGIN = "<!-- `make bench` rewrites everything from here -->"
PAGE = Path(__file__).resolve().parents[2] / "docs/performance.md"
END = "<!-- to here. -->"

RATE_TITLES = {
    "shapes": "Chosen shapes",
    "f32": "f32",
    "types": "Other types",
    "constant": "Constant weights",
    "layers": "Layers",
}


def render(results: Results, plot: str = "") -> str:
    """Every table that has rows. `plot` is the path of an image to show among them."""
    parts = [table(["Setup", ""], [list(fact) for fact in results.facts.items()])]
    if plot:
        parts.append(f"![The rate of each contender on each workload]({plot})")
    for section, title in RATE_TITLES.items():
        for threads, races in by_threads(results.section(section)).items():
            parts += [f"### {title}, {threads} (GFLOP/s)", _rates(races)]
    if races := results.section("bandwidth"):
        parts += ["### One row against the read bandwidth", _bandwidth(races)]
    if races := results.section("compile"):
        parts += ["### Time to compile (s)", _compile_times(races)]
    if results.footprints:
        parts += ["### Memory (MiB)", _memory(results)]
    if races := results.section("streaming"):
        parts += ["### Large tensors against the bandwidth", _bandwidth(races)]
    if races := results.section("overhead"):
        parts += ["### A tiny call (ns)", _call_times(races)]
    if results.arenas:
        parts += ["### Arena (MiB)", _arenas(results)]
    if results.compilations:
        parts += ["### Compiling long programs", _compilations(results)]
    if results.interpretations:
        parts += ["### The interpreter", _interpretations(results)]
    if races := results.section("vulkan"):
        kind = "a software driver" if results.is_vulkan_software else "a GPU"
        parts += [
            f"### Vulkan, on {kind} (ms)",
            f"On {results.vulkan_device}; the host is {results.facts['CPU']}.",
            _vulkan_times(races),
        ]
    if results.kernels:
        parts += ["### Code for gfx942, compiled but not run", _kernels(results)]
    if results.notes:
        parts += ["### Notes", "\n".join(f"- {note}" for note in results.notes)]
    if bars := judge(results):
        parts += ["### Bars", list_bars(bars)]
    return "\n\n".join(parts)


def splice(page: str, generated: str, marker: str = BEGIN) -> str:
    """The page, with `generated` in place of what lay between its two markers."""
    before, begin, rest = page.partition(marker)
    _, end, after = rest.partition(END)
    if not (begin and end):
        raise BenchError(f"the page needs the line '{marker}' and, after it, '{END}'")
    return f"{before}{marker}\n\n{generated}\n\n{END}{after}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table that lines up as plain text too. Columns without a filled cell are left out."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    padded = []
    for title, *cells in columns:
        width = max(3, *map(len, [title, *cells]))
        numeric = all(cell.rstrip("%").replace(".", "").isdigit() for cell in cells if cell)
        pad = str.rjust if numeric else str.ljust
        rule = "-" * (width - 1) + (":" if numeric else "-")
        padded.append([pad(text, width) for text in [title, rule, *cells]])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))


def list_bars(bars: Sequence[Bar]) -> str:
    return table(["Measure", "Figure", "Bar", "", "On"], [*map(_bar, bars)])


def show_number(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def show_percent(value: float | None) -> str:
    return "" if value is None else f"{value:.0%}"


def _rates(races: list[Race]) -> str:
    families = [STEPWELL, DYNAMIC, OWN_F32, OPENBLAS, ONEDNN, IREE, PEAK]
    peers = [OPENBLAS, ONEDNN, IREE]
    header = ["Workload", *families, "vs libraries", "vs IREE", *(f"{p} by" for p in peers)]
    rows = [
        [
            race.name,
            *(show_number(race.rate(family)) for family in families),
            show_number(race.speedup(OPENBLAS, ONEDNN), 2),
            show_number(race.speedup(IREE), 2),
            *(race.entries[peer].variant if peer in race.entries else "" for peer in peers),
        ]
        for race in races
    ]
    return table(header, rows)


def _bandwidth(races: list[Race]) -> str:
    header = ["Workload", "Threads", "Stepwell (GB/s)", "Plain loop (GB/s)", "Share", "Loop"]
    rows = [
        [
            race.name,
            str(race.threads),
            *(
                show_number(race.streamed_bytes / race.entries[family].median / 1e9)
                for family in (STEPWELL, BANDWIDTH)
            ),
            show_percent(race.speedup(BANDWIDTH)),
            race.entries[BANDWIDTH].variant,
        ]
        for race in races
    ]
    return table(header, rows)


def _compile_times(races: list[Race]) -> str:
    def seconds(race: Race, family: str) -> str:
        return show_number(race.entries[family].median, 2) if family in race.entries else ""

    rows = [[race.name, seconds(race, STEPWELL), seconds(race, IREE)] for race in races]
    return table(["Workload", STEPWELL, IREE], rows)


def _call_times(races: list[Race]) -> str:
    def nanoseconds(race: Race, family: str) -> str:
        return show_number(race.entries[family].median * 1e9, 0) if family in race.entries else ""

    rows = [[r.name, str(r.threads), nanoseconds(r, STEPWELL), nanoseconds(r, IREE)] for r in races]
    return table(["Workload", "Threads", STEPWELL, IREE], rows)


def _vulkan_times(races: list[Race]) -> str:
    families = [STEPWELL, WITH_TRANSFERS, IREE]
    header = ["Workload", *families, "vs IREE", "With transfers vs IREE", "IREE by"]
    rows = [
        [
            race.name,
            *(
                show_number(race.entries[family].median * 1e3, 2) if family in race.entries else ""
                for family in families
            ),
            show_number(race.speedup(IREE), 2),
            show_number(race.speedup(IREE, of=WITH_TRANSFERS), 2),
            race.entries[IREE].variant if IREE in race.entries else "",
        ]
        for race in races
    ]
    return table(header, rows)


def _arenas(results: Results) -> str:
    rows = [
        [
            arena.name,
            show_number(arena.live_bytes / 2**20, 2),
            show_number(arena.arena_bytes / 2**20, 2),
        ]
        for arena in results.arenas
    ]
    return table(["Program", "Live at once", "Arena"], rows)


def _compilations(results: Results) -> str:
    def cells(usage: Usage | None) -> list[str]:
        if not usage:
            return ["", ""]
        figures = [show_number(usage.seconds), show_number(usage.peak_bytes / 2**20, 0)]
        return [figure if usage.finished else f"over {figure}" for figure in figures]

    header = ["Program", "Ops", *(f"{x} ({u})" for x in (STEPWELL, IREE) for u in ("s", "MiB"))]
    rows = [[r.name, str(r.ops), *cells(r.stepwell), *cells(r.iree)] for r in results.compilations]
    return table(header, rows)


def _interpretations(results: Results) -> str:
    header = ["Code", "Workload", "Time (s)", "Scalar ops (M/s)", "Multiply-adds (G/s)"]
    rows = [
        [
            run.kind,
            run.name,
            show_number(run.seconds, 2),
            show_number(run.scalar_ops / run.seconds / 1e6 if run.scalar_ops else None, 0),
            show_number(run.multiply_adds / run.seconds / 1e9, 2),
        ]
        for run in results.interpretations
    ]
    return table(header, rows)


def _kernels(results: Results) -> str:
    header = ["Workload", "Compiler", "Registers", "Spilled", "Shared bytes"]
    rows = [
        [name, family, *map(str, astuple(code)[:3]), show_number(code.instructions, 2)]
        for name, found in results.kernels.items()
        for family, code in found.items()
    ]
    return table([*header, "Main loop: instructions per MFMA"], rows)


def _memory(results: Results) -> str:
    header = ["Workload", "Threads", "Operands + result", "+ packed copy", "Allocated", "Resident"]
    rows = []
    for f in results.footprints:
        sizes = [f.operands + f.result, f.allowance, f.allocated, f.resident]
        rows.append([f.name, str(f.threads), *(show_number(size / 2**20, 2) for size in sizes)])
    return table(header, rows)


def _bar(bar: Bar) -> list[str]:
    # Rounded towards missing the bar, so that a miss never prints as the limit itself.
    rounding = math.ceil if bar.at_most else math.floor
    hundredths = rounding(round(bar.figure * 100, 9))

    def show(value: float) -> str:
        return show_percent(value) if bar.percent else show_number(value, 2)

    limit = f"{'at most' if bar.at_most else 'at least'} {show(bar.limit)}"
    return [bar.measure, show(hundredths / 100), limit, "met" if bar.met else "NOT MET", bar.worst]
