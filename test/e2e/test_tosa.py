"""Every TOSA op gives what the specification says, with static sizes and with dynamic ones."""

import math
import operator
from functools import partial, reduce

import numpy as np
import pytest

from e2e import tosa
from e2e.cases import Group
from e2e.harness import on_every_device
from e2e.program_file import ProgramFile
from e2e.tosa import Argument, Constant, Static, array, both, op, scalar

NAN, INF = np.nan, np.inf
FLOATS = Argument((3, 19))
POSITIVE = Argument((3, 19), limits=(0.1, 9))
WORDS = Argument((3, 19), "i32")
BYTES = Argument((256,), "i8", values=range(-128, 128))
FLAGS = Argument((3, 19), "i1")
SHIFTS = Argument((3, 19), "i32", (0, 32))
FEW = Argument((3, 19), "i32", (-3, 3))
ODD = Argument((4, 4), values=[1, NAN, 3, NAN, *[NAN] * 4, *[-INF] * 4, NAN, -INF, 2, 2])
IGNORE = "nan_mode = #tosa.nan_mode<IGNORE>"
ZERO = scalar(0)
NO_SHIFT = scalar(0, "i8")


def cast(source, element, reference):
    return op(f"cast {source.element} to {element}", [source], reference, element)


def rescale(label, source, element, zeros, shifts, mode="SINGLE_ROUND", bits=32, **options):
    def reference(x, multiplier, shift, x_zero, y_zero):
        scaled = tosa.apply_scale(x - x_zero, multiplier, shift, mode == "DOUBLE_ROUND")
        return tosa.saturate(scaled + y_zero, element)

    count = (len(shifts),)
    operands = [
        source,
        Constant(count, f"i{bits}", (2 ** (bits - 2), 2 ** (bits - 1))),
        Constant(count, "i8", values=shifts),
        Static((1,), source.element, values=[zeros[0]], spelling=source.spelling),
        scalar(zeros[1], element),
    ]
    flags = {
        "scale32": bits == 32,
        "per_channel": len(shifts) > 1,
        "input_unsigned": source.element[0] == "u",
        "output_unsigned": element[0] == "u",
    }
    attributes = "".join(f"{name} = {str(flag).lower()}, " for name, flag in flags.items())
    attributes += f"rounding_mode = #tosa.rounding_mode<{mode}>"
    return op(f"rescale {label}", operands, reference, element, attributes, **options)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def leading_zeros(x):
    return 32 - np.frexp(x % 2**32)[1]


