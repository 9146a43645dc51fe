"""A module of each format version, as its release wrote it, must go on running."""

import os

import numpy as np
import pytest

from vulkan_drivers import environment

WEIGHTS = np.array([[0.5, -1, 0, 2], [1, 0.25, -0.5, 0], [0, 1.5, 1, -1], [-2, 0, 0.75, 0.5]])


@pytest.fixture
def module(root):
    return root / "test/cli/stored/version1.swm"


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_version_1_gives_its_results(command, module, device):
    x, y = np.random.default_rng(0).standard_normal((2, 9001, 4), np.float32)
    np.save("x.npy", x)
    np.save("y.npy", y)
    inputs = "--input=@x.npy", "--input=@y.npy", "--input=2"
    outputs = "--output=@z.npy", "--output=@calls.npy"
    env = os.environ | environment("lavapipe")
    command("stepwell-run")(module, f"--device={device}", *inputs, *outputs, env=env)
    for _ in range(2):
        x = np.tanh((x @ WEIGHTS + y) @ WEIGHTS + y)
    np.testing.assert_allclose(np.load("z.npy"), x, 0, 1e-4)
    assert np.load("calls.npy") == 1


def test_version_1_still_checks_its_sizes(command, module):
    inputs = "--input=2x4xf32=1", "--input=3x4xf32=1", "--input=1"
    assert "version1.mlir:" in command("stepwell-run")(module, *inputs, status=1).stderr
