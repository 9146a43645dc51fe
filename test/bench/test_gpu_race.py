"""The kit's race, as far as it goes without a GPU: small cases on the CPU, and the verdicts."""

import dataclasses
import re

import numpy as np
import pytest

from gpu_race import cases
from gpu_race.cases import Attention, Matmul, Rows
from gpu_race.programs import write_program
from gpu_race.report import OURS, Outcome, format_report
from gpu_race.runtime import Runtime
from gpu_race.worker import race_all
from harness.errors import BenchError
from harness.timing import Rounds
from harness.workload import DTYPES

SMALL = [
    Matmul("f16", 256),
    Matmul("bf16", 256, with_bias_gelu=True),
    Attention("bf16", 2, 256, 64),
    Attention("f16", 2, 256, 128, causal=True),
    Rows("f32", "softmax", 8, 512),
    Rows("bf16", "layer norm", 8, 512),
    Rows("f32", "RMS norm", 8, 512),
]
MOODY = """
import os, time
from gpu_race.report import OURS, Outcome

turns = iter(["first", "second"])

def race(case):
    if case.side == 3:
        raise RuntimeError("the device was lost")
    if case.side == 4:
        os._exit(1)
    if case.side == 5:
        time.sleep(600)
    return Outcome(case, {(OURS, ""): [1.0]}, [next(turns)])
"""
small_cases = pytest.mark.parametrize("case", SMALL, ids=lambda case: case.name)


@pytest.fixture(scope="module")
def runtime(bin_dir):
    return Runtime(bin_dir.parent / "lib/libstepwell_runtime.so", "cpu")


@pytest.fixture
def compiled(stepwell, tmp_path):
    def compile_case(case):
        stepwell("compile", "-", "-o", tmp_path / "case.swm", input=write_program(case))
        return tmp_path / "case.swm"

    return compile_case


@pytest.fixture
def race(runtime):
    torch = pytest.importorskip("torch")
    from gpu_race.race import race

    return lambda case, module: race(case, runtime, module, torch.device("cpu"), Rounds(3, 0))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def compute(case, x, *rest):
    match case:
        case Matmul(with_bias_gelu=False):
            return x @ rest[0]
        case Matmul():
            y = x @ rest[0] + rest[1]
            return y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
        case Attention():
            mask = np.where(np.tri(case.length) + (not case.causal), 0, -np.inf)
            return softmax(x @ rest[0].mT / np.sqrt(case.depth) + mask) @ rest[1]
        case Rows(op="softmax"):
            return softmax(x)
        case Rows(op="layer norm"):
            x = x - x.mean(-1, keepdims=True)
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + cases.EPSILON) * rest[0] + sum(rest[1:])


@small_cases
def test_a_program_computes_its_case(case, compiled, runtime):
    random, dtype = np.random.default_rng(0), DTYPES[case.element]
    operands = [random.uniform(-1, 1, shape).astype(dtype) for shape in case.shapes]
    result = np.full_like(operands[0], np.nan)
    with runtime.load(compiled(case)) as context:
        addresses = [x.ctypes.data for x in operands]
        assert runtime.time(context, case, addresses, result.ctypes.data) > 0
    expected = compute(case, *(x.astype(np.float64) for x in operands))
    tolerance = {"f32": 1e-5, "f16": 2**-10, "bf16": 2**-7}[case.element]
    np.testing.assert_allclose(result.astype(np.float64), expected, tolerance, 1e-5)


def test_the_runtimes_errors_are_passed_on(runtime, tmp_path):
    with pytest.raises(BenchError, match=r"absent\.swm"), runtime.load(tmp_path / "absent.swm"):
        pass


@small_cases
def test_pytorch_agrees_and_every_contender_is_timed(case, compiled, race):
    outcome = race(case, compiled(case))
    assert not [note for note in outcome.notes if "wrong" in note and "Triton" not in note]
    assert len(outcome.ratios()) == 3


def test_a_wrong_answer_is_not_timed(compiled, race):
    case = Attention("bf16", 2, 256, 64, causal=True)
    with pytest.raises(BenchError, match=r"\d+ rows are wrong"):
        race(case, compiled(dataclasses.replace(case, causal=False)))


def test_a_case_that_fails_crashes_or_hangs_spares_the_rest(tmp_path, monkeypatch):
    (tmp_path / "moody.py").write_text(MOODY)
    monkeypatch.syspath_prepend(tmp_path)
    from moody import race

    sides = [1, 2, 3, 4, 5, 6]
    outcomes = race_all(race, [Matmul("f16", side) for side in sides], limit=5)
    assert [outcome.case.side for outcome in outcomes] == sides
    assert [outcome.notes for outcome in outcomes] == [
        ["first"],
        ["second"],
        ["the device was lost"],
        ["its process crashed"],
        ["it took over 5 s"],
        ["first"],
    ]


def test_no_two_cases_share_a_module():
    assert len({cases.module_name(case) for case in cases.CASES}) == len(cases.CASES)


def test_the_fastest_baseline_sets_the_bar():
    peers = {("SDPA", "flash"): [2e-3] * 3, ("SDPA", "cuDNN"): [1e-3, 1e-3, 9e-3]}
    case = Attention("f16", 64, 4096, 128)
    report = format_report(
        [
            Outcome(case, {**peers, (OURS, ""): [1.2e-3] * 3, ("Triton", ""): [1e-4] * 3}),
            Outcome(case, {**peers, (OURS, ""): [1.3e-3] * 3}),
            Outcome(case, {(OURS, ""): [1e-3] * 3}, ["SDPA flash: no kernel"]),
            Outcome(Matmul("f16", 2048), notes=["3 rows are wrong"]),
        ]
    ).splitlines()
    assert re.search(r"TFLOP/s +458 +5498 +- +550 SDPA cuDNN +0\.833 .* 0\.80 met$", report[1])
    assert re.search(r" 0\.769 .* 0\.80 missed$", report[2])
    assert report[3].endswith("0.80 no baseline")
    assert report[4].endswith("0.90 FAILED")
    assert report[-2:] == ["note: f16 matmul 2048: 3 rows are wrong", "1 of 4 bars met"]
