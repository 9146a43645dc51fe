"""Attention as a program and as a NumPy function, both from subscripts like those of `einsum`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from e2e.cases import Call, Case, seeded
from e2e.tensors import DTYPES, Expected, TensorType, widen

LOG2E = np.log2(np.e)
SCALE = 0.375
# Results are averages of values near 1.
TOLERANCES = {"f16": 2e-3, "bf16": 2e-2, "f32": 2e-5, "f64": 1e-12}


def align(array, subscripts, order):
    """`array` with a dimension for each letter of `order`, of size 1 where it had none."""
    array = np.einsum(f"{subscripts}->{''.join(c for c in order if c in subscripts)}", array)
    return array[tuple(slice(None) if c in subscripts else None for c in order)]


def softmax(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-np.inf))
    return weights / weights.sum(-1, keepdims=True)


def attend(query, key, value, mask=0, scale=SCALE):
    """The usual form, on [..., sequence, head] arrays."""
    return softmax(query @ key.swapaxes(-1, -2) * scale + mask) @ value


def random_mask(rng, shape):
    return rng.random(shape) < 0.7


@dataclass(frozen=True)
class Region:
    # From `%s` to `%r`.
    text: str
    # Takes the scores, and the position along each loop by its letter.
    reference: Callable


@dataclass(frozen=True)
class Attention:
    name: str
    # "query,key,value[,mask]->result".
    subscripts: str
    # A call for each, with the sizes of the letters in alphabetical order.
    shapes: list
    # The letters whose sizes are `?`.
    dynamic: str = ""
    element: str = "f32"
    result: str | None = None
    mask_element: str = "i1"
    # Gives the keys that count as booleans, or what a float mask adds.
    mask: Callable = random_mask
    # The subscripts of the maxima and the sums, if it is online.
    statistics: str | None = None
    region: Region | None = None

    @property
    def letters(self):
        return sorted(set(filter(str.isalpha, self.subscripts)))

    @property
    def operands(self):
        """The subscripts and element types of the inputs, and of the results."""
        inputs, result = self.subscripts.split("->")
        elements = [self.element] * 3 + [self.mask_element]
        results = [result] + [self.statistics] * 2 * (self.statistics is not None)
        return (
            list(zip(inputs.split(","), elements, strict=False)),
            [(subscripts, self.result or self.element) for subscripts in results],
        )

    def source(self):
        sizes = dict(zip(self.letters, self.shapes[0], strict=True))
        inputs, results = self.operands

        def type_of(operand):
            shape = tuple(None if c in self.dynamic else sizes[c] for c in operand[0])
            return str(TensorType(shape, operand[1]))

        def map_of(subscripts):
            return f"affine_map<({', '.join(self.letters)}) -> ({', '.join(subscripts)})>"

        ins = [(f"%in{i}", type_of(operand)) for i, operand in enumerate(inputs)]
        outs = [(f"%out{i}", type_of(operand)) for i, operand in enumerate(results)]
        arguments = ", ".join(f"{name}: {type}" for name, type in ins + outs)
        ins.insert(3, ("%scale", "f32"))
        maps = [map_of(subscripts) for subscripts, _ in inputs + results]
        maps.insert(3, map_of(""))
        ins, outs = (" : ".join(map(", ".join, zip(*x, strict=True))) for x in (ins, outs))
        types = ", ".join(map(type_of, results))
        names = ", ".join(f"%result{i}" for i in range(len(results)))
        return f"""
func.func @{self.name}({arguments}) -> ({types}) {{
  %scale = arith.constant {SCALE} : f32
  {names} = iree_linalg_ext.{"attention" if self.statistics is None else "online_attention"}
      {{indexing_maps = [{", ".join(maps)}]}} ins({ins}) outs({outs}) {{
  ^bb0(%s: f32):
    {self.region.text if self.region else ""}
    iree_linalg_ext.yield {"%r" if self.region else "%s"} : f32
  }} -> {types}
  return {names} : {types}
}}"""

    def reference(self, sizes, arrays):
        inputs, results = self.operands
        names = [subscripts for subscripts, _ in inputs + results]
        result = results[0][0]
        keys = [c for c in self.letters if c not in result + names[0]]
        # Scores have a dimension for each letter of the result, of size 1 for columns.
        order = result + "".join(keys)
        over_keys = tuple(range(len(result), len(order)))
        own = "".join(c for c in order if c in names[0] + names[1])
        products = np.einsum(f"{names[0]},{names[1]}->{own}", *arrays[:2], optimize=True)
        scores = align(products, own, order) * SCALE * LOG2E
        scores = scores + np.zeros([sizes[c] for c in keys])
        if self.region:
            positions = {c: align(np.arange(sizes[c]), c, order) for c in order}
            scores = self.region.reference(scores, positions)
        if len(inputs) == 4:
            mask = align(arrays[3], names[3], order)
            if self.mask_element.startswith("i"):
                scores = np.where(mask, scores, -np.inf)
            else:
                scores = scores + mask * LOG2E

        start = (0, -np.inf, 0)
        if self.statistics is not None:
            start = [align(a, n, order) for a, n in zip(arrays[-3:], names[-3:], strict=True)]
        maxima = np.maximum(start[1], scores.max(over_keys, keepdims=True, initial=-np.inf))
        weights, decay = np.exp2(scores - maxima), np.exp2(start[1] - maxima)
        sums = weights.sum(over_keys, keepdims=True)
        values = align(arrays[2], names[2], order)
        totals = np.einsum(f"{order},{order}->{result}", weights, values, optimize=True)
        totals = align(totals, result, order)
        if self.statistics is None:
            finals = [totals / sums if all(sizes[c] for c in keys) else totals]
        else:
            finals = [start[0] * decay + totals, maxima, start[2] * decay + sums]
        return [
            np.broadcast_to(np.einsum(f"{order}->{name}", final), [sizes[c] for c in name])
            for final, (name, _) in zip(finals, results, strict=True)
        ]

    def call(self, shape):
        rng, sizes = seeded(self.name, shape), dict(zip(self.letters, shape, strict=True))
        inputs, results = self.operands
        arrays = [rng.standard_normal([sizes[c] for c in name]) for name, _ in inputs + results]
        if len(inputs) == 4:
            arrays[3] = np.asarray(self.mask(rng, arrays[3].shape))
            if arrays[3].dtype == bool and not self.mask_element.startswith("i"):
                arrays[3] = np.where(arrays[3], 0, -np.inf)
        pairs = zip(arrays, inputs + results, strict=True)
        arrays = [np.asarray(array).astype(DTYPES[element]) for array, (_, element) in pairs]
        with np.errstate(all="ignore"):
            values = self.reference(sizes, [widen(array) for array in arrays])
        element = results[0][1]
        tolerance = TOLERANCES[element]
        return Call(arrays, [Expected(v, element, tolerance, tolerance) for v in values])

    def case(self):
        return Case(self.name, self.source, lambda: map(self.call, self.shapes))
