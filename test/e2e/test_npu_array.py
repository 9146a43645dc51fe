"""What an NPU's array runs: right under any timing, and with the work on the cores.

A random case depends on its number alone. STEPWELL_SEED draws a fresh set.
"""

import json
import math
import os

import numpy as np
import pytest

from e2e.cases import Group, seeded
from e2e.contraction import LETTERS, Contraction
from e2e.devices import NPUS
from e2e.harness import check_calls, on_every_device
from e2e.layers import add, layered, moved, relu
from e2e.tensors import is_float
from e2e.test_convolutions import SAME, convolution, in_both_layouts
from e2e.test_fused_matmuls import matmul
from e2e.test_matrix_cores import ORDERS, contraction, to_bytes
from e2e.test_random_contractions import draw_indices, pick, shuffled

BYTES, SHORTS, WORDS, BFLOATS = TYPES = "i8 i8 i32", "i16 i16 i32", "i32 i32 i32", "bf16 bf16 f32"
QUICK_CASES, LONG_CASES = 12, 200


def rectify(layers, x):
    if is_float(x.element):
        return relu(layers, x)
    body = [f"%r = arith.maxsi %a, {layers.scalar(0, x.element)} : {x.element}"]
    return layers.map(x.letters, x.element, [x], body, lambda a: np.maximum(a, 0))


def biased(types, letters, weights="kn"):
    """Narrow sums do not wrap, so the reference's maximum is that of the true values."""

    def build(layers):
        y = matmul(layers, weights, types)
        bias = layers.input(letters, "f32" if types == BFLOATS else "i16")
        if types != BFLOATS:
            bias = layers.map(
                letters, "i32", [bias], ["%r = arith.extsi %a : i16 to i32"], lambda a: a
            )
        return rectify(layers, add(layers, y, bias))

    return build


def two_layers(layers):
    w = layers.input("np", "i8")
    return layers.contract(
        low_bytes(layers, matmul(layers, types=BYTES)), w, layers.fill("mp", "i32")
    )


def low_bytes(layers, x):
    body = ["%r = arith.trunci %a : i32 to i8"]
    return layers.map(x.letters, "i8", [x], body, lambda a: a.astype(np.int8).astype(np.int64))


def multiply_add(elements, letters=("mn", "mn", "mn")):
    def build(layers):
        inputs = [layers.input(*each) for each in zip(letters, elements.split(), strict=True)]
        body = [
            f"%{x}w = arith.extsi %{x} : {t.element} to i32"
            for x, t in zip("ab", inputs, strict=False)
        ]
        body += ["%p = arith.muli %aw, %bw : i32", "%r = arith.addi %p, %c : i32"]
        return layers.map("mn", "i32", inputs, body, lambda a, b, c: a * b + c)

    return build


def sum_of(element, count):
    def build(layers):
        total = layers.input("n", element)
        for _ in range(count - 1):
            total = add(layers, total, layers.input("n", element))
        return total

    return build


