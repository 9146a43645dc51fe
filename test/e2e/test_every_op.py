"""Every op of `arith` and `math` on tensors of every kind of element."""

import math
import re

import ml_dtypes
import numpy as np
import pytest

from e2e.cases import Call, Group, seeded
from e2e.harness import on_every_device
from e2e.tensors import DTYPES, Expected, random_values, widen
from e2e.test_element_types import case

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Whole vectors of every width, and then part of one.
COUNT = 83

# The names of a reference's parameters are the op's operands.
FLOAT_OPS = {
    "arith.negf": lambda a: -a,
    "arith.subf": lambda a, b: a - b,
    "arith.divf": lambda a, b: a / b,
    "arith.remf": lambda a, b: np.fmod(a, b),
    "arith.maximumf": lambda a, b: np.maximum(a, b),
    "arith.minnumf": lambda a, b: np.fmin(a, b),
    "math.absf": lambda a: abs(a),
    "math.copysign": lambda a, b: np.copysign(a, b),
    "math.fma": lambda a, b, size: a * b + size,
    "math.powf": lambda size, b: size**b,
    "math.atan2": lambda a, b: np.arctan2(a, b),
    "math.rsqrt": lambda size: size**-0.5,
    "math.round": lambda a: np.trunc(a + np.copysign(0.5, a)),
    "math.roundeven": lambda a: np.rint(a),
    "math.acosh": lambda large: np.arccosh(large),
    "math.atanh": lambda small: np.arctanh(small),
    "math.erf": lambda a: np.vectorize(math.erf)(a),
    "math.erfc": lambda a: np.vectorize(math.erfc)(a),
}


def like_numpy(name):
    function = getattr(np, re.sub("^a", "arc", name))
    needs_positive = name.startswith(("sqrt", "log"))
    return (lambda size: function(size)) if needs_positive else (lambda a: function(a))


