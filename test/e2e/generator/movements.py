"""Steps that move elements: reshapes, slices, pads, concats, gathers and packs."""

from dataclasses import replace

import numpy as np

from e2e.generator import scalars
from e2e.generator.bounds import require
from e2e.generator.builder import (
    CALLS,
    Size,
    Value,
    derive,
    dims,
    either,
    fixed,
    join,
    same_sizes,
    type_of,
    typed,
    volume,
)
from e2e.generator.scalars import binary


def condition(p):
    """A scalar that differs between the calls, or that comes from a tensor."""
    if p.chance(0.3):
        x = p.pick(lambda v: v.is_exact and volume(v.shape).least > 0)
        return scalars.compare(p, p.extract(x, position(p, x)), p.scalar(x.element))
    given = p.argument("i32", None, [np.array(v, np.int32) for v in p.shuffled(range(CALLS))])
    return scalars.compare(p, given, p.constant(0, "i32"), "eq")


def position(p, x):
    return [p.index(p.up_to(derive(lambda n: n - 1, size))) for size in x.shape]


def transpose(p):
    x = p.pick(lambda v: v.rank > 1, inner=True)
    order = p.shuffled(range(x.rank))
    out = p.empty([x.shape[i] for i in order], x.element)
    text = f"linalg.transpose ins({typed([x])}) outs({typed([out])}) permutation = {order}"
    return p.like(text, x, shape=out.shape)


def broadcast(p):
    x = p.pick(lambda v: v.rank < 4, inner=True)
    i = p.rng.randint(0, x.rank)
    out = p.empty([*x.shape[:i], p.size(), *x.shape[i:]], x.element)
    text = f"linalg.broadcast ins({typed([x])}) outs({typed([out])}) dimensions = [{i}]"
    return p.like(text, x, shape=out.shape)


def cast(p):
    x = p.pick(inner=True)
    return p.cast(x, [Size(s.values, s.least == s.most and p.chance(0.5)) for s in x.shape])


def collapse(p):
    x = p.pick(lambda v: v.rank > 1, inner=True)
    # Upstream gives such a memref another type than the tensor.
    require(volume(x.shape).static or fixed(0) not in x.shape)
    groups = [[0]]
    for i in range(1, x.rank):
        if p.chance(0.4):
            groups.append([])
        groups[-1].append(i)
    shape = [volume([x.shape[i] for i in group]) for group in groups]
    return p.like(f"tensor.collapse_shape {x} {groups} : {x.type} into $T", x, shape=shape)


