"""Whole programs, for the time that they take to compile and the memory that they are given."""

import math
import random
import re
from collections.abc import Callable

from .graph import Graph, Value

ROWS, HEADS, DEPTH = 128, 12, 64
WIDTH = HEADS * DEPTH


def _transformer_layer(g: Graph, x: Value, weights: list[Value]) -> Value:
    square, up, down, vector, wide_vector = weights

    def heads(source: Value, bias: Value) -> Value:
        flat = g.linear(source, square, bias)
        shape = [ROWS, HEADS, DEPTH]
        reshape = f"tensor.expand_shape {flat.name} [[0], [1, 2]] output_shape {shape}"
        return g.transpose(g.emit(f"{reshape} : {flat.type} into {{}}", shape), (1, 0, 2))

    normal = g.layer_norm(x, vector, vector)
    # Three biases, so that the projections are not equal.
    q, k, v = (heads(normal, g.apply("arith.mulf", vector, i)) for i in (2.0, 3.0, 4.0))
    scores = g.apply("arith.mulf", g.contract("hmd,hkd->hmk", q, k), DEPTH**-0.5)
    mixed = g.transpose(g.contract("hmk,hkn->hmn", g.softmax(scores), v), (1, 0, 2))
    reshape = f"tensor.collapse_shape {mixed.name} [[0], [1, 2]] : {mixed.type} into {{}}"
    x = g.apply("arith.addf", x, g.linear(g.emit(reshape, x.shape), square, vector))
    hidden = g.gelu(g.linear(g.layer_norm(x, vector, vector), up, wide_vector))
    return g.apply("arith.addf", x, g.linear(hidden, down, vector))


def transformer(is_done: Callable[[int, int], bool]) -> str:
    """Layers of GPT-2's size, until `is_done` with the number of layers and of ops."""
    g = Graph()
    x, layers = g.argument(ROWS, WIDTH), 0
    shapes = [(WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH), (WIDTH,), (4 * WIDTH,)]
    while not is_done(layers, g.op_count):
        x = _transformer_layer(g, x, [g.argument(*shape) for shape in shapes])
        layers += 1
    return g.finish(x)


def shared_chain(ops: int) -> str:
    """Elementwise ops, each on the last value and one of the eight before it."""
    g, choices = Graph(), random.Random(0)
    values = [g.argument(64, 256), g.argument(64, 256)]
    while g.op_count < ops:
        op = choices.choice(["arith.addf", "arith.subf", "arith.mulf"])
        values.append(g.apply(op, values[-1], choices.choice(values[-9:-1])))
    return g.finish(values[-1])


def residual_chain(ops: int) -> str:
    """Matmuls of dynamic height, each added to its own input."""
    text = "tensor<?x64xf32>"
    lines = [
        "%c0 = arith.constant 0 : index",
        "%zero = arith.constant 0.0 : f32",
        f"%rows = tensor.dim %x0, %c0 : {text}",
        f"%empty = tensor.empty(%rows) : {text}",
        f"%zeros = linalg.fill ins(%zero : f32) outs(%empty : {text}) -> {text}",
    ]
    links = ops // 3
    for i in range(links):
        lines += [
            f"%p{i} = linalg.matmul ins(%x{i}, %w : {text}, tensor<64x64xf32>)"
            f" outs(%zeros : {text}) -> {text}",
            f"%t{i} = math.tanh %p{i} : {text}",
            f"%x{i + 1} = arith.addf %x{i}, %t{i} : {text}",
        ]
    head = f"func.func @main(%x0: {text}, %w: tensor<64x64xf32>) -> {text} {{"
    return "\n".join([head, *lines, f"return %x{links} : {text}", "}", ""])


LONG_PROGRAMS: dict[str, Callable[[int], str]] = {
    "transformer": lambda ops: transformer(lambda _, count: count >= ops),
    "chain of shared values": shared_chain,
    "dynamic matmuls": residual_chain,
}


def largest_live_bytes(flow_ir: str) -> int:
    """The most that the f32 results of dispatches hold at once, but for the function's result."""
    origins: dict[str, str] = {}
    sizes: dict[str, int] = {}
    spans: dict[str, range] = {}
    for number, line in enumerate(flow_ir[flow_ir.index("func.func") :].splitlines()):
        defined = re.match(r"\s*(%[\w.]+) = ([\w.]+)", line)
        used = [origins[x] for x in re.findall(r"%[\w.]+", line) if x in origins]
        for origin in used:
            spans[origin] = range(spans[origin].start, number + 1)
            if line.split()[0] == "return":
                sizes[origin] = 0
        if defined and defined[2] == "sw.dispatch":
            origins[defined[1]] = defined[1]
            shape = re.findall(r"(\d+)x", line.rpartition("->")[2])
            sizes[defined[1]] = 4 * math.prod(map(int, shape))
            spans[defined[1]] = range(number, number + 1)
        elif defined and used:
            origins[defined[1]] = used[0]
    return max(
        sum(sizes[origin] for origin, span in spans.items() if start.start in span)
        for start in spans.values()
    )
