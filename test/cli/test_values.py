"""Values as text: what `--input` takes, what is printed, and what `--expected_output` accepts."""

import numpy as np
import pytest

from cli.helpers import DTYPES, assert_error, random_array


@pytest.mark.parametrize(
    ("function", "given", "printed"),
    [
        ("fixed", "2x3xf32=1,2,3,4,5,6", "2x3xf32=[1 2 3][4 5 6]"),
        ("fixed", "2x3xf32=[[1, 2, 3], [4, 5, 6]]", "2x3xf32=[1 2 3][4 5 6]"),
        ("fixed", "2x3xf32=1.5", "2x3xf32=[1.5 1.5 1.5][1.5 1.5 1.5]"),
        ("fixed", "2x3xf32", "2x3xf32=[0 0 0][0 0 0]"),
        ("fixed", "a=2x3xf32=", "2x3xf32=[0 0 0][0 0 0]"),
        ("f32_0d", "f32=4", "f32=4"),
        ("f32_1d", "4xf32=inf -inf nan 1e-5", "4xf32=INF -INF NAN 1E-05"),
        ("f32_2d", "0x3xf32", "0x3xf32="),
        ("f32_4d", "1x2x1x2xf32=1 2 3 4", "1x2x1x2xf32=[[[1 2]][[3 4]]]"),
        ("i8_1d", "3xi8=-6 250 0xFF", "3xi8=-6 -6 -1"),
        ("i32_1d", "2xsi32=-1 2", "2xi32=-1 2"),
        ("i32_1d", "1xui32=4294967295", "1xi32=-1"),
        ("i1_1d", "3xi1=01 00 01", "3xi1=01 00 01"),
    ],
)
def test_a_tensor(call, function, given, printed):
    expected = f"EXEC @{function}\nresult[0]: hal.buffer_view\n{printed}\n"
    assert call(function, given).stdout == expected


def test_scalars_take_their_types_from_the_signature(call):
    assert call("scalars", "5", "-9007199254740993", "-3.14", "1e-7").stdout.splitlines()[1:] == [
        "result[0]: i32=5",
        "result[1]: i64=-9007199254740993",
        "result[2]: f32=-3.14",
        "result[3]: f64=1e-07",
    ]


def test_named_inputs_come_in_any_order(call):
    expected = call("pair", "1xf32=1", "1xi32=2").stdout
    assert call("pair", "b=1xi32=2", "a=1xf32=1").stdout == expected
    assert call("pair", "1xi32=2", "a=1xf32=1").stdout == expected


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64"])
def test_floats_round_and_print_as_in_numpy(call, element):
    generator = np.random.default_rng(2)
    numbers = (generator.standard_normal(300) * 10.0 ** generator.integers(-9, 4, 300)).astype("f4")
    text = f"300x{element}={','.join(map(repr, numbers.tolist()))}"
    rounded = numbers.astype(DTYPES[element]).astype("f8")
    printed = call(f"{element}_1d", text).stdout.splitlines()[2]
    assert printed == f"300x{element}={' '.join(f'{number:G}' for number in rounded)}"


def test_long_results_are_cut(call):
    assert call("i8_1d", "1025xi8=1").stdout.endswith("=" + " ".join("1" * 1024) + "...\n")
    assert "..." not in call("i8_1d", "1024xi8=1").stdout
    done = call("fixed", "2x3xf32=1", "--output-max-element-count=2")
    assert done.stdout.endswith("=[1 1...][...]\n")


def test_raw_files(call, tmp_path):
    floats, integers = random_array("f32", 3), random_array("i32", 2)
    (tmp_path / "a.bin").write_bytes(floats.tobytes() + integers.tobytes())
    call("pair", "3xf32=@a.bin", "2xi32=+a.bin", "--output=@a.npy", "--output=@b.npy")
    np.testing.assert_array_equal(np.load("a.npy"), floats, strict=True)
    np.testing.assert_array_equal(np.load("b.npy"), integers, strict=True)
    assert_error(call("fixed", "2x3xf32=@a.bin", status=1), "'a.bin'", "24 bytes", "20")


