"""What the interpreter reports of control flow, undefined values, threads and commands."""

import re

import numpy as np
import pytest

from cli.helpers import MATMUL, MATMUL_INPUTS, MATMUL_OUTPUT, assert_error


@pytest.fixture
def run(stepwell):
    return lambda program, *flags, status=0: stepwell(
        "run", "-", "--device=reference", *flags, input=program, status=status
    )


def returning(result, body):
    """The body is line 2, and the return line 3. `%x` is to be given."""
    return f"func.func @f(%x: i32) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


POISONED = "%p = ub.poison : i32 "
BRANCH = "%r = scf.if %c -> i32 { scf.yield %x : i32 } else { scf.yield %x : i32 }"


@pytest.mark.parametrize(
    ("body", "line", "phrase"),
    [
        ("%r = ub.poison : i32", 3, "reaches result 0"),
        (POISONED + "%r = arith.addi %p, %x : i32", 3, "reaches result 0"),
        ("%r = arith.shli %x, %x : i32", 3, "first poison came from <stdin>:2:"),
        ("%r = arith.muli %x, %x overflow<nsw> : i32", 3, "first poison came from <stdin>:2:"),
        (POISONED + "%c = arith.cmpi eq, %p, %x : i32 " + BRANCH, 2, "reaches a branch"),
        (POISONED + "cf.switch %p : i32, [default: ^a(%x : i32), 1: ^a(%p : i32)] ^a(%r: i32):", 2,
         "reaches a branch"),
        (POISONED + "%r = scf.for %i = %x to %p step %x iter_args(%s = %x) -> i32 : i32 "
         "{ scf.yield %s : i32 }", 2, "a loop's bound"),
        ("%z = arith.subi %x, %x : i32 %r = arith.divsi %x, %z : i32", 2, "zero"),
    ],
)  # fmt: skip
def test_undefined_values_are_reported_where_they_matter(run, body, line, phrase):
    error = run(returning("i32", body), "--input=100000", status=1).stderr
    assert f"<stdin>:{line}:" in error
    assert phrase in error


@pytest.mark.parametrize(
    "body",
    [
        POISONED + "%t = arith.constant true %r = arith.select %t, %x, %p : i32",
        "%e = tensor.empty() : tensor<2xi32> %i = arith.constant 1 : index "
        "%t = tensor.insert %x into %e[%i] : tensor<2xi32> "
        "%r = tensor.extract %t[%i] : tensor<2xi32>",
    ],
)
def test_undefined_values_may_be_passed_around(run, body):
    assert "i32=7" in run(returning("i32", body), "--input=7").stdout


def test_the_first_undefined_element_of_a_result_is_named(run):
    body = (
        "%e = tensor.empty() : tensor<2x3xi32> %s = tensor.splat %x : tensor<2x2xi32> "
        "%r = tensor.insert_slice %s into %e[0, 0] [2, 2] [1, 1]"
        " : tensor<2x2xi32> into tensor<2x3xi32>"
    )
    error = run(returning("tensor<2x3xi32>", body), "--input=1", status=1).stderr
    assert "at index [0, 2] of sizes [2, 3]" in error


def test_the_step_limit_ends_a_loop_and_can_be_raised(run):
    program = returning(
        "i32",
        "%one = arith.constant 1 : i32 %zero = arith.constant 0 : i32 "
        "%r = scf.while (%n = %x) : (i32) -> i32 { %c = arith.cmpi ne, %n, %zero : i32 "
        "scf.condition(%c) %n : i32 } do { ^bb0(%n: i32): %m = arith.subi %n, %one : i32 "
        "scf.yield %m : i32 }",
    )
    error = run(program, "--input=1000", "--step_limit=1000", status=1).stderr
    assert "<stdin>:2:" in error
    assert "raise --step_limit" in error
    assert "i32=0" in run(program, "--input=1000", "--step_limit=10000").stdout


def test_endless_recursion_is_an_error(run):
    program = returning("i32", "%r = func.call @f(%x) : (i32) -> i32")
    assert "calls nest deeper" in run(program, "--input=1", status=1).stderr


def test_an_unknown_op_is_named_before_anything_runs(run):
    body = 'vector.print str "started" %r = spirv.IAdd %x, %x : i32'
    done = run(returning("i32", body), "--input=1", status=1)
    assert "spirv.IAdd" in done.stderr
    assert "started" not in done.stdout


