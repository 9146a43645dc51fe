"""Seeded programs that pass tensors through branches, loops and globals in every way they can.

Each statement is written as text and as a Python function of the variables, in which tensors are
values. The arithmetic is exact, and lets any wrong element show in the results.
"""

import itertools

import numpy as np

from e2e.cases import Call, Case, seeded
from e2e.tensors import Expected

SIZE = 6
STATIC, DYNAMIC = f"tensor<{SIZE}xi32>", "tensor<?xi32>"
MIX = """linalg.generic {{indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>],
    iterator_types = ["parallel", "reduction"]}} ins({source} : {source_type})
    outs({into} : {type}) {{
  ^bb0(%x: i32, %sum: i32):
    %row = linalg.index 0 : index
    %column = linalg.index 1 : index
    %mask = arith.xori %row, %column : index
    %weight = arith.index_cast %mask : index to i32
    %mixed = arith.xori %x, %weight : i32
    %next = arith.addi %sum, %mixed : i32
    linalg.yield %next : i32
  }} -> {type}"""


def mix(source, into):
    weights = np.arange(len(into))[:, None] ^ np.arange(len(source))
    return (into + (source ^ weights).sum(1)).astype(np.int32)


def run(steps, values):
    for step in steps:
        step(values)


class Program:
    """A function of two tensors and a count, which repeats a random body that many times."""

    def __init__(self, seed):
        self.rng = seeded("control flow", seed)
        self.name = f"flow{seed}"
        self.type = DYNAMIC if seed % 2 else STATIC
        self.globals = [f"@{self.name}_state{i}" for i in range(2)]
        self.numbers = itertools.count()
        self.lines, self.steps, self.pool = [], [], ["%a", "%b"]
        self.statements(3, depth=1)
        self.for_loop(0, "%n")
        self.statements(4, depth=1)
        self.results = [*self.pick(3), *map(self.load, self.globals)]

    def fresh(self):
        return f"%v{next(self.numbers)}"

    def pick(self, count):
        """Mostly recent values, so that chains form, and others die."""
        return [self.pool[-min(self.rng.geometric(0.4), len(self.pool))] for _ in range(count)]

    def define(self, text, function, *operands):
        name = self.fresh()
        self.lines.append(f"{name} = {text}")
        self.steps.append(lambda v: v.update({name: function(*(v[x] for x in operands))}))
        return name

    def index(self, number):
        return self.define(f"arith.constant {number} : index", lambda: number)

    def element(self, tensor):
        at = self.index(int(self.rng.integers(2)))
        return self.define(
            f"tensor.extract {tensor}[{at}] : {self.type}", lambda t, i: t[i], tensor, at
        )

    def below(self, limit):
        """An index that depends on the data."""
        x, divisor = self.element(*self.pick(1)), self.index(limit)
        wide = self.define(f"arith.index_castui {x} : i32 to index", lambda x: int(x) % 2**32, x)
        return self.define(f"arith.remui {wide}, {divisor} : index", lambda x: x % limit, wide)

    def widen(self, tensor):
        return self.define(f"tensor.cast {tensor} : {STATIC} to {self.type}", lambda t: t, tensor)

    def mixed(self, source, into, of_type):
        text = MIX.format(source=source, source_type=self.type, into=into, type=of_type)
        return self.define(text, mix, source, into)

    def load(self, name):
        return self.widen(self.load_static(name))

    def load_static(self, name):
        return self.define(f"util.global.load {name} : {STATIC}", lambda t: t, name)

    def new(self):
        size, sizes = self.index(SIZE), ""
        if self.type == DYNAMIC:
            if self.rng.integers(2):
                x, two = self.below(5), self.index(2)
                size = self.define(f"arith.addi {x}, {two} : index", lambda x: x + 2, x)
            else:
                like, zero = *self.pick(1), self.index(0)
                size = self.define(f"tensor.dim {like}, {zero} : {DYNAMIC}", len, like)
            sizes = size
        number = int(self.rng.integers(100))
        fill = self.define(f"arith.constant {number} : i32", lambda: number)
        empty = self.define(f"tensor.empty({sizes}) : {self.type}", lambda n: n, size)
        text = f"linalg.fill ins({fill} : i32) outs({empty} : {self.type}) -> {self.type}"
        filled = self.define(text, lambda n: np.full(n, number, np.int32), empty)
        self.pool.append(self.mixed(*self.pick(1), filled, self.type))

    def update(self):
        into, source = self.pick(2)
        self.pool.append(self.mixed(source, into, self.type))

    def update_reshaped(self):
        def insert(tensor, x):
            return np.concatenate([tensor[:1], [x], tensor[2:]]).astype(np.int32)

        into, source = self.pick(2)
        x, zero, one = self.element(source), self.index(0), self.index(1)
        wide, size = self.type.replace("<", "<1x"), SIZE
        if self.type == DYNAMIC:
            size = self.define(f"tensor.dim {into}, {zero} : {DYNAMIC}", len, into)
        text = f"tensor.expand_shape {into} [[0, 1]] output_shape [1, {size}] : {self.type} into"
        row = self.define(f"{text} {wide}", lambda t: t, into)
        row = self.define(f"tensor.insert {x} into {row}[{zero}, {one}] : {wide}", insert, row, x)
        text = f"tensor.collapse_shape {row} [[0, 1]] : {wide} into {self.type}"
        self.pool.append(self.define(text, lambda t: t, row))

    def constant(self):
        values = self.rng.integers(100, size=SIZE).astype(np.int32)
        text = f"arith.constant dense<{values.tolist()}> : {STATIC}"
        self.pool.append(self.widen(self.define(text, lambda: values)))

    def read_global(self):
        self.pool.append(self.load(self.rng.choice(self.globals)))

    def write_global(self):
        name, (value,) = self.rng.choice(self.globals), self.pick(1)
        if self.type == DYNAMIC or self.rng.integers(2):
            old = self.load_static(name if self.rng.integers(4) else self.globals[0])
            value = self.mixed(value, old, STATIC)
            self.pool.append(self.widen(value))
            self.statements(self.rng.integers(2), depth=3)
        self.lines.append(f"util.global.store {value}, {name} : {STATIC}")
        self.steps.append(lambda v: v.update({name: v[value]}))

    def region(self, depth, arguments, count):
        """Returns its steps, and `count` tensors for it to end with."""
        outer = self.steps, self.pool
        self.steps, self.pool = [], self.pool + arguments
        self.statements(self.rng.integers(5), depth + 1)
        leaving = self.pick(count) if self.rng.integers(2) else (self.pool * 3)[-count:]
        steps, (self.steps, self.pool) = self.steps, outer
        return steps, leaving

    def typed(self, names):
        return f"{', '.join(names)} : {self.types(names)}"

    def types(self, names):
        return ", ".join([self.type] * len(names))

    def names(self, count):
        return [self.fresh() for _ in range(count)]

    def branch(self, depth):
        count, coin, zero = self.rng.integers(1, 4), self.below(2), self.index(0)
        test = self.define(f"arith.cmpi eq, {coin}, {zero} : index", lambda x: x == 0, coin)
        results, sides = self.names(count), []
        self.lines.append(f"{', '.join(results)} = scf.if {test} -> ({self.types(results)}) {{")
        for ending in ("} else {", "}"):
            sides.append(self.region(depth, [], count))
            self.lines.append(f"scf.yield {self.typed(sides[-1][1])} {ending}")

        def step(v):
            steps, leaving = sides[0 if v[test] else 1]
            run(steps, v)
            bind(v, results, leaving)

        self.steps.append(step)
        self.pool += results

    def for_loop(self, depth, trips=None):
        trips, zero, one = trips or self.below(4), self.index(0), self.index(1)
        count = self.rng.integers(1, 4)
        first, arguments, results = self.pick(count), self.names(count), self.names(count)
        self.lines.append(
            f"{', '.join(results)} = scf.for {self.fresh()} = {zero} to {trips} step {one} "
            f"iter_args({assignments(arguments, first)}) -> ({self.types(first)}) {{"
        )
        steps, leaving = self.region(depth, arguments, count)
        self.lines.append(f"scf.yield {self.typed(leaving)} }}")

        def step(v):
            bind(v, arguments, first)
            for _ in range(v[trips]):
                run(steps, v)
                bind(v, arguments, leaving)
            bind(v, results, arguments)

        self.steps.append(step)
        self.pool += results

    def while_loop(self, depth):
        trips, zero, one = self.below(4), self.index(0), self.index(1)
        before, after = (self.names(self.rng.integers(1, 3)) for _ in range(2))
        first, results = self.pick(len(before)), self.names(len(after))
        i, j, more, k, unused = self.names(5)
        self.lines.append(
            f"{', '.join([*results, unused])} = scf.while "
            f"({assignments([*before, i], [*first, zero])}) : "
            f"({self.types(before)}, index) -> ({self.types(after)}, index) {{"
        )
        head, passed = self.region(depth, before, len(after))
        self.lines += [
            f"{more} = arith.cmpi slt, {i}, {trips} : index",
            f"scf.condition({more}) {', '.join(passed)}, {i} : {self.types(passed)}, index",
            "} do {",
            f"^bb0({''.join(f'{name}: {self.type}, ' for name in after)}{j}: index):",
        ]
        tail, leaving = self.region(depth, after, len(before))
        self.lines += [
            f"{k} = arith.addi {j}, {one} : index",
            f"scf.yield {', '.join(leaving)}, {k} : {self.types(leaving)}, index }}",
        ]

        def step(v):
            bind(v, before, first)
            run(head, v)
            for _ in range(v[trips]):
                bind(v, after, passed)
                run(tail, v)
                bind(v, before, leaving)
                run(head, v)
            bind(v, results, passed)

        self.steps.append(step)
        self.pool += results

    def statements(self, count, depth):
        plain = [self.new, self.new, self.update, self.update, self.update_reshaped]
        plain += [self.constant, self.read_global, self.write_global]
        nested = [self.branch, self.branch, self.for_loop, self.while_loop] if depth < 3 else []
        for choice in self.rng.integers(len(plain) + len(nested), size=count):
            if choice < len(plain):
                plain[choice]()
            else:
                nested[choice - len(plain)](depth)

    def source(self):
        start = f"dense<{list(range(SIZE))}> : {STATIC}"
        return "\n".join(
            [
                *(f"util.global private mutable {name} = {start}" for name in self.globals),
                f"func.func @{self.name}(%a: {self.type}, %b: {self.type}, %count: tensor<i32>)",
                f"    -> ({self.types(self.results)}) {{",
                "%narrow = tensor.extract %count[] : tensor<i32>",
                "%n = arith.index_cast %narrow : i32 to index",
                *self.lines,
                f"return {self.typed(self.results)} }}",
            ]
        )

    def call(self, trips):
        rng = seeded(self.name, trips)
        sizes = rng.integers(2, 8, 2) if self.type == DYNAMIC else (SIZE, SIZE)
        a, b = (rng.integers(1000, size=size).astype(np.int32) for size in sizes)
        values = {"%a": a, "%b": b, "%n": trips}
        values.update(dict.fromkeys(self.globals, np.arange(SIZE, dtype=np.int32)))
        run(self.steps, values)
        return Call(
            [a, b, np.array(trips, np.int32)],
            [Expected(values[name].astype(np.int64), "i32") for name in self.results],
        )


def bind(values, names, sources):
    values.update(dict(zip(names, [values[source] for source in sources], strict=True)))


def assignments(names, values):
    return ", ".join(f"{name} = {value}" for name, value in zip(names, values, strict=True))


def random_case(seed):
    return Case(
        f"flow{seed}", lambda: Program(seed).source(), lambda: map(Program(seed).call, (0, 1, 5))
    )
