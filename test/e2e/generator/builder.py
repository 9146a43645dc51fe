"""Writes one function, and keeps the values that its next op may use."""

import contextlib
import math
import random
from dataclasses import dataclass, replace

import numpy as np

from e2e.generator.bounds import (
    FINITE,
    FORMATS,
    WITH_INFINITY,
    Bounds,
    UnfitError,
    bounds_of,
    require,
)
from e2e.tensors import DTYPES, random_values

CALLS = 2
# These can be arguments and results. Upstream stores the others in another way, or not at all.
FLOATS = ["f32", "f32", "f32", "f32", "f64", "f16", "bf16"]
INTEGERS = ["i32", "i32", "i8", "i8", "i16", "i64", "i1"]
INNER_ELEMENTS = ["i4", "i2", "index", "f8E4M3FN", "f8E5M2", "f4E2M1FN"]
SIZES = [1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 13, 16, 17, 24, 32, 33, 48, 67]
LARGE_SIZES = [65, 96, 128, 131, 200, 256, 300, 517, 1024, 4099, 70001]
OURS, ORACLE = "ours", "oracle"


@dataclass(frozen=True)
class Size:
    """A size or an offset, in each call."""

    values: tuple
    static: bool

    def __str__(self):
        return str(self.values[0]) if self.static else "?"

    @property
    def least(self):
        return min(self.values)

    @property
    def most(self):
        return max(self.values)


def fixed(value):
    return Size((value,) * CALLS, True)


def derive(function, *sizes):
    values = tuple(function(*(size.values[call] for size in sizes)) for call in range(CALLS))
    return Size(values, all(size.static for size in sizes))


def volume(shape):
    return derive(lambda *sizes: math.prod(sizes), *shape)


def same_sizes(x, y):
    return [size.values for size in x] == [size.values for size in y]


@dataclass(frozen=True)
class Value:
    name: str
    element: str
    # None for a scalar.
    shape: tuple | None = None
    # None for integers, which wrap around and are always exact.
    bounds: Bounds | None = None

    def __str__(self):
        return self.name

    @property
    def type(self):
        return type_of(self.shape, self.element)

    @property
    def rank(self):
        return len(self.shape)

    @property
    def is_float(self):
        return self.element in FORMATS

    @property
    def is_exact(self):
        return not self.is_float or self.bounds.error == 0


def type_of(shape, element):
    return element if shape is None else f"tensor<{''.join(f'{s}x' for s in shape)}{element}>"


def join(items):
    return ", ".join(map(str, items))


def typed(values):
    return f"{join(values)} : {join(value.type for value in values)}"


def either(x, y):
    return x.bounds | y.bounds if x.is_float else None


def literal(number, element):
    if element not in FORMATS:
        return str(int(number))
    if math.isfinite(number):
        return repr(float(number))
    return "0x" + np.array(number, DTYPES[element]).tobytes()[::-1].hex()


