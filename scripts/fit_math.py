"""Fits the polynomials of compiler/Codegen/Math, and prints its Coefficients.h.

Each is the minimax fit under a weight that turns its error into the relative error of the function
that uses it. test/e2e/test_math.py measures what is left after rounding.
"""

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
POINTS = 2000
ITERATIONS = 300


@dataclass(frozen=True)
class Polynomial:
    name: str
    meaning: str
    degree: int
    interval: tuple[float, float]
    target: Callable[[float], float]
    weight: Callable[[float], float]
    precision: type[np.float32] | type[np.float64] = np.float32
    # Its value at 0, where that must be exact.
    constant: float | None = None


def solve_minimax(basis: Floats, values: Floats) -> Floats:
    """Lawson's algorithm: least squares, with ever more weight where the error is largest."""
    emphasis = np.ones(len(values))
    for _ in range(ITERATIONS):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis * root[:, None], values * root)[0]
        emphasis *= abs(basis @ solution - values)
        emphasis /= emphasis.max()
    return solution.astype(np.float64)


def fit(p: Polynomial) -> tuple[list[float], float]:
    """Rounds one coefficient at a time, and lets the later ones make up for it."""
    low, high = p.interval
    x = low + (high - low) * (1 + np.cos(np.pi * (np.arange(POINTS) + 0.5) / POINTS)) / 2
    weights = np.array([p.weight(point) for point in x])
    residual = np.array([p.target(point) for point in x]) * weights
    basis = np.vander(x, p.degree + 1, increasing=True) * weights[:, None]
    coefficients: list[float] = []
    for k in range(p.degree + 1):
        if k == 0 and p.constant is not None:
            coefficients.append(p.constant)
        else:
            coefficients.append(float(p.precision(solve_minimax(basis[:, k:], residual)[0])))
        residual -= coefficients[k] * basis[:, k]
    return coefficients, float(abs(residual).max())


def scaled_erfc(q: float) -> float:
    a = 2 * q / (1 - q)
    return math.erfc(a) * math.exp(a * a) * (a + 2)


def log_erfc(a: float) -> float:
    return math.log1p(-math.erf(a)) if a < 0.5 else math.log(math.erfc(a))


HALF_LN2 = 0.3467
POLYNOMIALS = [
    Polynomial(
        "kExp",
        "exp(r) = 1 + r + r^2 P(r)",
        4,
        (-HALF_LN2, HALF_LN2),
        lambda r: (math.expm1(r) - r) / r**2,
        lambda r: r**2 / abs(math.expm1(r)),
    ),
    Polynomial(
        "kExp2", "2^r = P(r)", 6, (-0.5, 0.5), lambda r: 2**r, lambda r: 2**-r, constant=1.0
    ),
    Polynomial(
        "kLog",
        "log(1 + f) = f + f^2 P(f)",
        8,
        (math.sqrt(0.5) - 1, math.sqrt(2) - 1),
        lambda f: (math.log1p(f) - f) / f**2,
        lambda f: f**2 / abs(math.log1p(f)),
    ),
    Polynomial(
        "kErf",
        "log(erfc(a)) = -a + a P(a)",
        7,
        (0, 4),
        lambda a: log_erfc(a) / a + 1,
        lambda a: a * math.erfc(a) / math.erf(a),
    ),
    Polynomial(
        "kErfc",
        "erfc(a) = exp(-a^2) P(q) / (a + 2), with q = a / (a + 2)",
        9,
        (0, 0.84),
        scaled_erfc,
        lambda q: 1 / scaled_erfc(q),
        constant=2.0,
    ),
    Polynomial(
        "kWideExp2",
        "2^r = P(r)",
        7,
        (-0.5, 0.5),
        lambda r: 2**r,
        lambda r: 2**-r,
        np.float64,
        constant=1.0,
    ),
    Polynomial(
        "kWideLog2",
        "log2((1 + s) / (1 - s)) = s P(z), with z = s^2",
        4,
        (0, 0.0295),
        lambda z: 2 * math.atanh(math.sqrt(z)) / math.sqrt(z) / math.log(2),
        lambda _: math.log(2) / 2,
        np.float64,
    ),
    Polynomial(
        "kWideSin",
        "sin(r) = r P(z), with z = r^2",
        5,
        (0, 2.468),
        lambda z: math.sin(math.sqrt(z)) / math.sqrt(z),
        lambda z: math.sqrt(z) / math.sin(math.sqrt(z)),
        np.float64,
        constant=1.0,
    ),
]


def main() -> None:
    guard = "STEPWELL_COMPILER_CODEGEN_MATH_COEFFICIENTS_H"
    print("// Written by scripts/fit_math.py. Each polynomial starts with its constant term.\n")
    print(f"#ifndef {guard}\n#define {guard}\n\nnamespace stepwell {{\n// clang-format off")
    print("// NOLINTBEGIN(modernize-use-std-numbers)\n")
    for p in POLYNOMIALS:
        coefficients, error = fit(p)
        digits = ", ".join(str(p.precision(c)) for c in coefficients)
        print(f"/// {p.meaning}, on [{p.interval[0]:.3g}, {p.interval[1]:.3g}]. Error {error:.1e}.")
        print(f"inline constexpr double {p.name}[] = {{")
        print(textwrap.fill(digits + "};", 100, initial_indent=" " * 4, subsequent_indent=" " * 4))
        print()
    print("// NOLINTEND(modernize-use-std-numbers)")
    print(f"// clang-format on\n}} // namespace stepwell\n\n#endif // {guard}")


if __name__ == "__main__":
    main()
