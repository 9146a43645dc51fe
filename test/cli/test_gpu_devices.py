"""How `--device` and `--target` choose a GPU, and what is said when there is none that fits."""

import json
import os
import re
from pathlib import Path

import pytest

import vulkan_drivers
from cli.helpers import MATMUL, MATMUL_INPUTS, MATMUL_OUTPUT, assert_error

NO_DRIVER = {"VK_ICD_FILENAMES": "/nonexistent.json"}
ADD = """\
func.func @add(%a: tensor<?x{0}>) -> tensor<?x{0}> {{
  %sum = arith.addf %a, %a : tensor<?x{0}>
  return %sum : tensor<?x{0}>
}}
"""
SELF_CHECK = """\
func.func @doubles() {
  %a = util.unfoldable_constant dense<[1.0, 2.0]> : tensor<2xf32>
  %sum = arith.addf %a, %a : tensor<2xf32>
  check.expect_eq_const(%sum, dense<[2.0, 4.0]> : tensor<2xf32>) : tensor<2xf32>
  return
}
"""


def on(*drivers):
    """Runs a command with just these drivers, and fails on any validation message."""
    environments = [vulkan_drivers.environment(driver) for driver in drivers]
    if None in environments:
        pytest.skip(f"not all are installed: {drivers}")
    manifests = ":".join(each["VK_ICD_FILENAMES"] for each in environments)
    env = os.environ | environments[0] | {"VK_ICD_FILENAMES": manifests}

    def run(command, *words, **options):
        done = command(*words, env=env, **options)
        assert not vulkan_drivers.has_validation_message(done.stdout, done.stderr), done.stdout
        return done

    return run


@pytest.fixture
def gpu():
    return on("lavapipe")


@pytest.fixture(scope="module")
def baseline_module(stepwell, tmp_path_factory):
    path = tmp_path_factory.mktemp("module") / "baseline.swm"
    stepwell("compile", "-", "--target=vulkan:baseline", "-o", path, input=MATMUL)
    return path


def target_of_bench(done):
    return re.search(r"^BENCH .* on (.*)$", done.stderr, re.M)[1]


@pytest.mark.parametrize(
    "flags",
    [
        ["--device=vulkan"],
        ["--device=vulkan://0"],
        ["--target=vulkan"],
        ["--target=vulkan:baseline"],
        ["--device=vulkan", "--target=cpu", "--target=vulkan:baseline"],
        ["--device=sim"],
        ["--device=sim", "--target=vulkan:valhall"],
    ],
    ids=" ".join,
)
def test_either_flag_implies_the_other(gpu, stepwell, matmul_program, flags):
    assert gpu(stepwell, "run", matmul_program, *flags, *MATMUL_INPUTS).stdout == MATMUL_OUTPUT


def test_a_module_for_a_gpu_alone_implies_its_device(gpu, stepwell_run, baseline_module):
    assert gpu(stepwell_run, baseline_module, *MATMUL_INPUTS).stdout == MATMUL_OUTPUT
    piped = gpu(stepwell_run, "-", *MATMUL_INPUTS, input=baseline_module.read_bytes(), text=False)
    assert piped.stdout.decode() == MATMUL_OUTPUT


def test_a_module_for_both_runs_on_the_cpu_unless_asked(gpu, stepwell, stepwell_run):
    stepwell("compile", "-", "--target=vulkan:baseline", "--target=cpu", "-o", "m", input=MATMUL)
    bench = stepwell_run, "bench", "m", *MATMUL_INPUTS, "--json"
    on_cpu = gpu(*bench, "--threads=1")
    assert target_of_bench(on_cpu) == "1 thread"
    assert "device_ms" not in json.loads(on_cpu.stdout)
    on_gpu = gpu(*bench, "--device=vulkan")
    assert target_of_bench(on_gpu) == "vulkan:baseline"
    report = json.loads(on_gpu.stdout)
    assert 0 < report["device_ms"] <= report["median_ms"]


def test_check_gives_each_module_its_own_device(gpu, stepwell, stepwell_run):
    for name, target in [("gpu.swm", "vulkan:baseline"), ("cpu.swm", "cpu")]:
        stepwell("compile", "-", f"--target={target}", "-o", name, input=SELF_CHECK)
    assert gpu(stepwell_run, "check", "gpu.swm", "cpu.swm").stdout.endswith("2 passed, 0 failed\n")


