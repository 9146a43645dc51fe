"""Matrix multiplications as workloads: their programs, their data and NumPy's answers."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .workload import Array, Problem, Tensor


class Types(NamedTuple):
    lhs: str
    rhs: str
    result: str


TYPES = {
    "f32": Types("f32", "f32", "f32"),
    "f64": Types("f64", "f64", "f64"),
    "f16": Types("f16", "f16", "f32"),
    "bf16": Types("bf16", "bf16", "f32"),
    "f32xf16": Types("f32", "f16", "f32"),
    "i8": Types("i8", "i8", "i32"),
    "i32": Types("i32", "i32", "i32"),
}


@dataclass(frozen=True)
class Matmul:
    m: int
    n: int
    k: int
    types: str = "f32"
    transpose_lhs: bool = False
    transpose_rhs: bool = False
    dynamic: bool = False
    constant_rhs: bool = False

    @property
    def name(self) -> str:
        notes = {
            "lhs KxM": self.transpose_lhs,
            "rhs NxK": self.transpose_rhs,
            "dynamic": self.dynamic,
            "constant rhs": self.constant_rhs,
        }
        head = f"{self.types} {self.m}x{self.n}x{self.k}"
        return ", ".join([head, *(note for note, applies in notes.items() if applies)])

    @property
    def operations(self) -> int:
        return 2 * self.m * self.n * self.k

    @property
    def operands(self) -> list[Tensor]:
        m, n, k, types = self.m, self.n, self.k, TYPES[self.types]
        return [
            Tensor((k, m) if self.transpose_lhs else (m, k), types.lhs),
            Tensor((n, k) if self.transpose_rhs else (k, n), types.rhs),
        ]

    @property
    def argument_count(self) -> int:
        return 1 if self.constant_rhs else 2

    @property
    def result(self) -> Tensor:
        return Tensor((self.m, self.n), TYPES[self.types].result)

    def program(self) -> str:
        lhs, rhs, result = (t.mlir(2 if self.dynamic else 0) for t in [*self.operands, self.result])
        arguments, body, sizes, maps = f"%a: {lhs}", [], "", ""
        if self.constant_rhs:
            rhs = self.operands[1].mlir()
            digits = self._draw_operands()[1].tobytes().hex()
            body.append(f'%b = arith.constant dense<"0x{digits}"> : {rhs}')
        else:
            arguments += f", %b: {rhs}"
        if self.dynamic:
            sizes = "%m, %n"
            body += [
                f"%m_axis = arith.constant {int(self.transpose_lhs)} : index",
                f"%n_axis = arith.constant {int(not self.transpose_rhs)} : index",
                f"%m = tensor.dim %a, %m_axis : {lhs}",
                f"%n = tensor.dim %b, %n_axis : {rhs}",
            ]
        if self.transpose_lhs or self.transpose_rhs:
            a, b = "km" if self.transpose_lhs else "mk", "nk" if self.transpose_rhs else "kn"
            maps = _indexing_maps("mnk", a, b, "mn")
        body += _zeros(self.result.element, result, sizes)
        body.append(
            f"%c = linalg.matmul {maps} ins(%a, %b : {lhs}, {rhs})"
            f" outs(%zeros : {result}) -> {result}"
        )
        return _function(arguments, body, result)

    def problem(self) -> Problem:
        operands = self._draw_operands()
        lhs, rhs = (operand.astype(np.float64) for operand in operands)
        product = (lhs.mT if self.transpose_lhs else lhs) @ (rhs.mT if self.transpose_rhs else rhs)
        dtype = self.result.dtype
        if dtype.kind == "i":
            return Problem(operands, product.astype(np.int64).astype(dtype), 0)
        # Any order of summing k products below 1 stays well inside this. A lost product, or a
        # narrower accumulator, does not.
        return Problem(operands, product, 4 * self.k * float(np.finfo(dtype).eps))

    def _draw_operands(self) -> list[Array]:
        random = np.random.default_rng(0)

        def draw(tensor: Tensor) -> Array:
            if tensor.dtype.kind != "i":
                return random.uniform(-1, 1, tensor.shape).astype(tensor.dtype)
            # NumPy is fast only on floats, so every sum must be exact in f64. i32 still wraps.
            bound = min(-int(np.iinfo(tensor.dtype).min), math.isqrt(2**53 // self.k))
            return random.integers(-bound, bound, tensor.shape).astype(tensor.dtype)

        return [draw(tensor) for tensor in self.operands]


@dataclass(frozen=True)
class Projection(Matmul):
    """As a language model's exporter writes it: any batch and length, the weights broadcast."""

    types: str = "f32xf16"
    transpose_rhs: bool = True

    @property
    def name(self) -> str:
        return f"{super().name}, broadcast over any batch"

    @property
    def operands(self) -> list[Tensor]:
        lhs, rhs = super().operands
        return [Tensor((1, *lhs.shape), lhs.element), rhs]

    @property
    def result(self) -> Tensor:
        return Tensor((1, self.m, self.n), super().result.element)

    def program(self) -> str:
        activations, weights = self.operands
        lhs, rhs, result = activations.mlir(2), weights.mlir(), self.result.mlir(2)
        batched = Tensor((1, *weights.shape), weights.element).mlir(1)
        body = [
            "%batch_axis = arith.constant 0 : index",
            "%m_axis = arith.constant 1 : index",
            f"%batch = tensor.dim %a, %batch_axis : {lhs}",
            f"%m = tensor.dim %a, %m_axis : {lhs}",
            f"%room = tensor.empty(%batch) : {batched}",
            f"%copies = linalg.broadcast ins(%b : {rhs}) outs(%room : {batched}) dimensions = [0]",
            *_zeros(self.result.element, result, "%batch, %m"),
            f"%c = linalg.batch_matmul {_indexing_maps('bmnk', 'bmk', 'bnk', 'bmn')}"
            f" ins(%a, %copies : {lhs}, {batched}) outs(%zeros : {result}) -> {result}",
        ]
        return _function(f"%a: {lhs}, %b: {rhs}", body, result)


def _indexing_maps(loops: str, *operands: str) -> str:
    maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(axes)})>" for axes in operands)
    return f"indexing_maps = [{', '.join(maps)}]"


def _zeros(element: str, tensor: str, sizes: str) -> list[str]:
    return [
        f"%zero = arith.constant {'0' if element.startswith('i') else '0.0'} : {element}",
        f"%empty = tensor.empty({sizes}) : {tensor}",
        f"%zeros = linalg.fill ins(%zero : {element}) outs(%empty : {tensor}) -> {tensor}",
    ]


def _function(arguments: str, body: list[str], result: str) -> str:
    lines = "".join(f"  {line}\n" for line in [*body, f"return %c : {result}"])
    return f"func.func @main({arguments}) -> {result} {{\n{lines}}}\n"
