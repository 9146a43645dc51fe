"""The program of each case."""

import math
from collections.abc import Callable

from harness.graph import Graph, Value, indexing_maps

from .cases import EPSILON, Attention, Case, Matmul, Rows


def write_program(case: Case) -> str:
    g = Graph()
    operands = [g.argument(*shape, element=case.element) for shape in case.shapes]
    match case:
        case Matmul():
            result = _matmul(g, *operands)
        case Attention():
            result = _attention(g, case.causal, *operands)
        case Rows():
            result = _ALONG_ROWS[case.op](g, *(g.convert(x, "f32") for x in operands))
    return g.finish(g.convert(result, case.element))


def _matmul(g: Graph, lhs: Value, rhs: Value, bias: Value | None = None) -> Value:
    if not bias:
        return g.named("linalg.matmul", [lhs, rhs], g.full(lhs.shape, 0))
    x = g.linear(lhs, rhs, g.convert(bias, "f32"))
    cubic = g.apply("arith.mulf", g.apply("arith.mulf", g.apply("arith.mulf", x, x), x), 0.044715)
    inner = g.apply("arith.mulf", g.apply("arith.addf", x, cubic), math.sqrt(2 / math.pi))
    gate = g.apply("arith.mulf", g.apply("arith.addf", g.apply("math.tanh", inner), 1.0), 0.5)
    return g.apply("arith.mulf", x, gate)


def _attention(g: Graph, causal: bool, q: Value, k: Value, v: Value) -> Value:
    if not causal:
        return g.attention(q, k, v)
    start = g.empty((q.shape[1], k.shape[1]), "i1")
    mask = g.emit(
        f'linalg.generic {{{indexing_maps("mk", "mk")}, iterator_types = ["parallel", "parallel"]}}'
        f" outs({start.name} : {{}}) {{\n^bb0(%o: i1):\n"
        "%row = linalg.index 0 : index\n%key = linalg.index 1 : index\n"
        "%y = arith.cmpi sle, %key, %row : index\nlinalg.yield %y : i1\n} -> {}",
        start.shape,
        "i1",
    )
    return g.attention(q, k, v, mask)


def _rms_norm(g: Graph, x: Value, gain: Value) -> Value:
    squares = g.reduce("arith.addf", g.apply("arith.mulf", x, x), 0)
    mean = g.apply("arith.divf", squares, x.shape[-1])
    inverse = g.apply("math.rsqrt", g.apply("arith.addf", mean, EPSILON))
    return g.apply("arith.mulf", g.apply("arith.mulf", x, inverse, over="leading"), gain)


_ALONG_ROWS: dict[str, Callable[..., Value]] = {
    "softmax": Graph.softmax,
    "layer norm": Graph.layer_norm,
    "RMS norm": _rms_norm,
}