def tiles(stride):
    return returning(
        "tensor<12xi32>",
        "%e = tensor.splat %x : tensor<12xi32> %s = tensor.splat %x : tensor<4xi32> "
        "%r = scf.forall (%i) in (3) shared_outs(%o = %e) -> tensor<12xi32> { "
        f"%at = affine.apply affine_map<(i) -> (i * {stride})>(%i) scf.forall.in_parallel {{ "
        "tensor.parallel_insert_slice %s into %o[%at] [4] [1]"
        " : tensor<4xi32> into tensor<12xi32> } }",
    )


def test_parallel_iterations_may_not_overlap(run):
    run(tiles(4), "--input=1")
    error = run(tiles(3), "--input=1", status=1).stderr
    assert re.search(r"iteration \[0\] and iteration \[1\] overlap, .* element 3 of", error)


def reversal(barrier="gpu.barrier", row="%b"):
    """Each workgroup reverses its row through shared memory."""
    return f"""func.func @f(%in: memref<3x8xi32>, %out: memref<3x8xi32>) {{
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %c7 = arith.constant 7 : index
      %c8 = arith.constant 8 : index
      gpu.launch blocks(%b, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
                 threads(%t, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1)
                 workgroup(%shared : memref<8xi32, #gpu.address_space<workgroup>>) {{
        %v = memref.load %in[%b, %t] : memref<3x8xi32>
        memref.store %v, %shared[%t] : memref<8xi32, #gpu.address_space<workgroup>>
        %some = arith.cmpi ult, %t, %c3 : index
        {barrier}
        %other = arith.subi %c7, %t : index
        %w = memref.load %shared[%other] : memref<8xi32, #gpu.address_space<workgroup>>
        memref.store %w, %out[{row}, %t] : memref<3x8xi32>
        gpu.terminator
      }}
      return
    }}"""


@pytest.fixture
def rows(tmp_path):
    array = np.random.default_rng(5).integers(-99, 99, (3, 8), np.int32)
    np.save(tmp_path / "x.npy", array)
    return array, [f"--input=@{tmp_path}/x.npy", "--input=3x8xi32=0"]


def test_threads_meet_at_a_barrier(run, rows, tmp_path):
    array, flags = rows
    run(reversal(), *flags, "--output=", f"--output=@{tmp_path}/y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), array[:, ::-1])


@pytest.mark.parametrize(
    ("program", "phrase"),
    [
        (reversal("scf.if %some { gpu.barrier }"), "threads 0-2 waiting for the barrier"),
        (reversal(row="%by"), "writes of workgroup [0, 0, 0] and workgroup [1, 0, 0] overlap"),
        (reversal(""), "race on shared memory: thread 3 reads element 4 and thread 4 writes it"),
    ],
    ids=["divergent barrier", "overlap", "no barrier"],
)
def test_faults_of_threads(run, rows, program, phrase):
    assert phrase in run(program, *rows[1], status=1).stderr


def test_a_missing_fence_is_a_race(stepwell, run):
    program = """func.func @f(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
      %b = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>)
                         outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
      %c = linalg.matmul ins(%b, %b : tensor<4x4xf32>, tensor<4x4xf32>)
                         outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
      %d = linalg.matmul ins(%c, %c : tensor<4x4xf32>, tensor<4x4xf32>)
                         outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
      return %d : tensor<4x4xf32>
    }"""
    stream = stepwell("compile", "-", "--compile-to=stream", input=program).stdout
    flag = "--input=4x4xf32=0.5"
    assert run(stream, flag).stdout == run(program, flag).stdout
    error = run(stream.replace("sw.fence", "", 1), flag, status=1).stderr
    assert "no 'sw.fence' stands between them" in error


@pytest.mark.parametrize("phase", ["input", "flow", "stream"])
def test_the_ir_after_a_phase_runs(stepwell, run, phase):
    program = stepwell("compile", "-", f"--compile-to={phase}", input=MATMUL).stdout
    assert run(program, *MATMUL_INPUTS).stdout == MATMUL_OUTPUT


def test_the_device_takes_only_programs(stepwell, stepwell_run, run, tmp_path):
    module = tmp_path / "m.swm"
    stepwell("compile", "-", "-o", module, input=MATMUL)
    assert_error(stepwell("run", module, "--device=reference", status=1), "runs programs")
    assert_error(stepwell_run(module, "--device=reference", status=1), "only 'stepwell' has it")
    assert_error(run(MATMUL, "--target=cpu", status=1), "takes no --target")
    assert_error(stepwell("run", module, "--device=referee", status=1), "reference")
