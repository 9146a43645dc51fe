"""Writes a case of one TOSA op from NumPy arrays, and holds the specification's formulas."""

import itertools
from dataclasses import dataclass

import numpy as np

from e2e.cases import Call, Case, seeded
from e2e.tensors import DTYPES, Expected, is_float, mlir_element, random_values, widen


@dataclass(frozen=True)
class Argument:
    """Random, over the element's range or between `limits`, unless `values` are given."""

    shape: tuple
    element: str = "f32"
    limits: tuple | None = None
    values: list | None = None
    # What the program calls the element, if that is not its plain name.
    spelling: str | None = None

    def draw(self, rng):
        if self.values is not None:
            return np.reshape(self.values, self.shape).astype(DTYPES[self.element])
        if self.limits:
            return np.asarray(rng.uniform(*self.limits, self.shape)).astype(DTYPES[self.element])
        return random_values(rng, self.shape, self.element)

    def type(self, dynamic=False):
        sizes = "".join("?x" if dynamic else f"{size}x" for size in self.shape)
        return f"tensor<{sizes}{self.spelling or mlir_element(self.element)}>"


class Constant(Argument):
    pass


class Static(Argument):
    """An argument whose sizes the op needs in its type."""


def scalar(value, element="f32"):
    return Constant((1,), element, values=[value])


def array(*values, element="i64"):
    return f"array<{element}: {', '.join(map(str, values))}>"


def define(name, operand, values):
    """A list stands for a shape. Returns the op and its type."""
    if isinstance(operand, list):
        literal = f"dense<{operand or ''}> : tensor<{len(operand)}xindex>"
        kind = f"!tosa.shape<{len(operand)}>"
        return f"{name} = tosa.const_shape {{values = {literal}}} : () -> {kind}", kind
    stored = Argument(operand.shape, operand.element).type()
    literal = f'dense<"0x{values.tobytes().hex()}"> : {stored}'
    return (
        f'{name} = "tosa.const"() <{{values = {literal}}}> : () -> {operand.type()}',
        operand.type(),
    )


def widen_type(text):
    """NumPy has no i48, so those cross a function's edge as i64."""
    return text.replace("i48", "i64")


def op(label, operands, reference, result=None, attributes="", spelling=None, dynamic=False):
    """`label` is the op's name, then a space and what sets the case apart.

    `reference` takes the widened tensors. With `dynamic`, no size of an argument is static, and
    the result has no rank.
    """
    name = label.replace(" ", "_") + ("_dynamic" if dynamic else "")
    element = result or operands[0].element

    def compute():
        rng = seeded(label)
        values = [None if isinstance(x, list) else x.draw(rng) for x in operands]
        with np.errstate(all="ignore"):
            results = reference(*(widen(x) for x in values if x is not None))
        return values, results if isinstance(results, tuple) else (results,)

    def source():
        values, results = compute()
        lines, arguments, types = [], [], []
        for i, operand in enumerate(operands):
            if isinstance(operand, list | Constant):
                line, kind = define(f"%x{i}", operand, values[i])
                lines.append(line)
            else:
                kind = operand.type(dynamic and not isinstance(operand, Static))
                if operand.spelling == "i48":
                    arguments.append(f"%wide{i}: {widen_type(kind)}")
                    lines.append(f"%x{i} = arith.trunci %wide{i} : {widen_type(kind)} to {kind}")
                else:
                    arguments.append(f"%x{i}: {kind}")
            types.append(kind)
        given = Argument(np.shape(results[0]), element, spelling=spelling).type()
        if dynamic:
            given = f"tensor<*x{spelling or mlir_element(element)}>"
        given = ", ".join([given] * len(results))
        names = ", ".join(f"%y{i}" for i in range(len(results)))
        uses = ", ".join(f"%x{i}" for i in range(len(operands)))
        signature = f"({', '.join(types)}) -> ({given})"
        lines.append(f'{names} = "tosa.{label.split()[0]}"({uses}) {{{attributes}}} : {signature}')
        if spelling == "i48":
            lines.append(f"%wide = arith.extsi {names} : {given} to {widen_type(given)}")
            names, given = "%wide", widen_type(given)
        header = f"func.func @{name}({', '.join(arguments)}) -> ({given}) {{"
        return "\n".join([header, *lines, f"return {names} : {given}", "}"])

    def calls():
        values, results = compute()
        pairs = zip(values, operands, strict=True)
        inputs = [x for x, operand in pairs if not isinstance(operand, list | Constant)]
        tolerance = {"f32": 1e-5, "f16": 1e-3}[element] if is_float(element) else 0
        return [
            Call(
                inputs, [Expected(y, mlir_element(element), tolerance, tolerance) for y in results]
            )
        ]

    return Case(name, source, calls)


