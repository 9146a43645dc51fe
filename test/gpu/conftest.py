"""Fixtures of the tests of what is particular to GPUs. Their numbers are tested in e2e/."""

import pytest

from e2e.harness import on_driver


@pytest.fixture(autouse=True)
def _work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def on_lavapipe(stepwell):
    return on_driver("lavapipe", stepwell)


@pytest.fixture(scope="session")
def threads_of(stepwell):
    """Gives a whole program as the code of each thread, which is what the simulator runs."""

    def threads_of(program, target, after="gpu-emulate-integers"):
        flags = [f"--mlir-print-ir-after={after}", "--mlir-print-ir-module-scope"]
        flags += ["--mlir-disable-threading", f"--target={target}"]
        log = stepwell("compile", "-", *flags, "-o", "threads.swm", input=program).stderr
        return log.rpartition("//----- //\n")[2]

    return threads_of
