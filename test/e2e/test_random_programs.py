"""Random programs give the answers of upstream MLIR's plain loops. `generator/` draws them.

`-k program_0123 --long` runs one alone, and a failure prints the path of its text.
"""

import functools
from dataclasses import replace

import pytest

from e2e.cases import Case, Group, seeded
from e2e.devices import CPUS, GPUS, THIS_CPU, VULKAN
from e2e.generator.oracle import Oracle
from e2e.generator.program import draw_program
from e2e.harness import check_calls, parametrize_cases

QUICK_PROGRAMS, LONG_PROGRAMS, PROGRAMS_PER_MODULE = 50, 5000, 25

draw = functools.lru_cache(PROGRAMS_PER_MODULE)(draw_program)


@functools.lru_cache(1)
def oracle_for(numbers):
    return Oracle(map(draw, numbers))


def make_case(number, numbers):
    return Case(
        f"program_{number:04}",
        lambda: draw(number).text(),
        lambda: oracle_for(numbers).calls(draw(number)),
    )


def draw_modules(count):
    """Three modules in four run on this machine's CPU, and the rest take the others in turn.

    The first fifth also run on Vulkan, and on one more GPU each.
    """
    for index, first in enumerate(range(0, count, PROGRAMS_PER_MODULE)):
        numbers = range(first, first + PROGRAMS_PER_MODULE)
        device = THIS_CPU if index % 4 < 3 else CPUS[(index // 4 + 1) % len(CPUS)]
        threads = (1, int(seeded("threads", index).integers(2, 10)))
        group = Group(f"programs_{first}", [make_case(number, numbers) for number in numbers])
        yield group, replace(device, threads=threads, kernels=None)
        if first < count / 5:
            for gpu in (VULKAN, GPUS[1 + index % (len(GPUS) - 1)]):
                yield group, replace(gpu, kernels=None)


def pytest_generate_tests(metafunc):
    count = LONG_PROGRAMS if metafunc.config.getoption("--long") else QUICK_PROGRAMS
    metafunc.parametrize(*parametrize_cases(draw_modules(count)).args)


def test_random_program(check_case, harness, write_program, tmp_path, group, case, device):
    try:
        check_case(group, case, device)
    except pytest.fail.Exception as failure:
        # The old lavapipe cannot run a long loop at all, and we say so: see docs/gpu.md.
        if device.driver != "lavapipe" or "stops a thread's loops" not in failure.msg:
            raise
        newer = replace(device, driver="lavapipe-new")
        module = harness.compile_for(newer, write_program(case))
        check_calls(harness.runner_for(newer), module, case, tmp_path, newer.threads)
        pytest.skip("right on the newer lavapipe; too long a loop for the old one")
