"""Each chip gets its own instructions, and a module for several chips picks at load."""

import re
import struct

import pytest

from e2e.contraction import Contraction
from e2e.devices import DEVICES
from e2e.harness import check_calls

V4_DOT = "x86-64-v4+avx512vnni+avx512bf16"
DOTPROD, I8MM = "aarch64+dotprod", "aarch64+dotprod+i8mm"


def matmul(types, name="matmul", sizes=(67, 131, 259)):
    return Contraction(name, "mk,kn->mn", [sizes], types, op="matmul").case()


@pytest.fixture
def emit(harness, write_program, tmp_path):
    def run(kind, chip, *cases):
        flags = [f"--emit={kind}", f"--target=cpu:{chip}"]
        return harness.compile(write_program(*cases), tmp_path / "emitted", *flags).read_bytes()

    return run


@pytest.mark.parametrize(
    ("chip", "types", "wanted", "unwanted"),
    [
        ("x86-64", "f32 f32 f32", r"\bmulps\b", r"[yz]mm"),
        ("x86-64", "i8 i8 i32", r"\bpmaddwd\b", r"[yz]mm"),
        ("x86-64-v3", "f32 f32 f32", r"vfmadd\d+ps.*ymm", r"zmm"),
        ("x86-64-v3", "f64 f64 f64", r"vfmadd\d+pd.*ymm", r"zmm"),
        ("x86-64-v3", "f32 f16 f32", r"vcvtph2ps.*ymm", r"zmm"),
        # vpmaddubsw saturates.
        ("x86-64-v3", "i8 i8 i32", r"vpmaddwd.*ymm", r"vpmaddubsw|vpdp"),
        ("x86-64-v3+avxvnni", "i8 i8 i32", r"vpdpbusd\b.*ymm", r"zmm"),
        ("x86-64-v4", "f32 f32 f32", r"vfmadd\d+ps.*zmm", r"vdpbf16ps"),
        ("x86-64-v4", "bf16 bf16 f32", r"vfmadd\d+ps.*zmm", r"vdpbf16ps"),
        ("x86-64-v4", "i8 i8 i32", r"vpmaddwd.*zmm", r"vpmaddubsw|vpdp"),
        (V4_DOT, "i8 i8 i32", r"vpdpbusd\b.*zmm", r"vpdpbusds"),
        (V4_DOT, "bf16 bf16 f32", r"vdpbf16ps.*zmm", r"call.*__trunc"),
        ("aarch64", "f32 f32 f32", r"\bfmla\b.*\.4s", r"\bz\d+\."),
        ("aarch64", "i8 i8 i32", r"\bsmlal2?\b|\bsadalp\b|\bmla\b", r"sdot|smmla"),
        (DOTPROD, "i8 i8 i32", r"\bsdot\b", r"smmla"),
        (I8MM, "i8 i8 i32", r"\bsmmla\b", r"\bz\d+\."),
    ],
)
def test_assembly(emit, chip, types, wanted, unwanted):
    assembly = emit("asm", chip, matmul(types)).decode()
    # A register tile is many such instructions; one or two could be a stray.
    assert len(re.findall(wanted, assembly)) >= 4
    assert not re.findall(unwanted, assembly)


def test_llvm_ir_holds_every_kernel(emit):
    text = emit("llvm", "x86-64-v3", matmul("f32 f32 f32"), matmul("f64 f64 f64", "wide")).decode()
    assert len(re.findall(r'^target triple = "x86_64-', text, re.M)) == 1
    assert re.search(r"llvm\.fm\w+\.v8f32", text)
    assert re.search(r"llvm\.fm\w+\.v4f64", text)


@pytest.mark.parametrize(("chip", "machine"), [("x86-64", 62), ("aarch64", 183)])
def test_object_is_a_shared_library(emit, chip, machine):
    elf = emit("object", chip, matmul("f32 f32 f32"))
    shared_library = 3
    assert struct.unpack_from("<4s12xHH", elf) == (b"\x7fELF", shared_library, machine)
    assert b"stepwell_kernels\0" in elf


@pytest.mark.xdist_group("several-targets")
class TestSeveralTargets:
    # The weights are packed in another way for each target.
    CASE = Contraction(
        "weights", "mk,kn->mn", [(37, 67, 131)], "i8 i8 i32", constants={1: "hex"}
    ).case()

    @pytest.fixture(scope="class")
    @classmethod
    def module(cls, harness, tmp_path_factory):
        source = tmp_path_factory.mktemp("several-targets") / "program.mlir"
        source.write_text(cls.CASE.source())
        # Whether the first or the last were taken blindly, some machine below would trap.
        chips = [I8MM, V4_DOT, "aarch64", "x86-64", "x86-64-v3", DOTPROD, "x86-64-v4"]
        return harness.compile(source, source.with_suffix(".swm"), *targets(chips))

    def test_runs_here(self, stepwell_run, module, tmp_path):
        check_calls(stepwell_run, module, self.CASE, tmp_path)

    @pytest.mark.parametrize("cpu", ["max", "neoverse-n1", "cortex-a53"])
    def test_runs_on_emulated_aarch64(self, harness, module, tmp_path, cpu):
        check_calls(harness.emulated_runner(cpu), module, self.CASE, tmp_path)


def targets(chips):
    return [f"--target=cpu:{chip}" for chip in chips]


@pytest.mark.parametrize(
    ("chips", "cpu", "cause"),
    [
        ([I8MM], "neoverse-n1", "i8mm"),
        ([DOTPROD, "x86-64"], "cortex-a53", "dotprod"),
        (["x86-64"], "max", "x86.64"),
    ],
)
def test_emulated_cpu_refuses_what_it_lacks(harness, write_program, tmp_path, chips, cpu, cause):
    source = write_program(matmul("i8 i8 i32", sizes=(8, 8, 8)))
    module = harness.compile(source, tmp_path / "m.swm", *targets(chips))
    done = harness.emulated_runner(cpu)("run", module, "--input=8x8xi8", "--input=8x8xi8", status=1)
    assert re.search(f"error.*{cause}", done.stderr, re.S)


@pytest.mark.parametrize(
    "device", [d for d in DEVICES if d.mode in ("lowered", "emulated")], ids=lambda d: d.target
)
def test_this_cpu_refuses_what_it_lacks(harness, stepwell_run, write_program, tmp_path, device):
    source = write_program(matmul("i8 i8 i32", sizes=(8, 8, 8)))
    module = harness.compile(source, tmp_path / "m.swm", f"--target={device.target}")
    done = stepwell_run("run", module, "--input=8x8xi8", "--input=8x8xi8", status=1)
    assert re.search(r"error.*(avx|aarch64|x86.64|dotprod|i8mm)", done.stderr, re.S)


def test_compile_prints_the_features_needed(stepwell, write_program, tmp_path):
    source = write_program(matmul("i8 i8 i32", sizes=(8, 8, 8)))
    done = stepwell("compile", source, *targets(["x86-64-v3", "neoverse-n1"]), "-o", tmp_path / "m")
    assert {"avx2", "fma", "dotprod"} <= set(re.findall(r"\w+", done.stdout + done.stderr))
