"""Globals keep their values from call to call, and each context has its own."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from e2e.api import CallError, Runtime
from safetensors_files import safetensors

RANDOM = np.random.default_rng(3)
W = RANDOM.standard_normal(4, np.float32)
X = RANDOM.standard_normal(4, np.float32)


@pytest.fixture(scope="module")
def folder(stepwell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    stepwell("compile", Path(__file__).parent / "programs" / "state.mlir", "-o", folder / "module")
    (folder / "weights").write_bytes(safetensors({"w": W}))
    return folder


@pytest.fixture
def module(bin_dir, folder):
    module = Runtime(bin_dir).load(folder / "module")
    module.add_parameters("", folder / "weights")
    return module


def test_a_scalar_lasts(module):
    first, second = module.context(), module.context()
    assert [first("next"), first("next"), second("next")] == [11, 12, 11]


def test_no_initial_value_means_zeros(module, folder):
    x = RANDOM.standard_normal(1 << 20, np.float32)
    call = module.context()
    for times in range(3):
        assert_array_equal(call("accumulate", x), times * x)
    assert (folder / "module").stat().st_size < x.nbytes / 8


def test_a_parameter_as_initial_value(module):
    call = module.context()
    call("train", X)
    assert_array_equal(call("train", X), W - X - X)
    assert_array_equal(module.context()("train", X), W - X)


def test_initializers_run_in_order(module):
    assert "sw.initializer" not in module.functions
    with ThreadPoolExecutor(4) as threads:
        contexts = list(threads.map(lambda _: module.context(), range(4)))
    for call in contexts:
        power, head, countdown = call("initialized")
        assert_allclose(power, W**4, rtol=1e-6)
        assert (head, countdown, call("initialized")[2]) == (power[0], 7, 6)
        assert_allclose(call("from_initialized", X), X + W**2, atol=1e-6)


def test_a_dynamic_shape_grows(module):
    call = module.context()
    rows = RANDOM.standard_normal((3, 2), np.float32)
    assert call("cached").shape == (0, 2)
    call("append", rows, np.array(2, np.int32))
    call("append", rows[:1], np.array(1, np.int32))
    with pytest.raises(CallError, match="too many"):
        call("append", rows, np.array(4, np.int32))
    with pytest.raises(CallError, match="takes 2 arguments"):
        call("append", rows)
    assert_array_equal(call("cached"), np.concatenate([rows, rows, rows[:1]]))
    assert module.context()("cached").shape == (0, 2)


def test_parameters_come_before_the_first_context(bin_dir, folder):
    module = Runtime(bin_dir).load(folder / "module")
    with pytest.raises(CallError, match="needs the parameter 'w'"):
        module.context()
    module.add_parameters("", folder / "weights")
    assert module.context()("next") == 11
    with pytest.raises(CallError, match="before the module's first context"):
        module.add_parameters("", folder / "weights")


def test_an_initializer_that_fails(stepwell):
    program = """
      util.global private @g : tensor<2xi32>
      util.initializer {
        %a = arith.constant dense<[4, 6]> : tensor<2xi32>
        %b = arith.constant dense<[2, 0]> : tensor<2xi32>
        %q = arith.divsi %a, %b : tensor<2xi32>
        util.global.store %q, @g : tensor<2xi32>
        util.return
      }
      func.func @get() -> tensor<2xi32> {
        %g = util.global.load @g : tensor<2xi32>
        return %g : tensor<2xi32>
      }"""
    assert "while initializing" in stepwell("run", "-", input=program, status=1).stderr
    assert "=2 2" in stepwell("run", "-", input=program.replace("2, 0", "2, 3")).stdout
