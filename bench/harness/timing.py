"""The timing loop: contenders take short turns, round after round, so that noise hits all alike."""

import math
import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

# A sample is the mean of enough calls to make the clock's own cost vanish.
SAMPLE_SECONDS = 0.002
WARM_UP_SECONDS = 0.006
TURN_SECONDS = 0.02


class Contender(Protocol):
    """One way to run one workload. It uses no CPU outside its methods."""

    @property
    def family(self) -> str:
        """Its column in a table, which shows only the fastest contender of a family."""

    @property
    def variant(self) -> str:
        """What sets it apart within its family."""

    def sample(self, calls: int, samples: int) -> list[float]:
        """Seconds per call, for each of `samples` runs of `calls` calls."""

    def verify(self) -> None:
        """Raises BenchError unless the last call's answer was right."""


@dataclass(frozen=True)
class Rounds:
    """Rounds go on until `seconds` have passed, but there are at least `least`."""

    least: int
    seconds: float


@dataclass(frozen=True)
class Turn:
    calls: int
    warm_up_samples: int
    timed_samples: int

    @staticmethod
    def plan(call_seconds: float) -> "Turn":
        calls = math.ceil(SAMPLE_SECONDS / call_seconds)
        sample = calls * call_seconds
        return Turn(calls, math.ceil(WARM_UP_SECONDS / sample), math.ceil(TURN_SECONDS / sample))

    def take(self, contender: Contender) -> float:
        # The last turn was another's, so the caches are cold and the threads asleep.
        samples = contender.sample(self.calls, self.warm_up_samples + self.timed_samples)
        return statistics.median(samples[self.warm_up_samples :])


def interleave(turns: Sequence[Callable[[], float]], rounds: Rounds) -> list[list[float]]:
    """Each turn's figure in each round. The order changes, so that none always follows another."""
    figures: list[list[float]] = [[] for _ in turns]
    order, shuffler = list(range(len(turns))), random.Random(0)
    deadline = time.monotonic() + rounds.seconds
    while len(figures[0]) < rounds.least or time.monotonic() < deadline:
        shuffler.shuffle(order)
        for index in order:
            figures[index].append(turns[index]())
    return figures


def race(contenders: Sequence[Contender], rounds: Rounds) -> list[list[float]]:
    """Each contender's seconds per call in each round."""

    def calibrate(contender: Contender) -> Callable[[], float]:
        # The first call may generate code, start threads and fault pages in.
        seconds = min(contender.sample(1, 2))
        if seconds < SAMPLE_SECONDS:
            seconds = Turn.plan(seconds).take(contender)
        turn = Turn.plan(seconds)
        return lambda: turn.take(contender)

    return interleave([calibrate(contender) for contender in contenders], rounds)
