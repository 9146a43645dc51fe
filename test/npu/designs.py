"""Pieces from which the simulator's tests write designs."""

import numpy as np

FOR_EVER = 2**63 - 1


def device(*parts, chip="npu1", columns=1):
    """Declares %sC for the shim of column C, %mC for its memory tile, and %cC_R for its cores."""
    tiles = [
        f"{name} = aie.tile({c}, {row})"
        for c in range(columns)
        for row, name in enumerate([f"%s{c}", f"%m{c}", *(f"%c{c}_{r}" for r in range(4))])
    ]
    return "\n".join([f"aie.device({chip}) {{", *tiles, *parts, "}"])


def layout(pairs):
    return "[" + ", ".join(f"<size = {size}, stride = {stride}>" for size, stride in pairs) + "]"


def fifo(name, producer, consumers, shape="16xi32", depth=2, to=None, into=None, attributes=""):
    to = f" dimensionsToStream {layout(to)}" if to else ""
    into = f" dimensionsFromStream {layout(into)}" if into else ""
    ends = ", ".join(f"%{tile}{into}" for tile in consumers.split())
    return (
        f"aie.objectfifo @{name}(%{producer}{to}, {{{ends}}}, {depth}) {{{attributes}}}"
        f" : !aie.objectfifo<memref<{shape}>>"
    )


def link(inputs, outputs, offsets=()):
    lists = [
        "[" + ", ".join(f"@{name}" for name in side.split()) + "]" for side in (inputs, outputs)
    ]
    where = f"{list(offsets)} []" if " " in inputs else f"[] {list(offsets)}"
    return f"aie.objectfifo.link {lists[0]} -> {lists[1]} ({where})"


def acquire(name, port, shape="16xi32", count=1):
    """Gives the objects the names %NAME, %NAME1, %NAME2 and so on."""
    view = f"!aie.objectfifosubview<memref<{shape}>>"
    return f"%{name}_view = aie.objectfifo.acquire @{name}({port}, {count}) : {view}\n" + "\n".join(
        f"%{name}{i or ''} = aie.objectfifo.subview.access %{name}_view[{i}]"
        f" : {view} -> memref<{shape}>"
        for i in range(count)
    )


def release(name, port, count=1):
    return f"aie.objectfifo.release @{name}({port}, {count})"


def loop(counter, count, *body, step=1):
    return "\n".join(
        [
            f"%{counter}_end = arith.constant {count} : index",
            f"%{counter}_step = arith.constant {step} : index",
            f"scf.for %{counter} = %zero to %{counter}_end step %{counter}_step {{",
            *body,
            "}",
        ]
    )


def core(tile, *body, times=FOR_EVER, attributes=""):
    start = f"aie.core(%{tile}) {{\n%zero = arith.constant 0 : index"
    return f"{start}\n{loop('time', times, *body)}\naie.end\n}} {{{attributes}}}"


def add(source, target, amount=1, count=16):
    """Scalar code for target = source + amount."""
    return loop(
        "i",
        count,
        f"%amount = arith.constant {amount} : i32",
        f"%x = memref.load %{source}[%i] : memref<{count}xi32>",
        "%y = arith.addi %x, %amount : i32",
        f"memref.store %y, %{target}[%i] : memref<{count}xi32>",
    )


def adder(tile, source, target, amount=1, count=16, **options):
    shape = f"{count}xi32"
    return core(
        tile,
        acquire(source, "Consume", shape),
        acquire(target, "Produce", shape),
        add(source, target, amount, count),
        release(source, "Consume"),
        release(target, "Produce"),
        **options,
    )


def sequence(*body, shapes=("64xi32", "64xi32"), name=""):
    """Its buffers are %x, %y and %z."""
    arguments = ", ".join(f"%{n}: memref<{shape}>" for n, shape in zip("xyz", shapes, strict=False))
    return "\n".join([f"aie.runtime_sequence {name}({arguments}) {{", *body, "}"])


def move(buffer, name, id, sizes=(64,), strides=(1,), offset=0, shape="64xi32", token=False):
    lists = [0, 0, 0, offset], [1, 1, 1, *sizes][-4:], [0, 0, 0, *strides][-4:]
    return (
        f"aiex.npu.dma_memcpy_nd(%{buffer}{''.join(map(str, lists))}) {{id = {id}, "
        f"metadata = @{name}, issue_token = {str(token).lower()}}} : memref<{shape}>"
    )


def wait(name):
    return f"aiex.npu.dma_wait {{symbol = @{name}}}"


