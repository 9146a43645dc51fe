"""Writes linalg programs op by op, as the exporters of frameworks do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .workload import Array, Tensor


@dataclass(frozen=True)
class Value:
    name: str
    tensor: Tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tensor.shape

    @property
    def type(self) -> str:
        return self.tensor.mlir()


class Graph:
    """One function, `main`. It computes in f32."""

    def __init__(self) -> None:
        self.arguments: list[Value] = []
        self.lines: list[str] = []
        # The ops on tensors that compute something.
        self.op_count = 0

    def argument(self, *shape: int, element: str = "f32") -> Value:
        self.arguments.append(Value(f"%arg{len(self.arguments)}", Tensor(shape, element)))
        return self.arguments[-1]

    def emit(self, text: str, shape: Sequence[int], element: str = "f32") -> Value:
        """Adds an op, in whose text `{}` is the result's type."""
        value = Value(f"%v{len(self.lines)}", Tensor(tuple(shape), element))
        self.lines.append(f"{value.name} = {text.replace('{}', value.type)}")
        return value

    def constant(self, data: Array) -> Value:
        return self.emit(f'arith.constant dense<"0x{data.tobytes().hex()}"> : {{}}', data.shape)

    def scalar(self, number: float) -> str:
        literal = "0xFF800000" if number == -math.inf else f"{number:.9e}"
        return self.emit(f"arith.constant {literal} : f32", ()).name

    def empty(self, shape: Sequence[int], element: str = "f32") -> Value:
        return self.emit("tensor.empty() : {}", shape, element)

    def full(self, shape: Sequence[int], number: float) -> Value:
        scalar, empty = self.scalar(number), self.empty(shape)
        return self.emit(
            f"linalg.fill ins({scalar} : f32) outs({empty.name} : {{}}) -> {{}}", shape
        )

    def named(self, op: str, inputs: Sequence[Value], start: Value, end: str = "-> {}") -> Value:
        self.op_count += 1
        names, types = (", ".join(getattr(x, f) for x in inputs) for f in ("name", "type"))
        return self.emit(
            f"{op} ins({names} : {types}) outs({start.name} : {{}}) {end}", start.shape
        )

    def generic(
        self, subscripts: str, body: str, *inputs: Value, start: float | None = None
    ) -> Value:
        """`subscripts` are einsum's. `body` makes %y of %a, %b, ... and the running result, %o."""
        operands, result = subscripts.split("->")
        indices = operands.split(",")
        sizes = {
            letter: size
            for letters, x in zip(indices, inputs, strict=True)
            for letter, size in zip(letters, x.shape, strict=True)
        }
        loops = [*result, *(letter for letter in sizes if letter not in result)]
        iterators = ", ".join('"parallel"' if x in result else '"reduction"' for x in loops)
        shape = [sizes[letter] for letter in result]
        arguments = "".join(
            f"%{n}: {x.tensor.element}, " for n, x in zip("abcd", inputs, strict=False)
        )
        return self.named(
            f"linalg.generic {{{indexing_maps(loops, *indices, result)},"
            f" iterator_types = [{iterators}]}}",
            inputs,
            self.empty(shape) if start is None else self.full(shape, start),
            f"{{\n^bb0({arguments}%o: f32):\n{body}\nlinalg.yield %y : f32\n}} -> {{}}",
        )

    def apply(self, op: str, *inputs: Value | float, over: str = "trailing") -> Value:
        """An elementwise op. A smaller input spans the first's trailing, or leading, dimensions."""
        tensors = [x for x in inputs if isinstance(x, Value)]
        letters = _letters(tensors[0])
        indices = [
            letters[: len(x.shape)] if over == "leading" else letters[len(letters) - len(x.shape) :]
            for x in tensors
        ]
        names = iter("abcd")
        operands = [f"%{next(names)}" if isinstance(x, Value) else self.scalar(x) for x in inputs]
        body = f"%y = {op} {', '.join(operands)} : f32"
        return self.generic(f"{','.join(indices)}->{letters}", body, *tensors)

    def convert(self, x: Value, element: str) -> Value:
        """From a narrower float to f32, or back."""
        if x.tensor.element == element:
            return x
        op = "arith.extf" if element == "f32" else "arith.truncf"
        return self.emit(f"{op} {x.name} : {x.type} to {{}}", x.shape, element)

    def reduce(self, op: str, x: Value, start: float, kept: str | None = None) -> Value:
        """Over the last dimension, or over all but those that `kept` names: i, j, ..."""
        kept = _letters(x)[:-1] if kept is None else kept
        return self.generic(f"{_letters(x)}->{kept}", f"%y = {op} %a, %o : f32", x, start=start)

    def contract(self, subscripts: str, lhs: Value, rhs: Value) -> Value:
        body = "%p = arith.mulf %a, %b : f32\n%y = arith.addf %o, %p : f32"
        return self.generic(subscripts, body, lhs, rhs, start=0)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        start = self.empty([x.shape[i] for i in order])
        return self.named("linalg.transpose", [x], start, f"permutation = {list(order)}")

    def softmax(self, x: Value) -> Value:
        return self.named(f"linalg.softmax dimension({len(x.shape) - 1})", [x], self.empty(x.shape))

    def attention(self, q: Value, k: Value, v: Value, *mask: Value) -> Value:
        element = q.tensor.element
        scale, start = self.scalar(q.shape[-1] ** -0.5), self.empty(q.shape, element)
        maps = indexing_maps("hmdkn", "hmd", "hkd", "hkn", "", *["mk"] * len(mask), "hmn")
        names = ", ".join([q.name, k.name, v.name, scale, *(x.name for x in mask)])
        types = ", ".join([q.type, k.type, v.type, "f32", *(x.type for x in mask)])
        return self.emit(
            f"iree_linalg_ext.attention <{maps}> ins({names} : {types}) outs({start.name} : {{}})"
            " {\n^bb0(%s: f32):\niree_linalg_ext.yield %s : f32\n} -> {}",
            q.shape,
            element,
        )

    def linear(self, x: Value, weights: Value, bias: Value) -> Value:
        zeros = self.full((x.shape[0], weights.shape[1]), 0)
        return self.apply("arith.addf", self.named("linalg.matmul", [x, weights], zeros), bias)

    def gelu(self, x: Value) -> Value:
        erf = self.apply("math.erf", self.apply("arith.mulf", x, math.sqrt(0.5)))
        gate = self.apply("arith.mulf", self.apply("arith.addf", erf, 1.0), 0.5)
        return self.apply("arith.mulf", x, gate)

    def layer_norm(self, x: Value, gain: Value, shift: Value) -> Value:
        def mean(of: Value) -> Value:
            return self.apply("arith.divf", self.reduce("arith.addf", of, 0), x.shape[-1])

        centred = self.apply("arith.subf", x, mean(x), over="leading")
        variance = mean(self.apply("arith.mulf", centred, centred))
        inverse = self.apply("math.rsqrt", self.apply("arith.addf", variance, 1e-5))
        normal = self.apply("arith.mulf", centred, inverse, over="leading")
        return self.apply("arith.addf", self.apply("arith.mulf", normal, gain), shift)

    def finish(self, result: Value) -> str:
        arguments = ", ".join(f"{x.name}: {x.type}" for x in self.arguments)
        body = "\n".join(self.lines)
        return (
            f"func.func @main({arguments}) -> {result.type} {{\n{body}\n"
            f"return {result.name} : {result.type}\n}}\n"
        )


def indexing_maps(loops: Sequence[str], *operands: str) -> str:
    maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(x)})>" for x in operands)
    return f"indexing_maps = [{', '.join(maps)}]"


def _letters(x: Value) -> str:
    return "ijklm"[: len(x.shape)]
