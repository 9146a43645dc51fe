"""The GPU kit, run as on a bare machine: from a copy, with no program on the PATH."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import make_gpu_kit
import vulkan_drivers
from gpu_race import cases as races
from harness.workload import Tensor

# The kit is made once.
pytestmark = pytest.mark.xdist_group("gpu-kit")
SMALL_CASES = [case for case in make_gpu_kit.CASES if case.kind != "large"]
ROWS = ["vulkan:baseline", "vulkan:ampere", "cuda:sm_90", "amdgpu:gfx942"]


def make_kit(root, bin_dir, folder, *flags):
    env = os.environ | {"PYTHONPATH": str(root / "bench"), "STEPWELL_BIN": str(bin_dir)}
    subprocess.run([sys.executable, make_gpu_kit.__file__, folder, *flags], env=env, check=True)
    return folder


@pytest.fixture(scope="module")
def original(root, bin_dir, tmp_path_factory):
    flags = (f"--target={row}" for row in ROWS)
    return make_kit(root, bin_dir, tmp_path_factory.mktemp("kit"), *flags)


@pytest.fixture
def stand_in(bin_dir):
    """The variables that put the test double, which runs no GPU code, in a driver's place."""
    return lambda driver: {"LD_LIBRARY_PATH": str(bin_dir.parent / "lib/stand-in" / driver)}


@pytest.fixture
def kit(original, tmp_path):
    return shutil.copytree(original, tmp_path / "a moved kit")


def keep_cases(kit, *names):
    lines = (kit / "cases.txt").read_text().splitlines(keepends=True)
    (kit / "cases.txt").write_text("".join(x for x in lines if x.split("|")[0] in names))


