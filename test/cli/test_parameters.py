"""`--parameters`: the files that work, and one clear error for each that does not."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from cli.helpers import assert_error, random_array
from safetensors_files import safetensors, with_header

PROGRAM = """\
util.global private @a = #flow.parameter.named<"model"::"layer.0/é😀"> : tensor<2x3xf32>
util.global private @b = #stream.parameter.named<"model"::"b"> : tensor<3xbf16>
util.global private @c = #flow.parameter.named<"c"> : tensor<2xi1>
util.global private @d = #flow.parameter.named<"d"> : tensor<2x2xi4>
util.global private @unused = #flow.parameter.named<"absent"> : tensor<2xf32>
func.func @get() -> (tensor<2x3xf32>, tensor<3xbf16>, tensor<2xi1>, tensor<2x2xi32>) {
  %a = util.global.load @a : tensor<2x3xf32>
  %b = util.global.load @b : tensor<3xbf16>
  %c = util.global.load @c : tensor<2xi1>
  %d = util.global.load @d : tensor<2x2xi4>
  %wide = arith.extsi %d : tensor<2x2xi4> to tensor<2x2xi32>
  return %a, %b, %c, %wide : tensor<2x3xf32>, tensor<3xbf16>, tensor<2xi1>, tensor<2x2xi32>
}
"""
KEY = "layer.0/é😀"
MODEL = {KEY: random_array("f32", (2, 3)), "b": random_array("bf16", (3,))}
UNNAMED = {"c": np.array([True, False]), "d": np.array([[0xF1], [0x78]], np.uint8)}
GOOD = safetensors(MODEL)


@pytest.fixture
def run(stepwell_run, compile_text):
    Path("rest").write_bytes(safetensors(UNNAMED))

    def run(*files, command="run", flags=(), **options):
        parameters = [f"--parameters={file}" for file in files]
        return stepwell_run(command, compile_text(PROGRAM), *parameters, *flags, **options)

    return run


def assert_reads_weights(run, *files):
    run(*files, flags=[f"--output=@{name}.npy" for name in "abcd"])
    np.testing.assert_array_equal(np.load("a.npy"), MODEL[KEY])
    np.testing.assert_array_equal(np.load("b.npy").view(ml_dtypes.bfloat16), MODEL["b"])
    np.testing.assert_array_equal(np.load("c.npy"), UNNAMED["c"])
    np.testing.assert_array_equal(np.load("d.npy"), [[1, -1], [-8, 7]])


@pytest.mark.parametrize("misalignment", [0, 1, 2])
def test_data_at_any_alignment(run, misalignment):
    Path("weights.bin").write_bytes(safetensors(MODEL, misalignment))
    assert_reads_weights(run, "model=weights.bin", "rest")


def test_shards_links_and_odd_paths(run):
    Path("blob").write_bytes(safetensors({KEY: MODEL[KEY], "other": np.zeros((0, 4), np.int8)}))
    Path("1.safetensors").symlink_to("blob")
    Path("lr=2.safetensors").write_bytes(safetensors({"b": MODEL["b"]}))
    Path("rest").rename("step=5")
    assert_reads_weights(
        run, "model=1.safetensors", "model=blob", "model=lr=2.safetensors", "step=5"
    )


def test_every_command_takes_them(run, stepwell):
    Path("w").write_bytes(GOOD)
    assert run("model=w", "rest", command="check").stdout.endswith("1 passed, 0 failed\n")
    assert "median" in run("model=w", "rest", command="bench").stdout
    flags = "--parameters=model=w", "--parameters=rest"
    assert stepwell("run", "-", *flags, input=PROGRAM).stdout == run("model=w", "rest").stdout


def test_types_that_kernels_hold_as_integers(stepwell):
    types = {"u": "ui8", "f": "f8E4M3FN", "z": "complex<f32>"}
    results = ", ".join(f"tensor<2x{element}>" for element in types.values())
    program = f"func.func @get() -> ({results}) {{"
    for key, element in types.items():
        program += (
            f'%{key} = flow.tensor.constant #flow.parameter.named<"{key}"> : tensor<2x{element}>\n'
        )
    program += f"return %u, %f, %z : {results} }}"
    stepwell("compile", "-", "-o", "module", input=program)
    weights = {
        "u": np.array([200, 1], np.uint8),
        "f": np.array([1.5, -448], ml_dtypes.float8_e4m3fn),
        "z": np.array([1 + 2j, -3j], np.complex64),
    }
    Path("w").write_bytes(safetensors(weights))
    printed = stepwell("run", "module", "--parameters=w").stdout
    assert all(text in printed for text in ("=200 1", "=1.5 -448", "=1,2 -0,-3"))
    Path("w").write_bytes(safetensors({**weights, "u": weights["u"].view(np.int8)}))
    assert_error(stepwell("run", "module", "--parameters=w", status=1), "must be tensor<2xui8>")


def entry(**fields):
    return {"b": {"dtype": "BF16", "shape": [3], "data_offsets": [0, 6], **fields}}


BAD_FILES = {
    "empty": (b"", "is empty"),
    "text": (b"hello, these are not weights", "not a .safetensors file"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "gguf": (b"GGUF\3\0\0\0" + bytes(64), "GGUF"),
    "irpa": (b"IRPA" + bytes(64), ".irpa"),
    "pytorch": (b"PK\3\4" + bytes(64), "PyTorch"),
    "index": (b'{\n  "metadata": {},\n  "weight_map": {}\n}', "index of shards"),
    "cut-header": (GOOD[:40], "cut short"),
    "cut-data": (GOOD[:-1], "cut short"),
    "endless-header": (b"\xff" * 8 + b"{}", "header claims 18446744073709551615 bytes"),
    "open-string": (with_header('{"b'), "header is damaged"),
    "deep": (with_header('{"__metadata__":' + "[" * 100_000), "too deep"),
    "negative": (with_header(entry(shape=[-3]), bytes(6)), "whole number"),
    "overflow": (with_header(entry(shape=[2**62, 2**62, 3]), bytes(6)), "not the size"),
    "backwards": (with_header(entry(data_offsets=[6, 0]), bytes(6)), "ascending"),
    "twice": (GOOD.replace(b'"__metadata__"', b'"b"' + b" " * 11), "tensor 'b'"),
    "missing": (safetensors({KEY: MODEL[KEY]}), "'b' of the scope 'model' is not in w"),
    "shape": (
        safetensors({**MODEL, KEY: MODEL[KEY].T}),
        "must be tensor<2x3xf32>, but w holds tensor<3x2xf32>",
    ),
    "type": (
        safetensors({**MODEL, "b": MODEL["b"].astype(np.float16)}),
        "must be tensor<3xbf16>, but w holds tensor<3xf16>",
    ),
    "new-type": (GOOD.replace(b"BF16", b"Q4_K"), "as 'Q4_K'"),
}


@pytest.mark.parametrize(("contents", "phrase"), BAD_FILES.values(), ids=BAD_FILES)
def test_bad_file(run, contents, phrase):
    Path("w").write_bytes(contents)
    assert_error(run("model=w", "rest", status=1), phrase)


def test_files_that_are_missing_or_misplaced(run):
    Path("w").write_bytes(GOOD)
    Path("copy").write_bytes(GOOD)
    Path("two").write_bytes(safetensors(UNNAMED).replace(b"\1\0\xf1", b"\2\0\xf1"))
    for files, phrase in [
        (["rest"], "--parameters=model=FILE"),
        (["w", "rest"], "w has that key, but was given for the unnamed scope"),
        (["model=w", "model=copy", "rest"], "in both w and copy"),
        (["model=w", "two"], "not 0 or 1"),
        (["model=absent"], "absent: cannot open it"),
        (["model=."], "folder"),
        (["model="], "[SCOPE=]FILE"),
    ]:
        assert_error(run(*files, status=1), phrase)
