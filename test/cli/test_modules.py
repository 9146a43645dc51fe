"""Modules that cannot be loaded, and calls that cannot finish."""

import ctypes
import platform
import random
import struct
from pathlib import Path

import pytest

from cli.helpers import MATMUL_INPUTS, assert_error

FOREIGN = "aarch64" if platform.machine() == "x86_64" else "x86-64"


def resealed(module):
    """With the checksum that docs/module-format.md describes."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64
    return module[:8] + struct.pack("<Q", xxh3(module[16:], len(module) - 16)) + module[16:]


@pytest.fixture(params=["stepwell", "stepwell-run"])
def refused(command, request):
    def refused(content, *phrases):
        Path("bad.swm").write_bytes(content)
        done = command(request.param)("run", "bad.swm", *MATMUL_INPUTS, status=1)
        assert_error(done, "bad.swm", *phrases)

    return refused


def test_a_cut_module(refused, matmul_module):
    content = matmul_module.read_bytes()
    refused(b"", "empty")
    for size in [1, 8, 31, 32, 100, len(content) // 2, len(content) - 1]:
        refused(content[:size], "cut short")


def test_a_damaged_module(refused, matmul_module):
    content = matmul_module.read_bytes()
    places = [*range(0, 32, 3), *random.Random(3).sample(range(len(content)), 10), len(content) - 1]
    for place in places:
        refused(content[:place] + bytes([content[place] ^ 0x10]) + content[place + 1 :], "module")
    refused(content + b"\n", "damaged")
    refused(content.replace(b"\r\n", b"\n"), "damaged")


def test_a_module_from_a_newer_format(refused, matmul_module):
    content = matmul_module.read_bytes()
    assert resealed(content) == content
    refused(resealed(content[:24] + struct.pack("<I", 99) + content[28:]), "newer", "99")


def test_a_module_for_another_cpu(stepwell, refused, matmul_program):
    stepwell("compile", matmul_program, f"--target=cpu:{FOREIGN}", "-o", "foreign.swm")
    refused(Path("foreign.swm").read_bytes(), FOREIGN, platform.machine())


def test_a_target_cannot_change_a_module(stepwell, matmul_module):
    stepwell("run", matmul_module, "--target=cpu", *MATMUL_INPUTS)
    done = stepwell("run", matmul_module, f"--target=cpu:{FOREIGN}", *MATMUL_INPUTS, status=1)
    assert_error(done, "already compiled", FOREIGN)


def test_stepwell_run_sends_a_program_to_the_compiler(stepwell_run, matmul_program):
    assert_error(stepwell_run(matmul_program, status=1), "compile it first", "stepwell compile")


@pytest.mark.parametrize(
    ("left", "right", "phrases"),
    [
        ("2x37", "41x2", ["37", "41"]),
        ("4294967296x0", "0x4294967296", ["overflow"]),
        ("100000000x0", "0x10000000", ["cannot allocate", "4000000000000000"]),
    ],
)
def test_sizes_that_fail_at_run_time(stepwell_run, matmul_module, left, right, phrases):
    done = stepwell_run(matmul_module, f"--input={left}xf32", f"--input={right}xf32", status=1)
    assert_error(done, *phrases)
