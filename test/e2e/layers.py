"""Builds a function around a contraction op by op, as MLIR and in NumPy at once.

Dimensions are letters, as for `einsum`. An index may also be a window, such as "2*y+3*i".
"""

import itertools
import math
import re
from dataclasses import dataclass

import numpy as np

from e2e.cases import Call, Case, seeded
from e2e.constants import define_constant
from e2e.tensors import DTYPES, Expected, TensorType, is_float, random_values, widen


@dataclass(frozen=True)
class Tensor:
    name: str
    letters: str
    type: TensorType
    values: np.ndarray

    @property
    def element(self):
        return self.type.element

    @property
    def scalar(self):
        return self.element.replace("u", "i")


def cast(body, value, source, target):
    """Gives `value` in the wider type `target`, adding to `body` what that takes."""
    if source == target:
        return value
    sign = "u" if source.startswith("u") else "s"
    op = "extf" if is_float(source) else f"{sign}itofp" if is_float(target) else f"ext{sign}i"
    body.append(f"{value}w = arith.{op} {value} : {source.replace('u', 'i')} to {target}")
    return f"{value}w"


class Layers:
    def __init__(self, name, sizes, dynamic):
        self.name, self.sizes, self.dynamic = name, dict(sizes), set(dynamic)
        self.before, self.lines, self.arguments = [], [], []
        self.numbers = itertools.count()
        # The value that holds each dynamic size.
        self.size_values = {}
        # Bounds the rounding error of the sums.
        self.error = 0.0

    def emit(self, text):
        name = f"%v{next(self.numbers)}"
        self.lines.append(f"{name} = {text}")
        return name

    def type_of(self, letters, element):
        shape = tuple(None if x in self.dynamic else self.sizes[x] for x in letters)
        return TensorType(shape, element)

    def size(self, letter):
        return self.size_values[letter] if letter in self.dynamic else str(self.sizes[letter])

    def define(self, letter, other, formula):
        """Makes `letter` a size that is `formula`, an affine expression in d0, of `other`."""
        python = formula.replace("floordiv", "//")
        self.sizes[letter] = eval(python, {"d0": self.sizes[other]})
        if other in self.dynamic:
            self.dynamic.add(letter)
            apply = f"affine.apply affine_map<(d0) -> ({formula})>({self.size(other)})"
            self.size_values[letter] = self.emit(apply)

    def input(self, letters, element="f32", constant=False):
        shape = tuple(self.sizes[x] for x in letters)
        number = next(self.numbers)
        values = random_values(seeded(self.name, number, shape), shape, element)
        tensor = self.type_of(letters, element)
        if constant:
            outside, op = define_constant("resource", f"{self.name}_{number}", values, tensor)
            self.before += outside
            return Tensor(self.emit(op), letters, tensor, widen(values))
        name = f"%v{number}"
        self.arguments.append((f"{name}: {tensor}", values))
        for axis, letter in enumerate(letters):
            if letter in self.dynamic and letter not in self.size_values:
                index = self.emit(f"arith.constant {axis} : index")
                self.size_values[letter] = self.emit(f"tensor.dim {name}, {index} : {tensor}")
        return Tensor(name, letters, tensor, widen(values))

    def empty(self, letters, element):
        sizes = ", ".join(self.size(x) for x in letters if x in self.dynamic)
        return self.emit(f"tensor.empty({sizes}) : {self.type_of(letters, element)}")

    def scalar(self, value, element):
        number = float(value) if is_float(element) else value
        return self.emit(f"arith.constant {number} : {element.replace('u', 'i')}")

    def fill(self, letters, element, value=0):
        tensor = self.type_of(letters, element)
        ins = f"ins({self.scalar(value, element)} : {element})"
        name = self.emit(
            f"linalg.fill {ins} outs({self.empty(letters, element)} : {tensor}) -> {tensor}"
        )
        shape = [self.sizes[x] for x in letters]
        return Tensor(name, letters, tensor, widen(np.full(shape, value, DTYPES[element])))

    def generic(self, inputs, indices, start, body):
        """The body has %a, %b and so on for the inputs, and %sum for `start`. It defines %r."""
        everything = [*indices, start.letters]
        loops = list(dict.fromkeys(re.findall("[a-zA-Z]", start.letters + str(indices))))
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in everything
        )
        kinds = ", ".join('"parallel"' if x in start.letters else '"reduction"' for x in loops)
        names = ", ".join(x.name for x in inputs)
        types = ", ".join(str(x.type) for x in inputs)
        arguments = "".join(f"%{n}: {x.scalar}, " for n, x in zip("abcde", inputs, strict=False))
        lines = [f"^bb0({arguments}%sum: {start.scalar}):", *body]
        return self.emit(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}\n"
            f"    ins({names} : {types}) outs({start.name} : {start.type}) {{\n  "
            + "\n    ".join([*lines, f"linalg.yield %r : {start.scalar}"])
            + f"\n  }} -> {start.type}"
        )

    def spread(self, tensor, letters):
        """Its values, with an axis for each of `letters`."""
        kept = "".join(x for x in letters if x in tensor.letters)
        values = np.einsum(f"{tensor.letters}->{kept}", tensor.values)
        values = values.reshape([self.sizes[x] if x in kept else 1 for x in letters])
        return np.broadcast_to(values, [self.sizes[x] for x in letters])

    def map(self, letters, element, inputs, body, function):
        start = Tensor(self.empty(letters, element), letters, self.type_of(letters, element), None)
        name = self.generic(inputs, [x.letters for x in inputs], start, body)
        return Tensor(
            name, letters, start.type, function(*(self.spread(x, letters) for x in inputs))
        )

    def contract(self, a, b, start, indices=None, zero_points=(0, 0)):
        indices = indices or [a.letters, b.letters]
        element, kind = start.element, "f" if is_float(start.element) else "i"
        body = []
        factors = [cast(body, "%a", a.element, element), cast(body, "%b", b.element, element)]
        if any(zero_points):
            for i, point in enumerate(zero_points):
                scalar = self.scalar(point, element)
                body.append(f"{factors[i]}z = arith.sub{kind} {factors[i]}, {scalar} : {element}")
                factors[i] += "z"
        body += [
            f"%product = arith.mul{kind} {', '.join(factors)} : {element}",
            f"%r = arith.add{kind} %sum, %product : {element}",
        ]
        name = self.generic([a, b], indices, start, body)

        (left, x), (right, y) = (
            self.windows(operand.values - point, index)
            for operand, index, point in zip((a, b), indices, zero_points, strict=True)
        )
        terms = math.prod(self.sizes[i] for i in set(left + right) - set(start.letters))
        if kind == "f":
            scale = math.prod(np.abs(values).max(initial=1) for values in (x, y))
            eps = np.finfo(DTYPES[element]).eps
            # As in `Contraction.tolerance`, but a long sum is cut into blocks.
            self.error += 4 * eps * (min(terms, 40 * math.sqrt(terms)) + 4) * scale
        sums = np.einsum(f"{left},{right}->{start.letters}", x, y, optimize=terms > 0)
        return Tensor(name, start.letters, start.type, start.values + sums)

    def windows(self, values, indices):
        """Gives `values` one axis for each letter in `indices`."""
        letters = "".join(re.findall("[a-zA-Z]", "".join(indices)))
        grids = np.ix_(*(np.arange(self.sizes[x]) for x in letters))
        loops = dict(zip(letters, grids, strict=True))
        return letters, values[tuple(eval(index, dict(loops)) for index in indices)]

    def pad(self, tensor, letters, amounts, value=0):
        """`amounts` has the padding before and after each dimension that gets a new letter."""
        pairs = [amounts.get(x, (0, 0)) for x in tensor.letters]
        for old, new, pair in zip(tensor.letters, letters, pairs, strict=True):
            if old != new:
                self.define(new, old, f"d0 + {sum(pair)}")
        padded = self.type_of(letters, tensor.element)
        low, high = (list(side) for side in zip(*pairs, strict=True))
        position = ", ".join(f"%at_{x}: index" for x in letters)
        name = self.emit(
            f"tensor.pad {tensor.name} low{low} high{high} {{\n  ^bb0({position}):\n"
            f"    tensor.yield {self.scalar(value, tensor.element)} : {tensor.scalar}\n"
            f"  }} : {tensor.type} to {padded}"
        )
        return Tensor(name, letters, padded, np.pad(tensor.values, pairs, constant_values=value))

    def window_of(self, letters, offsets, strides):
        sizes = ", ".join(self.size(x) for x in letters)
        ranges = zip(offsets, letters, strides, strict=True)
        where = tuple(slice(o, o + self.sizes[x] * s, s) for o, x, s in ranges)
        return f"{list(offsets)} [{sizes}] {list(strides)}", where

    def slice(self, tensor, letters, offsets, strides=None):
        text, where = self.window_of(letters, offsets, strides or [1] * len(letters))
        part = self.type_of(letters, tensor.element)
        name = self.emit(f"tensor.extract_slice {tensor.name}{text} : {tensor.type} to {part}")
        return Tensor(name, letters, part, tensor.values[where])

    def insert(self, part, whole, offsets):
        text, where = self.window_of(part.letters, offsets, [1] * len(offsets))
        into = f"{part.name} into {whole.name}{text} : {part.type} into {whole.type}"
        values = whole.values.copy()
        values[where] = part.values
        return Tensor(self.emit(f"tensor.insert_slice {into}"), whole.letters, whole.type, values)

    def collapse(self, tensor, letters, groups):
        flat = self.type_of(letters, tensor.element)
        name = self.emit(
            f"tensor.collapse_shape {tensor.name} {groups} : {tensor.type} into {flat}"
        )
        return Tensor(name, letters, flat, tensor.values.reshape([self.sizes[x] for x in letters]))

    def source(self, result):
        parameters = ", ".join(text for text, _ in self.arguments)
        header = f"func.func @{self.name}({parameters}) -> {result.type} {{"
        lines = [*self.lines, f"return {result.name} : {result.type}"]
        return "\n".join([*self.before, header, *(f"  {line}" for line in lines), "}\n"])


