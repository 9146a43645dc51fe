"""What a chip or its driver cannot do is worked around or refused, and never wrong."""

import re

import numpy as np
import pytest

from cli.helpers import assert_error, random_array
from e2e.harness import on_driver
from harness import layers
from harness.matmul import Matmul

# Each step needs the one before, so no schedule can share the loop among threads.
LONG_LOOP = """
func.func @f(%x: tensor<?xi32>) -> tensor<i32> {
  %start = arith.constant dense<1> : tensor<i32>
  %r = linalg.reduce ins(%x : tensor<?xi32>) outs(%start : tensor<i32>) dimensions = [0]
    (%a: i32, %hash: i32) {
      %factor = arith.constant 31 : i32
      %scaled = arith.muli %hash, %factor : i32
      %next = arith.xori %scaled, %a : i32
      linalg.yield %next : i32
    }
  return %r : tensor<i32>
}
"""


@pytest.mark.parametrize("driver", ["lavapipe", "lavapipe-new", "swiftshader"])
@pytest.mark.parametrize("length", [60_000, 65_530, 65_535, 65_536, 70_000])
def test_a_loop_that_the_driver_cuts_short_is_an_error(stepwell, driver, length):
    x = random_array("i32", length)
    np.save("x.npy", x)
    expected = 1
    for value in x.tolist():
        expected = (expected * 31 ^ value) % 2**32
    flags = ["--device=vulkan", "--input=@x.npy", "--output=@y.npy"]
    done = on_driver(driver, stepwell)("run", "-", *flags, input=LONG_LOOP, status=None)
    if done.returncode == 0:
        assert np.load("y.npy").view(np.uint32) == expected
    else:
        assert driver != "swiftshader"
        assert length > 65_000
        assert_error(done, "<stdin>:4:", "stops a thread's loops after 65535 trips")


@pytest.mark.parametrize("row", ["baseline", "valhall"])
def test_f64_is_refused_by_name(stepwell, row):
    program = Matmul(8, 8, 8, "f64").program()
    done = stepwell("compile", "-", f"--target=vulkan:{row}", "-o", "m", input=program, status=1)
    assert_error(done, "<stdin>:", "f64", "shaderFloat64", row)


@pytest.mark.parametrize(
    "workload",
    [
        Matmul(2048, 2048, 2048),
        Matmul(512, 512, 512, "f64"),
        layers.attention(4, 512, 512, 128),
        layers.transpose((512, 512), (1, 0)),
        layers.softmax(4, 100_000),
    ],
    ids=lambda workload: workload.name,
)
def test_schedules_shrink_to_the_least_chip(stepwell, workload):
    target = "--target=vulkan:ampere+threads=128+shared=16384+buffers=4+subgroup=1"
    needs = stepwell("compile", "-", target, "-o", "m", input=workload.program()).stdout
    assert not re.search(r"threads|shared|buffers|subgroup", needs.partition(" needs ")[2])


@pytest.mark.parametrize(
    ("pattern", "edit"),
    [
        (r"threads = \[\d+, \d+\]", "threads = [32, 32]"),
        (r"depth = \d+", "depth = 64"),
        (r"tile = \[\d+, \d+\]", "tile = [3, 4]"),
        ('"fma"', '"dot"'),
    ],
)
def test_an_edited_schedule_is_held_to_the_chip(stepwell, pattern, edit):
    words = ["compile", "-", "--target=vulkan:baseline", "--compile-to=flow"]
    flow = stepwell(*words, input=Matmul(1024, 1024, 1024).program()).stdout
    words = ["compile", "-", "--compile-from=flow", "-o", "m"]
    stepwell(*words, input=flow)
    done = stepwell(*words, input=re.sub(pattern, edit, flow), status=1)
    assert_error(done, "no schedule that fits")


