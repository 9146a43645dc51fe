"""A pass that breaks a program at a random place in the pipeline is named, and no other is.

Whether a fault changes a result is decided without the interpreter: the program is compiled with
and without it, and both modules are run.
"""

import collections
import subprocess

import pytest

from bisect_programs import save_largest_call
from e2e.generator.program import draw_program
from e2e.tensors import Expected, is_float, widen

KINDS = {"wrong op", "loop bound", "offset", "dropped store", "swapped operands"}
# Only there to end a loop that a fault has made endless.
HANG_SECONDS = 20


def run_module(stepwell_run, module, inputs, program):
    """Returns the results, or None if the module fails, crashes or hangs."""
    paths = [f"result{i}.npy" for i in range(len(program.results))]
    argv = [*stepwell_run.argv, module, *inputs, *(f"--output=@{path}" for path in paths)]
    try:
        if subprocess.run(argv, capture_output=True, timeout=HANG_SECONDS).returncode != 0:
            return None
    except subprocess.TimeoutExpired:
        return None
    return [Expected(None, v.element).load(p) for v, p in zip(program.results, paths, strict=True)]


def differ(program, right, other):
    """By more than the program's own bound on its rounding."""
    return other is None or any(
        Expected(
            widen(x), v.element, 2 * v.bounds.error if is_float(v.element) else 0
        ).describe_mismatch(y)
        for v, x, y in zip(program.results, right, other, strict=True)
    )


@pytest.fixture
def try_fault(faulty, stepwell_run, verdict, tmp_path):
    """Plants fault `seed`. Returns its kind if it changes a result, and so has been found."""

    def try_fault(seed):
        program = draw_program(seed)
        (tmp_path / "p.mlir").write_text(program.text())
        inputs = save_largest_call(program)
        argv = [*faulty.argv, "compile", "p.mlir", f"--fault={seed}", "-o", "wrong.swm"]
        planting = subprocess.run(argv, capture_output=True, text=True)
        # Later passes rely on the shape of what they are given, and may refuse it.
        if planting.returncode != 0 or not planting.stderr:
            return None
        faulty("compile", "p.mlir", "-o", "right.swm")
        right = run_module(stepwell_run, "right.swm", inputs, program)
        assert right is not None
        changes = differ(program, right, run_module(stepwell_run, "wrong.swm", inputs, program))

        culprit = verdict("p.mlir", f"--fault={seed}", *inputs, tool=faulty)["culprit"]
        # It may also see a fault that machine code survives, such as a read out of bounds.
        if changes or culprit:
            assert culprit, (seed, planting.stderr)
            assert culprit["pass"] == "plant-fault", (seed, planting.stderr, culprit)
        print(seed, planting.stderr.strip(), "changes a result" if changes else "is harmless")
        return planting.stderr.split(": ")[1] if changes else None

    return try_fault


def test_a_few_faults(try_fault):
    assert sum(bool(try_fault(seed)) for seed in range(12)) >= 4


@pytest.mark.long
def test_hundreds_of_faults(try_fault):
    found = collections.Counter(filter(None, map(try_fault, range(400))))
    print(found)
    assert found.total() >= 100
    assert set(found) == KINDS
