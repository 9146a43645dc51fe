"""`.npy` files, against NumPy's own reader and writer."""

import io
from pathlib import Path

import numpy as np
import pytest

from cli.helpers import DTYPES, assert_error, random_array


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def header_bytes(shape):
    stream = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue()


@pytest.fixture
def assert_reads(call):
    """Passes a file through a function, and expects the file that NumPy writes for `array`."""

    def assert_reads(element, content, array):
        Path("in.npy").write_bytes(content)
        call(f"{element}_{array.ndim}d", "@in.npy", "--output=@out.npy")
        result = np.load("out.npy")
        assert result.dtype == np.load(io.BytesIO(npy_bytes(array))).dtype
        assert (result.shape, result.tobytes()) == (array.shape, array.tobytes())

    return assert_reads


@pytest.mark.parametrize("element", DTYPES)
def test_every_type_rank_and_order(assert_reads, element):
    for shape in [(), (0,), (5,), (3, 0), (37, 19), (17, 1, 3, 5), (2, 3, 4, 5)]:
        array = random_array(element, shape)
        for order in "CF":
            assert_reads(element, npy_bytes(array.copy(order)), array)


@pytest.mark.parametrize("element", ["i16", "i32", "i64", "f16", "f32", "f64"])
@pytest.mark.parametrize("order", "CF")
def test_big_endian(assert_reads, element, order):
    array = random_array(element, (4, 7))
    assert_reads(element, npy_bytes(array.astype(array.dtype.newbyteorder(">"), order)), array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version(assert_reads, version):
    array = random_array("f32", (4, 7))
    assert_reads("f32", npy_bytes(array, version), array)


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_unsigned_integers_keep_their_bits(assert_reads, bits):
    array = random_array(f"i{bits}", (50,))
    assert_reads(f"i{bits}", npy_bytes(array.view(f"uint{bits}")), array)


def test_bf16_as_plain_opaque_bytes(assert_reads):
    array = random_array("bf16", (50,))
    assert_reads("bf16", npy_bytes(array.view("V2")), array)


@pytest.mark.parametrize("words", [["@ab.npy", "+ab.npy"], ["@ab.npy", "*ab.npy"], ["*ab.npy"]])
def test_several_arrays_in_one_file(call, words):
    arrays = [random_array("f32", 3), random_array("i32", 4)]
    Path("ab.npy").write_bytes(b"".join(map(npy_bytes, arrays)))
    call("pair", *words, "--output=@out.npy", "--output=+out.npy")
    with Path("out.npy").open("rb") as file:
        for array in arrays:
            np.testing.assert_array_equal(np.load(file), array, strict=True)
    assert "[SUCCESS]" in call("pair", *words, "--expected_output=*out.npy").stdout
    assert_error(call("f32_1d", "*ab.npy", status=1), "1 input", "2 were given")


def test_an_array_from_a_pipe(call):
    content = npy_bytes(np.arange(3, dtype="f4"))
    assert call("f32_1d", "@/dev/stdin", input=content, text=False).stdout.endswith(b"=0 1 2\n")
    done = call("f32_1d", "@/dev/stdin", input=content[:-1], text=False, status=1)
    assert b"cut short" in done.stderr


def test_odd_file_names(call):
    array = random_array("f32", 3)
    np.save("lr=0.1, données 2x3xf32=.npy", array)
    call("f32_1d", "a=@lr=0.1, données 2x3xf32=.npy", "--output=@résultat a=b.npy")
    np.testing.assert_array_equal(np.load("résultat a=b.npy"), array)


GOOD = npy_bytes(np.ones((2, 3), "f4"))
BAD_FILES = {
    "empty": (b"", "empty"),
    "cut in the magic": (GOOD[:3], "cut short"),
    "cut in the header": (GOOD[:40], "cut short"),
    "cut in the elements": (GOOD[:-1], "needs 24 bytes, but it has 23"),
    "text": (b"1,2,3\n4,5,6\n", "not a .npy file"),
    "zip": (b"PK\x03\x04" + bytes(30), ".npz"),
    "newer": (GOOD[:6] + b"\x04" + GOOD[7:], "version 4.0"),
    "header length": (GOOD[:6] + b"\x02\x00\xff\xff\xff\xff", "damaged"),
    "header text": (GOOD.replace(b"False", b"Maybe"), "damaged"),
    "negative": (header_bytes((-2, 3)), "negative"),
    "huge": (header_bytes((10**8, 10**8)), "cut short"),
    "overflowing": (header_bytes((2**40, 2**40)), "overflows"),
    "past 64 bits": (header_bytes((2**70, 1)), "overflows"),
    "long double": (npy_bytes(np.ones((2, 3), "g")), "unsupported dtype '<f16'"),
    "strings": (npy_bytes(np.array([["a"]])), "unsupported dtype"),
    "objects": (npy_bytes(np.array([[None]])), "unsupported dtype '|O'"),
    "records": (npy_bytes(np.ones((2, 3), [("x", "f4")])), "structured"),
    "f64": (npy_bytes(np.ones((2, 3))), "expected tensor<?x?xf32>, but got tensor<2x3xf64>"),
    "i32": (npy_bytes(np.ones((2, 3), "i4")), "but got tensor<2x3xi32>"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file(call, name):
    content, phrase = BAD_FILES[name]
    Path("bad.npy").write_bytes(content)
    assert_error(call("f32_2d", "@bad.npy", status=1), "'bad.npy'", phrase)
