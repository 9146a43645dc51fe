"""Programs that people wrote for IREE run as written."""

import json

import numpy as np
import pytest

from e2e.cases import Call, seeded
from e2e.devices import GPUS, REFERENCE, THIS_CPU, VULKAN
from e2e.harness import check_call
from e2e.tensors import Expected, random_values, widen


@pytest.fixture(scope="module")
def i8_check(corpus):
    return corpus / "cases" / "programs" / "matmul_i8_check.mlir"


def check_on(harness, device, *files):
    target = [] if device.flags_to_interpret else [f"--target={device.target}"]
    return harness.tool_for(device)("check", *files, *target).stdout


@pytest.mark.parametrize("device", [THIS_CPU, VULKAN], ids=lambda device: device.name)
def test_i8_check_passes(harness, i8_check, device):
    assert check_on(harness, device, i8_check).splitlines()[-1] == "1 passed, 0 failed"


def test_i8_check_fails_on_another_answer(stepwell, i8_check):
    text = i8_check.read_text().replace("dense<1024>", "dense<1023>")
    done = stepwell("check", "-", input=text, status=1)
    assert done.stdout.splitlines()[-1] == "0 passed, 1 failed"


def test_i8_check_multiplies_at_run_time(stepwell, i8_check):
    assembly = stepwell("compile", i8_check, "--target=cpu:x86-64-v3", "--emit=asm", "-o", "-")
    assert assembly.stdout.count("vpmaddwd") >= 4


@pytest.mark.xdist_group("projection")
class TestProjection:
    COLUMNS, TERMS = 8640, 3200

    @pytest.fixture(scope="class")
    @classmethod
    def module(cls, harness, corpus, tmp_path_factory):
        source = corpus / "cases" / "programs" / "matmul_shared_f16_weights.mlir"
        return harness.compile(source, tmp_path_factory.mktemp("projection") / "m.swm")

    @pytest.fixture(scope="class")
    @classmethod
    def weights(cls):
        return random_values(seeded("weights"), (cls.COLUMNS, cls.TERMS), "f16")

    @pytest.mark.parametrize(("batch", "rows"), [(1, 1), (3, 1), (2, 5), (3, 23), (0, 4), (2, 0)])
    def test_any_batch_and_length(self, stepwell_run, module, weights, tmp_path, batch, rows):
        x = random_values(seeded(batch, rows), (batch, rows, self.TERMS), "f32")
        product = np.tensordot(widen(x), widen(weights), (2, 1))
        call = Call([x, weights], [Expected(product, "f32", absolute=2e-3)])
        check_call(stepwell_run, module, "project", call, tmp_path, threads=(1, 3))

    def test_weights_are_never_broadcast(self, stepwell_run, module):
        inputs = [f"--input=8x1x{self.TERMS}xf32", f"--input={self.COLUMNS}x{self.TERMS}xf16"]
        report = json.loads(stepwell_run("bench", module, *inputs, "--json").stdout)
        weight_bytes = 2 * self.COLUMNS * self.TERMS
        assert 0 < report["peak_bytes"] < 2 * weight_bytes


@pytest.mark.parametrize(
    "device",
    [
        pytest.param(
            d, id=d.name, marks=[pytest.mark.long] * (d not in (THIS_CPU, REFERENCE, VULKAN))
        )
        for d in (THIS_CPU, REFERENCE, *GPUS)
    ],
)
def test_conformance_corpus_passes(harness, corpus, device):
    files = sorted((corpus / "corpus" / "e2e").glob("*/*.mlir"))
    report = check_on(harness, device, *files)
    assert report.splitlines()[-1] == "174 passed, 0 failed"
