"""Real models against ONNX Runtime and IREE, in one run: latency, time to compile, and memory."""

import argparse
import importlib.metadata
import json
import os
import statistics
import tempfile
from pathlib import Path

from harness import processes, timing
from harness.errors import BenchError

from . import contenders
from .contenders import IREE, ONNX_RUNTIME, STEPWELL
from .models import MODELS, Model

MIB = 1 << 20


def print_table(title: str, heads: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def print_latencies(threads: int, latencies: dict[str, dict[str, float]]) -> None:
    def ratio(row: dict[str, float], peer: str) -> str:
        return f"{row[peer] / row[STEPWELL]:.2f}" if peer in row else "fails"

    def geomean(peer: str) -> str:
        ratios = [row[peer] / row[STEPWELL] for row in latencies.values() if peer in row]
        return f"{statistics.geometric_mean(ratios):.2f}" if ratios else ""

    families, peers = (STEPWELL, ONNX_RUNTIME, IREE), (ONNX_RUNTIME, IREE)
    rows = [
        [
            title,
            *(f"{1000 * row[f]:.1f}" if f in row else "fails" for f in families),
            *(ratio(row, p) for p in peers),
        ]
        for title, row in latencies.items()
    ]
    rows.append(["Geomean", "", "", "", *map(geomean, peers)])
    heads = ["Model", *families, *(f"Speed against {peer}" for peer in peers)]
    print_table(f"Models, {threads} thread{'s' if threads > 1 else ''} (ms)", heads, rows)


def measure_memory(model: Model, race: contenders.Race) -> list[str]:
    """Of a process that only loads the module and calls it."""
    command: list[str | Path] = [
        contenders.BIN / "stepwell-run",
        "bench",
        race.module,
        f"--input=@{race.archive}",
        "--json",
    ]
    arena = json.loads(processes.run(command))["peak_bytes"]
    peak, weights = processes.measure(command).peak_bytes, model.fetch().stat().st_size
    return [
        *(f"{size / MIB:.0f}" for size in (weights, arena, peak)),
        f"{peak / (weights + arena):.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=MODELS, help="only this; repeatable")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    versions = (
        f"{name} {importlib.metadata.version(name)}"
        for name in ("onnxruntime", "iree-base-compiler")
    )
    print(f"Against {' and '.join(versions)}.")

    cpus = sorted(os.sched_getaffinity(0))
    latencies: dict[int, dict[str, dict[str, float]]] = {1: {}, len(cpus): {}}
    costs = []
    for model in (MODELS[name] for name in options.model or MODELS):
        with tempfile.TemporaryDirectory() as folder:
            race = contenders.Race(model, Path(folder))
            seconds = (race.compile_seconds.get(family) for family in (STEPWELL, IREE))
            costs.append(
                [
                    model.title,
                    *(f"{s:.1f}" if s else "fails" for s in seconds),
                    *measure_memory(model, race),
                ]
            )
            for threads, table in latencies.items():
                entered = race.enter(cpus[:threads])
                figures = timing.race(entered, timing.Rounds(options.rounds, 0))
                row = table[model.title] = {}
                for contender, rounds in zip(entered, figures, strict=True):
                    contender.verify()
                    row[contender.family] = min(
                        statistics.median(rounds), row.get(contender.family, float("inf"))
                    )
    for threads, table in latencies.items():
        print_latencies(threads, table)
    heads = [
        "Model",
        "Stepwell compiles",
        "IREE compiles",
        "Weights",
        "Arena",
        "Peak",
        "Peak / both",
    ]
    print_table("Models: time to compile (s) and memory (MiB)", heads, costs)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        raise SystemExit(f"error: {error}") from None
