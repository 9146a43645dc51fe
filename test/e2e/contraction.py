"""Turns a contraction, written as for `einsum`, into a case: its MLIR and its right answers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import ml_dtypes
import numpy as np

from e2e.cases import Call, Case, seeded
from e2e.constants import define_constant
from e2e.tensors import DTYPES, Expected, TensorType, is_float, mlir_element, random_values, widen

# The letters for batches, rows, columns and sums, in the order that loops and sizes take.
LETTERS = "bcmpnqklj"
# What each named op computes when it is given no maps.
NAMED_OPS = {
    "dot": "k,k->",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "matmul": "mk,kn->mn",
    "batch_matvec": "bmk,bk->bm",
    "batch_vecmat": "bk,bkn->bn",
    "batch_matmul": "bmk,bkn->bmn",
    "batch_reduce_matmul": "bmk,bkn->mn",
    "mmt4d": "mkpl,nkql->mnpq",
}
OPERANDS = ("%a", "%b", "%c")


def random_data(rng, shapes, types):
    return [random_values(rng, *operand) for operand in zip(shapes, types, strict=True)]


@dataclass(frozen=True)
class Contraction:
    name: str
    equation: str
    # One call for each: a size for every letter, in the order of `LETTERS`.
    sizes: list
    # The left operand's, the right's and the result's.
    types: str = "f32 f32 f32"
    # The letters whose sizes are `?`; "*" is all. With commas, for each operand and the result.
    dynamic: str = ""
    op: str = "generic"
    # Adds to a third operand, in place of zeros.
    accumulate: bool = False
    # From an operand's position to the way that it is written: see `define_constant`.
    constants: dict = field(default_factory=dict)
    data: Callable = random_data
    # The order of a generic's or contract's loops.
    loop_order: str = LETTERS

    @property
    def indices(self):
        return self.equation.replace("->", ",").split(",")

    @property
    def elements(self):
        return self.types.split()

    @property
    def arguments(self):
        """The positions of the operands that the caller passes."""
        return [i for i in range(3 if self.accumulate else 2) if i not in self.constants]

    def case(self, also=()):
        """`also` gives the same function more calls, as pairs of `sizes` and `data`."""
        variants = [self, *(replace(self, sizes=sizes, data=data) for sizes, data in also)]
        return Case(self.name, self.source, lambda: (c for v in variants for c in v.calls()))

    def shapes(self, sizes):
        size_of = dict(zip([x for x in LETTERS if x in self.equation], sizes, strict=True))
        return [tuple(size_of[letter] for letter in letters) for letters in self.indices]

    def tensor_types(self):
        dynamic = self.dynamic.replace("*", LETTERS).split(",")
        dynamic *= 3 // len(dynamic)
        types = []
        for i, shape in enumerate(self.shapes(self.sizes[0])):
            unknown = "" if i in self.constants else dynamic[i]
            pairs = zip(self.indices[i], shape, strict=True)
            shape = tuple(None if letter in unknown else size for letter, size in pairs)
            types.append(TensorType(shape, self.elements[i]))
        return types

    def constant_values(self):
        values = self.data(seeded(self.name), self.shapes(self.sizes[0]), self.elements)
        return {position: values[position] for position in self.constants}

    def calls(self):
        constants = self.constant_values() if self.constants else {}
        for sizes in self.sizes:
            operands = self.data(seeded(self.name, sizes), self.shapes(sizes), self.elements)
            operands = [constants.get(i, operand) for i, operand in enumerate(operands)]
            yield Call([operands[i] for i in self.arguments], [self.reference(*operands)])

    def reference(self, a, b, c):
        left, right, result = self.indices
        # `einsum` cannot repeat its result along a letter that neither operand has.
        read = "".join(letter for letter in result if letter in left + right)
        repeated = [axis for axis, letter in enumerate(result) if letter not in read]
        size_of = dict(zip(left + right, a.shape + b.shape, strict=True))
        terms = math.prod(size for letter, size in size_of.items() if letter not in result)
        absolute = self.tolerance(terms, a, b)

        a, b, c = widen(a), widen(b), widen(c)
        # Plain loops for NaN and infinity, which reordered or zero-skipping sums may lose.
        finite = bool(np.isfinite(a).all() and np.isfinite(b).all())
        with np.errstate(invalid="ignore", over="ignore"):
            product = np.einsum(f"{left},{right}->{read}", a, b, optimize=finite and terms > 0)
            total = np.expand_dims(product, repeated) + (c if self.accumulate else np.zeros_like(c))
        return Expected(total, self.elements[2], absolute)

    def tolerance(self, terms, a, b):
        """Bounds the rounding error of a sum of `terms` products, in any order."""
        if not is_float(self.elements[2]) or self.data is small_integers:
            return 0.0
        # With random signs the partial sums stay near sqrt(terms), so their errors add up to
        # about eps * terms / 8 of a product. A dropped or doubled float term is 0.25 or more.
        eps = float(ml_dtypes.finfo(DTYPES[self.elements[2]]).eps)
        scale = math.prod(np.iinfo(x.dtype).max if x.dtype.kind in "iu" else 1 for x in (a, b))
        bound = 4 * eps * (terms + 1) * scale
        assert bound < 0.1, f"{self.name} could lose a term unnoticed"
        return bound

    def source(self):
        types = self.tensor_types()
        before, body = [], []
        for position, values in (self.constant_values() if self.constants else {}).items():
            name = f"{self.name}_operand{position}"
            outside, value = define_constant(
                self.constants[position], name, values, types[position]
            )
            before += outside
            body.append(f"{OPERANDS[position]} = {value}")
        if not self.accumulate:
            body += self.zeros(types)
        operands = f"ins(%a, %b : {types[0]}, {types[1]}) outs(%c : {types[2]})"
        body += [f"%r = {self.operation(operands)} -> {types[2]}", f"return %r : {types[2]}"]
        parameters = ", ".join(f"{OPERANDS[i]}: {types[i]}" for i in self.arguments)
        header = f"func.func @{self.name}({parameters}) -> {types[2]} {{"
        return "\n".join([*before, header, *(f"  {line}" for line in body), "}\n"])

    def zeros(self, types):
        lines, sizes = [], []
        for letter, size in zip(self.indices[2], types[2].shape, strict=True):
            if size is None:
                i = 0 if letter in self.indices[0] else 1
                lines += [
                    f"%axis_{letter} = arith.constant {self.indices[i].index(letter)} : index",
                    f"%size_{letter} = tensor.dim {OPERANDS[i]}, %axis_{letter} : {types[i]}",
                ]
                sizes.append(f"%size_{letter}")
        element, result = types[2].element, types[2]
        return [
            *lines,
            f"%zero = arith.constant {'0.0' if is_float(element) else '0'} : {element}",
            f"%empty = tensor.empty({', '.join(sizes)}) : {result}",
            f"%c = linalg.fill ins(%zero : {element}) outs(%empty : {result}) -> {result}",
        ]

    def operation(self, operands):
        loops = [letter for letter in self.loop_order if letter in self.equation]
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(letters)})>"
            for letters in self.indices
        )
        if self.op == "generic":
            kinds = ", ".join(
                '"parallel"' if x in self.indices[2] else '"reduction"' for x in loops
            )
            attributes = f"indexing_maps = [{maps}], iterator_types = [{kinds}]"
            return f"linalg.generic {{{attributes}}}\n      {operands} {self.multiply_add()}"
        words = [f"linalg.{self.op}"]
        if NAMED_OPS.get(self.op) != self.equation:
            words.append(f"indexing_maps = [{maps}]")
        if self.elements[0].startswith("u"):
            words.append("{cast = #linalg.type_fn<cast_unsigned>}")
        return " ".join([*words, operands])

    def multiply_add(self):
        left, right, result = (mlir_element(element) for element in self.elements)
        lines, factors = [f"^bb0(%x: {left}, %y: {right}, %sum: {result}):"], []
        for value, element in zip(("%x", "%y"), self.elements, strict=False):
            if mlir_element(element) != result:
                sign = "u" if element.startswith("u") else "s"
                cast = f"{sign}itofp" if is_float(result) else f"ext{sign}i"
                cast = "extf" if is_float(element) else cast
                lines.append(
                    f"{value}w = arith.{cast} {value} : {mlir_element(element)} to {result}"
                )
                value += "w"
            factors.append(value)
        kind = "f" if is_float(result) else "i"
        lines += [
            f"%product = arith.mul{kind} {', '.join(factors)} : {result}",
            f"%next = arith.add{kind} %sum, %product : {result}",
            f"linalg.yield %next : {result}",
        ]
        return "{\n  " + "\n    ".join(lines) + "\n  }"


def small_integers(rng, shapes, types):
    """Sums of these are exact in any order, even in a float type too narrow for a tolerance."""
    return [
        np.asarray(rng.integers(-2, 2, shape, endpoint=True)).astype(DTYPES[element])
        for shape, element in zip(shapes, types, strict=True)
    ]