def both(*arguments, **options):
    return [op(*arguments, **options, dynamic=dynamic) for dynamic in (False, True)]


def apply_scale(x, multiplier, shift, twice=False):
    half = 1 << (shift - 1)
    if twice:
        half = half + np.where(shift > 31, np.where(x >= 0, 1 << 30, -(1 << 30)), 0)
    return (x * multiplier + half) >> shift


def saturate(x, element):
    return np.clip(x, np.iinfo(DTYPES[element]).min, np.iinfo(DTYPES[element]).max)


def taps(x, kernel, pad, stride, dilation=None, padding=0):
    """For each position in the kernel, the input that lies under it in every window."""
    x = np.pad(x, [(0, 0), *np.reshape(pad, (-1, 2)), (0, 0)], constant_values=padding)
    dilation = dilation or [1] * len(kernel)
    for tap in np.ndindex(*kernel):
        axes = zip(tap, kernel, stride, dilation, x.shape[1:], strict=False)
        yield tap, x[:, *(slice(t * d, n - (k - 1 - t) * d, s) for t, k, s, d, n in axes)]


def convolve(x, w, bias, x_zero, w_zero, **window):
    parts = taps(x - x_zero, w.shape[1:-1], **window)
    return sum(part @ (w - w_zero)[:, *tap].T for tap, part in parts) + bias


def depthwise(x, w, bias, x_zero, w_zero, **window):
    parts = taps(x - x_zero, w.shape[:2], **window)
    sums = sum(part[..., None] * (w - w_zero)[tap] for tap, part in parts)
    return sums.reshape(*sums.shape[:3], -1) + bias


def transposed(x, w, bias, x_zero, w_zero, out_pad, stride):
    sizes = (np.array(x.shape[1:3]) - 1) * stride + w.shape[1:3] + out_pad[::2] + out_pad[1::2]
    y = np.zeros((len(x), *sizes, len(w)), x.dtype) + bias
    for pixel, tap in itertools.product(np.ndindex(x.shape[1:3]), np.ndindex(w.shape[1:3])):
        place = np.array(pixel) * stride + out_pad[::2] + tap
        if np.all((place >= 0) & (place < sizes)):
            y[:, *place] += (x - x_zero)[:, *pixel] @ (w - w_zero)[:, *tap].T
    return y


def average(x, x_zero, y_zero, **window):
    total, count = (
        sum(part for _, part in taps(z, **window)) for z in (x - x_zero, np.ones_like(x))
    )
    if x.dtype.kind == "f":
        return total / count
    bits = np.ceil(np.log2(count)).astype(int)
    return saturate(apply_scale(total, ((2**30 + 1) << bits) // count, 30 + bits) + y_zero, "i8")


def resize(x, scale, offset, border, nearest):
    for axis in (1, 2):
        up, down = scale[2 * axis - 2 : 2 * axis]
        count = ((x.shape[axis] - 1) * up - offset[axis - 1] + border[axis - 1]) // down + 1
        before, past = np.divmod(np.arange(count) * down + offset[axis - 1], up)
        first, second = (x.take(before + i, axis, mode="clip") for i in (0, 1))
        past = past.reshape(-1, *[1] * (3 - axis))
        if nearest:
            x = np.where(2 * past >= up, second, first)
        else:
            x = first * (up - past) + second * past
            x = x / up if x.dtype.kind == "f" else x
    return x


def interpolate(x, table):
    entry = (x + 32768) >> 7
    return (table[entry] << 7) + (table[entry + 1] - table[entry]) * (x & 127)


def scatter(values, rows, updates):
    values = values.copy()
    np.put_along_axis(values, rows[..., None], updates, 1)
    return values
