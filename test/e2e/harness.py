"""Compiles cases and runs them on a device, through the commands that a user has."""

import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import vulkan_drivers
from e2e.devices import DEVICES, HOST, qemu
from e2e.tensors import save_input

TARGET_ATTRIBUTE = re.compile(r"#sw\.target<(?:[^<>\n]|<[^<>\n]*>)*>")


def parametrize_cases(modules):
    """Gives a test each `group`, `case` and `device` of the (group, device) pairs."""
    rows = []
    for group, device in modules:
        # One process runs all the cases of a module, so that it is compiled once.
        marks = [pytest.mark.xdist_group(f"{group.name}-{device.name}")]
        if not device.is_quick_for(group):
            marks.append(pytest.mark.long)
        rows += [
            pytest.param(group, case, device, marks=marks, id=f"{case.name}-{device.name}")
            for case in group.cases
        ]
    return pytest.mark.parametrize(("group", "case", "device"), rows)


def on_every_device(*groups):
    return parametrize_cases(itertools.product(groups, DEVICES))


def on_driver(driver, command):
    """Runs `command` with only that Vulkan driver, and fails on a validation message."""
    variables = vulkan_drivers.environment(driver)
    if variables is None:
        pytest.skip(f"{driver} is not installed")

    def run(*words, **options):
        done = command(*words, env=os.environ | variables, **options)
        if vulkan_drivers.has_validation_message(done.stdout, done.stderr):
            pytest.fail(f"{words}: {done.stdout[:4000]}{done.stderr[:2000]}", pytrace=False)
        return done

    return run


@dataclass(frozen=True)
class Harness:
    # The fixtures of these names.
    command: object
    bin_dir: Path

    def compile(self, source, output, *flags):
        self.command("stepwell")("compile", source, *flags, "-o", output)
        return output

    def compile_for(self, device, source):
        if device.flags_to_interpret:
            return source
        module = source.with_suffix(".swm")
        if device.driver:
            self.tool_for(device)("compile", source, f"--target={device.target}", "-o", module)
            return module
        if device.mode != "lowered":
            return self.compile(source, module, f"--target={device.target}")
        if device.architecture != HOST:
            pytest.skip(f"{HOST} has no way to run {device.target}")

        # Schedules are fixed by the end of flow. Resuming as this machine keeps the chip's tiles,
        # packed layouts and vector shapes, and spells them in instructions that run here.
        flow = source.with_suffix(".flow.mlir")
        self.compile(source, flow, f"--target={device.target}", "--compile-to=flow")
        to_flow = ("compile", "-", "--compile-to=flow", "-o", "-")
        empty = self.command("stepwell")(*to_flow, input="func.func @nothing() { return }")
        ours = TARGET_ATTRIBUTE.search(empty.stdout)
        text, replaced = TARGET_ATTRIBUTE.subn(lambda _: ours[0], flow.read_text())
        assert replaced, f"{flow} names no target"
        flow.write_text(text)
        return self.compile(flow, module, "--compile-from=flow")

    def emulated_runner(self, cpu="max"):
        return self.command(self.bin_dir.parent / "aarch64" / "bin" / "stepwell-run", qemu(cpu))

    def tool_for(self, device, name="stepwell"):
        command = self.command(name)
        if flags := device.flags_to_interpret:
            return lambda *words, **options: command(*words, *flags, **options)
        return on_driver(device.driver, command) if device.driver else command

    def runner_for(self, device):
        if device.mode == "emulated":
            return self.emulated_runner()
        return self.tool_for(device, "stepwell" if device.flags_to_interpret else "stepwell-run")


def check_call(runner, module, function, call, folder, threads=(3,)):
    """Makes `call` at each thread count. Returns the results' bytes, which never differ."""
    inputs = [f"--input={save_input(a, folder / f'input{i}')}" for i, a in enumerate(call.inputs)]
    paths = [folder / f"result{i}{result.suffix}" for i, result in enumerate(call.expected)]
    outputs = [f"--output=@{path}" for path in paths]
    first = None
    for count in threads:
        for path in paths:
            path.unlink(missing_ok=True)
        runner("run", module, f"--function={function}", f"--threads={count}", *inputs, *outputs)
        results = [path.read_bytes() for path in paths]
        if results == first:
            continue
        where = f"@{function}({call}) of {module}, on {count} threads"
        for index, (path, expected) in enumerate(zip(paths, call.expected, strict=True)):
            if mismatch := expected.describe_mismatch(expected.load(path)):
                pytest.fail(f"{where}, result {index}: {mismatch}", pytrace=False)
        if first is not None:
            pytest.fail(f"{where}: not the same bytes as on {threads[0]}", pytrace=False)
        first = results
    return first


def check_calls(runner, module, case, folder, threads=(3,)):
    results = [check_call(runner, module, case.name, c, folder, threads) for c in case.calls()]
    assert results, f"{case.name} makes no call"
    return results