class Builder:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.data = np.random.default_rng(self.rng.getrandbits(64))
        self.dynamic_share = self.rng.choice([0, 0, 0.5, 1])
        self.zero_share = self.rng.choice([0] * 5 + [0.15])
        self.special = self.rng.choice([FINITE] * 5 + [1, 2])
        self.most_elements = self.rng.choice([3_000] * 6 + [30_000] * 3 + [300_000])
        self.count = 0
        # Each with the array of each call.
        self.arguments = []
        # Each with the texts that it is part of.
        self.lines = []
        self.pool = []
        self.readers = (OURS, ORACLE)
        self.depth = 0

    # Choices

    def chance(self, probability):
        return self.rng.random() < probability

    def choose(self, options):
        require(options)
        return self.rng.choice(list(options))

    def shuffled(self, items):
        return self.rng.sample(list(items), len(items))

    def vary(self, draw, static=None):
        """A size whose value in call i is `draw(i)`. It is static only if one draw suits all."""
        static = not self.chance(self.dynamic_share) if static is None else static
        return fixed(draw(0)) if static else Size(tuple(map(draw, range(CALLS))), False)

    def size(self, options=None):
        options = options or SIZES + (LARGE_SIZES if self.most_elements > 3_000 else [])
        return self.vary(lambda _: 0 if self.chance(self.zero_share) else self.choose(options))

    def up_to(self, limit):
        if not self.chance(self.dynamic_share):
            return fixed(self.rng.randint(0, limit.least))
        return self.vary(lambda call: self.rng.randint(0, limit.values[call]), static=False)

    def element(self):
        return self.choose(FLOATS if self.chance(0.65) else INTEGERS)

    def pick(self, fits=lambda _: True, inner=False):
        """A tensor, most often the latest. `inner` admits the types that cannot be returned."""
        found = [v for v in self.pool if (inner or v.element not in INNER_ELEMENTS) and fits(v)]
        if found and self.chance(0.93):
            return found[-1] if self.chance(0.6) else self.choose(found)
        shape = [self.size() for _ in range(self.choose([0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 5]))]
        value = self.source(shape, self.element())
        require(fits(value))
        return value

    def operand(self, shape, element):
        """A tensor with these sizes, though perhaps not the same ones static."""
        found = [v for v in self.pool if v.element == element and same_sizes(v.shape, shape)]
        return self.choose(found) if found and self.chance(0.7) else self.source(shape, element)

    # Text

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def write(self, text):
        self.lines.append((self.readers, "  " * (self.depth + 1) + text))

    def define(self, text, element, shape=None, bounds=None, name=None):
        """In `text`, `$T` stands for the result's type."""
        value = Value(name or self.name(), element, None if shape is None else tuple(shape), bounds)
        require(shape is None or volume(shape).most <= self.most_elements * 4)
        self.write(f"{value} = {text.replace('$T', value.type)}")
        return value

    def like(self, text, model, **changes):
        model = replace(model, **changes)
        return self.define(text, model.element, model.shape, model.bounds)

    @contextlib.contextmanager
    def region(self, opening, closing="}"):
        """Gives the number of the opening line."""
        pool = list(self.pool)
        self.write(opening)
        self.depth += 1
        yield len(self.lines) - 1
        self.depth -= 1
        self.write(closing)
        self.pool = pool

    def spelled_twice(self, text, spell_out):
        """For an op that upstream cannot lower: the oracle gets what `spell_out` writes instead."""
        self.readers = (ORACLE,)
        plain = spell_out()
        rename = "arith.bitcast" if plain.shape is None else "tensor.cast"
        value = self.like(f"{rename} {plain} : $T to $T", plain)
        self.readers = (OURS,)
        self.define(text, value.element, value.shape, name=value.name)
        self.readers = (OURS, ORACLE)
        return value

    # Values

    def argument(self, element, shape, arrays, bounds=None):
        value = Value(self.name(), element, None if shape is None else tuple(shape), bounds)
        self.arguments.append((value, arrays))
        return value

    def source(self, shape, element):
        """A new argument or constant, of random data."""
        require(element not in INNER_ELEMENTS)
        require(volume(shape or []).most <= self.most_elements)
        bounds = None
        if element in FORMATS:
            # The steps of the third are too fine for an f32.
            kinds = [(4, 1), (2, 0.25), (1, 2**-30 if element == "f64" else 0.125)]
            bounds = Bounds(*self.choose(kinds), special=self.special * self.chance(0.5))
        sizes = [[size.values[call] for size in shape or []] for call in range(CALLS)]
        arrays = [self.random_array(each, element, bounds) for each in sizes]
        if (
            shape is None
            or not volume(shape).static
            or not 0 < arrays[0].size < 2_000
            or self.chance(0.75)
        ):
            return self.argument(element, shape, arrays, bounds)
        if element == "i1" or self.chance(0.2):
            text = literal(arrays[0].flat[0], element)
        else:
            text = f'"0x{arrays[0].tobytes().hex()}"'
        return self.define(f"arith.constant dense<{text}> : $T", element, shape, bounds)

    def random_array(self, shape, element, bounds):
        if bounds is None:
            array = random_values(self.data, shape, element)
            # Few distinct values make ties.
            return np.asarray(array % 3).astype(array.dtype) if self.chance(0.2) else array
        steps = int(bounds.largest / bounds.step)
        array = np.array(
            self.data.integers(-steps, steps, shape, endpoint=True) * bounds.step, float
        )
        odd = [np.nan, np.inf, -np.inf] if bounds.special == WITH_INFINITY else [np.nan]
        for _ in range(self.rng.randint(0, 3) if bounds.special and array.size else 0):
            array.reshape(-1)[self.rng.randrange(array.size)] = self.choose(odd)
        return array.astype(DTYPES[element])

    def constant(self, number, element):
        bounds = bounds_of(number) if element in FORMATS else None
        return self.define(f"arith.constant {literal(number, element)} : $T", element, None, bounds)

    def scalar(self, element):
        if element in ("f32", "f64", "i32", "i64") and self.chance(0.2):
            return self.source(None, element)
        if element not in FORMATS:
            return self.constant(
                self.choose([0, 1] if element == "i1" else [0, 1, -1, -2]), element
            )
        odd = [math.nan, -math.inf][: self.special] if element in FLOATS else []
        return self.constant(self.choose([0, 0, 1, -1, 0.5, -3, *odd]), element)

    def index(self, size):
        """`size` as a value: a constant, a tensor's dimension, an argument, or a piece of data."""
        if size.static:
            return self.constant(size.values[0], "index")
        known = [*self.pool, *(value for value, _ in self.arguments)]
        places = [(v, i) for v in known for i, s in enumerate(v.shape or []) if s == size]
        if places and self.chance(0.95):
            return self.dimension(*self.choose(places))
        given = self.argument("i64", self.choose([None, ()]), [np.array(v) for v in size.values])
        return self.cast_to_index(given if given.shape is None else self.extract(given, []))

    def mixed(self, sizes):
        return "[" + join(size if size.static else self.index(size) for size in sizes) + "]"

    def dimension(self, tensor, i):
        which = self.constant(i, "index")
        return self.define(f"tensor.dim {tensor}, {which} : {tensor.type}", "index")

    def cast_to_index(self, value):
        return self.define(f"arith.index_cast {value} : {value.type} to index", "index")

    def extract(self, tensor, indices):
        text = f"tensor.extract {tensor}[{join(indices)}] : {tensor.type}"
        return self.like(text, tensor, shape=None)

    def cast(self, tensor, shape):
        if tuple(shape) == tensor.shape:
            return tensor
        return self.like(f"tensor.cast {tensor} : {tensor.type} to $T", tensor, shape=shape)

    def dynamic_sizes(self, shape):
        return join(self.index(size) for size in shape if not size.static)

    def empty(self, shape, element):
        return self.define(f"tensor.empty({self.dynamic_sizes(shape)}) : $T", element, shape)

    def fill(self, shape, scalar):
        empty = self.empty(shape, scalar.element)
        text = f"linalg.fill ins({typed([scalar])}) outs({typed([empty])}) -> $T"
        return self.like(text, scalar, shape=shape)

    def generate(self, shape, element, compute):
        """A tensor of what `compute` gives for each position."""
        name, at = self.name(), [Value(self.name(), "index") for _ in shape]
        opening = f"{name} = tensor.generate {self.dynamic_sizes(shape)} {{"
        with self.region(opening, f"}} : {type_of(shape, element)}"):
            self.write(f"^bb0({join(f'{i}: index' for i in at)}):")
            result = compute(at)
            self.write(f"tensor.yield {typed([result])}")
        return Value(name, element, tuple(shape), result.bounds)

    def generic(self, loops, inputs, outputs, body, reductions=()):
        """Operands are pairs of a value and its indices, where the loops are d0, d1 and so on."""
        require(volume(loops).most <= self.most_elements * 20)
        names = join(f"d{i}" for i in range(len(loops)))
        maps = join(f"affine_map<({names}) -> ({join(at)})>" for _, at in inputs + outputs)
        kinds = join('"reduction"' if i in reductions else '"parallel"' for i in range(len(loops)))
        results = [replace(value, name=self.name()) for value, _ in outputs]
        ins = f"ins({typed([value for value, _ in inputs])}) " if inputs else ""
        opening = (
            f"{join(results)} = linalg.generic {{indexing_maps = [{maps}], "
            f"iterator_types = [{kinds}]}} {ins}outs({typed([value for value, _ in outputs])}) {{"
        )
        with self.region(opening, f"}} -> ({join(result.type for result in results)})"):
            elements = [replace(v, name=self.name(), shape=None) for v, _ in inputs + outputs]
            self.write(f"^bb0({join(f'{x}: {x.type}' for x in elements)}):")
            given = body(*elements)
            self.write(f"linalg.yield {typed(given)}")
        return [replace(r, bounds=x.bounds) for r, x in zip(results, given, strict=True)]

    def map(self, function, element, *tensors):
        """An elementwise generic."""
        shape, at = tensors[0].shape, dims(range(tensors[0].rank))
        inputs, outputs = [(t, at) for t in tensors], [(self.empty(shape, element), at)]
        return self.generic(shape, inputs, outputs, lambda *x: [function(*x[:-1])])[0]

    def attempt(self, step):
        """Adds what `step` gives to the pool. If it is unfit, leaves no trace and gives False."""
        lines, arguments, state = (
            len(self.lines),
            len(self.arguments),
            (list(self.pool), self.depth),
        )
        try:
            made = step(self)
        except UnfitError:
            del self.lines[lines:], self.arguments[arguments:]
            (self.pool, self.depth), self.readers = state, (OURS, ORACLE)
            return False
        self.pool += made if isinstance(made, list) else [made]
        return True


def dims(loops):
    return [f"d{loop}" for loop in loops]
