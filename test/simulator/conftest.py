import json
from dataclasses import dataclass

import numpy as np
import pytest


@dataclass
class Outcome:
    arrays: dict
    counters: dict


@pytest.fixture
def pass_arrays(tmp_path):
    def make(arrays):
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
        return [f"--input=@{tmp_path}/{name}.npy" for name in arrays]

    return make


@pytest.fixture
def simulate(stepwell, pass_arrays, tmp_path):
    """Runs a kernel on named arrays. Gives them as it leaves them, and the counters."""

    def run(program, arrays, *flags):
        outputs = [f"--output=@{tmp_path}/{name}.out.npy" for name in arrays]
        stats = tmp_path / "stats.json"
        flags = ["--device=sim", f"--stats={stats}", *pass_arrays(arrays), *outputs, *flags]
        stepwell("run", "-", *flags, input=program)
        after = {name: np.load(tmp_path / f"{name}.out.npy") for name in arrays}
        return Outcome(after, json.loads(stats.read_text()))

    return run


@pytest.fixture
def report(stepwell, pass_arrays):
    """Runs a kernel that must fail, and gives the message."""

    def run(program, arrays, *flags):
        flags = ["--device=sim", *pass_arrays(arrays), *flags]
        return stepwell("run", "-", *flags, input=program, status=1).stderr

    return run
