"""Math functions stay within their bounds, and treat special values as C does."""

import functools
import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pytest

from e2e.cases import Call, Case, Group, seeded
from e2e.devices import CPUS, GPUS
from e2e.harness import parametrize_cases

# In units in the last place of an f32, with or without fused multiply-add.
BOUNDS = {
    "exp": 1.5,
    "exp2": 1.5,
    "expm1": 2,
    "tanh": 3,
    "erf": 3,
    "erfc": 6,
    "log": 1.5,
    "log2": 2.5,
    "log10": 2.5,
    "log1p": 1.5,
    "sin": 0.51,
    "cos": 0.51,
    "tan": 0.51,
}
# A CPU takes these from the C library.
OTHERS = ["acosh", "asinh", "atanh", "cbrt", "atan", "sinh", "cosh", "asin", "acos"]
CPU_BOUNDS = BOUNDS | {"powf": 0.51, "constant power": 3, "others": 2, "f64": 4, "logistic": 4}
# A GPU may have no f64 to compute in, and has no library.
GPU_BOUNDS = BOUNDS | {"sin": 3, "cos": 3, "tan": 5, "powf": 5, "constant power": 5}
GPU_BOUNDS |= {"others": 5, "f64": 8, "logistic": 6}
FLUSHING_DRIVERS = {"lavapipe-new", "swiftshader"}

LIMITS = np.finfo(np.float32)
SPECIAL = [0, np.inf, np.nan, LIMITS.max, LIMITS.tiny, LIMITS.smallest_subnormal, 0.5, 1, 2, 3, 2.5]
SPECIAL = np.float32([*SPECIAL, 2**24 - 1, 2**24, 2**31, 1 - 2**-24, 1 + 2**-23])
SPECIAL = np.concatenate([SPECIAL, -SPECIAL])


def reference(name):
    return np.vectorize(getattr(math, name)) if name.startswith("erf") else getattr(np, name)


@dataclass(frozen=True)
class WithinUlps:
    """Stands in for `Expected`. It tells zeros apart, and lets a result overflow only on time."""

    values: np.ndarray
    inputs: list
    ulps: float
    suffix = ".npy"
    load = staticmethod(np.load)

    @np.errstate(invalid="ignore")
    def errors(self, actual):
        limits = np.finfo(actual.dtype)
        # Infinity counts as the number that would follow the largest.
        top = 2.0 ** min(limits.maxexp, 1023)
        got, wanted = (np.clip(x.astype(np.float64), -top, top) for x in (actual, self.values))
        exponent = np.frexp(np.clip(abs(wanted), limits.tiny, limits.max))[1]
        errors = abs(got - wanted) / np.ldexp(1.0, exponent - 1 - limits.nmant)
        is_exact = np.isinf(self.values) | (self.values == 0)
        is_wrong = (np.signbit(got) != np.signbit(wanted)) | (is_exact & (errors > 0))
        errors = np.where(is_wrong | np.isnan(got), np.inf, errors)
        return np.where(np.isnan(wanted), np.where(np.isnan(got), 0, np.inf), errors)

    def describe_mismatch(self, actual):
        errors = self.errors(actual)
        worst = errors.argmax()
        if errors[worst] <= self.ulps:
            return None
        return (
            f"of {[x[worst] for x in self.inputs]}, got {actual[worst]}, expected "
            f"{self.values[worst]}: {errors[worst]:.2f} ulps, and the bound is {self.ulps}"
        )


def call(function, inputs, ulps):
    with np.errstate(all="ignore"):
        values = function(*(x.astype(np.float64) for x in inputs))
    return Call(inputs, [WithinUlps(values, inputs, ulps)])


def case(name, elements, body, calls):
    arguments = ", ".join(f"%x{i}: tensor<?x{element}>" for i, element in enumerate(elements))
    types = ", ".join(f"tensor<?x{element}>" for element in elements)
    scalars = ", ".join(f"%a{i}: {element}" for i, element in enumerate(elements))
    source = f"""
      func.func @{name}({arguments}) -> tensor<?x{elements[0]}> {{
        %r = linalg.map ins({", ".join(f"%x{i}" for i in range(len(elements)))} : {types})
            outs(%x0 : tensor<?x{elements[0]}>) ({scalars}, %out: {elements[0]}) {{
          {body}
          linalg.yield %y : {elements[0]}
        }}
        return %r : tensor<?x{elements[0]}>
      }}"""
    return Case(name, lambda: source, functools.cache(calls))


