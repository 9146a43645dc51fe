"""How the commands take a design."""

import json

import pytest

from npu.designs import INCREMENT, device, move, round_trip, sequence, wait

DESIGN = device(INCREMENT, round_trip())


@pytest.mark.parametrize("flags", [[], ["--device=sim"], ["--target=npu:npu1"]])
def test_missing_inputs_are_zeros_and_all_buffers_are_results(stepwell, flags):
    expected = "--expected_output=64xi32=0", "--expected_output=64xi32=1"
    assert "[SUCCESS]" in stepwell("run", "-", *flags, *expected, input=DESIGN).stdout


def test_an_input_by_its_name(stepwell):
    expected = "--expected_output=64xi32=4", "--expected_output=64xi32=5"
    assert "[SUCCESS]" in stepwell("run", "-", "--input=x=64xi32=4", *expected, input=DESIGN).stdout


TWO = device(
    INCREMENT,
    sequence(move("x", "in", 0), move("y", "out", 1), wait("out"), name="@good"),
    sequence(wait("out"), name="@stuck"),
)


def test_function_picks_among_sequences(stepwell):
    assert "EXEC @good" in stepwell("run", "-", "--function=good", input=TWO).stdout
    assert "deadlock" in stepwell("run", "-", "--function=stuck", input=TWO, status=1).stderr
    assert "--function" in stepwell("run", "-", input=TWO, status=1).stderr


def test_check_runs_every_sequence(stepwell):
    assert stepwell("check", "-", input=TWO, status=1).stdout.endswith("1 passed, 1 failed\n")


def test_bench_gives_the_estimate_as_the_time_on_the_device(stepwell, tmp_path):
    done = stepwell("bench", "-", "--json", f"--stats={tmp_path}/stats.json", input=DESIGN)
    cycles = json.loads((tmp_path / "stats.json").read_text())["cycles"]
    assert json.loads(done.stdout)["device_ms"] == pytest.approx(cycles / 1e6, rel=0.01)


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--device=cpu", "only --device=sim runs"),
        ("--target=vulkan", "only --device=sim runs"),
        ("--target=npu:npu2", "this design is for npu1"),
        ("--full-queue=block", "must be drop or wait"),
        ("--schedule-seed=x", "--schedule-seed"),
        ("--kernels=absent.mlir", "absent.mlir"),
        ("--grid=2", "not for the NPU"),
    ],
)
def test_a_flag_that_does_not_fit_a_design(stepwell, flag, expected):
    assert expected in stepwell("run", "-", flag, input=DESIGN, status=1).stderr


@pytest.mark.parametrize(
    "flag", ["--timing-only", "--trace=t.json", "--schedule-seed=1", "--kernels=k"]
)
def test_a_flag_of_the_npu_needs_one(stepwell, flag):
    program = "func.func @main() { return }"
    assert "is for the NPU simulator" in stepwell("run", "-", flag, input=program, status=1).stderr
