"""What a run measured, and the statistics that compare one contender with another."""

import statistics
from dataclasses import dataclass, field

from .processes import Usage

STEPWELL = "Stepwell"
OPENBLAS = "OpenBLAS"
ONEDNN = "oneDNN"
IREE = "IREE"
# Stepwell again, on the same shape with dynamic sizes, and with f32.
DYNAMIC = "Dynamic sizes"
OWN_F32 = "Stepwell f32"
# Stepwell on a GPU, where a whole call also moves the operands there and the result back.
WITH_TRANSFERS = "With transfers"
# The machine's limits. Their times are those of a call that ran at the limit.
PEAK = "FMA peak"
BANDWIDTH = "Bandwidth"
# The kinds of code that the interpreter is measured on.
SCALAR = "Scalar"
CONTRACTION = "linalg"
VECTOR = "Vector"


@dataclass(frozen=True)
class Entry:
    variant: str
    # One figure for each round.
    seconds: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass
class Race:
    """One workload at one thread count."""

    name: str
    threads: int
    operations: int
    # What a call must read from memory, where that bounds its speed.
    streamed_bytes: int = 0
    entries: dict[str, Entry] = field(default_factory=dict)

    def enter(self, family: str, entry: Entry) -> None:
        """Keeps the fastest entry of each family."""
        if family not in self.entries or entry.median < self.entries[family].median:
            self.entries[family] = entry

    def rate(self, family: str) -> float | None:
        """In 10^9 operations a second."""
        entry = self.entries.get(family)
        return self.operations / entry.median / 1e9 if entry else None

    def speedup(self, *rivals: str, of: str = STEPWELL) -> float | None:
        """How many times as fast as the best of `rivals`; None if a side is missing.

        Times are divided within each round, which cancels a drift in the machine's speed.
        """
        ratios = [
            statistics.median(
                theirs / ours
                for theirs, ours in zip(
                    self.entries[rival].seconds, self.entries[of].seconds, strict=True
                )
            )
            for rival in rivals
            if rival in self.entries and of in self.entries
        ]
        return min(ratios, default=None)


@dataclass(frozen=True)
class Footprint:
    """The memory that Stepwell took for one workload, in bytes."""

    name: str
    threads: int
    operands: int
    result: int
    # The process's peak resident set, less what it held when idle.
    resident: int
    # As `stepwell bench` counts it.
    allocated: int

    @property
    def allowance(self) -> int:
        """The operands, the result and one packed copy of the operands."""
        return 2 * self.operands + self.result


@dataclass(frozen=True)
class Arena:
    name: str
    # The largest sum of the tensors that are live at once, and what the planner gave them.
    live_bytes: int
    arena_bytes: int


@dataclass(frozen=True)
class Compilation:
    name: str
    ops: int
    stepwell: Usage
    iree: Usage | None


@dataclass(frozen=True)
class Interpretation:
    """One workload on `--device=reference`."""

    kind: str
    name: str
    # Of the whole process.
    seconds: float
    multiply_adds: int
    # Counted only in scalar code.
    scalar_ops: int = 0


@dataclass(frozen=True)
class KernelCode:
    """The machine code of a kernel for gfx942."""

    # Of each lane: vector and accumulation registers together, and those spilled to memory.
    registers: int
    spilled: int
    shared_bytes: int
    # All in the main loop, for each matrix instruction there.
    instructions: float


@dataclass
class Results:
    # The machine and the versions, by label.
    facts: dict[str, str] = field(default_factory=dict)
    # By section.
    races: dict[str, list[Race]] = field(default_factory=dict)
    footprints: list[Footprint] = field(default_factory=list)
    arenas: list[Arena] = field(default_factory=list)
    compilations: list[Compilation] = field(default_factory=list)
    interpretations: list[Interpretation] = field(default_factory=list)
    # By workload, and then by compiler.
    kernels: dict[str, dict[str, KernelCode]] = field(default_factory=dict)
    # The device of the section "vulkan", and whether a CPU plays it.
    vulkan_device: str = ""
    is_vulkan_software: bool = False
    notes: list[str] = field(default_factory=list)

    def section(self, *names: str) -> list[Race]:
        return [race for name in names for race in self.races.get(name, [])]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def by_threads(races: list[Race]) -> dict[str, list[Race]]:
    """The races of each thread count, under a label such as "2 threads"."""
    return {
        f"{count} thread{'s' * (count > 1)}": [race for race in races if race.threads == count]
        for count in sorted({race.threads for race in races})
    }
