"""The cache of compiled modules."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

PROGRAM = """func.func @main() -> tensor<2xi32> {
  %x = arith.constant dense<[NUMBER, 1]> : tensor<2xi32>
  return %x : tensor<2xi32>
}"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPWELL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("STEPWELL_CACHE_MIB", "1")
    return tmp_path / "cache"


@pytest.fixture
def run(stepwell, cache):
    """Runs a program that gives `number`, and returns the number that it printed."""

    def run_program(number, *flags):
        printed = stepwell("run", "-", *flags, input=PROGRAM.replace("NUMBER", str(number))).stdout
        return int(printed.partition("2xi32=")[2].split()[0])

    return run_program


def test_a_second_run_takes_the_cached_module(run, cache):
    run(5)
    (five,) = cache.iterdir()
    run(6)
    (six,) = set(cache.iterdir()) - {five}
    five.write_bytes(six.read_bytes())
    assert run(5) == 6
    assert (
        run(5, "--target=cpu:x86-64" if os.uname().machine == "x86_64" else "--target=cpu:aarch64")
        == 5
    )
    assert run(5, "--mlir-disable-threading") == 5


def test_compile_uses_it_only_when_asked(stepwell, cache, tmp_path):
    def compile_to(name, *flags):
        stepwell(
            "compile", "-", "-o", tmp_path / name, *flags, input=PROGRAM.replace("NUMBER", "1")
        )
        return (tmp_path / name).read_bytes()

    plain = compile_to("plain.swm")
    assert not cache.exists()
    assert compile_to("miss.swm", "--cache") == plain
    (entry,) = cache.iterdir()
    stored = entry.stat().st_ino
    assert compile_to("hit.swm", "--cache") == plain
    assert entry.stat().st_ino == stored


def test_a_damaged_module_is_replaced(run, cache):
    run(5)
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(whole[: len(whole) // 2])
    assert run(5) == 5
    assert entry.read_bytes() == whole


def test_the_longest_unused_go_and_other_files_stay(run, cache):
    run(5)
    (used,) = cache.iterdir()
    others = [cache / name for name in ("notes.swm", f"{'a' * 32}.swm", f"{'b' * 32}.swm")]
    for age, path in enumerate([*others, used], start=1):
        if path != used:
            path.write_bytes(bytes(600_000))
        os.utime(path, (0, time.time() - 100 * age))
    run(5)
    run(6)
    assert [path.exists() for path in (*others, used)] == [True, True, False, True]


def test_many_processes_share_it(run, cache):
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(run, [7, 8] * 6)) == [7, 8] * 6
    assert len(list(cache.iterdir())) == 2


def test_a_folder_that_others_can_write_is_not_used(run, cache):
    cache.mkdir()
    cache.chmod(0o777)
    assert run(5) == 5
    assert not any(cache.iterdir())


def test_a_cache_that_cannot_be_made_fails_nothing(run, cache):
    cache.write_text("a file")
    assert run(5) == 5