SUMS = Argument((900, 3), "i32", (-600, 600))
QUANTIZED = "!quant.uniform<i8:f32, 0.5:3>"
ELEMENTWISE = [
    *(op(f, [Argument((3, 19), limits=(-9, 9))], getattr(np, f)) for f in ("abs", "ceil", "floor")),
    *(op(f, [POSITIVE], getattr(np, f)) for f in ("exp", "log", "sin", "cos", "reciprocal")),
    op("tanh", [FLOATS], np.tanh),
    op("erf", [FLOATS], np.vectorize(math.erf)),
    op("rsqrt", [POSITIVE], lambda x: x**-0.5),
    op("sigmoid", [Argument((99,), "f16", (-20, 20))], sigmoid),
    op("pow", [POSITIVE, FLOATS], np.power),
    op("abs i32", [WORDS], np.abs),
    op("clz", [Argument((5,), "i32", values=[0, 1, -1, 77, 2**30])], leading_zeros),
    op("bitwise_not", [WORDS], np.invert),
    op("logical_not", [FLAGS], np.invert),
    *(op(f"bitwise_{f}", [WORDS] * 2, getattr(np, f"bitwise_{f}")) for f in ("and", "or", "xor")),
    *(op(f"logical_{f}", [FLAGS] * 2, getattr(np, f"logical_{f}")) for f in ("and", "or", "xor")),
    *(op(f, [FEW] * 2, getattr(np, f), "i1") for f in ("equal", "greater", "greater_equal")),
    op("greater_equal f32", [ODD, Argument((1, 4))], np.greater_equal, "i1"),
    op("logical_left_shift", [WORDS, SHIFTS], np.left_shift),
    op("logical_right_shift", [WORDS, SHIFTS], lambda x, n: x % 2**32 >> n),
    op("arithmetic_right_shift", [WORDS, SHIFTS], np.right_shift, attributes="round = false"),
    op(
        "arithmetic_right_shift rounded",
        [WORDS, SHIFTS],
        lambda x, n: (x + (1 << n >> 1)) >> n,
        attributes="round = true",
    ),
    op("intdiv", [WORDS, Argument((1, 19), "i32", (-99, -2))], lambda x, y: np.trunc(x / y)),
    *both("add", [Argument((5, 1, 19)), Argument((1, 3, 19))], np.add),
    *both("sub", [Argument((3, 1), "i32"), WORDS], np.subtract),
    op("add rank 0", [Argument(())] * 2, np.add),
    *both("select", [Argument((3, 1), "i1"), FLOATS, Argument((1, 19))], np.where, "f32"),
    op("maximum", [ODD, Argument((4, 1))], np.maximum),
    op("minimum ignore", [ODD, Argument((4, 1))], np.fmin, attributes=IGNORE),
    op("minimum i32", [WORDS] * 2, np.minimum),
    op("mul by zero", [ODD, Constant((1, 1), values=[0]), NO_SHIFT], lambda x, y, _: x * y),
    op("mul i8", [BYTES, Argument((256,), "i8"), NO_SHIFT], lambda x, y, _: x * y, "i32"),
    op("mul shifted", [WORDS, WORDS, Argument((1,), "i8", values=[33])], tosa.apply_scale),
    op("negate", [FLOATS, ZERO, ZERO], lambda x, *_: -x),
    op(
        "negate i8",
        [BYTES, scalar(-7, "i8"), scalar(90, "i8")],
        lambda x, a, b: tosa.saturate(a - x + b, "i8"),
    ),
    op(
        "clamp",
        [ODD],
        lambda x: np.clip(x, 0, 2.5),
        attributes="min_val = 0.0 : f32, max_val = 2.5 : f32",
    ),
    op(
        "clamp ignore",
        [ODD],
        lambda x: np.fmin(np.fmax(x, 0), 2.5),
        attributes=f"min_val = 0.0 : f32, max_val = 2.5 : f32, {IGNORE}",
    ),
    op(
        "clamp quantized",
        [Argument((99,), "i8", spelling=QUANTIZED)],
        lambda x: np.clip(x, -9, 70),
        attributes="min_val = -9 : i8, max_val = 70 : i8",
        spelling=QUANTIZED,
    ),
    *(
        cast(
            Argument(
                (10,), source, values=[0.5, 1.5, -2.5, 2.6, 127.5, -129, 6e4, -6e4, INF, -INF]
            ),
            element,
            lambda x, element=element: tosa.saturate(np.rint(x), element),
        )
        for source, element in [("f32", "i8"), ("f32", "i32"), ("f16", "i16"), ("f16", "i32")]
    ),
    *(cast(BYTES, element, lambda x: x) for element in ("i1", "i32", "f32")),
    *(cast(FLAGS, element, lambda x: x) for element in ("i8", "f32")),
    cast(WORDS, "i8", lambda x: x),
    cast(Argument((19,), "bf16"), "f16", lambda x: x),
    op("cast ui8", [Argument((99,), "u8", spelling="ui8")], lambda x: x, "f32"),
    *both("table", [BYTES, Static((256,), "i8")], lambda x, table: table[x + 128]),
    op("table i16", [Argument((999,), "i16"), Constant((513,), "i16")], tosa.interpolate, "i32"),
    rescale("single", SUMS, "i8", (0, -5), [32]),
    rescale("inexact", SUMS, "i16", (0, 0), [25], "INEXACT_ROUND"),
    rescale("double", SUMS, "i8", (0, 11), [31, 32, 33], "DOUBLE_ROUND"),
    rescale("double", SUMS, "i8", (0, 11), [32], "DOUBLE_ROUND", dynamic=True),
    rescale("from unsigned", Argument((999,), "u8"), "i8", (200, -3), [30]),
    rescale("to unsigned", BYTES, "u8", (-4, 130), [30]),
    rescale("from u16", Argument((999,), "u16"), "i16", (32768, 0), [30]),
    rescale(
        "i48", Argument((99,), "i64", (-(2**40), 2**40), None, "i48"), "i32", (0, 0), [30], bits=16
    ),
]