@pytest.mark.parametrize(
    ("function", "words", "phrases"),
    [
        ("pair", ["1xi32"], ["2 inputs", "tensor<?xf32>, tensor<?xi32>", "1 was given"]),
        ("fixed", ["2x3xf32", "2x3xf32"], ["1 input", "2 were given"]),
        ("fixed", ["2x3xf64"], ["tensor<2x3xf32>", "tensor<2x3xf64>"]),
        ("fixed", ["3x2xf32"], ["tensor<2x3xf32>", "tensor<3x2xf32>"]),
        ("fixed", ["6xf32"], ["tensor<2x3xf32>", "tensor<6xf32>"]),
        ("fixed", ["5"], ["tensor<2x3xf32>", "a scalar"]),
        ("fixed", ["2x3xf32=1,2,3"], ["6 elements", "3 are given"]),
        ("fixed", ["2x3xf32=one"], ["'one'", "f32"]),
        ("fixed", ["2x3xcf32=1"], ["'2x3xcf32' is not a type"]),
        ("fixed", ["z=2x3xf32"], ["'z'", "which has a"]),
        ("fixed", ["(null)"], ["reference"]),
        ("fixed", [""], ["not a value"]),
        ("i8_1d", ["1xi8=256"], ["'256'", "-128 to 255"]),
        ("scalars", ["1.5", "1", "1", "1"], ["'1.5'", "i32"]),
        ("f32_2d", ["4294967296x4294967296xf32=1"], ["overflows"]),
        ("f32_2d", ["100000000x10000000xf32=1"], ["cannot allocate 4000000000000000 bytes"]),
        (
            "fixed",
            ["2x3xf32", "--expected_output=1", "--expected_output=1"],
            ["1 result", "2 were"],
        ),
        ("fixed", ["2x3xf32", "--expected_f32_threshold=-1"], ["--expected_f32_threshold"]),
        ("fixed", ["2x3xf32", "--equality_mode=fuzzy"], ["'fuzzy'", "exact"]),
        ("pair", ["1xf32", "1xi32", "--output=-"], ["2 results", "1 was given"]),
        ("fixed", ["2x3xf32", "--output=r.npy"], ["@FILE", "'r.npy'"]),
    ],
)
def test_a_bad_value_stops_the_call(call, function, words, phrases):
    done = call(function, *words, status=1)
    assert_error(done, *phrases)
    assert done.stdout == ""


def test_a_match(call, tmp_path):
    expected = ["--expected_output=(ignored)", "--expected-output=2xi32=3,4"]
    done = call("pair", "1xf32=1", "2xi32=3,4", *expected, "--output=@a.npy", "--output=-")
    assert done.stdout.splitlines()[1:] == [
        "[SUCCESS] all function outputs matched their expected values."
    ]
    assert not (tmp_path / "a.npy").exists()


@pytest.mark.parametrize(
    ("expected", "reason"),
    [("2xi32=3 5", "index 1 (4) does not match the expected (5)"), ("2xf32=3 4", "tensor<2xf32>")],
)
def test_a_mismatch(call, expected, reason):
    flags = ["--expected_output=1xf32=1", f"--expected_output={expected}"]
    done = call("pair", "1xf32=1", "2xi32=3,4", *flags, status=1)
    _, verdict, *values = done.stdout.splitlines()
    assert verdict.startswith("[FAILED] result[1]: ")
    assert reason in verdict
    assert values == ["  expected:", expected, "  actual:", "2xi32=3 4"]


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64"])
def test_tolerances(call, element):
    words = [f"{element}_0d", f"{element}=2.5", f"--expected_output={element}=2"]
    others = [f"--expected_{e}_threshold=9" for e in ["f16", "bf16", "f32", "f64"] if e != element]
    call(*words, *others, status=1)
    call(*words, f"--expected_{element}_threshold=0.5")
    call(*words, f"--expected_{element}_threshold=0.5", "--equality_mode=exact", status=1)
    call(*words, "--expected_rtol=0.25")
    call(*words, "--expected_rtol=0.21", status=1)