# Sizes are (m, n, k).
MATMULS = [
    *(contraction(f"bytes_{order}", order, [(72, 88, 200)], BYTES) for order in ORDERS),
    *(contraction(f"ragged_{t.split()[0]}", "nn", [(37, 67, 99)], t) for t in TYPES),
    contraction("many_tiles", "nt", [(1040, 72, 16)], BYTES),
    contraction("long_sum", "nn", [(16, 32, 4096)], BYTES),
    contraction("one_of_each", "nn", [(1, 1, 1)], SHORTS),
    contraction("unsigned", "nt", [(9, 20, 33)], "u8 i8 i32"),
    contraction("mixed", "nn", [(9, 20, 33)], "i16 i8 i32"),
    contraction("narrow_sums", "nn", [(9, 20, 700)], "i8 i8 i16"),
    contraction("accumulated", "nn", [(96, 64, 40)], BYTES, accumulate=True),
    contraction("batched", "bmk,bkn->bmn", [(67, 8, 16, 24)], BFLOATS),
    contraction("batch_inside", "mkb,knb->mnb", [(3, 10, 12, 14)], SHORTS),
    contraction("matvec", "mk,k->m", [(130, 77)], BYTES),
    contraction("weights", "nt", [(5, 70, 50)], BYTES, constants={1: "resource"}),
]
FUSED = [
    layered("bias", biased(BYTES, "n"), "mnk", [(128, 96, 160)]),
    layered("bias_of_bfloats", biased(BFLOATS, "n", "nk"), "mnk", [(37, 50, 70)]),
    layered("bias_of_rows", biased(BYTES, "m"), "mnk", [(70, 40, 24)]),
    layered("residual", biased(BFLOATS, "nm"), "mnk", [(40, 24, 56)]),
    layered("transposed", lambda g: moved(g, matmul(g, types=BYTES), "nm"), "mnk", [(24, 40, 8)]),
    layered("to_bytes", to_bytes, "mnk", [(64, 64, 2048)]),
    layered("two_layers", two_layers, "mnkp", [(20, 30, 40, 50)]),
]
# Sizes are (n, h, w, c, f, i, j).
CONVOLUTIONS = [
    *in_both_layouts("same", [(2, 7, 9, 16, 24, 3, 3)], types=BFLOATS, fused=True, **SAME),
    *in_both_layouts("pointwise", [(2, 7, 7, 70, 50, 1, 1)], types=BYTES, fused=True),
    *in_both_layouts("strided", [(1, 12, 19, 3, 2, 3, 3)], types=BYTES, stride=2),
    convolution("one_channel", "nhwc", "ijcf", "nhwcfij", [(1, 9, 9, 1, 8, 3, 3)], types=WORDS),
]
ELEMENTWISE = [
    layered("sum_of_two", sum_of("i8", 2), "n", [(70_001,)]),
    layered("sum_of_five", sum_of("i32", 5), "n", [(20_480,)]),
    layered("relu", lambda g: relu(g, g.input("mn")), "mn", [(33, 7)]),
    layered("multiply_add", multiply_add("i8 i8 i32"), "mn", [(50, 70)]),
    layered("scaled_rows", multiply_add("i16 i16 i32", ("mn", "n", "n")), "mn", [(300, 41)]),
]
GROUPS = {"matmuls": MATMULS, "fused": FUSED, "convolutions": CONVOLUTIONS, "maps": ELEMENTWISE}


def draw_case(rng, name):
    indices = draw_indices(rng)
    while not any(letter in indices[2] for letter in "mn"):
        indices = draw_indices(rng)
    unit = pick(rng, [1, 1, 8, 32])
    sizes = {letter: int(rng.integers(1, 4)) for letter in LETTERS if letter in "".join(indices)}
    for letter in (x for x in "mnk" if x in sizes):
        others = math.prod(sizes.get(x, 1) for x in {"m": "bp", "n": "cq", "k": "lj"}[letter])
        longest = pick(rng, [10, 100, 100, 400]) / others
        sizes[letter] = unit * math.ceil(rng.uniform(1, 2 + longest) / unit)
    return Contraction(
        name,
        f"{indices[0]},{indices[1]}->{indices[2]}",
        [tuple(sizes.values())],
        pick(rng, TYPES),
        accumulate=rng.random() < 0.3,
        loop_order=shuffled(rng, LETTERS),
    ).case()


def list_cases():
    for case in (case for cases in GROUPS.values() for case in cases):
        yield pytest.param(case, [None], id=case.name)
    for number in range(LONG_CASES):
        name = f"random_{os.environ.get('STEPWELL_SEED', '')}{number}"
        marks = [pytest.mark.long] * (number >= QUICK_CASES)
        yield pytest.param(draw_case(seeded(name), name), [1, 2, 3], id=name, marks=marks)


@pytest.mark.parametrize("device", NPUS, ids=lambda device: device.name)
@pytest.mark.parametrize(("case", "seeds"), list(list_cases()))
def test_on_the_array(harness, write_program, tmp_path, device, case, seeds):
    program, stats = write_program(case), tmp_path / "stats.json"
    for seed in seeds:
        flags = [f"--stats={stats}", *([f"--schedule-seed={seed}"] if seed else [])]

        def run(*words, flags=flags):
            done = harness.runner_for(device)(*words, *flags)
            # The host may only prepare operands.
            for line in done.stderr.splitlines():
                assert "runs on the CPU" not in line or "only moves" in line, line

        check_calls(run, program, case, tmp_path, device.threads)
        assert json.loads(stats.read_text())["cores_used"] > 0


@on_every_device(*(Group(f"array_{name}", cases, long=True) for name, cases in GROUPS.items()))
def test_elsewhere(check_case, group, case, device):
    check_case(group, case, device)