def windowed(label, shapes, reference, element="f32", zeros=(0, 0), **window):
    sums = {"i8": "i32", "i16": "i64"}.get(element, element)
    wide = "i48" if sums == "i64" else None
    weights = "i8" if element == "i16" else element
    operands = [
        Argument(shapes[0], element),
        Argument(shapes[1], weights),
        Argument(shapes[2], sums, (-99, 99), spelling=wide),
        (scalar if zeros[1] == 0 else lambda x, e: Static((1,), e, values=[x]))(zeros[0], element),
        scalar(zeros[1], weights),
    ]
    attributes = "".join(f"{name} = {array(*values)}, " for name, values in window.items())
    attributes += f"acc_type = {wide or sums}"
    return both(label, operands, partial(reference, **window), sums, attributes, wide)


WINDOW = {"pad": [1, 2, 0, 1], "stride": [2, 1], "dilation": [1, 2]}
IMAGE = (2, 8, 7, 5)
CONV = [IMAGE, (6, 3, 2, 5), (6,)]
CONTRACTIONS = [
    *both("matmul", [Argument((2, 5, 9)), Argument((2, 9, 7)), ZERO, ZERO], lambda x, y, *_: x @ y),
    op(
        "matmul i8",
        [
            Argument((2, 5, 9), "i8"),
            Argument((2, 9, 7), "i8"),
            scalar(-128, "i8"),
            scalar(99, "i8"),
        ],
        lambda x, y, a, b: (x - a) @ (y - b),
        "i32",
    ),
    *windowed("conv2d", CONV, tosa.convolve, **WINDOW),
    windowed("conv2d f16", CONV, tosa.convolve, "f16", **WINDOW)[0],
    windowed("conv2d i8", CONV, tosa.convolve, "i8", (-128, 0), **WINDOW)[0],
    windowed("conv2d zeros", CONV, tosa.convolve, "i8", (100, -77), **WINDOW)[1],
    windowed("conv2d i48", [IMAGE, (6, 3, 2, 5), (1,)], tosa.convolve, "i16", **WINDOW)[0],
    windowed(
        "conv3d",
        [(1, 4, 5, 6, 3), (4, 2, 3, 2, 3), (4,)],
        tosa.convolve,
        pad=[1, 0, 1, 1, 0, 2],
        stride=[1, 2, 1],
        dilation=[2, 1, 1],
    )[0],
    *windowed("depthwise_conv2d", [IMAGE, (3, 2, 5, 1), (5,)], tosa.depthwise, **WINDOW),
    windowed(
        "depthwise_conv2d i8", [IMAGE, (3, 2, 5, 3), (15,)], tosa.depthwise, "i8", (9, 0), **WINDOW
    )[0],
    *windowed("transpose_conv2d", CONV, tosa.transposed, out_pad=[-1, 2, 1, -1], stride=[2, 3]),
    windowed(
        "transpose_conv2d i8", CONV, tosa.transposed, "i8", (5, -9), out_pad=[0] * 4, stride=[1, 2]
    )[0],
    *both("rfft2d", [Argument((2, 4, 8))], lambda x: parts(np.fft.rfft2(x))),
    *(
        op(
            f"fft2d {inverse}",
            [Argument((2, 8, 4))] * 2,
            lambda x, y, transform=transform: parts(transform(x + 1j * y)),
            attributes=f"inverse = {inverse}",
        )
        for inverse, transform in [
            ("false", np.fft.fft2),
            ("true", partial(np.fft.ifft2, norm="forward")),
        ]
    ),
]


