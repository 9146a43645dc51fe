"""The simulator and `bisect` run kernels thread by thread, and see what only threads can break."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from bisect_programs import save_largest_call
from cli.helpers import assert_error, random_array
from e2e.generator.program import draw_program
from harness import layers
from harness.matmul import Matmul

STAGED = Matmul(40, 40, 70).program()
STAGED_INPUTS = ["--input=40x70xf32=0.5", "--input=70x40xf32=0.25"]


def replace_barrier(code, number, text):
    parts = code.split("gpu.barrier")
    return "gpu.barrier".join(parts[: number + 1]) + text + "gpu.barrier".join(parts[number + 1 :])


@pytest.fixture
def staged(threads_of):
    code = threads_of(STAGED, "vulkan:rdna3")
    assert code.count("gpu.barrier") == 2
    return code


@pytest.fixture
def run_threads(stepwell):
    flags = ["--device=reference", *STAGED_INPUTS]
    return lambda code, status: stepwell("run", "-", *flags, input=code, status=status)


def test_the_code_of_threads_runs(staged, run_threads):
    assert "40x40xf32=[8.75 8.75 " in run_threads(staged, 0).stdout


@pytest.mark.parametrize("number", [0, 1])
def test_each_barrier_of_a_staged_matmul_is_needed(staged, run_threads, number):
    done = run_threads(replace_barrier(staged, number, ""), 1)
    assert_error(done, "race on shared memory: thread ", "with no barrier between")


def test_a_barrier_that_only_some_threads_reach(staged, run_threads):
    thread = re.search(r"threads\((%\w+)", staged)[1]
    branch = (
        f"%three = arith.constant 3 : index\n%some = arith.cmpi ult, {thread}, %three : index\n"
        "scf.if %some { gpu.barrier }"
    )
    assert_error(run_threads(replace_barrier(staged, 0, branch), 1), "waiting for the barrier")


def test_bisect_blames_the_pass_that_loses_a_barrier(stepwell, threads_of, staged):
    Path("before.mlir").write_text(threads_of(STAGED, "vulkan:rdna3", "gpu-lower-memory"))
    Path("right.mlir").write_text(staged)
    Path("wrong.mlir").write_text(replace_barrier(staged, 1, ""))
    assert "No culprit" in stepwell("bisect", "before.mlir", "right.mlir").stdout
    report = json.loads(stepwell("bisect", "before.mlir", "wrong.mlir", "--json", status=1).stdout)
    assert "race on shared memory" in report["culprit"]["reason"]


def assert_all_ran(report):
    assert "No culprit" in report, report
    skipped = set(re.findall(r"(\S+) +skipped: ", report))
    assert not any(name.startswith("gpu-") for name in skipped), report


@pytest.mark.parametrize(
    "number", [0, 1, *(pytest.param(number, marks=pytest.mark.long) for number in range(2, 100))]
)
def test_bisect_follows_a_random_program_to_the_device(on_lavapipe, number):
    program = draw_program(number)
    flags = ["--device=vulkan", *save_largest_call(program)]
    report = on_lavapipe("bisect", "-", *flags, input=program.text()).stdout
    assert_all_ran(report)
    assert re.search(r"machine-code +agrees", report), report


@pytest.mark.parametrize(
    ("row", "workload"),
    [("valhall", layers.softmax(5, 700)), ("rdna3", Matmul(33, 70, 50, "i8"))],
    ids=["softmax", "matmul"],
)
def test_bisect_needs_no_device(stepwell, row, workload):
    flags = ["--device=sim", f"--target=vulkan:{row}"]
    assert_all_ran(stepwell("bisect", "-", *flags, input=workload.program()).stdout)


def test_the_step_limit_is_for_each_workgroup(stepwell):
    words = ["run", "-", "--device=sim", "--input=64x1024xf32=1", "--input=64x1024xf32=2"]
    program = layers.add(64, 1024).program()
    stepwell(*words, "--step_limit=20000", "--expected_output=64x1024xf32=3", input=program)
    done = stepwell(*words, "--step_limit=200", input=program, status=1)
    assert_error(done, "raise --step_limit")


def test_valhall_loads_under_half_a_byte_for_each_multiply_add(threads_of):
    code = threads_of(Matmul(1024, 1024, 1024, "i8").program(), "vulkan:valhall")
    [loop] = re.findall(r"scf\.for .*?scf\.yield", code, re.S)
    loads = re.findall(r"\.load .*memref<\?xi(\d+)>(?:, vector<(\d+)x)?", loop)
    assert len(loads) == loop.count(".load ")
    loaded = sum(int(bits) // 8 * int(lanes or 1) for bits, lanes in loads)
    products = len(re.findall(r"arith\.muli .* : i32", loop))
    print(f"{loaded} bytes for {products} multiply-adds")
    assert 0 < loaded < products / 2


@pytest.mark.parametrize("size", [128, pytest.param(1024, marks=pytest.mark.long)])
def test_valhalls_i8_matmul_is_right(stepwell, size):
    a, b = random_array("i8", (2, size, size))
    np.save("a.npy", a)
    np.save("b.npy", b)
    flags = ["--input=@a.npy", "--input=@b.npy", "--output=@c.npy"]
    program = Matmul(size, size, size, "i8").program()
    stepwell("run", "-", "--device=sim", "--target=vulkan:valhall", *flags, input=program)
    np.testing.assert_array_equal(np.load("c.npy"), a.astype(np.float64) @ b.astype(np.float64))
