"""Tensors under control flow: their values, the order of commands, and the memory they take."""

import re

import pytest

from e2e.cases import Group, module_source
from e2e.control_flow import random_case
from e2e.harness import check_calls, on_every_device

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