def parts(z):
    return z.real, z.imag


def along(label, source, function, extra="", result=None):
    def reference(x):
        return function(x, axis=1) if result else function(x, axis=1, keepdims=True)

    attributes = ", ".join(filter(None, ["axis = 1 : i32", extra]))
    return both(label, [source], reference, result, attributes)


def first_maximum_ignoring_nan(x, axis):
    return np.argmax(x == np.fmax.reduce(x, axis, keepdims=True), axis)


def pool(label, operands, reference, extra="", **window):
    window = window or {"kernel": [3, 2], "pad": [1, 2, 1, 0], "stride": [2, 1]}
    attributes = [f"{name} = {array(*values)}" for name, values in window.items()]
    attributes = ", ".join(filter(None, [*attributes, extra]))
    return both(label, operands, partial(reference, **window), attributes=attributes)


def maximum(combine, padding):
    return lambda x, **window: reduce(
        combine, (part for _, part in tosa.taps(x, **window, padding=padding))
    )


ODD_IMAGE = Argument((1, 4, 4, 1), values=ODD.values)
PAIRS = {"kernel": [1, 2], "pad": [0, 0, 1, 1], "stride": [1, 2]}
REDUCTIONS = [
    *along("reduce_sum", Argument((3, 19, 2)), np.sum),
    along("reduce_sum f16", Argument((2, 999), "f16", (0, 9)), np.sum)[0],
    along("reduce_product", FLOATS, np.prod)[0],
    along("reduce_all", Argument((19, 2), "i1"), np.all)[0],
    along("reduce_any", Argument((19, 2), "i1"), np.any)[0],
    along("reduce_max", ODD, np.max)[0],
    along("reduce_max ignore", ODD, np.fmax.reduce, IGNORE)[0],
    along("reduce_min", Argument((19, 2), "i8"), np.min)[0],
    *along("argmax ties", Argument((3, 99, 2), "i8", (-9, 0)), np.argmax, result="i32"),
    along("argmax", ODD, np.argmax, result="i32")[0],
    along("argmax ignore", ODD, first_maximum_ignoring_nan, IGNORE, "i32")[0],
    *pool("max_pool2d", [Argument(IMAGE, "i8")], maximum(np.maximum, -128)),
    pool("max_pool2d nan", [ODD_IMAGE], maximum(np.maximum, -INF), **PAIRS)[0],
    pool("max_pool2d ignore", [ODD_IMAGE], maximum(np.fmax, NAN), IGNORE, **PAIRS)[0],
    *pool("avg_pool2d", [Argument(IMAGE), ZERO, ZERO], tosa.average, "acc_type = f32"),
    *pool(
        "avg_pool2d i8",
        [Argument(IMAGE, "i8"), scalar(-20, "i8"), scalar(50, "i8")],
        tosa.average,
        "acc_type = i32",
    ),
]


def resize(label, element, result, mode, *shapes):
    def reference(x):
        return tosa.resize(x, *shapes, mode == "NEAREST_NEIGHBOR")

    operands = [Argument((2, 4, 5, 3), element), *shapes]
    return both(f"resize {label}", operands, reference, result, f"mode = #tosa.resize_mode<{mode}>")


def reshape(label, before, after):
    return both(f"reshape {label}", [Argument(before), after], lambda x: x.reshape(after))


