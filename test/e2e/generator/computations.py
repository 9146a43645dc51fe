"""Steps that compute: elementwise ops, reductions, contractions and windows."""

import math
from dataclasses import replace

from e2e.generator import movements, scalars
from e2e.generator.bounds import WITH_NAN, Bounds, require
from e2e.generator.builder import (
    FLOATS,
    INNER_ELEMENTS,
    INTEGERS,
    derive,
    dims,
    either,
    fixed,
    join,
    typed,
    volume,
)
from e2e.generator.scalars import binary, convert, expression


def reader(p, loops, element):
    """An input of a generic over `loops`, with an indexing map of any kind."""
    order = list(range(len(loops)))
    if p.chance(0.5):
        order = [i for i in (p.shuffled(order) if p.chance(0.5) else order) if p.chance(0.7)]
    shape, at = [loops[i] for i in order], dims(order)
    if shape and volume(loops).least > 0 and p.chance(0.25):
        i, n = p.rng.randrange(len(shape)), p.rng.randint(2, 5)
        d, size = at[i], shape[i]
        at[i], shape[i] = p.choose(
            [
                (f"({d} + {p.rng.randrange(n)}) mod {n}", fixed(n)),
                (f"{d} floordiv {n}", derive(lambda s: (s - 1) // n + 1, size)),
                (f"{d} ceildiv {n}", derive(lambda s: s // n + 2, size)),
                (f"{d} * 2 + {n}", derive(lambda s: 2 * s + n, size)),
                (f"{size.most - 1} - {d}", fixed(size.most)),
                (str(n - 1), fixed(n)),
            ]
        )
    elif shape and p.chance(0.05):
        shape, at = [shape[0], *shape], [at[0], *at]
    return p.operand(shape, element), at


def generic(p):
    x = p.pick()
    order = p.shuffled(range(x.rank)) if p.chance(0.3) else list(range(x.rank))
    loops = [x.shape[order.index(i)] for i in range(x.rank)]
    if x.rank < 4 and p.chance(0.15):
        loops.append(p.size())
    element = x.element if p.chance(0.8) else p.element()
    inputs = [(x, dims(order))] + [reader(p, loops, element) for _ in range(p.choose([0, 1, 1, 2]))]
    if p.chance(0.1):
        inputs.append((p.scalar(element), []))
    outputs = []
    for _ in range(p.choose([1] * 6 + [2])):
        order = p.shuffled(range(len(loops))) if p.chance(0.2) else range(len(loops))
        make = p.operand if p.chance(0.3) else p.empty
        outputs.append((make([loops[i] for i in order], element), dims(order), make == p.operand))

    def body(*elements):
        values = list(elements[: len(inputs)])
        old = elements[len(inputs) :]
        values += [
            v for v, (_, _, is_set) in zip(old, outputs, strict=True) if is_set and p.chance(0.5)
        ]
        if loops and p.chance(0.2):
            values.append(p.define(f"linalg.index {p.rng.randrange(len(loops))} : index", "index"))
        if p.chance(0.1):
            table = p.pick(lambda t: volume(t.shape).least > 0)
            key = convert(p, p.choose(values), "index")
            at = [binary(p, "remui", key, p.dimension(table, i)) for i in range(table.rank)]
            values.append(p.extract(table, at))
        return [expression(p, values, element) for _ in outputs]

    return p.generic(loops, inputs, [output[:2] for output in outputs], body)


def partial_write(p):
    """A result that its generic does not write once and everywhere."""
    x = p.pick(lambda v: v.rank in (1, 2) and volume(v.shape).least > 0)
    n = x.shape[0]
    if x.rank == 1:
        at, shape = p.choose(
            [
                (["d0", "d0"], [n, n]),
                (["d0 * 2 + 1"], [derive(lambda s: 2 * s + 1, n)]),
                (["1", "d0"], [fixed(3), n]),
            ]
        )
    else:
        at, shape = p.choose(
            [(["d0 + d1"], [derive(lambda a, b: a + b, *x.shape)]), (["d0 floordiv 2"], [n])]
        )
    into = p.operand(shape, x.element)

    def body(new, old):
        if x.rank == 2:
            return [accumulate(p, "add", new, old, volume(x.shape).most)]

        def read_both():
            # Upstream drops the rest of a destination that the body does not read.
            here = p.define("linalg.index 0 : index", "index")
            never = scalars.compare(p, here, p.constant(-1, "index"), "eq")
            return scalars.select(p, never, old, new)

        return [p.spelled_twice(f"arith.bitcast {new} : $T to $T", read_both)]

    reductions = (0, 1) if x.rank == 2 else ()
    (result,) = p.generic(x.shape, [(x, dims(range(x.rank)))], [(into, at)], body, reductions)
    # Upstream would size a copy of the result by the loops, and not by its destination.
    return p.like(f"tensor.cast {result} : $T to $T", result)


def tensor_arithmetic(p):
    x = p.pick()
    y = p.cast(p.operand(x.shape, x.element), x.shape)
    # Upstream would fold x == x to a constant of dynamic shape.
    require(x.is_float or x != y or volume(x.shape).static)
    if p.chance(0.1):
        return scalars.select(p, movements.condition(p), x, y)
    return scalars.combine_plainly(p, x, y)


def named_elementwise(p):
    x = p.pick(lambda v: v.element != "i1")
    y, out = p.operand(x.shape, x.element), p.empty(x.shape, x.element)
    op = p.choose(["add", "sub", "mul", "max", "min"])
    bounds = either(x, y)
    if x.is_float and op not in ("max", "min"):
        bounds = (x.bounds * y.bounds if op == "mul" else x.bounds + y.bounds).rounded(x.element)
    return p.like(f"linalg.{op} ins({typed([x, y])}) outs({typed([out])}) -> $T", x, bounds=bounds)


def conversion(p):
    x = p.pick(inner=True)
    element = p.choose(INNER_ELEMENTS) if p.chance(0.35) else p.element()
    if p.chance(0.5):
        return convert(p, x, element)
    return p.map(lambda value: convert(p, value, element), element, x)


def accumulate(p, kind, term, total, count):
    if not total.is_float:
        return binary(
            p, {"add": "addi", "max": "maxsi", "min": "minui"}.get(kind, kind), term, total
        )
    if kind != "add":
        return binary(p, kind + p.choose(["imumf", "imumf", "numf"]), *p.shuffled([term, total]))
    bounds = term.bounds.summed(count, total.bounds, total.element)
    return p.like(f"arith.addf {join(p.shuffled([term, total]))} : $T", total, bounds=bounds)


def start(p, shape, element, number=0):
    """What an accumulator starts from."""
    if p.chance(0.25):
        return p.operand(shape, element)
    return p.fill(shape, p.constant(number, element) if p.chance(0.85) else p.scalar(element))


def reduce_along(p, x, axes, kind, initial, term=lambda value: value):
    at, kept = dims(range(x.rank)), dims(i for i in range(x.rank) if i not in axes)
    count = volume([x.shape[i] for i in axes]).most

    def body(value, total):
        return [accumulate(p, kind, term(convert(p, value, total.element)), total, count)]

    return p.generic(x.shape, [(x, at)], [(initial, kept)], body, axes)[0]


def reduction(p):
    x = p.pick(lambda v: v.rank > 0)
    axes = p.rng.sample(range(x.rank), p.choose([1, 1, p.rng.randint(1, x.rank)]))
    kept = [i for i in range(x.rank) if i not in axes]
    kept = p.shuffled(kept) if p.chance(0.15) else kept
    element = x.element if p.chance(0.7) else "f32" if x.is_float else "i32"
    inputs = [(x, dims(range(x.rank)))] + [
        reader(p, x.shape, element) for _ in range(p.chance(0.2))
    ]
    options = ["add", "add", "max", "min"] + ([] if x.is_float else ["muli", "xori", "andi"])
    kinds = [p.choose(options) for _ in range(p.choose([1] * 5 + [2]))]
    numbers = {
        "max": -math.inf if x.is_float else 0,
        "min": math.inf if x.is_float else 1,
        "muli": 1,
        "andi": 1,
    }
    shape = [x.shape[i] for i in kept]
    outputs = [(start(p, shape, element, numbers.get(kind, 0)), dims(kept)) for kind in kinds]
    count = volume([x.shape[i] for i in axes]).most

    def body(*elements):
        values, totals = list(elements[: len(inputs)]), elements[len(inputs) :]
        if p.chance(0.1):
            values.append(p.define(f"linalg.index {p.rng.randrange(x.rank)} : index", "index"))
        is_plain = len(values) == 1 and p.chance(0.7)
        term = convert(p, values[0], element) if is_plain else expression(p, values, element)
        return [
            accumulate(p, k, term, total, count) for k, total in zip(kinds, totals, strict=True)
        ]

    return p.generic(x.shape, inputs, outputs, body, axes)


def ordered_reduction(p):
    """Its steps cannot be reordered."""
    x = p.pick(lambda v: v.rank > 0 and v.element in INTEGERS and v.element != "i1")
    axes = p.rng.sample(range(x.rank), p.rng.randint(1, x.rank))
    kept = [i for i in range(x.rank) if i not in axes]
    initial = start(p, [x.shape[i] for i in kept], x.element)

    def body(value, total):
        scaled = binary(p, "muli", total, p.constant(3, x.element))
        return [binary(p, p.choose(["addi", "xori"]), scaled, value)]

    return p.generic(x.shape, [(x, dims(range(x.rank)))], [(initial, dims(kept))], body, axes)


def arg_max(p):
    x = p.pick(lambda v: v.rank > 0 and v.is_exact and v.element != "i1")
    axis, element = p.rng.randrange(x.rank), p.choose(["i32", "i64"])
    kept = [i for i in range(x.rank) if i != axis]
    shape = [x.shape[i] for i in kept]
    lowest = p.constant(-math.inf if x.is_float else -128, x.element)
    outputs = [(p.fill(shape, first), dims(kept)) for first in (lowest, p.constant(0, element))]

    def body(value, best, place):
        here = convert(p, p.define(f"linalg.index {axis} : index", "index"), element)
        # The first of equal elements, or the last.
        wins = scalars.compare(
            p, value, best, p.choose(["ogt", "oge"] if x.is_float else ["sgt", "sge"])
        )
        best = (
            accumulate(p, "max", value, best, 1)
            if p.chance(0.5)
            else scalars.select(p, wins, value, best)
        )
        return [best, scalars.select(p, wins, here, place)]

    return p.generic(x.shape, [(x, dims(range(x.rank)))], outputs, body, [axis])


def against_rows(p, x, rows, axis, function):
    at = dims(range(x.rank))
    inputs = [(x, at), (rows, at[:axis] + at[axis + 1 :])]
    outputs = [(p.empty(x.shape, x.element), at)]
    return p.generic(x.shape, inputs, outputs, lambda a, b, _: [function(a, b)])[0]


def rows_of(p, x, axis, number):
    return p.fill(x.shape[:axis] + x.shape[axis + 1 :], p.constant(number, x.element))


def softmax(p):
    x = p.pick(
        lambda v: v.is_float and v.rank > 0 and v.bounds.error < 0.003 and v.bounds.largest < 2_000
    )
    axis = p.choose([x.rank - 1, p.rng.randrange(x.rank)])
    wide = "f64" if x.element == "f64" else "f32"
    noise = (x.shape[axis].most + 2 * x.bounds.largest + 64) * 2.0 ** (
        -52 if wide == "f64" else -23
    )
    special = WITH_NAN if x.bounds.special else 0
    bounds = Bounds(1, 0, 3 * x.bounds.error + noise, special).rounded(x.element)

    def spell_out():
        # With no bounds, as those of the whole are far tighter than its steps could show.
        def op(text):
            return lambda *values: p.like(
                f"{text} {join(values)} : $T", values[0], bounds=Bounds(0)
            )

        y = replace(x, bounds=Bounds(0))
        y = p.map(lambda value: convert(p, value, wide), wide, y)
        at = dims(range(x.rank))

        def fold(tensor, text, number):
            outputs = [(rows_of(p, y, axis, number), at[:axis] + at[axis + 1 :])]
            return p.generic(x.shape, [(tensor, at)], outputs, lambda *v: [op(text)(*v)], [axis])[0]

        y = against_rows(p, y, fold(y, "arith.maximumf", -math.inf), axis, op("arith.subf"))
        y = p.map(op("math.exp"), wide, y)
        y = against_rows(p, y, fold(y, "arith.addf", 0), axis, op("arith.divf"))
        return replace(
            p.map(lambda value: convert(p, value, x.element), x.element, y), bounds=bounds
        )

    if p.chance(0.3):
        return spell_out()
    out = p.empty(x.shape, x.element)
    text = f"linalg.softmax dimension({axis}) ins({typed([x])}) outs({typed([out])}) -> $T"
    return p.spelled_twice(text, spell_out)


def norm(p):
    """Layer norm or RMS norm."""
    x = p.pick(lambda v: v.is_float and v.rank > 0)
    axis = p.choose([x.rank - 1, x.rank - 1, p.rng.randrange(x.rank)])
    share = 2.0 ** -max(x.shape[axis].most - 1, 0).bit_length()
    require(share >= 2**-12)

    def mean(tensor, term):
        total = reduce_along(p, tensor, [axis], "add", rows_of(p, x, axis, 0), term)
        return p.map(
            lambda value: binary(p, "mulf", value, p.constant(share, x.element)), x.element, total
        )

    def scale(value, square):
        square = scalars.at_least_one(p, square)
        inverse = scalars.unary(
            p, "math.rsqrt", square, bounds=square.bounds.through(1, 0.6, x.element)
        )
        return binary(p, "mulf", value, inverse)

    if p.chance(0.5):
        x = against_rows(
            p, x, mean(x, lambda value: value), axis, lambda a, b: binary(p, "subf", a, b)
        )
    return against_rows(p, x, mean(x, lambda value: binary(p, "mulf", value, value)), axis, scale)


def sum_type(p, element):
    if element in FLOATS:
        return element if element in ("f32", "f64") or p.chance(0.2) else "f32"
    return element if element == "i64" or p.chance(0.15) else "i32"


def sum_of_products(x, y, initial, count):
    if not x.is_float:
        return None
    return (
        (x.bounds * y.bounds)
        .rounded(initial.element)
        .summed(count, initial.bounds, initial.element)
    )


def contraction(p):
    x = p.pick(lambda v: 0 < v.rank < 5 and v.element != "i1")
    roles = [p.choose("mmkkb") for _ in x.shape]
    roles[p.choose([-1, -1, 0])] = "k"
    loops = list(x.shape) + [p.size() for _ in range(p.choose([0, 1, 1, 1, 1, 2]))]
    roles += "n" * (len(loops) - x.rank)

    def among(wanted, shuffle):
        found = [i for i, role in enumerate(roles) if role in wanted]
        return p.shuffled(found) if p.chance(shuffle) else found

    right, result, summed = among("bkn", 0.4), among("bmn", 0.2), among("k", 0)
    y = p.operand([loops[i] for i in right], x.element)
    initial = start(p, [loops[i] for i in result], sum_type(p, x.element))
    count = volume([loops[i] for i in summed]).most

    def body(a, b, total):
        a, b = (convert(p, value, total.element) for value in (a, b))
        return [
            accumulate(p, "add", binary(p, "mulf" if a.is_float else "muli", a, b), total, count)
        ]

    inputs = p.shuffled([(x, dims(range(x.rank))), (y, dims(right))])
    return p.generic(loops, inputs, [(initial, dims(result))], body, summed)


def matmul(p):
    x = p.pick(lambda v: v.rank in (2, 3) and v.element != "i1")
    *batch, m, k = x.shape
    n = p.size()
    require(volume([*x.shape, n]).most <= p.most_elements * 40)
    y = p.operand([*batch, k, n], x.element)
    initial = start(p, [*batch, m, n], sum_type(p, x.element))
    text = (
        f"linalg.{'batch_' * len(batch)}matmul ins({typed([x, y])}) outs({typed([initial])}) -> $T"
    )
    return p.like(text, initial, bounds=sum_of_products(x, y, initial, k.most))


# The layouts of the image, the window and the result, where digits are the spatial dimensions.
WINDOWS = {
    "conv_1d_nwc_wcf": ("n0c", "0cf", "n0f"),
    "conv_1d_ncw_fcw": ("nc0", "fc0", "nf0"),
    "conv_2d_nhwc_hwcf": ("n01c", "01cf", "n01f"),
    "conv_2d_nhwc_fhwc": ("n01c", "f01c", "n01f"),
    "conv_2d_nchw_fchw": ("nc01", "fc01", "nf01"),
    "conv_2d_ngchw_gfchw": ("ngc01", "gfc01", "ngf01"),
    "conv_2d_nhwgc_gfhwc": ("n01gc", "gf01c", "n01gf"),
    "conv_3d_ndhwc_dhwcf": ("n012c", "012cf", "n012f"),
    "depthwise_conv_1d_nwc_wc": ("n0g", "0g", "n0g"),
    "depthwise_conv_2d_nhwc_hwc": ("n01g", "01g", "n01g"),
    "depthwise_conv_2d_nhwc_hwcm": ("n01g", "01gf", "n01gf"),
    "depthwise_conv_2d_nchw_chw": ("ng01", "g01", "ng01"),
    "pooling_nwc_max": ("n0g", "0", "n0g"),
    "pooling_nhwc_max": ("n01g", "01", "n01g"),
    "pooling_nhwc_min": ("n01g", "01", "n01g"),
    "pooling_nhwc_sum": ("n01g", "01", "n01g"),
    "pooling_nchw_max": ("ng01", "01", "ng01"),
    "pooling_nchw_sum": ("ng01", "01", "ng01"),
}


def window(p):
    name = p.choose(WINDOWS)
    image, kernel, result = WINDOWS[name]
    if p.chance(0.5):
        x = p.pick(lambda v: v.rank == len(image) and v.element != "i1")
    else:
        options = {"n": [1, 1, 2], "c": [1, 3, 4, 8, 19], "g": [2, 3, 8, 19]}
        x = p.source(
            [p.size(options.get(d, [3, 5, 8, 11, 18])) for d in image],
            p.choose([*FLOATS, "i8", "i32"]),
        )
    kind = name.rpartition("_")[2] if name.startswith("pooling") else "conv"
    neutral = {"max": -math.inf, "min": math.inf}.get(kind, 0) if x.is_float else 0
    if p.chance(0.5):
        sides = [[fixed(p.rng.randint(0, 2) * d.isdigit()) for d in image] for _ in range(2)]
        x = movements.pad_with(
            p, x, *sides, p.constant(neutral, x.element) if p.chance(0.8) else p.scalar(x.element)
        )
    sizes = dict(zip(image, x.shape, strict=True)) | {"f": p.size([1, 2, 5, 8, 16, 21])}
    space = [d for d in image if d.isdigit()]
    taps = {d: p.vary(lambda _: p.choose([1, 2, 3, 3]), static=p.chance(0.9)) for d in space}
    strides, dilations = ([p.choose([1, 1, 1, 2, 3]) for _ in space] for _ in range(2))
    outer = {
        d: derive(lambda n, k, s=s, t=t: (n - (k - 1) * t - 1) // s + 1, sizes[d], taps[d])
        for d, s, t in zip(space, strides, dilations, strict=True)
    }
    require(all(size.least > 0 for size in outer.values()))
    require(all(size.most > 0 for size in sizes.values()))
    window_shape, shape = [(sizes | taps)[d] for d in kernel], [(sizes | outer)[d] for d in result]
    count = volume([*taps.values(), sizes.get("c", fixed(1))]).most
    require(volume(shape).most * count <= p.most_elements * 100)
    y = (p.operand if kind == "conv" else p.empty)(window_shape, x.element)
    initial = start(p, shape, sum_type(p, x.element) if kind == "conv" else x.element, neutral)
    bounds = sum_of_products(x, y, initial, count) if kind == "conv" else either(x, initial)
    if kind == "sum" and x.is_float:
        bounds = x.bounds.summed(count, initial.bounds, x.element)
    steps = join(
        f"{key} = dense<{v}> : tensor<{len(v)}xi64>"
        for key, v in [("strides", strides), ("dilations", dilations)]
    )
    text = f"linalg.{name} {{{steps}}} ins({typed([x, y])}) outs({typed([initial])}) -> $T"
    return p.like(text, initial, bounds=bounds)


STEPS = {
    generic: 14,
    partial_write: 2,
    tensor_arithmetic: 5,
    named_elementwise: 2,
    conversion: 5,
    reduction: 7,
    ordered_reduction: 2,
    arg_max: 2,
    softmax: 3,
    norm: 4,
    contraction: 5,
    matmul: 7,
    window: 12,
}
