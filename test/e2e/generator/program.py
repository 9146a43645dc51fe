"""A whole random function: steps, the control flow around them, and its results."""

import os
import re
from dataclasses import dataclass, replace

from e2e.generator import computations, movements, scalars
from e2e.generator.bounds import require
from e2e.generator.builder import (
    INNER_ELEMENTS,
    ORACLE,
    OURS,
    Builder,
    Value,
    either,
    fixed,
    join,
    same_sizes,
    typed,
)


def add_steps(p, count):
    steps = computations.STEPS | movements.STEPS | (CONTROL if p.depth < 2 else {})
    while count:
        count -= p.attempt(p.rng.choices(list(steps), list(steps.values()))[0])


def successor(p, x):
    """Some steps, and then a new tensor of the type of `x` that depends on them if it can."""
    known = len(p.pool)
    p.pool.append(x)
    add_steps(p, p.rng.randint(0, 3))
    fits = [v for v in p.pool[known:] if v.element == x.element and same_sizes(v.shape, x.shape)]
    last = p.pool[-1]
    if last is fits[-1] or last.element in INNER_ELEMENTS:
        return p.cast(fits[-1], x.shape)
    element = "f32" if last.is_float else "i32"
    total = computations.reduce_along(
        p, last, range(last.rank), "add", p.fill([], p.constant(0, element))
    )
    total = p.extract(total, [])
    return p.cast(p.map(lambda v: scalars.combine(p, v, total), x.element, fits[-1]), x.shape)


def branch(p):
    x, name, results = p.pick(), p.name(), []
    for opening, closing in [
        (f"{name} = scf.if {movements.condition(p)} -> {x.type} {{", "}"),
        ("else {", "}"),
    ]:
        with p.region(opening, closing):
            results.append(successor(p, x))
            p.write(f"scf.yield {typed(results[-1:])}")
    return replace(x, name=name, bounds=either(*results))


def wrapped(p, x):
    return p.map(lambda v: scalars.wrap(p, v), x.element, x) if x.is_float else x


def loop(p):
    first = wrapped(p, p.pick())
    initial = [first]
    if p.chance(0.4):
        initial.append(wrapped(p, p.cast(p.operand(first.shape, first.element), first.shape)))
    carried, results = ([replace(v, name=p.name()) for v in initial] for _ in range(2))
    zero, one, end = p.index(fixed(0)), p.index(fixed(1)), p.index(p.up_to(fixed(4)))
    i, types = Value(p.name(), "index"), join(v.type for v in initial)
    starts = join(f"{x} = {v}" for x, v in zip(carried, initial, strict=True))

    def step(values):
        p.pool += values
        new = successor(p, values[0])
        if p.chance(0.5):
            new = p.map(lambda v: scalars.combine(p, v, i), new.element, new)
        # Two values change places.
        return [*values[1:], wrapped(p, new)]

    if p.chance(0.6):
        opening = f"scf.for {i} = {zero} to {end} step {one} iter_args({starts}) -> ({types})"
        with p.region(f"{join(results)} = {opening} {{"):
            p.write(f"scf.yield {typed(step(carried))}")
        return results
    counter = Value(p.name(), "index")
    opening = f"scf.while ({counter} = {zero}, {starts}) : (index, {types}) -> (index, {types})"
    with p.region(f"{p.name()}, {join(results)} = {opening} {{"):
        p.write(
            f"scf.condition({scalars.compare(p, counter, end, 'slt')}) {typed([counter, *carried])}"
        )
    carried = [replace(v, name=p.name()) for v in initial]
    with p.region("do {"):
        p.write(f"^bb0({join(f'{v}: {v.type}' for v in [i, *carried])}):")
        p.write(f"scf.yield {typed([scalars.binary(p, 'addi', i, one), *step(carried)])}")
    return results


def row_by_row(p):
    """Updates a tensor in place, a slice at a time."""
    x = p.pick(lambda v: v.rank > 1 and v.shape[0].most < 20 and v.shape[0].least > 0)
    require(all(size.most > 0 for size in x.shape))
    x = wrapped(p, x)
    i, whole, result = (
        Value(p.name(), "index"),
        replace(x, name=p.name()),
        replace(x, name=p.name()),
    )
    sizes = f"{p.mixed([fixed(1), *x.shape[1:]])} {[1] * x.rank}"
    zero, one, end = p.index(fixed(0)), p.index(fixed(1)), p.index(x.shape[0])
    is_parallel = p.chance(0.4)
    if is_parallel:
        opening = f"scf.forall ({i}) in ({end}) shared_outs({whole} = {x})"
    else:
        opening = f"scf.for {i} = {zero} to {end} step {one} iter_args({whole} = {x})"
    with p.region(f"{result} = {opening} -> ({x.type}) {{"):
        # A sequential loop may read the row that it last wrote.
        source = (
            i
            if is_parallel or p.chance(0.5)
            else scalars.binary(p, "subi", scalars.binary(p, "maxsi", i, one), one)
        )
        zeros = ", 0" * (x.rank - 1)
        text = f"tensor.extract_slice {whole}[{source}{zeros}] {sizes} : {x.type} to $T"
        row = wrapped(p, successor(p, p.like(text, x, shape=[fixed(1), *x.shape[1:]])))
        text = f"insert_slice {row} into {whole}[{i}{zeros}] {sizes} : {row.type} into {x.type}"
        if is_parallel:
            p.write(f"scf.forall.in_parallel {{ tensor.parallel_{text} }}")
        else:
            p.write(f"scf.yield {typed([p.like(f'tensor.{text}', x)])}")
    return result


CONTROL = {branch: 3, loop: 4, row_by_row: 3}


@dataclass(frozen=True)
class Program:
    name: str
    lines: list
    # Each with its array in each call.
    arguments: list
    results: list

    def text(self, reader=OURS):
        arguments = join(f"{value}: {value.type}" for value, _ in self.arguments)
        attributes = "attributes {llvm.emit_c_interface} " if reader == ORACLE else ""
        types = join(value.type for value in self.results)
        lines = [f"func.func @{self.name}({arguments}) -> ({types}) {attributes}{{"]
        lines += [line for readers, line in self.lines if reader in readers]
        text = "\n".join([*lines, f"  return {typed(self.results)}", "}", ""])
        # Upstream has no code for the small floats. Their values here are exact in f16 as well.
        return re.sub(r"f[48]E\dM\d(FN)?", "f16", text) if reader == ORACLE else text


def draw_program(number, skipped=()):
    """STEPWELL_SEED gives another series. Leaving out steps makes a failing program smaller."""
    seed = f"{os.environ.get('STEPWELL_SEED', '')} {number}"
    p = Builder(seed)
    for step in range(p.rng.randint(1, 9)):
        p.rng.seed(f"{seed} {step}")
        if step not in skipped:
            add_steps(p, 1)
    if not p.pool:
        add_steps(p, 1)

    # What no op has read, and now and then what one has.
    text = "\n".join(line for _, line in p.lines if "tensor.dim" not in line)
    names = re.findall(r"%v\d+", text)
    results = [v for v in p.pool if v is p.pool[-1] or names.count(v.name) <= 1 or p.chance(0.12)]
    for i, value in enumerate(results):
        if value.element in INNER_ELEMENTS:
            results[i] = scalars.convert(p, value, "f32" if value.is_float else "i64")
        elif value.rank == 0 and value.element in ("f32", "i32") and p.chance(0.5):
            results[i] = p.extract(value, [])
    return Program(f"program_{number:04}", p.lines, p.arguments, results)