BLOCK = Argument((3, 4, 5))
AXIS = "axis = 1 : i32"
STRETCH = [4, 2, 3, 2], [-1, 1], [1, -1]
MOVEMENT = [
    op("identity", [BLOCK], operator.pos),
    *both("concat", [BLOCK, Argument((3, 1, 5)), BLOCK], lambda *x: np.hstack(x), None, AXIS),
    *both(
        "pad",
        [BLOCK, [0, 1, 2, 0, 3, 4], Static((1,))],
        lambda x, value: np.pad(x, [(0, 1), (2, 0), (3, 4)], constant_values=value[0]),
    ),
    *reshape("middle", (2, 3, 4, 5), [2, 6, 2, 5]),
    *reshape("open", (2, 3, 4), [-1, 1, 8]),
    *reshape("to rank 0", (1, 1), []),
    reshape("from rank 0", (), [1, 1])[0],
    *both("reverse", [BLOCK], lambda x: x[:, ::-1], attributes=AXIS),
    *both("slice", [BLOCK, [1, 0, 2], [2, 3, -1]], lambda x: x[1:, :3, 2:]),
    *both("tile", [BLOCK, [2, 1, 3]], lambda x: np.tile(x, [2, 1, 3])),
    *both(
        "transpose",
        [BLOCK],
        lambda x: x.transpose(1, 2, 0),
        attributes=f"perms = {array(1, 2, 0, element='i32')}",
    ),
    *both(
        "gather",
        [BLOCK, Argument((3, 9), "i32", (0, 4))],
        lambda x, rows: np.take_along_axis(x, rows[..., None], 1),
    ),
    *both(
        "scatter",
        [BLOCK, Argument((3, 2), "i32", values=[3, 0, 1, 2, 2, 0]), Argument((3, 2, 5))],
        tosa.scatter,
    ),
    *resize("bilinear", "f32", "f32", "BILINEAR", *STRETCH),
    resize("bilinear i8", "i8", "i32", "BILINEAR", *STRETCH)[0],
    resize("nearest", "i8", "i8", "NEAREST_NEIGHBOR", [2, 1, 2, 4], [-1, 0], [2, 0])[0],
]

FILE = ProgramFile("tosa")


@FILE.case((5,), (1,), relative=1e-6)
def branch(x):
    return np.concatenate([x, x]) if x.sum() > 0 else -x


@FILE.case()
def loop(x):
    return np.tile(x, 8), 3


@FILE.case((6, 4), (3, 10))
def shapes(x):
    rows, columns = x.shape
    return x.reshape(columns // 2, rows * 2)[:, : 2 ** int(np.log2(rows))]


@FILE.case(relative=1e-6)
def variable(x):
    return x + np.array([1, 2, 3])


@FILE.case(relative=1e-6)
def unranked_call(x):
    return 3 * x


@FILE.case()
def scale_scalars(x):
    return tosa.apply_scale(x, 2**30 + 12345, np.int64(35), twice=True)


@FILE.case(absolute=1e-4)
def block_scaled(x):
    blocks = x.reshape(1, 3, 2, 32)
    unit = 2 ** np.floor(np.log2(abs(blocks).max(-1, keepdims=True))) / 64
    y = (np.clip(np.rint(blocks / unit), -127, 127) * unit).reshape(x.shape)
    return y, y @ y.transpose(0, 2, 1)


@on_every_device(
    Group("tosa-elementwise", ELEMENTWISE),
    Group("tosa-contractions", CONTRACTIONS),
    Group("tosa-reductions", REDUCTIONS),
    Group("tosa-movement", MOVEMENT),
    FILE.group(),
)
def test_tosa(check_case, group, case, device):
    check_case(group, case, device)


@pytest.mark.parametrize(
    ("name", "inputs", "error"),
    [
        ("gather", ["3x4x5xf32", "3x9xi32=4"], "index 4 is outside"),
        ("scatter", ["3x4x5xf32", "3x2xi32=-1", "3x2x5xf32"], "index -1 is outside the 4 rows"),
        ("add_dynamic", ["2x1x1xf32", "3x1x1xf32"], "sizes 2 and 3 of dimension 0"),
        ("reshape_open_dynamic", ["1x3x4xf32"], "has 12 elements, but the shape holds 8"),
        ("max_pool2d_dynamic", ["1x1x0x1xi8"], "a window of 2 does not fit"),
    ],
)
def test_a_wrong_call_ends_with_an_error(stepwell, write_program, name, inputs, error):
    (case,) = (case for case in [*ELEMENTWISE, *REDUCTIONS, *MOVEMENT] if case.name == name)
    done = stepwell("run", write_program(case), *(f"--input={x}" for x in inputs), status=1)
    assert error in done.stderr
