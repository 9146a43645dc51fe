"""`bench`: the sizes that it chooses and the form of its report. No test depends on a speed."""

import json
import re

import numpy as np
import pytest

from cli.helpers import MATMUL_INPUTS, assert_error

KEYS = ["median_ms", "min_ms", "runs", "gflops", "compile_ms", "peak_bytes", "temporary_bytes"]


@pytest.fixture(scope="module")
def names(stepwell_run, matmul_module):
    """What the matmul's M, K and N are called."""
    return re.findall(r"--dim=(\S+)=\d+", stepwell_run("bench", matmul_module).stdout)


def test_json_is_the_whole_of_standard_output(stepwell, matmul_program, names):
    dims = [f"--dim={name}={size}" for name, size in zip(names, [30, 20, 10], strict=True)]
    done = stepwell("bench", matmul_program, *dims, "--json", "--threads=1")
    report = json.loads(done.stdout)
    assert list(report) == KEYS
    assert 0 < report["min_ms"] <= report["median_ms"]
    assert report["runs"] >= 5
    assert report["compile_ms"] > 0
    assert report["gflops"] * report["median_ms"] * 1e6 == pytest.approx(2 * 30 * 20 * 10, rel=0.1)
    assert report["peak_bytes"] >= 4 * (30 * 20 + 20 * 10 + 30 * 10)
    assert "(tensor<30x20xf32>, tensor<20x10xf32>) on 1 thread" in done.stderr


def test_a_given_input_binds_its_sizes(stepwell_run, matmul_module, names):
    flags = ["--input=b=7x9xf32=1", "--dim", f"{names[0]}=3", "--output=@c.npy"]
    text = stepwell_run("bench", matmul_module, *flags).stdout
    assert "(tensor<3x7xf32>, tensor<7x9xf32>)" in text
    assert re.search(r"^median +\S+ ms$", text, re.M)
    # Each row is one sum of random numbers, repeated.
    result = np.load("c.npy")
    assert result.shape == (3, 9)
    assert len(np.unique(result.round(4))) == 3


def test_bad_sizes(stepwell_run, matmul_module, names):
    for flags, phrases in [
        (["--dim=nope=3"], ["'nope'", ", ".join(names)]),
        (["--dim=3"], ["NAME=N"]),
        ([f"--dim={names[0]}=-1"], ["'-1'"]),
        ([f"--dim={names[0]}={2**62}"], ["overflows"]),
        ([f"--dim={names[0]}=5", "--input=6x2xf32"], ["is 5", "makes it 6"]),
        (["--input=2x37xf32", "--input=41x2xf32"], ["37", "41"]),
    ]:
        done = stepwell_run("bench", matmul_module, "--json", *flags, status=1)
        assert_error(done, *phrases)
        assert done.stdout == ""


def test_expected_output(stepwell_run, matmul_module):
    words = ["bench", matmul_module, *MATMUL_INPUTS, "--json"]
    right = stepwell_run(*words, "--expected_output=2x2xf32=58 64 139 154")
    assert "[SUCCESS]" in right.stderr
    assert json.loads(right.stdout)["compile_ms"] == 0
    wrong = stepwell_run(*words, "--expected_output=2x2xf32=58", status=1)
    assert "[FAILED] result[0]" in wrong.stderr
    assert wrong.stdout == ""
