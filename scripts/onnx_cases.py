"""Runs ONNX's own backend node tests, and writes the table of ops in `docs/` from the outcome."""

import argparse
import contextlib
import os
import re
import subprocess
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

ROOT = Path(__file__).resolve().parent.parent
TABLE = ROOT / "docs/onnx-ops.md"
NOT_NUMERIC = {
    TensorProto.UNDEFINED,
    TensorProto.STRING,
    TensorProto.COMPLEX64,
    TensorProto.COMPLEX128,
}

Array = NDArray[Any]


@dataclass(frozen=True)
class Case:
    name: str
    # The op under test. An expanded case spells that op's function as other ops.
    op: str
    model: bytes
    inputs: list[Array]
    expected: list[Array]
    rtol: float
    atol: float


class Verdict(Enum):
    PASSED = "passed"
    REFUSED = "refused"
    # Not the expected values, but those that a peer computes from the model.
    DISPUTED = "disputed"
    WRONG = "wrong"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    message: str = ""


def list_cases() -> list[Case]:
    """Those whose inputs and outputs are all tensors of real numbers or booleans."""
    with warnings.catch_warnings():
        # Some cases overflow on purpose.
        warnings.simplefilter("ignore")
        collected: list[Any] = collect_testcases()

    def to_array(value: Any) -> Array:
        return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)

    ops = {case.name: case.model.graph.node[-1].op_type for case in collected}
    return [
        Case(
            case.name,
            ops.get(re.sub(r"_expanded(_ver\d+)?$", "", case.name), ops[case.name]),
            case.model.SerializeToString(),
            [to_array(value) for value in case.data_sets[0][0]],
            [to_array(value) for value in case.data_sets[0][1]],
            case.rtol,
            case.atol,
        )
        for case in collected
        for graph in [case.model.graph]
        if not {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}
        & NOT_NUMERIC
    ]


def find_difference(case: Case, got: Array, expected: Array) -> str:
    """Empty if there is none, by the tolerances that ONNX's own runner takes."""
    if got.dtype.kind == "V":
        got = got.view(expected.dtype)
    if got.shape != expected.shape or got.itemsize != expected.itemsize:
        return f"{got.dtype}{got.shape} is not {expected.dtype}{expected.shape}"
    if expected.dtype.kind in "iub":
        same = got.astype(expected.dtype) == expected
    else:
        rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
        same = np.isclose(got.astype(float), expected.astype(float), rtol, case.atol, True)
    if same.all():
        return ""
    first = tuple(int(i) for i in np.argwhere(~same)[0])
    return f"element {first} is {got[first]}, not {expected[first]}"


def find_peer_that_agrees(case: Case, number: int, got: Array) -> str:
    """Empty unless a peer gives `got` for that result, and misses the expected values too."""
    model = onnx.load_from_string(case.model)
    feeds = {port.name: array for port, array in zip(model.graph.input, case.inputs, strict=True)}
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    peers: dict[str, Callable[[], Any]] = {
        "ONNX's reference evaluator": lambda: ReferenceEvaluator(model),
        "ONNX Runtime": lambda: onnxruntime.InferenceSession(case.model, options),
    }
    for name, start in peers.items():
        # A peer may lack the op.
        with contextlib.suppress(Exception):
            theirs = start().run(None, feeds)[number]
            if find_difference(case, theirs, case.expected[number]) and not find_difference(
                case, got, theirs
            ):
                return name
    return ""


def judge(stepwell: Path, case: Case, flags: Sequence[str] = ()) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.onnx").write_bytes(case.model)
        command = [str(stepwell), "run", "model.onnx", "--threads=1", *flags]
        for i, array in enumerate(case.inputs):
            Path(folder, f"{i}.pb").write_bytes(numpy_helper.from_array(array).SerializeToString())
            command.append(f"--input=@{i}.pb")
        command += [f"--output=@{i}.npy" for i in range(len(case.expected))]
        env = os.environ | {"STEPWELL_CACHE_MIB": "0"}
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        if done.returncode != 0:
            is_refusal = done.returncode == 1 and "internal" not in done.stderr
            return Outcome(Verdict.REFUSED if is_refusal else Verdict.WRONG, done.stderr.strip())
        for i, expected in enumerate(case.expected):
            got = np.load(f"{folder}/{i}.npy")
            if difference := find_difference(case, got, expected):
                if peer := find_peer_that_agrees(case, i, got):
                    return Outcome(Verdict.DISPUTED, f"{peer} gives our values")
                return Outcome(Verdict.WRONG, f"result {i}: {difference}")
    return Outcome(Verdict.PASSED)


def judge_all(stepwell: Path, cases: Sequence[Case], flags: Sequence[str] = ()) -> list[Outcome]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(lambda case: judge(stepwell, case, flags), cases))


def write_table(cases: Sequence[Case], outcomes: Sequence[Outcome]) -> str:
    verdicts: defaultdict[str, Counter[Verdict]] = defaultdict(Counter)
    for case, outcome in zip(cases, outcomes, strict=True):
        verdicts[case.op][outcome.verdict] += 1
    total = sum(verdicts.values(), Counter[Verdict]())
    rows = (
        f"| `{op}` | {counts[Verdict.PASSED]} | {counts.total()} |\n"
        for op, counts in sorted(verdicts.items())
    )
    differing = (
        f"| {case.name} | {outcome.message} |\n"
        for case, outcome in zip(cases, outcomes, strict=True)
        if outcome.verdict in (Verdict.DISPUTED, Verdict.WRONG)
    )
    return f"""# ONNX ops

`scripts/onnx_cases.py` writes this page. It runs the backend node tests of ONNX {onnx.__version__}
on the CPU, leaving out those with strings, complex numbers, sequences or optionals as inputs or
outputs.

| Of {len(cases):,} tests | |
|---|---|
| Pass | {total[Verdict.PASSED]:,} ({total[Verdict.PASSED] / len(cases):.1%}) |
| Are refused with an error | {total[Verdict.REFUSED]} |
| Expect values that a peer misses too, and in the same way | {total[Verdict.DISPUTED]} |
| Give other values | {total[Verdict.WRONG]} |

The last two kinds are these. The peers are ONNX's reference evaluator and ONNX Runtime.

| Test | Outcome |
|---|---|
{"".join(differing)}
| Op | Passed | Tests |
|---|---|---|
{"".join(rows)}"""


def read_table() -> dict[str, tuple[int, int]]:
    """For each op, how many tests passed, and how many there are."""
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \| (\d+) \|$", TABLE.read_text(), re.MULTILINE)
    return {op: (int(passed), int(tests)) for op, passed, tests in rows}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    cases = list_cases()
    outcomes = judge_all(
        Path(os.environ.get("STEPWELL_BIN", ROOT / "build/bin"), "stepwell"), cases
    )
    for case, outcome in zip(cases, outcomes, strict=True):
        if outcome.verdict is not Verdict.PASSED:
            print(f"{case.name}: {outcome.verdict.value}: {outcome.message[:300]}")
    TABLE.write_text(write_table(cases, outcomes))


if __name__ == "__main__":
    main()
