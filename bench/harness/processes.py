"""Starts other programs on chosen CPUs."""

import os
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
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
