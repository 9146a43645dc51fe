"""Real models against ONNX Runtime and IREE, in one run: latency, time to compile, and memory."""

import argparse
import importlib.metadata
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import machine, processes, timing
from harness.errors import BenchError
from harness.report import PAGE, splice
from harness.results import BANDWIDTH, Entry, Race
from harness.worker import Worker, list_read_flags

from . import report
from .contenders import BIN, Lineup
from .models import MODELS, Model

ROUNDS = 7


def measure_costs(model: Model, lineup: Lineup) -> report.Costs:
    """The memory is that of a process which only loads the module and calls it."""
    flags = "bench", str(lineup.module), f"--input=@{lineup.archive}", "--json"
    command = [str(BIN / "stepwell-run"), *flags]
    return report.Costs(
        model.title,
        lineup.compile_seconds,
        weights=model.fetch().stat().st_size,
        arena=json.loads(processes.run(command))["peak_bytes"],
        peak=processes.measure(command).peak_bytes,
    )


def measure_latency(model: Model, lineup: Lineup, cpus: list[int], rounds: int) -> Race:
    race = Race(model.title, len(cpus), operations=0)
    with ExitStack() as stack:
        entered = lineup.enter(cpus)
        if model.decodes:
            flags = list_read_flags(lineup.count_streamed_bytes(), cpus)
            read = Worker(BANDWIDTH, [BIN / "stepwell-bench-worker", "read", *flags], cpus, None)
            stack.callback(read.close)
            entered.append(read)
        times = timing.race(entered, timing.Rounds(rounds, 0))
        for contender, seconds in zip(entered, times, strict=True):
            contender.verify()
            race.enter(contender.family, Entry(contender.variant, seconds))
    return race


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="With a flag, it only prints.")
    parser.add_argument("--model", action="append", choices=MODELS, help="only this; repeatable")
    parser.add_argument("--rounds", type=int)
    options = parser.parse_args()

    cpus = machine.cpus()
    results = report.Results([], [], {m.title for m in MODELS.values() if m.is_quantised})
    for model in (MODELS[name] for name in options.model or MODELS):
        with tempfile.TemporaryDirectory() as folder:
            lineup = Lineup(model, Path(folder))
            results.costs.append(measure_costs(model, lineup))
            results.races += (
                measure_latency(model, lineup, cpus[:threads], options.rounds or ROUNDS)
                for threads in sorted({1, len(cpus)})
            )
    runtime, iree = map(importlib.metadata.version, ("onnxruntime", "iree-base-compiler"))
    text = f"Against ONNX Runtime {runtime} and IREE {iree}.\n\n{report.render(results)}"
    print(text)
    if not options.model and not options.rounds:
        PAGE.write_text(splice(PAGE.read_text("utf-8"), text, report.BEGIN), "utf-8")


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        raise SystemExit(f"error: {error}") from None
