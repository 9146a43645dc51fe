"""`compile`: its outputs, and the programs that it reads or refuses."""

import codecs
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from cli.helpers import MATMUL, MATMUL_INPUTS, MATMUL_OUTPUT, assert_error, identity


@pytest.fixture(scope="module")
def bytecode(bin_dir):
    words = [bin_dir / "stepwell-opt", "--emit-bytecode"]
    return subprocess.run(words, input=MATMUL.encode(), capture_output=True, check=True).stdout


def test_each_variant_reports_its_needs(stepwell, matmul_program):
    targets = ["--target=cpu:x86-64", "--target", "cpu:x86-64-v3"]
    plain, v3 = stepwell("compile", matmul_program, *targets, "-o", "m.swm").stdout.splitlines()
    assert plain.startswith("cpu:x86-64 needs no CPU features")
    assert re.match(r"cpu:x86-64-v3 needs .*\bavx2\b", v3)


def test_a_module_on_standard_output_has_it_alone(stepwell, stepwell_run):
    done = stepwell("compile", "-", "-o", "-", input=MATMUL.encode(), text=False)
    assert b"needs" in done.stderr
    ran = stepwell_run("--module=-", *MATMUL_INPUTS, input=done.stdout, text=False)
    assert ran.stdout.decode() == MATMUL_OUTPUT


@pytest.mark.parametrize(
    ("flag", "phrase"),
    [("--compile_to=input", "linalg."), ("--emit=llvm", "define "), ("--emit=asm", ".text")],
)
def test_text_goes_to_standard_output(stepwell, matmul_program, flag, phrase):
    printed = stepwell("compile", matmul_program, flag).stdout
    assert phrase in printed
    stepwell("compile", matmul_program, flag, "-o=out")
    assert Path("out").read_text() == printed


@pytest.mark.parametrize(
    ("flags", "phrases"),
    [
        ([], ["-o OUT"]),
        (["--emit=object"], ["-o OUT"]),
        (["--target=tpu"], ["tpu", "cpu:x86-64-v3", "cpu:aarch64"]),
        (["--target=cpu:pentium-x"], ["pentium-x", "x86-64-v3"]),
        (["--target="], ["target"]),
        (["--emit=wasm"], ["wasm", "llvm", "asm", "object"]),
        (["--compile-to=vm"], ["vm", "input", "flow", "stream", "codegen", "hal"]),
        (["--compile-from=vm"], ["vm", "input", "hal"]),
        (["--compile-to="], ["--compile-to needs a value"]),
        (["-o", "missing/m.swm"], ["'missing/m.swm'", "No such file"]),
    ],
)
def test_a_bad_request(stepwell, matmul_program, flags, phrases):
    done = stepwell("compile", matmul_program, *flags, status=1)
    assert_error(done, *phrases)
    assert done.stdout == ""


def test_mlir_flags_reach_the_compiler(stepwell, matmul_program):
    done = stepwell("compile", matmul_program, "--mlir-print-ir-after-all", "-o", "m.swm")
    assert done.stderr.count("// -----// IR Dump After") > 10
    done = stepwell("run", matmul_program, "--mlir_print_ir_before", "cse", *MATMUL_INPUTS)
    assert set(re.findall(r"IR Dump (\w+) \w+ \((\w+)\)", done.stderr)) == {("Before", "cse")}
    assert done.stdout == MATMUL_OUTPUT


@pytest.mark.parametrize(
    "content",
    [
        MATMUL.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + MATMUL.replace("\n", "\r\n").encode(),
        MATMUL.encode("utf-16"),
        "// Größe\n".encode("latin-1") + MATMUL.rstrip().encode(),
    ],
    ids=["crlf", "bom", "utf-16", "latin-1"],
)
def test_text_as_editors_save_it(stepwell, content):
    Path("m.mlir").write_bytes(content)
    assert stepwell("run", "m.mlir", *MATMUL_INPUTS).stdout == MATMUL_OUTPUT


def test_bytecode_under_any_name(stepwell, bytecode):
    Path("m.swm").write_bytes(bytecode)
    assert stepwell("run", "m.swm", *MATMUL_INPUTS).stdout == MATMUL_OUTPUT


def test_odd_file_names(stepwell, stepwell_run, matmul_program):
    shutil.copy(matmul_program, "-mon modèle=1.mlir")
    stepwell("compile", "-o", "déjà vu=2.swm", "--", "-mon modèle=1.mlir")
    assert stepwell_run("--module=déjà vu=2.swm", *MATMUL_INPUTS).stdout == MATMUL_OUTPUT


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_syntax_error_has_its_place(refused_program, start, newline):
    source = MATMUL.replace("%zero = ", "%zero == ").replace("\n", newline)
    refused_program(start + source, "bad.mlir:4:10: error: ")


@pytest.mark.parametrize(
    ("op", "phrases"),
    [
        ("stablehlo.abs %a : tensor<f32>", ["stablehlo", "export", "linalg"]),
        ('"torch.aten.relu"(%a) : (tensor<f32>) -> tensor<f32>', ["torch", "export", "linalg"]),
        ("linalg.frobnicate %a : tensor<f32>", ["linalg.frobnicate", "export"]),
    ],
)
def test_an_unknown_op_or_dialect(refused_program, op, phrases):
    source = identity("f", "tensor<f32>").replace("  return", f"  %0 = {op}\n  return")
    refused_program(source, "bad.mlir:2:", *phrases)


@pytest.mark.parametrize(
    "source",
    [
        "module {" * 100_000 + "}" * 100_000,
        "module attributes {a.b = " + "[" * 100_000 + "]" * 100_000 + "} {}",
        "func.func private @f(" + "tuple<" * 100_000 + ">" * 100_000 + ")",
        "#m = affine_map<(i) -> (" + "(" * 100_000 + "i" + ")" * 100_000 + ")>",
    ],
    ids=["regions", "attributes", "types", "expressions"],
)
def test_nesting_past_the_limit(refused_program, source):
    refused_program(source, "bad.mlir:1:", "limit of 200")


def test_a_static_size_that_overflows(refused_program):
    huge = "tensor<4294967296x4294967296xf32>"
    source = (
        f"func.func @f(%x: f32) -> {huge} {{\n  %e = tensor.empty() : {huge}\n"
        f"  %r = linalg.fill ins(%x : f32) outs(%e : {huge}) -> {huge}\n  return %r : {huge}\n}}"
    )
    refused_program(source, "bad.mlir:", "4294967296x4294967296xf32")


def test_files_that_are_not_programs(refused_program, bytecode, matmul_module):
    refused_program(bytecode[: len(bytecode) // 2], "bad.mlir", "bytecode")
    refused_program(bytes(range(256)), "bad.mlir", "binary")
    refused_program(matmul_module.read_bytes(), "bad.mlir", "already a compiled module")


def test_a_mapped_program_may_end_at_a_page_boundary(stepwell, matmul_program):
    text = matmul_program.read_text() + "// "
    matmul_program.write_text(text.ljust(4 << 20, "x"))
    assert stepwell("run", matmul_program, *MATMUL_INPUTS).stdout == MATMUL_OUTPUT