def factors(p, size):
    """Two sizes whose product is `size`, and which are static only if it is."""
    common = [n for n in range(1, 70) if all(value % n == 0 for value in size.values)]
    n = p.choose(common[1:-1] or common)
    return p.shuffled([fixed(n), derive(lambda value: value // n, size)])


def expand(p):
    x = p.pick(lambda v: 0 < v.rank < 5, inner=True)
    split = p.rng.randrange(x.rank)
    shape = [*x.shape[:split], *factors(p, x.shape[split]), *x.shape[split + 1 :]]
    groups = [[i] if i < split else [i + 1] if i > split else [i, i + 1] for i in range(x.rank)]
    text = f"tensor.expand_shape {x} {groups} output_shape {p.mixed(shape)} : {x.type} into $T"
    return p.like(text, x, shape=shape)


def reshape(p):
    x = p.pick(lambda v: v.rank > 0, inner=True)
    shape = factors(p, volume(x.shape))
    text = f"tensor.from_elements {join(p.index(size) for size in shape)} : $T"
    sizes = p.define(text, "index", [fixed(2)])
    return p.like(f"tensor.reshape {x}({sizes}) : ({x.type}, {sizes.type}) -> $T", x, shape=shape)


def place(p, whole, counts, strides):
    """The text of a slice with these sizes, somewhere inside `whole`."""
    offsets = []
    for size, count, stride in zip(whole, counts, strides, strict=True):
        require(size.most > 0 or not size.static)
        room = derive(
            lambda n, c, s=stride: n - 1 - (c - 1) * s if c else max(n - 1, 0), size, count
        )
        require(room.least >= 0)
        offsets.append(p.up_to(room))
    return f"{p.mixed(offsets)} {p.mixed(counts)} {strides}"


def draw_slice(p, x):
    strides = [p.choose([1, 1, 1, 1, 2, 3]) for _ in x.shape]
    limits = [
        derive(lambda n, s=s: -(-n // s), size) for size, s in zip(x.shape, strides, strict=True)
    ]
    counts = [limit if p.chance(0.5) else p.up_to(limit) for limit in limits]
    require(p.zero_share or volume(counts).least > 0)
    # Which unit dimensions were dropped is only clear if all were.
    shape = [count for count in counts if count != fixed(1)] if p.chance(0.5) else counts
    return counts, strides, shape


def slice_of(p, x, counts, strides, shape):
    text = f"tensor.extract_slice {x}{place(p, x.shape, counts, strides)} : {x.type} to $T"
    return p.like(text, x, shape=shape)


def extract_slice(p):
    x = p.pick(lambda v: v.rank > 0, inner=True)
    return slice_of(p, x, *draw_slice(p, x))


def insert_slice(p):
    x = p.pick(lambda v: v.rank > 0, inner=True)
    counts, strides, shape = draw_slice(p, x)
    if p.chance(0.5):
        piece = p.cast(p.operand(shape, x.element), shape)
    else:
        # It overlaps what it overwrites.
        piece = slice_of(p, x, counts, strides, shape)
        if p.chance(0.5):
            piece = p.map(lambda v: scalars.expression(p, [v], x.element), x.element, piece)
    where = place(p, x.shape, counts, strides)
    text = f"tensor.insert_slice {piece} into {x}{where} : {piece.type} into $T"
    return p.like(text, x, bounds=either(x, piece))


def insert(p):
    x = p.pick(lambda v: volume(v.shape).least > 0, inner=True)
    element = p.extract(x, position(p, x)) if p.chance(0.5) else p.scalar(x.element)
    text = f"tensor.insert {element} into {x}[{join(position(p, x))}] : $T"
    return p.like(text, x, bounds=either(x, element))


def pad_with(p, x, low, high, padding):
    """`padding` is a scalar, or computes one from a position."""
    shape = [
        derive(lambda *sizes: sum(sizes), *each) for each in zip(low, x.shape, high, strict=True)
    ]
    require(volume(shape).most <= p.most_elements * 4)
    name, at = p.name(), [Value(p.name(), "index") for _ in shape]
    opening = f"{name} = tensor.pad {x} low{p.mixed(low)} high{p.mixed(high)} {{"
    with p.region(opening, f"}} : {x.type} to {type_of(shape, x.element)}"):
        p.write(f"^bb0({join(f'{i}: index' for i in at)}):")
        padding = padding(at) if callable(padding) else padding
        p.write(f"tensor.yield {typed([padding])}")
    return Value(name, x.element, tuple(shape), either(x, padding))


def pad(p):
    x = p.pick(lambda v: v.rank > 0, inner=True)
    low, high = ([p.up_to(fixed(p.choose([0, 2, 9]))) for _ in x.shape] for _ in range(2))
    if p.chance(0.1):
        return pad_with(p, x, low, high, lambda at: scalars.convert(p, p.choose(at), x.element))
    return pad_with(p, x, low, high, p.scalar(x.element))


def concat(p):
    x = p.pick(lambda v: v.rank > 0, inner=True)
    axis = p.rng.randrange(x.rank)

    def without(shape):
        return shape[:axis] + shape[axis + 1 :]

    def another():
        if p.chance(0.6):
            return p.choose(
                [x]
                + [
                    v
                    for v in p.pool
                    if (v.element, v.rank) == (x.element, x.rank)
                    and same_sizes(without(v.shape), without(x.shape))
                ]
            )
        return p.source([*x.shape[:axis], p.size(), *x.shape[axis + 1 :]], x.element)

    pieces = p.shuffled([x] + [another() for _ in range(p.rng.randint(1, 2))])
    pieces = [p.cast(v, (*x.shape[:axis], v.shape[axis], *x.shape[axis + 1 :])) for v in pieces]
    shape = list(x.shape)
    shape[axis] = derive(lambda *sizes: sum(sizes), *(piece.shape[axis] for piece in pieces))
    for piece in pieces:
        x = replace(x, bounds=either(x, piece))
    text = f"tensor.concat dim({axis}) {join(pieces)} : ({join(v.type for v in pieces)}) -> $T"
    return p.like(text, x, shape=shape)


def gather(p):
    x = p.pick(lambda v: v.rank > 0 and volume(v.shape).least > 0, inner=True)
    axis, count = p.rng.randrange(x.rank), p.size()
    arrays = [
        p.data.integers(0, n, (c, 1), np.int32)
        for n, c in zip(x.shape[axis].values, count.values, strict=True)
    ]
    indices = p.argument("i32", [count, fixed(1)], arrays)

    def read(at):
        found = p.cast_to_index(p.extract(indices, [at[0], p.constant(0, "index")]))
        return p.extract(x, [*at[1 : axis + 1], found, *at[axis + 1 :]])

    def spell_out():
        return p.generate([count, *x.shape[:axis], *x.shape[axis + 1 :]], x.element, read)

    if p.chance(0.5):
        return spell_out()
    text = f"tensor.gather {x}[{indices}] gather_dims([{axis}]) : ({x.type}, {indices.type}) -> $T"
    return p.spelled_twice(text, spell_out)


def draw_tiling(p, shape):
    tiled = p.rng.sample(range(len(shape)), p.rng.randint(1, min(len(shape), 2)))
    tiles = [p.vary(lambda _: p.choose([1, 2, 3, 4, 8, 16]), static=p.chance(0.85)) for _ in tiled]
    order = p.shuffled(range(len(shape))) if p.chance(0.4) else list(range(len(shape)))
    outer = list(shape)
    for i, tile in zip(tiled, tiles, strict=True):
        outer[i] = derive(lambda n, t: -(-n // t), shape[i], tile)
    text = f"outer_dims_perm = {order} inner_dims_pos = {tiled} inner_tiles = {p.mixed(tiles)}"
    return tiled, tiles, order, [outer[i] for i in order] + tiles, text


def pack(p):
    x = p.pick(lambda v: 0 < v.rank < 4, inner=True)
    tiled, tiles, order, shape, tiling = draw_tiling(p, x.shape)
    high = [fixed(0)] * x.rank
    for i, tile in zip(tiled, tiles, strict=True):
        high[i] = derive(lambda n, t: -n % t, x.shape[i], tile)
    padding, out = p.scalar(x.element), p.empty(shape, x.element)

    def spell_out():
        padded = pad_with(p, x, [fixed(0)] * x.rank, high, padding)

        def read(at):
            indices = [at[order.index(i)] for i in range(x.rank)]
            for k, i in enumerate(tiled):
                first = binary(p, "muli", indices[i], p.dimension(out, x.rank + k))
                indices[i] = binary(p, "addi", first, at[x.rank + k])
            return p.extract(padded, indices)

        return p.generate(shape, x.element, read)

    is_padded = any(size.most for size in high) or p.chance(0.3)
    value = f"padding_value({typed([padding])}) " if is_padded else ""
    return p.spelled_twice(
        f"linalg.pack {x} {value}{tiling} into {out} : {x.type} -> $T", spell_out
    )


def unpack(p):
    model = p.pick(lambda v: 0 < v.rank < 4)
    tiled, _, order, shape, tiling = draw_tiling(p, model.shape)
    x = p.cast(p.operand(shape, model.element), shape)
    if p.chance(0.5):
        x = p.map(lambda v: scalars.expression(p, [v], x.element), x.element, x)

    def read(at):
        outer, inner = list(at), []
        for k, i in enumerate(tiled):
            tile = p.dimension(x, model.rank + k)
            outer[i] = binary(p, "divui", at[i], tile)
            inner.append(binary(p, "remui", at[i], tile))
        return p.extract(x, [outer[i] for i in order] + inner)

    text = f"linalg.unpack {x} {tiling} into {model} : {x.type} -> $T"
    return p.spelled_twice(text, lambda: p.generate(model.shape, x.element, read))


def reverse(p):
    x = p.pick(lambda v: v.rank > 0, inner=True)
    axis = p.rng.randrange(x.rank)

    def body(_):
        at = [p.define(f"linalg.index {i} : index", "index") for i in range(x.rank)]
        last = binary(p, "subi", p.dimension(x, axis), p.constant(1, "index"))
        at[axis] = binary(p, "subi", last, at[axis])
        return [p.extract(x, at)]

    # Over itself.
    return p.generic(x.shape, [], [(x, dims(range(x.rank)))], body)


STEPS = {
    transpose: 4,
    broadcast: 2,
    cast: 2,
    collapse: 4,
    expand: 4,
    reshape: 1,
    extract_slice: 6,
    insert_slice: 5,
    insert: 1,
    pad: 5,
    concat: 4,
    gather: 2,
    pack: 2,
    unpack: 2,
    reverse: 1,
}