for names in (
    ("ceil", "floor", "trunc", "sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10"),
    ("log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "asinh"),
):
    FLOAT_OPS |= {f"math.{name}": like_numpy(name) for name in names}

# On Python's integers. `ua` and `ub` are `a` and `b` read as unsigned, and `b` is never 0 or -1.
INTEGER_OPS = {
    "arith.subi": lambda a, b: a - b,
    "arith.muli": lambda a, b: a * b,
    "arith.xori": lambda a, b: a ^ b,
    "arith.divsi": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "arith.divui": lambda ua, ub: ua // ub,
    "arith.remsi": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "arith.remui": lambda ua, ub: ua % ub,
    "arith.ceildivsi": lambda a, b: -(-a // b),
    "arith.ceildivui": lambda ua, ub: -(-ua // ub),
    "arith.floordivsi": lambda a, b: a // b,
    "arith.maxsi": lambda a, b: max(a, b),
    "arith.minui": lambda ua, ub: min(ua, ub),
    "arith.shli": lambda a, shift: a << shift,
    "arith.shrsi": lambda a, shift: a >> shift,
    "arith.shrui": lambda ua, shift: ua >> shift,
    "math.absi": lambda a: abs(a),
    "math.ctpop": lambda ua: ua.bit_count(),
    "math.cttz": lambda ub: (ub & -ub).bit_length() - 1,
    "math.ipowi": lambda a, shift: a**shift,
}


def parameters(reference):
    return reference.__code__.co_varnames[: reference.__code__.co_argcount]


def every_op(element, ops, operands, evaluate):
    """`operands` maps names to values, and `evaluate` gives a reference's result as `Expected`."""
    t = f"tensor<{COUNT}x{element}>"
    # An unsigned name is the same argument as the signed one.
    lines = [
        f"%r{i} = {op} {', '.join('%' + p.removeprefix('u') for p in parameters(reference))} : {t}"
        for i, (op, reference) in enumerate(ops.items())
    ]
    return case(
        f"every_op_{element}",
        ", ".join(f"%{name}: {t}" for name in operands),
        lines,
        {f"%r{i}": t for i in range(len(ops))},
        lambda: [Call(list(operands.values()), [evaluate(r) for r in ops.values()])],
    )


def float_ops(element):
    a, b = random_values(seeded(element), (2, COUNT), element)
    size = abs(widen(a))
    operands = {"a": a, "b": b, "size": size, "large": 2 * size, "small": size / 2}
    operands = {name: x.astype(a.dtype) for name, x in operands.items()}
    limits = ml_dtypes.finfo(a.dtype)
    error = float(limits.eps) * (8 if limits.bits >= 32 else 0.51)

    def evaluate(reference):
        result = reference(*(widen(operands[name]) for name in parameters(reference)))
        return Expected(
            result, element, error * (float(limits.tiny) if limits.bits < 32 else 1), error
        )

    return every_op(element, FLOAT_OPS, operands, evaluate)


def integer_ops(element):
    width = int(element[1:])
    a, b = random_values(seeded(element), (2, COUNT), element)
    b[(b == 0) | (b == -1)] = 1
    operands = {"a": a, "b": b, "shift": (np.arange(COUNT) % width).astype(a.dtype)}
    lists = {name: x.tolist() for name, x in operands.items()}
    lists |= {f"u{name}": [x % 2**width for x in lists[name]] for name in "ab"}

    def evaluate(reference):
        results = map(reference, *(lists[name] for name in parameters(reference)))
        return Expected(np.array([x % 2**64 for x in results], np.uint64), element)

    ops = INTEGER_OPS | {"math.ctlz": lambda ua: width - ua.bit_length()}
    return every_op(element, ops, operands, evaluate)


def mixed_ops(real, integer):
    """The ops whose operands and results are not all of one type."""
    f, i, flags = (f"tensor<{COUNT}x{e}>" for e in (real, integer, "i1"))
    width = int(integer[1:])

    def calls():
        x = random_values(seeded(real), (COUNT,), real)
        n = seeded(integer).integers(-2, 2, COUNT).astype(DTYPES[integer])
        big = random_values(seeded(integer), (COUNT,), integer)
        wide, error = widen(x), 2 * float(ml_dtypes.finfo(x.dtype).eps)
        yield Call(
            [x, n, big],
            [
                Expected(widen(n), real),
                Expected(np.trunc(wide), integer),
                Expected(wide ** widen(n), real, 0, error),
                Expected(np.clip(widen(n), -abs(wide), abs(wide)), real),
                Expected(np.array([v * v >> width for v in big.tolist()]), integer),
                Expected(big < 0, "i1"),
                *(Expected(test(wide / widen(n)), "i1") for test in (np.isinf, np.isfinite)),
            ],
        )

    lines = [
        f"%real = arith.sitofp %n : {i} to {f}",
        f"%whole = arith.fptosi %x : {f} to {i}",
        f"%power = math.fpowi %x, %n : {f}, {i}",
        f"%top = math.absf %x : {f}",
        f"%bottom = arith.negf %top : {f}",
        f"%clamped = math.clampf %real to [%bottom, %top] : {f}",
        f"%low, %high = arith.mulsi_extended %big, %big : {i}",
        f"%sum, %carry = arith.addui_extended %big, %big : {i}, {flags}",
        f"%ratio = arith.divf %x, %real : {f}",
        *(f"%{test} = math.{test} %ratio : {f}" for test in ("isinf", "isfinite")),
    ]
    results = {"%real": f, "%whole": i, "%power": f, "%clamped": f, "%high": i}
    results |= {"%carry": flags, "%isinf": flags, "%isfinite": flags}
    return case(f"mixed_{real}_{integer}", f"%x: {f}, %n: {i}, %big: {i}", lines, results, calls)


SOME = Group("every_op", [float_ops("bf16"), integer_ops("i4"), mixed_ops("f8E5M2", "i3")])
MORE = Group(
    "every_op_and_type",
    [
        *map(float_ops, ["f16", "f32", "f64", "f8E4M3FN", "f6E3M2FN", "f4E2M1FN"]),
        *map(integer_ops, ["i2", "i7", "i8", "i16", "i24", "i32", "i48", "i64"]),
        *map(mixed_ops, ["f16", "bf16", "f32", "f64"], ["i4", "i64", "i48", "i8"]),
    ],
    long=True,
)


@on_every_device(SOME, MORE)
def test_every_op(check_case, group, case, device):
    check_case(group, case, device)