def round_trip(count=64, results=None, element="i32"):
    """Sends %x to @in, and waits for %y from @out."""
    counts = count, results or count
    shapes = [f"{n}x{element}" for n in counts]
    return sequence(
        move("x", "in", 0, counts[:1], shape=shapes[0]),
        move("y", "out", 1, counts[1:], shape=shapes[1]),
        wait("out"),
        shapes=shapes,
    )


CORE_FIFOS = fifo("in", "s0", "c0_0") + "\n" + fifo("out", "c0_0", "s0")
INCREMENT = CORE_FIFOS + "\n" + adder("c0_0", "in", "out")
THROUGH_MEMORY = "\n".join([fifo("in", "s0", "m0"), fifo("out", "m0", "s0"), link("in", "out")])


def line_of(design, text, last=False):
    """Such as "design.mlir:12:"."""
    numbers = [i for i, line in enumerate(design.splitlines(), 1) if text in line]
    return f"design.mlir:{numbers[-1 if last else 0]}:"


def gather(array, pairs):
    """The elements that a layout reads, in its order."""
    places = np.zeros((), int)
    for size, stride in pairs:
        places = np.add.outer(places, np.arange(size) * stride)
    return array.ravel()[places.ravel()]


def vector_matmul(a, b, c, sizes, tiles, element):
    """%c += %a x %b on grids of tiles, with a block of 4 x 2 tiles of sums in registers."""
    (m, k, n), (r, s, t) = sizes, tiles
    wide, extend = ("f32", "extf") if element == "bf16" else ("i32", "extsi")
    block = [(i, j) for i in range(4) for j in range(2)]
    sums = f"vector<{r}x{t}x{wide}>"

    def place(name, row, column, columns, count):
        """`row` and `column` are each a counter, and what to add to it."""
        index = f"((d0 + {row[1]}) * {columns} + d1 + {column[1]}) * {count}"
        return (
            f"%{name}_at = affine.apply affine_map<(d0, d1) -> ({index})>(%{row[0]}, %{column[0]})"
        )

    def load(name, buffer, total, rows, columns, of):
        flat = f"vector<{rows * columns}x{of}>"
        return (
            f"%{name}_flat = vector.load %{buffer}[%{name}_at] : memref<{total}x{of}>, {flat}\n"
            f"%{name} = vector.shape_cast %{name}_flat : {flat} to vector<{rows}x{columns}x{of}>"
        )

    def load_wide(name, buffer, total, rows, columns):
        shape = f"{rows}x{columns}"
        return (
            f"{load(name, buffer, total, rows, columns, element)}\n%{name}_wide = arith.{extend}"
            f" %{name} : vector<{shape}x{element}> to vector<{shape}x{wide}>"
        )

    maps = ", ".join(f"affine_map<(m, n, k) -> ({pair})>" for pair in ("m, k", "k, n", "m, n"))
    traits = f'{{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]}}'
    all_sums = ", ".join([sums] * 8)
    body = []
    for i, j in block:
        body.append(place(f"old{i}{j}", ("i", i), ("j", j), n // t, r * t))
        body.append(load(f"old{i}{j}", c, m * n, r, t, wide))
    carried = ", ".join(f"%sum{i}{j} = %old{i}{j}" for i, j in block)
    body.append(f"%one = arith.constant 1 : index\n%steps = arith.constant {k // s} : index")
    body.append(f"%new:8 = scf.for %k = %zero to %steps step %one iter_args({carried})")
    body.append(f"-> ({all_sums}) {{")
    for i in range(4):
        body.append(place(f"lhs{i}", ("i", i), ("k", 0), k // s, r * s))
        body.append(load_wide(f"lhs{i}", a, m * k, r, s))
    for j in range(2):
        body.append(place(f"rhs{j}", ("k", 0), ("j", j), n // t, s * t))
        body.append(load_wide(f"rhs{j}", b, k * n, s, t))
    for i, j in block:
        body.append(
            f"%next{i}{j} = vector.contract {traits} %lhs{i}_wide, %rhs{j}_wide, %sum{i}{j}"
            f" : vector<{r}x{s}x{wide}>, vector<{s}x{t}x{wide}> into {sums}"
        )
    body.append(f"scf.yield {', '.join(f'%next{i}{j}' for i, j in block)} : {all_sums}\n}}")
    flat = f"vector<{r * t}x{wide}>"
    for number, (i, j) in enumerate(block):
        body.append(f"%flat{i}{j} = vector.shape_cast %new#{number} : {sums} to {flat}")
        body.append(
            f"vector.store %flat{i}{j}, %{c}[%old{i}{j}_at] : memref<{m * n}x{wide}>, {flat}"
        )
    return loop("i", m // r, loop("j", n // t, *body, step=2), step=4)


def tiled(rows, columns, height, width):
    """The layout that turns a row-major matrix into a grid of tiles."""
    return [
        (rows // height, height * columns),
        (columns // width, width),
        (height, columns),
        (width, 1),
    ]


def array_matmul(size, block, tiles=(4, 8, 8), element="i8", chip="npu1", kernels=False):
    """z = x y on 4 x 4 cores, each of which holds one `block` of m x k x n at a time.

    Rows of cores share A, and columns share B and join their results. With `kernels`, the cores
    call outside functions, as AMD's designs do.
    """
    (m, k, n), (r, s, t) = block, tiles
    wide = "f32" if element == "bf16" else "i32"
    a, b, c = f"{m * k}x{element}", f"{k * n}x{element}", f"{m * n}x{wide}"
    parts = [
        f"func.func private @zero_{wide}(memref<{c}>)",
        f"func.func private @matmul_{element}_{wide}(memref<{a}>, memref<{b}>, memref<{c}>)",
    ]
    untiled = [(m // r, r * n), (r, t), (n // t, r * t), (t, 1)]
    for i in range(4):
        row, column = (
            " ".join(pattern.format(i, j) for j in range(4)) for pattern in ("c{1}_{0}", "c{0}_{1}")
        )
        parts += [
            fifo(f"hostA{i}", f"s{i}", f"m{i}", a),
            fifo(f"a{i}", f"m{i}", row, a, to=tiled(m, k, r, s)),
            link(f"hostA{i}", f"a{i}"),
            fifo(f"hostB{i}", f"s{i}", f"m{i}", b),
            fifo(f"b{i}", f"m{i}", column, b, to=tiled(k, n, s, t)),
            link(f"hostB{i}", f"b{i}"),
            *(fifo(f"sum{i}_{j}", f"c{i}_{j}", f"m{i}", c, depth=[1, 2]) for j in range(4)),
            fifo(f"hostC{i}", f"m{i}", f"s{i}", f"{4 * m * n}x{wide}", to=untiled),
            link(
                " ".join(f"sum{i}_{j}" for j in range(4)), f"hostC{i}", range(0, 4 * m * n, m * n)
            ),
        ]
    for i, j in np.ndindex(4, 4):
        names = lhs, rhs, sums = f"a{j}", f"b{i}", f"sum{i}_{j}"
        clear = loop(
            "e",
            m * n,
            f"%zeros = arith.constant dense<{'0.0' if wide == 'f32' else 0}> : vector<16x{wide}>",
            f"vector.store %zeros, %{sums}[%e] : memref<{c}>, vector<16x{wide}>",
            step=16,
        )
        multiply = vector_matmul(*names, block, tiles, element)
        if kernels:
            clear = f"func.call @zero_{wide}(%{sums}) : (memref<{c}>) -> ()"
            multiply = (
                f"func.call @matmul_{element}_{wide}(%{lhs}, %{rhs}, %{sums})"
                f" : (memref<{a}>, memref<{b}>, memref<{c}>) -> ()"
            )
        step = acquire(lhs, "Consume", a), acquire(rhs, "Consume", b), multiply
        done = release(lhs, "Consume"), release(rhs, "Consume")
        steps = loop("depth", size // k, *step, *done)
        parts.append(
            core(f"c{i}_{j}", acquire(sums, "Produce", c), clear, steps, release(sums, "Produce"))
        )

    shapes = [f"{size}x{size}x{of}" for of in (element, element, wide)]
    across, transfers = size // (4 * n), []
    for band, top in enumerate(range(0, size, 4 * m)):
        # Two bands are in flight, each with descriptors of its own.
        transfers += [wait(f"hostC{i}") for i in range(4) if band >= 2]
        for i in range(4):
            ids = range(3 * (band % 2), 6)
            patterns = [
                ("x", "A", (across, size // k, m, k), (0, k, size, 1), (top + i * m) * size),
                ("y", "B", (across, size // k, k, n), (4 * n, k * size, size, 1), i * n),
                ("z", "C", (across, 4, m, n), (4 * n, m * size, size, 1), top * size + i * n),
            ]
            for (buffer, name, *where), id, shape in zip(patterns, ids, shapes, strict=False):
                transfers.append(move(buffer, f"host{name}{i}", id, *where, shape))
    transfers += [wait(f"hostC{i}") for i in range(4)] * min(size // (4 * m), 2)
    return device(*parts, sequence(*transfers, shapes=shapes), chip=chip, columns=4)
