"""The NPU's compiler as a user meets it: designs, modules, notes and estimates."""

import json
import re

import numpy as np
import pytest

RNG = np.random.default_rng(7)
# Multiply-adds of bytes in a cycle, on npu1's 16 cores.
PEAK = 16 * 256


@pytest.fixture(autouse=True)
def _work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def matmul(m, n, k, after="", result="%c", arguments="%a: {a}, %b: {b}"):
    a, b, c = f"tensor<{m}x{k}xi8>", f"tensor<{k}x{n}xi8>", f"tensor<{m}x{n}xi32>"
    return f"""func.func @f({arguments.format(a=a, b=b)}) -> {c} {{
      %zeros = arith.constant dense<0> : {c}
      %c = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zeros : {c}) -> {c}
      {after}
      return {result} : {c}
    }}"""


def draw(*shapes, dtype=np.int8):
    """Returns random arrays, and the flags that pass them."""
    limits = np.iinfo(dtype)
    arrays = [RNG.integers(limits.min, limits.max, shape, dtype, True) for shape in shapes]
    for i, array in enumerate(arrays):
        np.save(f"in{i}.npy", array)
    return arrays, [f"--input=@in{i}.npy" for i in range(len(arrays))]


def multiply(a, b):
    return (a.astype(np.float64) @ b).astype(np.int32)


def read_stats():
    with open("stats.json") as file:
        return json.load(file)


def emit(stepwell, program, chip="npu1"):
    flags = ["--emit=aie", f"--target=npu:{chip}", "-o", "design.mlir"]
    return stepwell("compile", "-", *flags, input=program).stderr


DESIGN_OUTPUTS = ["--output=", "--output=", "--output=@c.npy"]


@pytest.mark.parametrize("chip", ["npu1", "npu2"])
def test_a_design_takes_the_programs_values_in_their_order(stepwell, chip):
    notes = emit(stepwell, matmul(96, 200, 64, arguments="%b: {b}, %a: {a}"), chip)
    (b, a), inputs = draw((64, 200), (96, 64))
    stepwell("run", "design.mlir", *inputs, *DESIGN_OUTPUTS)
    np.testing.assert_array_equal(np.load("c.npy"), multiply(a, b))
    assert notes == ""


def test_a_design_says_how_it_needs_them_padded(stepwell, tmp_path):
    notes = emit(stepwell, matmul(37, 50, 70))
    pattern = r"argument \d, .* is (?:input|result) \d of @f, padded from \d+x\d+ to (\d+)x(\d+)"
    shapes = [tuple(map(int, found)) for found in re.findall(pattern, notes)]
    assert len(re.findall(pattern, (tmp_path / "design.mlir").read_text())) == len(shapes) == 3
    (a, b), inputs = draw((37, 70), (70, 50))
    for i, (array, shape) in enumerate(zip((a, b), shapes, strict=False)):
        np.save(f"in{i}.npy", np.pad(array, [(0, x) for x in np.subtract(shape, array.shape)]))
    stepwell("run", "design.mlir", *inputs, *DESIGN_OUTPUTS)
    np.testing.assert_array_equal(np.load("c.npy")[:37, :50], multiply(a, b))


MIXED = matmul(
    32,
    32,
    64,
    """%seven = arith.constant dense<7> : tensor<32x32xi32>
    %q = arith.divsi %c, %seven : tensor<32x32xi32>
    %d = linalg.matmul ins(%q, %q : tensor<32x32xi32>, tensor<32x32xi32>)
        outs(%zeros : tensor<32x32xi32>) -> tensor<32x32xi32>""",
    "%d",
)


def check_mixed(stepwell, program, *flags, **options):
    (a, b), inputs = draw((32, 64), (64, 32))
    done = stepwell("run", program, *flags, *inputs, "--output=@d.npy", **options)
    q = np.fix(multiply(a, b) / 7).astype(np.int32)
    np.testing.assert_array_equal(np.load("d.npy"), q @ q)
    return done


