"""What the harness needs to know of a computation to run it, time it and check it."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DTYPES: dict[str, np.dtype[Any]] = {
    "f64": np.dtype(np.float64),
    "f32": np.dtype(np.float32),
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "i32": np.dtype(np.int32),
    "i8": np.dtype(np.int8),
    # Two to a byte, in files and in memory.
    "i4": np.dtype(np.int8),
}


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    element: str

    def __str__(self) -> str:
        return "x".join([*map(str, self.shape), self.element])

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize // (2 if self.element == "i4" else 1)

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.element]

    def mlir(self, dynamic_dimensions: int = 0) -> str:
        """Its type, with that many leading sizes left open."""
        sizes = ["?" if i < dynamic_dimensions else str(n) for i, n in enumerate(self.shape)]
        return f"tensor<{'x'.join([*sizes, self.element])}>"


@dataclass(frozen=True)
class Problem:
    """Random operands and their answer, from which no element may differ by over `tolerance`."""

    operands: list[Array]
    expected: Array
    tolerance: float


class Workload(Protocol):
    @property
    def name(self) -> str:
        """The label of its row in a table."""

    @property
    def operations(self) -> int:
        """The arithmetic in one call. A multiply-add is two."""

    @property
    def operands(self) -> list[Tensor]:
        """The arguments, followed by any operands that the program holds as constants."""

    @property
    def argument_count(self) -> int: ...

    @property
    def result(self) -> Tensor: ...

    def program(self) -> str:
        """MLIR with one function, `main`."""

    def problem(self) -> Problem:
        """The same on every call."""
