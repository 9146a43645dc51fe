"""What a numeric case is, apart from any device: a function, and calls with their right answers."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np


def seeded(*words):
    """The same generator for the same words, in any process and any order of tests."""
    return np.random.default_rng(zlib.crc32(repr(words).encode()))


@dataclass(frozen=True)
class Call:
    inputs: list
    expected: list

    def __str__(self):
        return ", ".join(f"{array.dtype}{list(array.shape)}" for array in self.inputs)


@dataclass(frozen=True)
class Case:
    """Both parts are made on demand, since collecting thousands of cases must be quick."""

    # The public function's name.
    name: str
    source: Callable[[], str]
    calls: Callable[[], Iterable[Call]]


@dataclass(frozen=True)
class Group:
    """Cases that are compiled as one module, which costs far less than one module each."""

    name: str
    cases: list
    # The kind of microkernel that the cases are aimed at, if any: see `Device.kernels`.
    kernel: str | None = None
    long: bool = False


def module_source(cases):
    return "\n".join(case.source() for case in cases)