def run(kit, *flags, driver="lavapipe", status=0, **variables):
    env = vulkan_drivers.environment(driver)
    if env is None:
        pytest.skip(f"{driver} is not installed")
    done = subprocess.run(
        ["/bin/sh", kit / "run.sh", *flags],
        env=env | {"PATH": "/nonexistent"} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


@pytest.mark.long
def test_it_is_small_and_has_every_case_for_every_row(root, bin_dir, tmp_path):
    whole = make_kit(root, bin_dir, tmp_path / "kit")
    assert sum(path.stat().st_size for path in whole.rglob("*")) < 60 << 20
    rows = {path.name: len(list(path.iterdir())) for path in (whole / "modules").iterdir()}
    assert {"vulkan-valhall", "cuda-sm_80", "cuda-sm_89", "amdgpu-gfx1201"} <= set(rows)
    assert set(rows.values()) == {len(make_gpu_kit.CASES)}


def test_the_baseline_passes_on_the_plainest_driver(kit):
    report = run(kit, "--check", "--row=vulkan-baseline", driver="swiftshader")
    assert report.endswith(f"\n{len(SMALL_CASES)} passed, 0 failed, 0 skipped\n")


def test_a_row_that_the_device_cannot_run_is_skipped_by_name(kit):
    keep_cases(kit, "softmax-7x5003")
    report = run(kit, "--check")
    assert re.search(r"vulkan-ampere on vulkan://0\n .* skipped: needs .*subgroup=32", report)
    assert re.search(r"vulkan-baseline on vulkan://0\n .* ok\n", report)


def test_times_are_reported(kit):
    keep_cases(kit, "softmax-12x128x128")
    report = run(kit, "--row=vulkan-baseline")
    assert re.search(r"ok  call [\d.]+ ms; on the device [\d.]+ ms, [\d.]+ GFLOP/s\n", report)


def test_a_wrong_answer_fails(kit):
    keep_cases(kit, "i8-67x131x93", "f32-67x131x93")
    path = kit / "data/f32-67x131x93.expected.npy"
    expected = np.load(path)
    expected[66, 130] += 0.01
    np.save(path, expected)
    report = run(kit, "--check", "--row=vulkan-baseline", status=1)
    assert re.search(r"f32 67x131x93 +FAILED\n", report)
    assert report.endswith("\n1 passed, 1 failed, 0 skipped\n")


@pytest.mark.parametrize("name", [c.name for c in make_gpu_kit.CASES if c.kind == "large"])
def test_the_large_cases_expect_what_the_cpu_gives(original, stepwell, name):
    """No software driver is fast enough to run them."""
    case = next(case for case in make_gpu_kit.CASES if case.name == name)
    flags = make_gpu_kit.write_data(case, original)
    assert "[SUCCESS]" in stepwell("run", "-", *flags, input=case.workload.program()).stdout


def test_a_case_that_hangs_fails(kit, tmp_path):
    keep_cases(kit, "f32-67x131x93")
    (tmp_path / "timeout").write_text("#!/bin/sh\nexit 124\n")
    (tmp_path / "timeout").chmod(0o755)
    report = run(kit, "--check", "--row=vulkan-baseline", status=1, PATH=str(tmp_path))
    assert "FAILED\n      it took over 60 s\n" in report


def test_it_brings_a_loader(kit, tmp_path):
    keep_cases(kit, "f32-67x131x93")
    (tmp_path / "libvulkan.so.1").write_text("not a library")
    report = run(kit, "--check", "--row=vulkan-baseline", LD_LIBRARY_PATH=str(tmp_path))
    assert report.endswith("\n1 passed, 0 failed, 0 skipped\n")


def test_running_nothing_is_a_failure(kit):
    report = run(kit, status=1, VK_ICD_FILENAMES="/nonexistent.json")
    assert "not checked: there is no Vulkan device" in report
    assert "nothing ran" in run(kit, "--row=vulkan-abacus", status=1)


def test_every_cuda_module_loads_and_launches_by_the_vendors_rules(kit, stand_in, stepwell_run):
    """The PTX declares the parameters, threads and version; the double holds launches to them."""
    inputs = {
        kit / f"modules/cuda-sm_90/{case.name}.swm": workload.operands[: workload.argument_count]
        for case in SMALL_CASES
        for workload in [case.workload]
    }
    assert len(list((kit / "races").iterdir())) == len(races.CASES)
    for case in races.CASES:
        if case.element == "f16" and case.shapes[0][0] <= 2048:
            tensors = [Tensor(shape, case.element) for shape in case.shapes]
            inputs[kit / "races" / races.module_name(case)] = tensors
    for module, tensors in inputs.items():
        flags = (f"--input={tensor}=1" for tensor in tensors)
        done = stepwell_run(module, *flags, "--output=", env=os.environ | stand_in("cuda"))
        assert done.stderr == ""


@pytest.mark.parametrize(("driver", "row"), [("cuda", "cuda-sm_90"), ("hip", "amdgpu-gfx942")])
def test_a_vendors_rows_go_to_its_device_and_garbage_fails(kit, stand_in, driver, row):
    keep_cases(kit, "f32-67x131x93")
    report = run(kit, f"--device={driver}", status=1, **stand_in(driver))
    assert re.search(rf"{row} on {driver}://0\n +f32 67x131x93 +FAILED\n", report)
    assert f"the race on {driver}://0\nnot raced: there is no python3\n" in report
    assert report.endswith("\n0 passed, 1 failed, 1 skipped\n")


def test_the_race_starts_from_the_kit_alone_and_says_what_it_lacks(kit, stand_in, tmp_path):
    (tmp_path / "python3").symlink_to(os.path.realpath(sys.executable))
    (tmp_path / "torch.py").write_text("raise ImportError('absent')")
    variables = {"PATH": str(tmp_path), "PYTHONPATH": str(tmp_path), **stand_in("cuda")}
    report = run(kit, "--race", status=1, **variables)
    assert re.search(r"not raced: .* has no PyTorch \(absent\)\n", report)
    assert report.endswith("\n0 passed, 0 failed, 1 skipped\n")
