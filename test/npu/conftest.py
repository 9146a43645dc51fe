import json
from dataclasses import dataclass

import numpy as np
import pytest


@dataclass
class Outcome:
    results: list
    stats: dict
    stderr: str


@pytest.fixture
def run_design(stepwell, tmp_path):
    """Runs the text of a design on arrays. `results` is how many buffers it has, if not those."""

    def run(design, inputs, *flags, results=None, status=0):
        (tmp_path / "design.mlir").write_text(design)
        words = ["run", "design.mlir", "--stats=stats.json", *flags]
        for i, array in enumerate(inputs):
            np.save(tmp_path / f"in{i}.npy", array)
            words.append(f"--input=@in{i}.npy")
        count = sum(np.ndim(array) > 0 for array in inputs) if results is None else results
        paths = [tmp_path / f"out{i}.npy" for i in range(count)]
        for path in paths:
            path.unlink(missing_ok=True)
            words.append(f"--output=@{path.name}")
        done = stepwell(*words, status=status, cwd=tmp_path)
        stats = json.loads((tmp_path / "stats.json").read_text()) if status == 0 else {}
        return Outcome([np.load(path) for path in paths if path.exists()], stats, done.stderr)

    return run


@pytest.fixture
def refusal(run_design):
    """Runs a design that must fail, on zeros, and gives the message."""

    def run(design, *flags):
        message = run_design(design, [], *flags, status=1).stderr
        assert message.count("error:") == 1
        return message

    return run


@pytest.fixture
def random_ints():
    generator = np.random.default_rng(7)

    def make(shape, dtype=np.int32):
        limits = np.iinfo(dtype)
        return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    return make