def layered(name, build, letters, sizes, dynamic=""):
    """A case with a call for each of `sizes`. `build` takes a `Layers` and gives the result."""

    def run(each):
        layers = Layers(name, zip(letters, each, strict=True), dynamic)
        return layers, build(layers)

    def calls():
        for layers, result in map(run, sizes):
            relative = {"f16": 1e-3, "f32": 1e-6}.get(result.element, 0.0)
            # No op after the sums has a slope above 2.
            expected = Expected(result.values, result.element, 2 * layers.error, relative)
            yield Call([values for _, values in layers.arguments], [expected])

    return Case(name, lambda: Layers.source(*run(sizes[0])), calls)


def add(layers, x, y):
    op = "addf" if is_float(x.element) else "addi"
    return layers.map(
        x.letters, x.element, [x, y], [f"%r = arith.{op} %a, %b : {x.scalar}"], np.add
    )


def relu(layers, x):
    body = [f"%r = arith.maximumf %a, {layers.scalar(0, x.element)} : {x.element}"]
    return layers.map(x.letters, x.element, [x], body, lambda a: np.maximum(a, 0))


def moved(layers, x, letters):
    """A broadcast or a transpose."""
    body = [f"%r = arith.bitcast %a : {x.scalar} to {x.scalar}"]
    return layers.map(letters, x.element, [x], body, lambda a: a)
