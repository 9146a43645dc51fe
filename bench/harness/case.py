"""A workload's data as files that other processes can read, and the check of their answers."""

import tempfile
from pathlib import Path

import numpy as np

from .errors import BenchError
from .workload import Workload


class Case:
    def __init__(self, workload: Workload, parent: Path) -> None:
        self.workload = workload
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.operands = [self.folder / f"operand{i}.bin" for i in range(len(workload.operands))]
        # Where Stepwell's contender puts the program, and what it compiles.
        self.source, self.module = self.folder / "main.mlir", self.folder / "main.swm"
        self.answer = self.folder / "answer.bin"
        problem = workload.problem()
        for operand, path in zip(problem.operands, self.operands, strict=True):
            operand.tofile(path)
        self._expected, self._tolerance = problem.expected, problem.tolerance

    def input_flags(self, count: int) -> list[str]:
        """The first operands, as Stepwell's commands and IREE's take them."""
        pairs = zip(self.workload.operands[:count], self.operands, strict=False)
        return [f"--input={tensor}=@{path}" for tensor, path in pairs]

    def check_answer(self) -> None:
        """Compares the file `answer` with NumPy's, and removes it so that none passes twice."""
        actual = np.fromfile(self.answer, self.workload.result.dtype)
        self.answer.unlink()
        expected = self._expected.ravel()
        if actual.size != expected.size:
            raise BenchError(f"wrong answer: {actual.size} elements instead of {expected.size}")
        # Negated, so that NaN is wrong.
        wrong = np.flatnonzero(~(abs(actual.astype(np.float64) - expected) <= self._tolerance))
        if wrong.size:
            first = wrong[0]
            raise BenchError(
                f"wrong answer in {wrong.size} of {actual.size} elements:"
                f" element {first} is {actual[first]} instead of {expected[first]}"
            )