def test_a_number_picks_the_device_and_its_features(stepwell):
    run = on("lavapipe", "swiftshader")
    listing = dict(line.split(maxsplit=1) for line in run(stepwell, "devices").stdout.splitlines())
    assert list(listing) == ["cpu", "vulkan://0", "vulkan://1", "sim", "reference"]
    assert sum("+float64" in listing[f"vulkan://{index}"] for index in (0, 1)) == 1
    for index in (0, 1):
        for flag in (f"--device=vulkan://{index}", f"--target=vulkan:{index}"):
            words = "run", "-", flag, "--input=2xf64=1,2"
            done = run(stepwell, *words, input=ADD.format("f64"), status=None)
            if "+float64" in listing[f"vulkan://{index}"]:
                assert done.stdout.endswith("2xf64=2 4\n")
            else:
                assert_error(done, "f64")


def test_compile_says_what_a_gpu_must_have(stepwell):
    words = "compile", "-", "-o", "m"
    needs = stepwell(*words, "--target=vulkan:ampere", input=ADD.format("f64")).stdout
    assert re.fullmatch(r"vulkan:ampere needs the GPU features .*float64.*\n", needs)
    needs = stepwell(*words, "--target=vulkan:baseline", input=ADD.format("f32")).stdout
    assert needs == "vulkan:baseline needs no GPU features beyond Vulkan 1.1\n"


def test_a_missing_feature_is_named(stepwell, stepwell_run):
    stepwell("compile", "-", "--target=vulkan:ampere", "-o", "m", input=ADD.format("f64"))
    done = on("swiftshader")(stepwell_run, "m", "--input=2xf64=1", status=1)
    assert_error(done, "vulkan:ampere needs ", "float64", "SwiftShader")


def test_a_buffer_over_the_range_is_refused(gpu, stepwell):
    words = "run", "-", "--device=vulkan", f"--input={(128 << 20) // 4 + 4}xf32=1"
    done = gpu(stepwell, *words, input=ADD.format("f32"), status=1)
    assert_error(done, "134217744 bytes", "the range of this Vulkan device is 134217728")


@pytest.mark.parametrize("absent", ["driver", "loader"])
def test_without_vulkan_the_rest_still_works(stepwell, matmul_program, baseline_module, absent):
    Path("libvulkan.so.1").write_text("not a library")
    env = os.environ | (NO_DRIVER if absent == "driver" else {"LD_LIBRARY_PATH": str(Path.cwd())})
    for words in [
        (matmul_program, "--device=vulkan"),
        (matmul_program, "--target=vulkan:baseline"),
        (baseline_module,),
    ]:
        done = stepwell("run", *words, *MATMUL_INPUTS, env=env, status=1)
        assert_error(done, "there is no Vulkan device", absent, "--device=sim")
    done = stepwell("compile", matmul_program, "--target=vulkan", "-o", "m", env=env, status=1)
    assert_error(done, "there is no Vulkan device")

    assert "vulkan" not in stepwell("devices", env=env).stdout
    stepwell("compile", matmul_program, "--target=vulkan:valhall", "-o", "m", env=env)
    for device in ("cpu", "sim"):
        done = stepwell("run", matmul_program, f"--device={device}", *MATMUL_INPUTS, env=env)
        assert (done.stdout, done.stderr) == (MATMUL_OUTPUT, "")


def test_flags_that_cannot_be_met(
    gpu, stepwell, stepwell_run, matmul_program, matmul_module, baseline_module
):
    for command, words, phrases in [
        (stepwell, [matmul_program, "--device=vulkan://7"], ["'vulkan://7'", "has vulkan://0"]),
        (stepwell, [matmul_program, "--device=vulkan://x"], ["unknown device", "vulkan://0"]),
        (stepwell, [matmul_program, "--device=vulkan", "--target=cpu"], ["not 'vulkan'"]),
        (stepwell, [matmul_program, "--device=sim", "--target=cpu"], ["simulates one GPU"]),
        (stepwell, [baseline_module, "--device=sim"], ["--device=sim runs programs"]),
        (stepwell, [baseline_module, "--target=vulkan:rdna3"], ["runs as vulkan:baseline"]),
        (stepwell_run, [baseline_module, "--device=sim"], ["only 'stepwell' has it"]),
        (stepwell_run, [baseline_module, "--device=cpu"], ["is for the device 'vulkan'"]),
        (stepwell_run, [matmul_module, "--device=vulkan"], ["is for the device 'cpu'"]),
    ]:
        assert_error(gpu(command, "run", *words, *MATMUL_INPUTS, status=1), *phrases)
