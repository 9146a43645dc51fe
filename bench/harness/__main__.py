"""Runs the chosen sections, prints the tables, and after a full run rewrites the page."""

import os
import sys
import time
from pathlib import Path

from . import machine, options, processes, report, sections
from .contenders import Bench
from .errors import BenchError
from .iree import Iree
from .report import PAGE
from .results import IREE, STEPWELL, Results

ROOT = Path(__file__).resolve().parents[2]
PLOT = ROOT / "docs/performance.svg"


def main() -> None:
    chosen = options.parse(sys.argv[1:])
    start = time.monotonic()
    programs = Path(os.environ.get("STEPWELL_BIN", ROOT / "build/bin"))
    results = Results(facts=machine.facts())
    results.facts[STEPWELL] = processes.run([programs / "stepwell", "--version"]).splitlines()[0]
    iree = None
    if IREE in chosen.peers:
        iree = Iree(ROOT / "build/bench-cache", results.facts["CPU"])
        results.facts[IREE] = iree.version
    libraries = ROOT / "build/bench-peers/lib"
    bench = Bench(
        programs,
        libraries,
        chosen.peers,
        iree,
        chosen.thread_counts,
        chosen.rounds,
        results,
        chosen.patterns,
    )

    sections.shapes(bench, chosen.shapes, chosen.dynamic, chosen.peak)
    for name, section in sections.SECTIONS.items():
        if name in chosen.sections:
            section(bench)
    print(f"Measured in {time.monotonic() - start:.0f} s.\n", file=sys.stderr)
    print(report.render(results))

    if chosen.full:
        # Here, because matplotlib takes a second to load.
        from . import plot

        page = report.splice(PAGE.read_text("utf-8"), report.render(results, PLOT.name))
        plot.draw(results, PLOT)
        PAGE.write_text(page, "utf-8")
        print(f"\nRewrote {PAGE.relative_to(ROOT)} and {PLOT.relative_to(ROOT)}.", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench/run: error: {error}")
    except KeyboardInterrupt:
        sys.exit("bench/run: interrupted")
