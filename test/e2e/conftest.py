"""Fixtures of the end-to-end tests."""

import os

# Before NumPy loads. The tests already use every core, and its threads spin when idle.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import collections

import pytest

from e2e.cases import module_source
from e2e.harness import Harness, check_calls


def has_types(device, case):
    return device.has_f64 or "f64" not in case.source()


@pytest.fixture(scope="session")
def harness(command, bin_dir):
    return Harness(command, bin_dir)


@pytest.fixture(scope="session")
def compiled(request, harness, tmp_path_factory):
    """Gives the module of a group for a device, compiling it once.

    It holds only the cases that were selected, so `-k NAME` leaves the smallest failing program.
    """
    selected = collections.defaultdict(list)
    for item in request.session.items:
        if "check_case" in item.fixturenames:
            given = item.callspec.params
            selected[given["group"].name, given["device"]].append(given["case"])
    modules = {}

    def get(group, device):
        key = group.name, device
        if key not in modules:
            source = tmp_path_factory.mktemp(f"{group.name}-{device.name}-") / "program.mlir"
            source.write_text(module_source(c for c in selected[key] if has_types(device, c)))
            try:
                modules[key] = harness.compile_for(device, source)
            except pytest.fail.Exception as failure:
                modules[key] = failure.msg
        if isinstance(modules[key], str):
            pytest.fail(modules[key], pytrace=False)
        return modules[key]

    return get


@pytest.fixture
def check_case(harness, compiled, write_program, tmp_path):
    def check(group, case, device):
        if not has_types(device, case):
            pytest.skip(f"{device.target} has no f64")
        # An interpreter would read the whole group again for each call.
        module = write_program(case) if device.flags_to_interpret else compiled(group, device)
        check_calls(harness.runner_for(device), module, case, tmp_path, device.threads)

    return check


@pytest.fixture
def write_program(tmp_path):
    def write(*cases):
        path = tmp_path / "program.mlir"
        path.write_text(module_source(cases))
        return path

    return write
