"""The property: any contraction, on any device and count of threads, agrees with `einsum`.

A case depends on its number alone, so `-k random_1234-` runs it again by itself. STEPWELL_SEED
draws a fresh set.
"""

import itertools
import math
import os
from dataclasses import replace

from e2e.cases import Group, seeded
from e2e.constants import KINDS
from e2e.contraction import LETTERS, Contraction
from e2e.devices import CPUS, GPUS, MATRIX_GPUS, THIS_CPU
from e2e.harness import parametrize_cases

QUICK_CASES, LONG_CASES, CASES_PER_MODULE = 80, 3000, 5
TYPES = [
    *["f32 f32 f32"] * 4,
    *["i8 i8 i32"] * 2,
    *["f64 f64 f64", "f16 f16 f32", "bf16 bf16 f32", "f32 f16 f32", "f16 f32 f32", "i32 i32 i32"],
    *["u8 u8 i32", "u8 i8 i32", "i16 i16 i32"],
]
# For each GPU with matrix instructions.
QUICK_NARROW, LONG_NARROW = 5, 300
NARROW_TYPES = [
    *["f16 f16 f32"] * 4,
    *["bf16 bf16 f32", "i8 i8 i32"] * 2,
    *["f32 f32 f32", "f16 f8E5M2 f32", "f8E4M3FN f8E4M3FN f32", "f8E4M3FNUZ f8E4M3FNUZ f32"],
]
# Keeps an emulated call under a second, and f32's rounding well below one term.
MAX_PRODUCTS, MAX_ELEMENTS, MAX_TERMS = 6_000_000, 400_000, 20_000


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def shuffled(rng, letters):
    return "".join(rng.permutation(list(letters)))


def subset(rng, letters, chance):
    return "".join(letter for letter in letters if rng.random() < chance)


def draw_indices(rng):
    batch = "bc"[: pick(rng, [0, 0, 0, 1, 1, 2])]
    rows = "mp"[: pick(rng, [0, 1, 1, 1, 1, 2])]
    columns = "nq"[: pick(rng, [0, 1, 1, 1, 1, 2])]
    sums = "klj"[: pick(rng, [1, 1, 1, 1, 2, 2, 3])]
    indices = [batch + rows + sums, batch + sums + columns, batch + rows + columns]
    return [shuffled(rng, letters) if rng.random() < 0.5 else letters for letters in indices]


def draw_size(rng):
    kind = rng.random()
    if kind < 0.12:
        return 0 if kind < 0.02 else 1
    if kind < 0.4:
        return 2 ** int(rng.integers(2, 10)) + int(rng.integers(-1, 2))
    return int(math.exp(rng.uniform(math.log(2), math.log(2500))))


def draw_sizes(rng, indices, fixed):
    """Draws the sizes that `fixed` lacks, until the work fits. All ones always does."""
    letters = [letter for letter in LETTERS if letter in "".join(indices)]
    sums = [letter for letter in letters if letter not in indices[2]]
    limits = [(letters, MAX_PRODUCTS), (sums, MAX_TERMS), *((x, MAX_ELEMENTS) for x in indices)]
    sizes = {letter: fixed.get(letter, draw_size(rng)) for letter in letters}
    for group, limit in limits:
        while math.prod(max(sizes[letter], 1) for letter in group) > limit:
            letter = pick(rng, [x for x in group if x not in fixed and sizes[x] > 1])
            sizes[letter] = (sizes[letter] + 1) // 2
    return sizes


def draw_contraction(rng, name):
    indices = draw_indices(rng)
    sizes = draw_sizes(rng, indices, {})
    types = pick(rng, TYPES)
    constants = {}
    if rng.random() < 0.3:
        position = pick(rng, [0, 1, 1])
        small = math.prod(sizes[letter] for letter in indices[position]) < 2000
        constants[position] = pick(rng, KINDS if small and "u" not in types else KINDS[1:])

    dynamic = subset(rng, sizes, pick(rng, [0, 0.5, 1]))
    static = {x for x in sizes if x not in dynamic or any(x in indices[i] for i in constants)}
    fixed = {letter: sizes[letter] for letter in static}
    more = [draw_sizes(rng, indices, fixed) for _ in range(2 if len(fixed) < len(sizes) else 0)]
    return Contraction(
        name,
        f"{indices[0]},{indices[1]}->{indices[2]}",
        [tuple(drawn.values()) for drawn in (sizes, *more)],
        types,
        dynamic,
        # `linalg.contract` extends both operands in the same way.
        op="generic" if types == "u8 i8 i32" else pick(rng, ["generic", "contract"]),
        accumulate=rng.random() < 0.3,
        constants=constants,
        loop_order=shuffled(rng, LETTERS),
    )


def draw_narrow_contraction(rng, name):
    """Always with rows and columns. Half have sizes that keep rows aligned."""
    indices = draw_indices(rng)
    while not all(letter in indices[2] for letter in "mn"):
        indices = draw_indices(rng)
    unit = pick(rng, [1, 1, 8, 16])
    sizes = {letter: int(rng.integers(1, 4)) for letter in LETTERS if letter in "".join(indices)}
    for letter in "mnk":
        longest = 1500 if letter == "k" and rng.random() < 0.1 else 150
        others = math.prod(sizes.get(x, 1) for x in {"m": "bp", "n": "cq", "k": "lj"}[letter])
        sizes[letter] = unit * math.ceil(rng.uniform(4, 5 + longest / others) / unit)
    return Contraction(
        name,
        f"{indices[0]},{indices[1]}->{indices[2]}",
        [tuple(sizes.values())],
        pick(rng, NARROW_TYPES),
        subset(rng, sizes, pick(rng, [0, 0, 0.4])),
        accumulate=rng.random() < 0.3,
        loop_order=shuffled(rng, LETTERS),
    )


def draw_narrow_modules(count):
    seed = os.environ.get("STEPWELL_SEED", "")
    for device, first in itertools.product(MATRIX_GPUS, range(0, count, CASES_PER_MODULE)):
        cases = [
            draw_narrow_contraction(seeded(seed, device.name, n), f"narrow_{n}").case()
            for n in range(first, first + CASES_PER_MODULE)
        ]
        yield Group(f"narrow_{first}", cases), replace(device, kernels=None)


def draw_modules(count):
    """Each module gets one CPU. Half of them get this machine's, and a GPU too."""
    seed = os.environ.get("STEPWELL_SEED", "")
    for index, first in enumerate(range(0, count, CASES_PER_MODULE)):
        numbers = range(first, first + CASES_PER_MODULE)
        cases = [draw_contraction(seeded(seed, n), f"random_{n}").case() for n in numbers]
        device = THIS_CPU if index % 2 else CPUS[(index // 2 + 1) % len(CPUS)]
        threads = (1, int(seeded(seed, "threads", index).integers(2, 10)))
        group = Group(f"random_{first}", cases)
        yield group, replace(device, threads=threads, kernels=None)
        if index % 2:
            yield group, replace(GPUS[index // 2 % len(GPUS)], kernels=None)


def pytest_generate_tests(metafunc):
    count, narrow = QUICK_CASES, QUICK_NARROW
    if metafunc.config.getoption("--long"):
        count, narrow = LONG_CASES, LONG_NARROW
    modules = [*draw_modules(count), *draw_narrow_modules(narrow)]
    metafunc.parametrize(*parametrize_cases(modules).args)


def test_random_contraction(check_case, group, case, device):
    check_case(group, case, device)
