"""Help, versions, the spelling of flags, devices and targets."""

import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest

from cli.helpers import MATMUL, MATMUL_INPUTS, MATMUL_OUTPUT, assert_error, identity

COMMANDS = ["compile", "run", "check", "bench", "bisect", "explain", "tune", "devices", "targets"]


def test_help_lists_every_command_with_an_example(stepwell):
    text = stepwell("--help").stdout
    assert re.findall(r"^  stepwell (\w+)", text, re.M) == COMMANDS
    assert stepwell(status=1).stderr == text


@pytest.mark.parametrize("name", ["compile", "run", "bench", "devices", "targets"])
def test_the_examples_in_help_work(stepwell, tmp_path, name):
    (tmp_path / "model.mlir").write_text(MATMUL)
    a, b = np.random.default_rng(1).random((2, 4, 4), np.float32)
    for file, array in {"a": a, "b": b, "c": a @ b}.items():
        np.save(file, array)
    examples = stepwell(name, "--help").stdout.split("Examples:\n")[1].splitlines()
    assert examples
    for example in examples:
        stepwell(*shlex.split(example)[1:])


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_is_in_the_manual(stepwell, root, name):
    manual = (root / "docs" / "commands.md").read_text()
    for flag in re.findall(r"^  (-[\w*-]+)", stepwell(name, "-h").stdout, re.M):
        assert f"`{flag}" in manual


def test_versions(stepwell, stepwell_run):
    version = re.fullmatch(r"stepwell-run (\d+\.\d+\.\d+)\n", stepwell_run("--version").stdout)[1]
    assert stepwell("--version").stdout.startswith(f"stepwell {version} (LLVM 22.")


def test_stepwell_run_needs_no_llvm(bin_dir):
    libraries = subprocess.check_output(["ldd", bin_dir / "stepwell-run"], text=True)
    assert "libc.so" in libraries
    assert not re.search("LLVM|MLIR|stepwell", libraries)


@pytest.mark.parametrize(
    ("words", "phrases"),
    [
        (["complie"], ["unknown command 'complie'", "did you mean 'compile'"]),
        (["frobnicate"], ["unknown command", *COMMANDS]),
        (["--verison"], ["did you mean '--version'"]),
        (["run", "m", "--inptu=1"], ["unknown flag '--inptu'", "did you mean '--input'"]),
        (["compile", "m", "--input=1"], ["unknown flag '--input'"]),
        (["compile", "m", "--mlir-no-such-flag"], ["mlir-no-such-flag"]),
        (["run", "m", "--function"], ["--function needs a value"]),
        (["run", "m", "--threads=0"], ["--threads", "'0'"]),
        (["run", "m", "--threads=1000000"], ["--threads", "1024"]),
        (["run", "m", "--device=abacus"], ["'abacus'", "cpu"]),
        (["run", "m", "--device=local-sync", "--threads=2"], ["one thread"]),
        (["run"], ["no FILE"]),
        (["run", "a", "--module=b"], ["one FILE", "'a'", "'b'"]),
        (["run", "missing.mlir"], ["'missing.mlir'", "No such file"]),
        (["compile", ".", "-o", "m"], ["Is a directory"]),
        (["devices", "cpu"], ["takes no arguments"]),
    ],
)
def test_a_bad_command_line(stepwell, words, phrases):
    done = stepwell(*words, status=1)
    assert_error(done, *phrases)
    assert done.stdout == ""


def test_the_ways_to_name_a_module(stepwell, stepwell_run, matmul_module):
    shutil.copy(matmul_module, "module.mlir")
    for tool, words in [
        (stepwell, ["run", "module.mlir"]),
        (stepwell, ["run", "--module", matmul_module, "--function", "matmul"]),
        (stepwell_run, [matmul_module, "--function=@matmul"]),
        (stepwell_run, [f"--module={matmul_module}", "--device=local-task"]),
        (stepwell_run, ["run", matmul_module, "--device=local-sync"]),
        (stepwell_run, [matmul_module, "--device", "cpu", "--threads", "3"]),
    ]:
        assert tool(*words, *MATMUL_INPUTS).stdout == MATMUL_OUTPUT


@pytest.mark.parametrize("name", ["-", "--module=-", "/dev/stdin"])
def test_standard_input(stepwell, matmul_module, name):
    for content in [MATMUL.encode(), matmul_module.read_bytes()]:
        done = stepwell("run", name, *MATMUL_INPUTS, input=content, text=False)
        assert done.stdout.decode() == MATMUL_OUTPUT


def test_a_function_must_be_chosen_among_several(stepwell_run, compile_text):
    module = compile_text(identity("first", "i32") + identity("second", "i32"))
    assert_error(stepwell_run(module, status=1), "--function", "first, second")
    assert_error(stepwell_run(module, "--function=third", status=1), "'third'", "first, second")


def test_devices(stepwell, stepwell_run):
    listing = stepwell("devices").stdout
    assert listing.startswith("cpu  ")
    # `stepwell-run` has neither the simulator nor the interpreter.
    rows = [line.split(maxsplit=1) for line in listing.splitlines()]
    assert [name for name, _ in rows[-2:]] == ["sim", "reference"]
    for word in ("devices", "--list_devices"):
        lines = stepwell_run(word).stdout.splitlines()
        assert [line.split(maxsplit=1) for line in lines] == rows[:-2]
    assert stepwell("run", "--list-devices").stdout == listing


def test_every_listed_target_compiles(stepwell):
    targets = [line.split()[0] for line in stepwell("targets").stdout.splitlines()]
    assert {"cpu", "cpu:x86-64", "cpu:x86-64-v3", "cpu:x86-64-v4", "cpu:aarch64"} <= set(targets)
    # Without a chip, these are read from a device that this machine may lack.
    named = [t for t in targets if t not in {"vulkan", "amdgpu", "cuda"}]
    for target in [t for t in named if re.fullmatch(r"[a-z0-9:+_.-]+", t)]:
        stepwell("compile", "-", f"--target={target}", "-o", "m", input=identity("f", "i32"))
