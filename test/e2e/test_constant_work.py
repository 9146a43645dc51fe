"""Work on weights gives the right values, and calls do none of it, wherever the weights are."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from e2e.api import CallError, Runtime
from safetensors_files import safetensors

RANDOM = np.random.default_rng(5)
X = RANDOM.standard_normal((5, 48), np.float32)
W = RANDOM.standard_normal((70, 48), np.float32)
MEAN = RANDOM.standard_normal(48, np.float32)
VARIANCE = RANDOM.random(48, np.float32)
DIVISORS = RANDOM.permutation(48).astype(np.int32)
WEIGHTS = {"w": W, "mean": MEAN, "variance": VARIANCE, "divisors": DIVISORS}


def write_program(kind):
    text = ""
    for name, array in WEIGHTS.items():
        value = {
            "literal": f'dense<"0x{array.tobytes().hex()}">',
            "resource": f"dense_resource<{name}>",
            "parameter": f'#flow.parameter.named<"{name}">',
        }[kind]
        shape = "x".join(map(str, array.shape))
        text += f"util.global private @{name} = {value} : tensor<{shape}x{array.dtype.kind}32>\n"
    text += (Path(__file__).parent / "programs" / "constant_work.mlir").read_text()
    if kind == "resource":
        blobs = ", ".join(f'{n}: "0x04000000{a.tobytes().hex()}"' for n, a in WEIGHTS.items())
        text += f"{{-# dialect_resources: {{builtin: {{{blobs}}}}} #-}}"
    return text


@pytest.fixture(scope="module", params=["literal", "resource", "parameter"])
def call(request, stepwell, bin_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    stepwell("compile", "-", "-o", folder / "module", input=write_program(request.param))
    module = Runtime(bin_dir).load(folder / "module")
    if request.param == "parameter":
        (folder / "weights").write_bytes(safetensors(WEIGHTS, misalignment=1))
        module.add_parameters("", folder / "weights")
    return module.context()


@pytest.mark.parametrize(
    ("name", "rhs"),
    [("linear", W.T), ("reshaped", W.reshape(48, 70)), ("normalized", W.T / np.hypot.reduce(W, 1))],
)
def test_only_the_matmul_is_left(call, name, rhs):
    assert_allclose(call(name, X), X.astype(np.float64) @ rhs, atol=2e-5)
    assert (call.statistics.dispatches, call.statistics.operations) == (1, 2 * 5 * 48 * 70)


def test_batch_norm(call):
    assert_allclose(call("batch_norm", X), (X - MEAN) / np.sqrt(VARIANCE + 1e-3), rtol=1e-5)
    assert (call.statistics.dispatches, call.statistics.operations) == (1, 2 * X.size)


def test_results_of_other_types(call):
    half, less = call("narrowed")
    assert_array_equal(half, MEAN.astype(np.float16))
    assert_array_equal(less, MEAN < VARIANCE)
    assert call.statistics.dispatches == 0


def test_a_check_fails_only_where_it_is_reached(call):
    assert_array_equal(call("guarded", np.array(False)), 2 * DIVISORS)
    assert call.statistics.operations == 0
    with pytest.raises(CallError, match="zero"):
        call("guarded", np.array(True))
