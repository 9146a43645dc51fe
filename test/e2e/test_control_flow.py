"""Tensors under control flow: their values, the order of commands, and the memory they take."""

import re

import numpy as np
import pytest

from e2e.cases import Call, Case, Group, module_source, seeded
from e2e.control_flow import random_case
from e2e.harness import check_calls, on_every_device
from e2e.tensors import Expected

CASES = [random_case(seed) for seed in range(16)]
SWEEP = [range(first, first + 50) for first in range(100, 1100, 50)]


@on_every_device(Group("control_flow", CASES))
def test_random_program(check_case, group, case, device):
    check_case(group, case, device)


def reverse_unordered_commands(text):
    """Runs the commands between two fences last first, as a device may."""
    lines, commands, frees = [], [], []
    for line in text.splitlines():
        if re.match(r"\s*(sw\.dispatch|memref\.copy) ", line):
            commands.append(line)
        elif "memref.dealloc" in line:
            frees.append(line)
        else:
            if re.search(r"sw\.(fence|wait|expect)|scf\.|return|^\s*}", line):
                lines += commands[::-1] + frees
                commands, frees = [], []
            lines.append(line)
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "seeds",
    [range(16, 32), *(pytest.param(seeds, marks=pytest.mark.long) for seeds in SWEEP)],
    ids=str,
)
def test_fences_and_frees_suffice(harness, stepwell_run, tmp_path, seeds):
    cases = [random_case(seed) for seed in seeds]
    source = tmp_path / "program.mlir"
    source.write_text(module_source(cases))
    stream = harness.compile(source, tmp_path / "stream.mlir", "--compile-to=stream")
    text = stream.read_text()
    stream.write_text(reverse_unordered_commands(text))
    assert stream.read_text() != text
    module = harness.compile(stream, tmp_path / "reversed.swm", "--compile-from=stream")
    for case in cases:
        check_calls(stepwell_run, module, case, tmp_path, threads=(1,))


def long_function():
    """Enough host code to be compiled without optimisation, with f16 arithmetic among it."""
    steps, vector = 150, "tensor<?xf16>"
    lines = [f"func.func @long_host_code(%t0: {vector}) -> {vector} {{"]
    lines += [f"%c{i} = arith.constant {i} : index" for i in range(4)]
    for i in range(steps):
        lines += [
            f"%x{i} = tensor.extract %t{i}[%c{i % 3}] : {vector}",
            f"%y{i} = tensor.extract %t{i}[%c3] : {vector}",
            f"%z{i} = arith.addf %x{i}, %y{i} : f16",
            f"%t{i + 1} = tensor.insert %z{i} into %t{i}[%c{(i + 1) % 3}] : {vector}",
        ]
    lines.append(f"return %t{steps} : {vector} }}")

    def calls():
        start = seeded("long").random(4).astype(np.float16)
        t = start.copy()
        for i in range(steps):
            t[(i + 1) % 3] = t[i % 3] + t[3]
        yield Call([start], [Expected(t.astype(np.float64), "f16")])

    return Case("long_host_code", lambda: "\n".join(lines), calls)


@on_every_device(Group("long_host_code", [long_function()], kernel="plain"))
def test_long_host_code(check_case, group, case, device):
    check_case(group, case, device)
