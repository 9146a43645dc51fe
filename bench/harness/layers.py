"""The layers of models, and the kernels that only move memory, as workloads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from .graph import Graph, Value
from .workload import Array, Problem, Tensor


@dataclass(frozen=True)
class Layer:
    name: str
    operations: int
    operands: list[Tensor]
    argument_count: int
    result: Tensor
    # Each takes the operands. The reference gets them as f64.
    build: Callable[..., Value]
    reference: Callable[..., Array]
    # The worker's job for oneDNN and its flags, for each way that it has.
    onednn: list[list[str]] = field(default_factory=list)
    # Changes the operands, which are drawn from -1 to 1, or over all of an integer type.
    prepare: Callable[[list[Array]], None] | None = None

    def program(self) -> str:
        graph = Graph()
        arguments = self.operands[: self.argument_count]
        values = [graph.argument(*x.shape, element=x.element) for x in arguments]
        if len(values) < len(self.operands):
            values += map(graph.constant, self._draw()[len(values) :])
        return graph.finish(self.build(graph, *values))

    def problem(self) -> Problem:
        operands = self._draw()
        expected = np.asarray(self.reference(*(x.astype(np.float64) for x in operands)))
        stored = [
            _pack_nibbles(x) if tensor.element == "i4" else x
            for x, tensor in zip(operands, self.operands, strict=True)
        ]
        # Wide enough for any order of f32 sums, and far less than one lost term changes.
        return Problem(stored, expected, 1e-4 * float(abs(expected).max()))

    def _draw(self) -> list[Array]:
        random = np.random.default_rng(0)

        def draw(tensor: Tensor) -> Array:
            if tensor.element == "f32":
                return 2 * random.random(tensor.shape, np.float32) - 1
            bound = 1 << (int(tensor.element[1:]) - 1)
            return random.integers(-bound, bound, tensor.shape, np.int8)

        operands = [draw(tensor) for tensor in self.operands]
        if self.prepare:
            self.prepare(operands)
        return operands


def _pack_nibbles(values: Array) -> Array:
    nibbles = values.ravel().astype(np.uint8) & 15
    return nibbles[::2] | nibbles[1::2] << 4


def _f32(*shape: int) -> Tensor:
    return Tensor(shape, "f32")


def _ways(job: str, *flags: str) -> list[list[str]]:
    return [[f"onednn-{job}", *flags, f"--way={way}"] for way in (0, 1)]


def _softmax(x: Array) -> Array:
    weights = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def mlp(rows: int, width: int, hidden: int) -> Layer:
    def build(g: Graph, x: Value, w1: Value, b1: Value, w2: Value, b2: Value) -> Value:
        return g.linear(g.gelu(g.linear(x, w1, b1)), w2, b2)

    def reference(x: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Array:
        h = x @ w1 + b1
        return np.asarray(h / 2 * (1 + np.vectorize(math.erf)(h / math.sqrt(2))) @ w2 + b2)

    def prepare(operands: list[Array]) -> None:
        # As trained weights do, keep the activations where GELU bends.
        operands[1] *= 3 / math.sqrt(width)

    operands = [_f32(rows, width), _f32(width, hidden), _f32(hidden), _f32(hidden, width)]
    return Layer(
        f"MLP {rows}x{width}x{hidden}",
        4 * rows * width * hidden,
        [*operands, _f32(width)],
        1,
        _f32(rows, width),
        build,
        reference,
        _ways("mlp"),
        prepare,
    )


def convolution(
    layout: str, side: int, channels: int, features: int | None, window: int, stride: int = 1
) -> Layer:
    """Padded, with a bias. It is depthwise if there are no `features`."""
    nhwc, pad = layout == "nhwc", window // 2
    out_side, out_channels = (side - 1) // stride + 1, features or channels

    def image(size: int, depth: int) -> tuple[int, ...]:
        return (1, size, size, depth) if nhwc else (1, depth, size, size)

    if features:
        op = "conv_2d_nhwc_hwcf" if nhwc else "conv_2d_nchw_fchw"
        depths = [channels, features] if nhwc else [features, channels]
    else:
        op = "depthwise_conv_2d_nhwc_hwc" if nhwc else "depthwise_conv_2d_nchw_chw"
        depths = [channels]
    weights = _f32(window, window, *depths) if nhwc else _f32(*depths, window, window)

    def build(g: Graph, x: Value, w: Value, bias: Value) -> Value:
        if pad:
            padding = [0, pad, pad, 0] if nhwc else [0, 0, pad, pad]
            x = g.emit(
                f"tensor.pad {x.name} low{padding} high{padding} {{\n"
                "^bb0(%i: index, %j: index, %k: index, %l: index):\n"
                f"tensor.yield {g.scalar(0)} : f32\n}} : {x.type} to {{}}",
                image(side + 2 * pad, channels),
            )
        steps = f"strides = dense<{stride}> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>"
        y = g.named(f"linalg.{op} {{{steps}}}", [x, w], g.full(image(out_side, out_channels), 0))
        subscripts = f"ijkl,{'l' if nhwc else 'j'}->ijkl"
        return g.generic(subscripts, "%y = arith.addf %a, %b : f32", y, bias)

    def reference(x: Array, w: Array, bias: Array) -> Array:
        if not nhwc:
            x, w = x.transpose(0, 2, 3, 1), w.transpose((2, 3, 1, 0) if features else (1, 2, 0))
        x = np.pad(x, [(0, 0), (pad, pad), (pad, pad), (0, 0)])
        y = bias
        for i, j in np.ndindex(window, window):
            taps = x[:, i::stride, j::stride][:, :out_side, :out_side]
            y = y + (taps @ w[i, j] if features else taps * w[i, j])
        return y if nhwc else y.transpose(0, 3, 1, 2)

    kind = f"{'conv' if features else 'depthwise'} {window}x{window}{f'/{stride}' * (stride > 1)}"
    return Layer(
        f"{kind} {layout.upper()} {side}x{side}x{channels}" + f" to {features}" * bool(features),
        2 * out_side**2 * math.prod(weights.shape),
        [_f32(*image(side, channels)), weights, _f32(out_channels)],
        1,
        _f32(*image(out_side, out_channels)),
        build,
        reference,
        _ways("convolution", f"--nhwc={int(nhwc)}", f"--stride={stride}"),
    )


def softmax(*shape: int) -> Layer:
    x = _f32(*shape)
    name, operations = f"softmax {'x'.join(map(str, shape))}", 5 * math.prod(shape)
    return Layer(name, operations, [x], 1, x, Graph.softmax, _softmax, [["onednn-softmax"]])


def layer_norm(rows: int, width: int) -> Layer:
    def reference(x: Array, gain: Array, shift: Array) -> Array:
        centred = x - x.mean(-1, keepdims=True)
        return np.asarray(centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gain + shift)

    x = _f32(rows, width)
    return Layer(
        f"layer norm {rows}x{width}",
        7 * rows * width,
        [x, _f32(width), _f32(width)],
        1,
        x,
        Graph.layer_norm,
        reference,
        [["onednn-layer-norm"]],
    )


def attention(heads: int, rows: int, keys: int, depth: int, causal: bool = False) -> Layer:
    def reference(q: Array, k: Array, v: Array, *mask: Array) -> Array:
        return np.asarray(_softmax(q @ k.mT * depth**-0.5 + sum(mask)) @ v)

    def prepare(operands: list[Array]) -> None:
        # Or every key would weigh about the same.
        operands[0] *= 4
        if causal:
            operands[3] = np.where(np.tri(rows, keys, dtype=bool), 0, -np.inf).astype(np.float32)

    q, k = _f32(heads, rows, depth), _f32(heads, keys, depth)
    return Layer(
        f"attention {heads}x{rows}x{keys}x{depth}" + ", causal" * causal,
        4 * heads * rows * keys * depth,
        [q, k, k, *[_f32(rows, keys)] * causal],
        3 + causal,
        q,
        Graph.attention,
        reference,
        _ways("attention"),
        prepare,
    )


def quantized(bits: int, rows: int, size: int, group: int | None = None) -> Layer:
    """Square weights by rows, with a scale for each row or for each `group` of one."""
    depth, letters = ((size // group, group), "gk") if group else ((size,), "k")

    def build(g: Graph, x: Value, w: Value, scales: Value) -> Value:
        body = (
            f"%w = arith.extsi %a : i{bits} to i32\n%f = arith.sitofp %w : i32 to f32\n"
            "%y = arith.mulf %f, %b : f32"
        )
        weights = g.generic(f"n{letters},n{letters[:-1]}->n{letters}", body, w, scales)
        return g.contract(f"m{letters},n{letters}->mn", x, weights)

    def reference(x: Array, w: Array, scales: Array) -> Array:
        return np.asarray(x.reshape(rows, -1) @ (w * scales[..., None]).reshape(size, -1).T)

    return Layer(
        f"i{bits} weights {rows}x{size}x{size}" + f", groups of {group}" * bool(group),
        2 * rows * size * size,
        [_f32(rows, *depth), Tensor((size, *depth), f"i{bits}"), _f32(size, *depth[:-1])],
        3,
        _f32(rows, size),
        build,
        reference,
        [["onednn-quantized", f"--bits={bits}"]],
    )


def streaming(
    name: str,
    shapes: Sequence[Sequence[int]],
    result: Sequence[int],
    build: Callable[..., Value],
    reference: Callable[..., Array],
) -> Layer:
    operands = [_f32(*shape) for shape in shapes]
    size = math.prod(shapes[0])
    return Layer(name, size, operands, len(operands), _f32(*result), build, reference)


def add(*shape: int) -> Layer:
    name = f"add {'x'.join(map(str, shape))}"
    return streaming(name, [shape] * 2, shape, lambda g, x, y: g.apply("arith.addf", x, y), np.add)


def bias_relu(rows: int, width: int) -> Layer:
    return streaming(
        f"bias and ReLU {rows}x{width}",
        [(rows, width), (width,)],
        (rows, width),
        lambda g, x, bias: g.apply("arith.maximumf", g.apply("arith.addf", x, bias), 0.0),
        lambda x, bias: np.maximum(x + bias, 0),
    )


def transpose(shape: Sequence[int], order: Sequence[int]) -> Layer:
    return streaming(
        f"transpose {'x'.join(map(str, shape))} by {''.join(map(str, order))}",
        [shape],
        [shape[i] for i in order],
        lambda g, x: g.transpose(x, order),
        lambda x: x.transpose(order),
    )


def reduction(kind: str, of: str, rows: int, width: int) -> Layer:
    """The "sum" or the "max" of "rows", of "columns" or of "all"."""
    kept, axis = {"rows": ("i", 1), "columns": ("j", 0), "all": ("", None)}[of]
    op, start = ("arith.addf", 0.0) if kind == "sum" else ("arith.maximumf", -math.inf)
    return streaming(
        f"{kind} of {of} {rows}x{width}",
        [(rows, width)],
        [{"i": rows, "j": width}[letter] for letter in kept],
        lambda g, x: g.reduce(op, x, start, kept),
        lambda x: getattr(x, kind)(axis),
    )