def test_the_cpu_runs_what_the_array_cannot(stepwell):
    done = check_mixed(stepwell, "-", "--target=npu:npu1", "--stats=stats.json", input=MIXED)
    (reason,) = re.findall(r":5:\d+: note: the kernel \w+ runs on the CPU: (.*)", done.stderr)
    assert "arith.divsi" in reason
    assert read_stats()["host_bytes"] >= 2 * 32 * 64 + 4 * 4 * 32 * 32


def test_each_kernel_has_its_design(stepwell, tmp_path):
    emit(stepwell, MIXED)
    names = re.findall(r"aie.device\(npu1\) @(\w+)", (tmp_path / "design.mlir").read_text())
    assert len(names) == 2
    (a, b), inputs = draw((32, 64), (64, 32))
    stepwell("run", "design.mlir", f"--function={names[0]}", *inputs, *DESIGN_OUTPUTS)
    np.testing.assert_array_equal(np.load("c.npy"), multiply(a, b))


def test_a_module_runs_on_the_simulator_alone(stepwell, stepwell_run):
    stepwell("compile", "-", "--target=npu:npu2", "-o", "m.swm", input=MIXED)
    check_mixed(stepwell, "m.swm", "--device=sim")
    for tool in (stepwell, stepwell_run):
        assert "--device=sim" in tool("bench", "m.swm", status=1).stderr


def test_every_step_of_the_compile_runs(stepwell):
    report = stepwell("bisect", "-", "--target=npu:npu1", input=MIXED).stdout
    for step in ("flow-offload-to-npu", "npu-expand-schedule", "machine-code"):
        assert re.search(rf"{step} +agrees", report), report


@pytest.mark.parametrize(
    ("program", "flags", "message"),
    [
        (MIXED, ["--emit=aie"], "needs a --target=npu"),
        (MIXED, ["--target=npu:npu3"], "unknown target"),
        (matmul(0, 8, 8), ["--target=npu", "--emit=aie"], "no kernel of this program runs on"),
    ],
)
def test_refusals(stepwell, program, flags, message):
    assert message in stepwell("compile", "-", *flags, "-o", "m", input=program, status=1).stderr


@pytest.mark.parametrize("edit", ["m = 5", "m = 0", "k = 4096", "rows = 5", "row_loop = 1"])
def test_an_edited_schedule_must_fit(stepwell, edit):
    flags = ["compile", "-", "--target=npu:npu1"]
    flow = stepwell(*flags, "--compile-to=flow", input=matmul(256, 256, 4096)).stdout
    edited = re.sub(rf"\b{edit.split()[0]} = \d+", edit, flow)
    assert "no schedule that fits" in stepwell(*flags, "--emit=aie", input=edited, status=1).stderr


def test_irees_dispatch_beats_the_fixed_design(stepwell, corpus):
    (a, b), inputs = draw((128, 256), (256, 128), dtype=np.int32)
    cycles = []
    for case, outputs in (
        ("npu/objectfifo_matmul_fixed.mlir", DESIGN_OUTPUTS),
        ("dispatch/matmul_i32_npu.mlir", ["--output=@c.npy", "--target=npu:npu1"]),
    ):
        stepwell("run", corpus / "cases" / case, *inputs, *outputs, "--stats=stats.json")
        np.testing.assert_array_equal(np.load("c.npy"), a @ b)
        cycles.append(read_stats()["cycles"])
    assert cycles[0] >= 3 * cycles[1]


@pytest.mark.parametrize(
    ("size", "share"), [(1024, 0.3), pytest.param(4096, 0.5, marks=pytest.mark.long)]
)
def test_a_large_matmul_keeps_the_array_busy(stepwell, size, share):
    inputs = [f"--input={size}x{size}xi8"] * 2
    flags = ["--target=npu:npu1", "--timing-only", "--stats=stats.json"]
    stepwell("run", "-", *flags, *inputs, input=matmul(size, size, size))
    assert read_stats()["cores_used"] == 16
    assert size**3 / read_stats()["cycles"] >= share * PEAK


@pytest.mark.long
def test_a_large_matmul_is_right(stepwell):
    (a, b), inputs = draw((1024, 1024), (1024, 1024))
    stepwell("run", "-", "--target=npu", *inputs, "--output=@c.npy", input=matmul(*[1024] * 3))
    np.testing.assert_array_equal(np.load("c.npy"), multiply(a, b))