def test_more_workgroups_than_one_dispatch_may_have(on_lavapipe):
    x = random_array("i8", 65_535 * 128 + 1001)
    np.save("x.npy", x)
    program = """func.func @f(%x: tensor<?xi8>) -> tensor<?xi8> {
      %r = arith.muli %x, %x : tensor<?xi8>
      return %r : tensor<?xi8>
    }"""
    flags = ["--target=vulkan:baseline", "--input=@x.npy", "--output=@y.npy"]
    on_lavapipe("run", "-", *flags, input=program)
    np.testing.assert_array_equal(np.load("y.npy"), x * x)


def test_more_buffers_and_sizes_than_can_be_bound_and_pushed(stepwell):
    count, tensor = 20, "tensor<?x?x?xi32>"
    arrays = random_array("i32", (count, 3, 5, 7))
    lines = ["%sum0 = arith.addi %x0, %x0 : " + tensor]
    lines += [f"%sum{i} = arith.subi %x{i}, %sum{i - 1} : {tensor}" for i in range(1, count)]
    arguments = ", ".join(f"%x{i}: {tensor}" for i in range(count))
    body = "\n".join([*lines, f"return %sum{count - 1} : {tensor}"])
    expected = arrays[0] + arrays[0]
    for i, array in enumerate(arrays):
        np.save(f"x{i}.npy", array)
        expected = array - expected if i else expected
    flags = ["--target=vulkan:baseline", *(f"--input=@x{i}.npy" for i in range(count))]
    program = f"func.func @f({arguments}) -> {tensor} {{\n{body}\n}}"
    on_driver("swiftshader", stepwell)("run", "-", *flags, "--output=@y.npy", input=program)
    np.testing.assert_array_equal(np.load("y.npy"), expected)


def test_a_failed_check_in_a_kernel_names_its_op(on_lavapipe):
    program = """func.func @f(%x: tensor<4xf32>, %at: tensor<3xi32>) -> tensor<3xf32> {
      %empty = tensor.empty() : tensor<3xf32>
      %r = linalg.map ins(%at : tensor<3xi32>) outs(%empty : tensor<3xf32>) (%a: i32, %out: f32) {
        %i = arith.index_cast %a : i32 to index
        %value = tensor.extract %x[%i] : tensor<4xf32>
        linalg.yield %value : f32
      }
      return %r : tensor<3xf32>
    }"""
    words = ["run", "-", "--input=4xf32=1,2,3,4", "--input=3xi32=3,-7,1"]
    done = on_lavapipe(*words, "--device=vulkan", input=program, status=1)
    assert_error(done, "<stdin>:5:", "-7")
    assert done.stderr == on_lavapipe(*words, "--device=cpu", input=program, status=1).stderr


@pytest.mark.parametrize("driver", ["lavapipe", "lavapipe-new", "swiftshader"])
@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("mulf %x, %zero", "NAN NAN -0 -0"),
        ("addf %x, %zero", "INF NAN 0 -1"),
        ("divf %zero, %x", "0 NAN NAN -0"),
    ],
)
def test_arithmetic_with_zero_is_not_folded_by_the_driver(stepwell, driver, op, expected):
    program = f"""func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {{
      %zero = arith.constant dense<0.0> : tensor<4xf32>
      %r = arith.{op} : tensor<4xf32>
      return %r : tensor<4xf32>
    }}"""
    flags = ["--device=vulkan", "--input=4xf32=inf,nan,-0.0,-1"]
    printed = on_driver(driver, stepwell)("run", "-", *flags, input=program).stdout
    assert printed.endswith(f"4xf32={expected}\n")


@pytest.mark.parametrize(("element", "most"), [("i32", 2 * 10**9), ("i64", 10**9)])
def test_positions_fit_32_bits(stepwell, element, most):
    program = f"""func.func @f(%n: index, %x: {element}) -> tensor<?x{element}> {{
      %r = tensor.splat %x[%n] : tensor<?x{element}>
      return %r : tensor<?x{element}>
    }}"""
    ir = stepwell(
        "compile", "-", "--target=cuda:sm_80", "--compile-to=codegen", input=program
    ).stdout
    assert f"has at most {most} elements" in ir
