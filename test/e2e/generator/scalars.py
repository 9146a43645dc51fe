"""Random arithmetic. What needs no constant also works on whole tensors."""

import math
from dataclasses import replace

from e2e.generator.bounds import FINITE, FORMATS, WITH_INFINITY, WITH_NAN, Bounds, require
from e2e.generator.builder import FLOATS, either

FLOAT_OPS = ["addf", "addf", "subf", "mulf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf"]
INTEGER_OPS = [
    "addi",
    "addi",
    "subi",
    "muli",
    "andi",
    "ori",
    "xori",
    "maxsi",
    "minsi",
    "maxui",
    "minui",
]


def width(element):
    return 64 if element == "index" else int(element[1:])


def binary(p, op, x, y):
    bounds = either(x, y)
    if op in ("addf", "subf", "mulf"):
        bounds = (x.bounds * y.bounds if op == "mulf" else x.bounds + y.bounds).rounded(x.element)
    return p.like(f"arith.{op} {x}, {y} : $T", x, bounds=bounds)


def unary(p, op, x, **changes):
    return p.like(f"{op} {x} : $T", x, **changes)


def cast(p, op, x, element, bounds=None):
    return p.like(f"arith.{op} {x} : {x.type} to $T", x, element=element, bounds=bounds)


def compare(p, x, y, predicate=None):
    require(x.is_exact and y.is_exact)
    predicates = (
        ["olt", "oge", "oeq", "une", "ugt"] if x.is_float else ["slt", "sge", "eq", "ne", "ugt"]
    )
    text = f"arith.cmp{'f' if x.is_float else 'i'} {predicate or p.choose(predicates)}, {x}, {y}"
    return p.like(f"{text} : {x.type}", x, element="i1", bounds=None)


def select(p, condition, x, y):
    text = f"arith.select {condition}, {x}, {y} : {condition.type}, $T"
    return p.like(text, x, bounds=either(x, y))


def convert(p, x, element):
    if x.element == element:
        return x
    if x.is_float and element in FORMATS:
        if "f32" not in (x.element, element) and not p.chance(
            0.5 * ("f64" in (x.element, element))
        ):
            return convert(p, convert(p, x, "f32"), element)
        # The oracle has f16 in place of the small floats.
        require(element in FLOATS or (x.bounds.is_exact_in(element) and not x.bounds.special))
        is_wider = FORMATS[element][0] > FORMATS[x.element][0]
        return cast(p, "extf" if is_wider else "truncf", x, element, x.bounds.rounded(element))
    if x.is_float:
        require(x.is_exact and x.bounds.special == FINITE and x.bounds.largest < 2**31)
        return convert(
            p, cast(p, "fptosi", x if x.element in FLOATS else convert(p, x, "f32"), "i32"), element
        )
    if element in FORMATS:
        x = convert(p, x, "i8")
        if x.shape is None:
            x = binary(p, "remsi", x, p.constant(5, "i8"))
        direct = element if element in FLOATS else "f32"
        return convert(
            p, cast(p, "sitofp", x, direct, Bounds(4 if x.shape is None else 128)), element
        )
    if "index" in (x.element, element):
        return cast(p, "index_cast", x, element)
    is_wider = width(element) > width(x.element)
    return cast(p, p.choose(["extsi", "extui"]) if is_wider else "trunci", x, element)


def wrap(p, x):
    """Brings a float into `WRAPPED`, so that a loop can go on for any number of steps."""
    if not x.is_float:
        return x
    require(x.is_exact)
    whole = unary(p, "math.floor", x)
    text = f"arith.remf {whole}, {p.constant(7, x.element)} : $T"
    require(p.special or not x.bounds.special)
    return p.like(text, x, bounds=Bounds(7, special=WITH_NAN if p.special else FINITE))


def function(p, x):
    b = x.bounds
    name = p.choose(["tanh", "erf", "sin", "cos", "exp", "exp"])
    if name == "exp":
        require(b.largest <= 5)
        return unary(
            p,
            "math.exp",
            x,
            bounds=b.through(math.exp(b.largest), math.exp(b.largest + 1), x.element),
        )
    require(b.largest <= 100)
    return unary(p, f"math.{name}", x, bounds=b.through(1, 1.2, x.element))


def at_least_one(p, x):
    return binary(p, "addf", unary(p, "math.absf", x), p.constant(1, x.element))


def divide(p, x, y):
    if x.is_exact and y.is_exact and p.special and p.chance(0.5):
        # By zero too, but never by a zero whose sign depends on the order of a sum.
        y = unary(p, "math.absf", y)
        inverse = replace(y.bounds.through(1 / y.bounds.step, 0, y.element), special=FINITE)
        bounds = replace(replace(x.bounds, special=FINITE) * inverse, special=WITH_INFINITY)
    else:
        y = at_least_one(p, y)
        bounds = x.bounds * y.bounds.through(1, 1.1, y.element)
    return p.like(f"arith.divf {x}, {y} : $T", x, bounds=bounds.rounded(x.element))


def combine_plainly(p, x, y):
    """One op on two values of one type."""
    kind = p.rng.random()
    if kind < 0.1:
        return select(p, compare(p, x, y), *p.shuffled([x, y]))
    if kind < 0.2 and x.is_float:
        return unary(p, p.choose(["arith.negf", "math.absf"]), x)
    if kind < 0.25 and x.is_float:
        require(x.is_exact)
        name = p.choose(["floor", "ceil", "round", "roundeven", "trunc"])
        largest, step = math.ceil(x.bounds.largest), max(x.bounds.step, 1)
        return unary(p, f"math.{name}", x, bounds=replace(x.bounds, largest=largest, step=step))
    if kind < 0.35 and x.is_float:
        return function(p, x)
    if kind < 0.2 and x.element != "index":
        return unary(p, p.choose(["math.absi", "math.ctlz", "math.cttz", "math.ctpop"]), x)
    return binary(p, p.choose(FLOAT_OPS if x.is_float else INTEGER_OPS), x, y)


def combine(p, x, y):
    """A few ops on two scalars, in the type of the first."""
    y = convert(p, y, x.element)
    if p.chance(0.8) or x.element == "i1":
        return combine_plainly(p, x, y)
    if x.is_float and p.chance(0.6):
        return divide(p, x, y)
    if x.is_float:
        x = at_least_one(p, combine_plainly(p, x, y))
        bounds = x.bounds.through(math.sqrt(x.bounds.largest), 1.1, x.element)
        return unary(p, p.choose(["math.log", "math.sqrt", "math.rsqrt"]), x, bounds=bounds)
    small = binary(p, "andi", y, p.constant(7, x.element))
    if p.chance(0.4):
        return binary(p, p.choose(["shli", "shrsi", "shrui"]), x, small)
    op = p.choose(["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi"])
    return binary(p, op, x, binary(p, "addi", small, p.constant(1, x.element)))


def expression(p, values, element):
    """Uses each of the scalars."""
    result = convert(p, values[0], element) if p.chance(0.5) else values[0]
    for value in values[1:] or [p.scalar(result.element)]:
        result = combine(p, result, value)
    return convert(p, result, element)
