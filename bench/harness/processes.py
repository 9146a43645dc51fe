"""Starts other programs on chosen CPUs."""

import os
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .errors import BenchError

Command = Sequence[str | Path]


class TimeLimitError(BenchError):
    """A program was still running when its time was up."""


@contextmanager
def confined_to(cpus: Sequence[int]) -> Iterator[None]:
    """A process that this thread starts meanwhile runs only on `cpus`, from its first moment."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def run(command: Command, env: Mapping[str, str] = {}, timeout: float | None = None) -> str:
    """Its standard output. `env` adds to our own environment."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, env={**os.environ, **env}, timeout=timeout
        )
    except subprocess.TimeoutExpired:
        raise TimeLimitError(f"{name} took more than {timeout:.1f} s") from None
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        lines = done.stderr.strip().splitlines() or ["no message"]
        cause = next((line for line in lines if "error" in line), lines[0])
        raise BenchError(f"{name} ended with status {done.returncode}: {cause[:300]}")
    return done.stdout


def wall_seconds(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int
    # If not, it was stopped, and both figures are only what it had reached.
    finished: bool = True


def measure(command: Command, limit: float | None = None) -> Usage:
    """Runs a program to its end, or for `limit` seconds."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        peak = 0
        # Not `ru_maxrss`, which starts as the size of the process that forked.
        while child.poll() is None and (limit is None or time.perf_counter() - start < limit):
            fields = Path(f"/proc/{child.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = int(fields[0]) << 10 if fields else peak
            time.sleep(0.01)
        usage = Usage(time.perf_counter() - start, peak, child.poll() is not None)
        child.kill()
    if usage.finished and child.returncode:
        raise BenchError(f"{Path(command[0]).name} ended with status {child.returncode}")
    return usage
