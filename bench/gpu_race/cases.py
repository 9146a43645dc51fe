"""What is raced, against what, and the share of that one's speed which Stepwell must reach."""

import re
from dataclasses import dataclass
from typing import ClassVar

Shape = tuple[int, ...]
ELEMENT_BYTES = {"f32": 4, "f16": 2, "bf16": 2}
EPSILON = 1e-5


@dataclass(frozen=True)
class Matmul:
    """Square, with sums in f32. GELU has the tanh form, as in cuBLASLt's epilogue."""

    element: str
    side: int
    with_bias_gelu: bool = False

    baseline: ClassVar = "cuBLAS"
    bar: ClassVar = 0.9
    unit: ClassVar = "TFLOP/s"

    @property
    def name(self) -> str:
        return f"{self.element} matmul {self.side}" + ", bias, GELU" * self.with_bias_gelu

    @property
    def shapes(self) -> list[Shape]:
        square = (self.side, self.side)
        return [square, square, (self.side,)] if self.with_bias_gelu else [square, square]

    @property
    def work(self) -> int:
        return 2 * self.side**3


@dataclass(frozen=True)
class Attention:
    element: str
    heads: int
    length: int
    depth: int
    causal: bool = False

    baseline: ClassVar = "SDPA"
    bar: ClassVar = 0.8
    unit: ClassVar = "TFLOP/s"

    @property
    def name(self) -> str:
        sizes = f"{self.heads}x{self.length}x{self.depth}"
        return f"{self.element} attention {sizes}" + ", causal" * self.causal

    @property
    def shapes(self) -> list[Shape]:
        return [(self.heads, self.length, self.depth)] * 3

    @property
    def work(self) -> int:
        """Masked scores do not count."""
        return (2 if self.causal else 4) * self.heads * self.length**2 * self.depth


@dataclass(frozen=True)
class Rows:
    """A "softmax", a "layer norm" or an "RMS norm". A copy moves the same bytes."""

    element: str
    op: str
    rows: int
    width: int

    baseline: ClassVar = "copy"
    bar: ClassVar = 0.8
    unit: ClassVar = "TB/s"

    @property
    def name(self) -> str:
        return f"{self.element} {self.op} {self.rows}x{self.width}"

    @property
    def shapes(self) -> list[Shape]:
        vectors = {"softmax": 0, "RMS norm": 1, "layer norm": 2}[self.op]
        return [(self.rows, self.width), *[(self.width,)] * vectors]

    @property
    def work(self) -> int:
        return 2 * self.rows * self.width * ELEMENT_BYTES[self.element]


# Every operand has the case's element type, and the result is like the first.
Case = Matmul | Attention | Rows

HALVES = ("f16", "bf16")
CASES: list[Case] = [
    *(Matmul(e, side) for e in HALVES for side in (2048, 3072, 4096, 6144, 8192)),
    *(Matmul(e, side, with_bias_gelu=True) for e in HALVES for side in (2048, 4096, 8192)),
    *(
        Attention(e, 8192 // depth, 4096, depth, causal)
        for e in HALVES
        for depth in (64, 128)
        for causal in (False, True)
    ),
    # Several times the size of any L2 cache.
    *(
        Rows(e, op, rows, 4096)
        for e, rows in (("f32", 16384), ("bf16", 32768))
        for op in ("softmax", "layer norm", "RMS norm")
    ),
]


def module_name(case: Case) -> str:
    return re.sub(r"\W+", "-", case.name).lower() + ".swm"