def sweep(count):
    """Evenly through the bits of f32, through the values that programs hold, and near roots."""
    rng = seeded(count)
    bits = np.arange(count, dtype=np.uint32) * (2**32 // count)
    bits += rng.integers(0, 2**32 // count, count, np.uint32)
    quarters = np.round(2 ** rng.uniform(0, 24, count // 8)) * np.pi / 2
    parts = [rng.uniform(-limit, limit, count // 2) for limit in (1.5, 11, 155)]
    return np.concatenate([SPECIAL, bits.view(np.float32), *parts, quarters], dtype=np.float32)


def unary(name, element, make_input, ulps):
    return case(
        f"{name}_{element}",
        [element],
        f"%y = math.{name} %a0 : {element}",
        lambda: [call(reference(name), [make_input()], ulps)],
    )


def powers(count, bound):
    """Every pair of special values, exact results, and pairs whose results span all of f32."""
    rng = seeded("powers")
    x, y = (grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL))
    yield call(np.power, [x, y], bound)
    x, y = (np.float32(grid.ravel()) for grid in np.meshgrid(range(-10, 11), range(8)))
    yield call(np.power, [x, y], 0)
    x = sweep(count)
    with np.errstate(all="ignore"):
        y = np.float32(rng.uniform(-155, 130, len(x)) / np.log2(abs(x)))
        y = np.where(rng.random(len(x)) < 0.3, np.round(y), y)
    yield call(np.power, [x, y], bound)


def integer_powers(bound):
    exponents = np.int32([*range(-9, 10), 2**24 + 1, 2**31 - 1, -(2**31)])
    return [call(np.power, [g.ravel() for g in np.meshgrid(SPECIAL, exponents)], bound)]


def constant_power(index, y, bound):
    # An array of exponents, since NumPy takes shortcuts of its own for a scalar.
    def function(x):
        return np.power(x, np.full_like(x, y))

    return case(
        f"constant_power_{index}",
        ["f32"],
        f"%c = arith.constant {y:.1f} : f32\n%y = math.powf %a0, %c : f32",
        lambda: [call(function, [sweep(2**10)], bound)],
    )


def sweeps(count, bounds):
    power = "%y = math.powf %a0, %a1 : f32"
    return [
        *(unary(name, "f32", lambda: sweep(count), bounds[name]) for name in BOUNDS),
        case("powf", ["f32"] * 2, power, lambda: list(powers(count, bounds["powf"]))),
    ]


def logistic(name, numerator, function, ulps):
    """Where exp overflows or its inverse is a denormal, no order of these ops is accurate."""
    body = f"""%one = arith.constant 1.0 : f32
          %minus = arith.negf %a0 : f32
          %power = math.exp %minus : f32
          %sum = arith.addf %power, %one : f32
          %y = arith.divf {numerator}, %sum : f32"""

    def calls():
        x = sweep(2**13)
        return [call(function, [x[~((x < -87) & (x > -800))]], ulps)]

    return case(name, ["f32"], body, calls)


def every_f16():
    return np.arange(2**16, dtype=np.uint16).view(np.float16)


def list_groups(bounds):
    exponents = [-2, -1, -0.5, 0, 0.5, 1, 3, 4, 5]
    integer_power = "%y = math.fpowi %a0, %a1 : f32, i32"
    approximated = [
        *sweeps(2**13, bounds),
        *(constant_power(*row, bounds["constant power"]) for row in enumerate(exponents)),
        case("fpowi", ["f32", "i32"], integer_power, lambda: integer_powers(bounds["powf"])),
        logistic("sigmoid", "%one", lambda x: 1 / (1 + np.exp(-x)), bounds["logistic"]),
        logistic("silu", "%a0", lambda x: x / (1 + np.exp(-x)), bounds["logistic"]),
        *(unary(name, "f16", every_f16, 0.51) for name in ("exp", "tanh", "log")),
    ]
    doubles = np.linspace(-5, 5, 67)
    others = [
        *(unary(name, "f32", lambda: sweep(2**8), bounds["others"]) for name in OTHERS),
        *(unary(name, "f64", doubles.copy, bounds["f64"]) for name in ("exp", "erf", "log1p")),
        case(
            "powf_f64",
            ["f64"] * 2,
            "%y = math.powf %a0, %a1 : f64",
            lambda: [call(np.power, [np.exp(doubles), 7 * doubles[::-1]], bounds["f64"])],
        ),
    ]
    return [
        Group("math", approximated, "float"),
        Group("math-library", others),
        Group("math-dense", sweeps(2**20, bounds), long=True),
    ]


def without_denormals(group):
    """For a driver that flushes them, as Vulkan allows."""

    def trim(old):
        (expected,) = old.expected
        arrays = [*old.inputs, expected.values]
        # Just above them, one term of a sum may still be a denormal.
        kept = ~np.any([(x != 0) & (abs(x) < 16 * LIMITS.tiny) for x in arrays], axis=0)
        *inputs, values = (x[kept] for x in arrays)
        return Call(inputs, [WithinUlps(values, inputs, expected.ulps)])

    cases = [replace(c, calls=lambda c=c: map(trim, c.calls())) for c in group.cases]
    return replace(group, cases=cases)


@parametrize_cases(
    [
        *product(list_groups(CPU_BOUNDS), CPUS),
        *(
            (without_denormals(group) if gpu.driver in FLUSHING_DRIVERS else group, gpu)
            for group, gpu in product(list_groups(GPU_BOUNDS), GPUS)
        ),
    ]
)
def test_math(check_case, group, case, device):
    check_case(group, case, device)


@pytest.mark.parametrize(
    ("actual", "expected"), [(1 + 2**-22, 1), (0, -0.0), (np.nan, 1), (1, np.nan), (3e38, np.inf)]
)
def test_the_comparison_can_fail(actual, expected):
    assert WithinUlps(np.float64([expected]), [], 1.5).describe_mismatch(np.float32([actual]))
