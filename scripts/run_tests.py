"""`make test`: runs every suite, whatever became of the others, and prints one total."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
JOBS = str(len(os.sched_getaffinity(0)))
LIT = shutil.which("lit", path="/usr/lib/llvm-22/bin") or "lit"

Command = Sequence[str]


@dataclass(frozen=True)
class Suite:
    name: str
    # Ends with the flag that takes the path of a JUnit report.
    command: Command
    setup: Sequence[Command] = ()


@dataclass(frozen=True)
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    def __str__(self) -> str:
        skipped = f", {self.skipped} skipped" if self.skipped else ""
        return f"{self.passed} passed, {self.failed} failed{skipped}"


def list_suites(long: bool) -> list[Suite]:
    def build(preset: str) -> list[Command]:
        return [
            ["cmake", "--preset", preset, "--log-level=WARNING"],
            ["cmake", "--build", str(BUILD / preset)],
        ]

    def ctest(folder: Path, fuzz: bool = False) -> Command:
        excluded = ([] if fuzz else ["fuzz"]) + ([] if long else ["long"])
        return [
            *["ctest", "--test-dir", str(folder), "--parallel", JOBS, "--output-on-failure"],
            *(["--label-regex", "fuzz"] if fuzz else []),
            *(["--label-exclude", "|".join(excluded)] if excluded else []),
            *["--timeout", "3600" if long else "600", "--output-junit"],
        ]

    def pytest(folder: str) -> Command:
        return [
            *[sys.executable, "-m", "pytest", f"test/{folder}", "-q"],
            *(["--long"] if long else []),
            *["--numprocesses", JOBS, "--dist", "loadgroup", "--junitxml"],
        ]

    lit = [
        *[LIT, "test/lit", "--succinct", "--verbose", "--workers", JOBS],
        *["--param", f"bin={BUILD / 'bin'}", "--param", f"out={BUILD / 'lit'}"],
        "--xunit-xml-output",
    ]
    # Any folder of test/ with pytest files is a suite, so that a new one cannot be forgotten.
    folders = sorted({path.parent.name for path in ROOT.glob("test/*/test_*.py")} | {"cli", "e2e"})
    return [
        Suite("unit", ctest(BUILD)),
        Suite("lit", lit),
        Suite("asan", ctest(BUILD / "asan"), build("asan")),
        Suite("fuzz", ctest(BUILD / "asan", fuzz=True), build("asan")),
        Suite("tsan", ctest(BUILD / "tsan"), build("tsan")),
        *[Suite(name, pytest(name), build("aarch64") if name == "e2e" else ()) for name in folders],
    ]


def read_report(report: Path) -> Tally:
    """Counts a JUnit report's cases. One that is absent or cut short counts none."""
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return Tally()
    tally = Tally()
    for case in cases:
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            tally += Tally(failed=1)
        elif "skipped" in outcomes or case.get("status") == "disabled":
            tally += Tally(skipped=1)
        else:
            tally += Tally(passed=1)
    return tally


def succeeds(command: Command) -> bool:
    try:
        return subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL).returncode == 0
    except OSError as error:
        print(f"error: {error}", flush=True)
        return False


def run_suite(suite: Suite, report: Path) -> Tally:
    """A suite that does not build, crashes or passes no test has at least one failure."""
    report.unlink(missing_ok=True)
    clean = all(map(succeeds, [*suite.setup, [*suite.command, str(report)]]))
    tally = read_report(report)
    if not tally.failed and not (clean and tally.passed):
        print(f"error: the {suite.name} suite broke down or ran no test", flush=True)
        tally += Tally(failed=1)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="also run the long tests")
    parser.add_argument("names", nargs="*", metavar="SUITE", help="run only these suites")
    options = parser.parse_args()
    suites = {suite.name: suite for suite in list_suites(options.long)}
    for name in set(options.names) - set(suites):
        parser.error(f"unknown suite '{name}'; there are: {', '.join(suites)}")
    if options.long:
        os.environ["STEPWELL_LONG"] = "1"

    reports = BUILD / "reports"
    reports.mkdir(parents=True, exist_ok=True)
    total = Tally()
    rows = []
    for name in options.names or suites:
        print(f"\n=== {name} ===", flush=True)
        start = time.monotonic()
        tally = run_suite(suites[name], reports / f"{name}.xml")
        rows.append(f"{name:<8}{time.monotonic() - start:6.0f} s   {tally}")
        total += tally
    print("", *rows, "", total, sep="\n")
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main())
