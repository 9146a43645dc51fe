import os

import numpy as np
import onnx
import pytest

from models.graphs import run_peer
from vulkan_drivers import environment, has_validation_message


@pytest.fixture
def save(tmp_path):
    def write(model):
        onnx.save(model, tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return write


@pytest.fixture(params=["cpu", "vulkan"])
def agrees(request, stepwell, save, tmp_path):
    """Compiles a model once, and holds a call on each set of inputs against ONNX Runtime."""
    env = os.environ | environment("lavapipe")

    def check(model, *calls, tolerance=1e-4):
        module = tmp_path / "model.swm"
        stepwell("compile", save(model), f"--target={request.param}", "-o", module, env=env)
        for feeds in calls:
            expected = run_peer(model, feeds)
            np.savez(tmp_path / "inputs.npz", **feeds)
            paths = [tmp_path / f"{i}.npy" for i in range(len(expected))]
            outputs = (f"--output=@{path}" for path in paths)
            done = stepwell("run", module, f"--input=@{tmp_path}/inputs.npz", *outputs, env=env)
            assert not has_validation_message(done.stdout, done.stderr)
            for path, wanted in zip(paths, expected, strict=True):
                np.testing.assert_allclose(np.load(path), wanted, tolerance, tolerance, strict=True)

    return check
