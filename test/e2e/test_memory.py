"""What calls allocate and copy, and what they leave behind when they fail."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from e2e.api import CallError, Runtime
from e2e.cases import seeded
from e2e.control_flow import random_case

pytestmark = pytest.mark.xdist_group("memory")
MILLION = 10**6


def numbers(*shape):
    return seeded("memory", shape).integers(100, size=shape, dtype=np.int32)


def scalars(*values):
    return [np.array(value, np.int64) for value in values]


@pytest.fixture(scope="module")
def load(stepwell, bin_dir, tmp_path_factory):
    def compile_and_load(text):
        path = tmp_path_factory.mktemp("memory") / "module"
        stepwell("compile", "-", "-o", path, input=text)
        return Runtime(bin_dir).load(path)

    return compile_and_load


@pytest.fixture(scope="module")
def module(load):
    return load((Path(__file__).parent / "programs" / "memory.mlir").read_text())


@pytest.fixture
def call(module):
    return module.context()


def test_a_loop_updates_the_result_and_not_the_argument(call):
    table = numbers(1000, 3)
    expected = table.copy()
    expected[:, 0] = np.arange(MILLION - 1000, MILLION)
    assert_array_equal(call("in_place", table, *scalars(MILLION)), expected)
    assert call.statistics.temporary == 0
    assert_array_equal(table, numbers(1000, 3))


def test_a_million_trips_hold_three_tensors(call):
    step = np.linalg.matrix_power(np.array([[0, 1], [1, 1]], np.int32), MILLION)
    a = numbers(16)
    assert_array_equal(
        call("swapping", a, *scalars(MILLION, MILLION)), a * step[0, 0] + a * step[0, 1]
    )
    assert call.statistics.temporary == 3 * a.nbytes


def test_a_failure_in_a_loop_leaks_nothing(call):
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    a = numbers(1 << 20)
    sizes = []
    for _ in range(12):
        with pytest.raises(CallError, match="too many trips"):
            call("swapping", a, *scalars(5, 2))
        sizes.append(resident_bytes())
    assert sizes[-1] - sizes[1] < a.nbytes
    assert_array_equal(call("swapping", a, *scalars(3, 3)), 3 * a)


def test_producers_write_into_a_reshaped_concatenation(call):
    a, b = numbers(5, 8), numbers(3, 8)
    assert_array_equal(call("concatenated", a, b), np.concatenate([a * a, b + b]).ravel())
    assert (call.statistics.temporary, call.statistics.dispatches) == (0, 2)


def test_a_cache_is_updated_in_place_unless_a_check_fails(call):
    row = numbers(8)
    assert_array_equal(call("cached", row, *scalars(1, 3)), row + 2)
    assert call.statistics.temporary == 0
    for position, count in [(4096, 1), (0, 4097)]:
        with pytest.raises(CallError, match="not inside"):
            call("cached", row, *scalars(position, count))
    assert_array_equal(call("cached", row, *scalars(2, 3)), 2 * row + 1)


@pytest.mark.parametrize(
    "seeds", [range(44, 54), pytest.param(range(2000, 2200), marks=pytest.mark.long)], ids=str
)
def test_no_path_through_a_loop_leaks(load, seeds):
    cases = [random_case(seed) for seed in seeds]
    call = load("\n".join(case.source() for case in cases)).context()
    for case in cases:
        a, b, _ = next(case.calls()).inputs
        call(case.name, a, b, np.array(5000, np.int32))
        # The smallest tensor has 8 bytes.
        assert call.statistics.temporary < 4000, case.name
