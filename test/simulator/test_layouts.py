"""The simulator's matrix instructions, against the corpus's tables of which lane holds what."""

import csv
import re

import ml_dtypes
import numpy as np
import pytest

from simulator.kernels import ELEMENTS, draw, launch, wgmma_sums, words


def read_table(path):
    """For each operand, the rows and the columns of its elements, by lane and element."""
    with path.open() as file:
        entries = list(csv.DictReader(file))
    table = {}
    for operand in dict.fromkeys(entry["operand"] for entry in entries):
        own = np.array(
            [[int(entry[key]) for key in ("lane", "element", "row", "col")]
             for entry in entries if entry["operand"] == operand]
        )  # fmt: skip
        places = np.zeros((2, own[:, 0].max() + 1, own[:, 1].max() + 1), int)
        places[:, own[:, 0], own[:, 1]] = own[:, 2:].T
        table[operand] = tuple(places)
    return table


def multiply(name, shape, a, b, c):
    """A kernel in which each lane passes its row of each array to one instruction."""
    arrays = {"a": words(a), "b": words(b), "c": c}
    sums = "f32" if c.dtype == np.float32 else "i32"
    types = [f"vector<{x.shape[1]}x{'i32' if x is not c else sums}>" for x in arrays.values()]
    body = "\n".join(
        f"%v{x} = vector.load %{x}[%t, %c0] : !{x}, {vector}"
        for x, vector in zip(arrays, types, strict=True)
    )
    body += f"""
      %d = sw.mma "{name}" {[1, *shape]} %va, %vb, %vc {{lanes = {len(c)}}} : {", ".join(types)}
      vector.store %d, %c[%t, %c0] : !c, {types[2]}"""
    return launch(body, arrays, threads=len(c)), arrays


def test_every_table(corpus, simulate):
    paths = sorted((corpus / "corpus" / "matrix-layouts").glob("*.csv"))
    assert len(paths) >= 36
    for path in paths:
        name, table = path.stem, read_table(path)
        if "wgmma" in name:
            # Every test of that instruction reads its sums by this function.
            held = draw(table["C"][0].shape, np.float32, 0)
            np.testing.assert_array_equal(wgmma_sums(held)[table["C"]], held)
            continue
        m, n, k = map(int, re.search(r"(\d+)[xn](\d+)[xk](\d+)", name).groups())
        dtype = ELEMENTS[name.split("_")[-1]]
        if name.startswith("cdna3") and name.endswith("fp8"):
            dtype = ml_dtypes.float8_e4m3fnuz
        sums = np.int32 if dtype == np.int8 else np.float32
        a, b, c = draw((m, k), dtype, 1), draw((k, n), dtype, 2), draw((m, n), sums, 3)
        kernel = multiply(name, (m, n, k), a[table["A"]], b[table["B"]], c[table["C"]])
        expected = a.astype(sums) @ b.astype(sums) + c
        actual = simulate(*kernel).arrays["c"]
        np.testing.assert_array_equal(actual, expected[table["C"]], err_msg=name)


def test_tf32_ignores_the_low_bits(simulate):
    a, b = np.full((32, 4), 1 + 2**-10 + 2**-11, np.float32), np.ones((32, 2), np.float32)
    kernel = multiply("sm80_mma_m16n8k8_tf32", (16, 8, 8), a, b, np.zeros((32, 4), np.float32))
    assert (simulate(*kernel).arrays["c"] == 8 * (1 + 2**-10)).all()


@pytest.mark.parametrize(("chip", "one"), [("cdna3", 0x40), ("cdna4", 0x38)])
def test_each_chip_has_its_own_fp8(simulate, chip, one):
    ones, zeros = np.full((64, 8), one, np.int8), np.zeros((64, 4), np.float32)
    kernel = multiply(f"{chip}_mfma_f32_16x16x32_fp8_fp8", (16, 16, 32), ones, ones, zeros)
    assert (simulate(*kernel).arrays["c"] == 32).all()


def test_the_halves_of_an_rdna3_wave_must_agree(simulate, report):
    a, b = np.ones((2, 32, 16), np.float16)
    rest = "rdna3_wmma_f32_16x16x16_f16", (16, 16, 16), a, b, np.zeros((32, 8), np.float32)
    assert (simulate(*multiply(*rest)).arrays["c"] == 16).all()
    b[21, 3] = 2
    assert "lanes 5 and 21 differ in B" in report(*multiply(*rest))


@pytest.mark.parametrize(
    ("name", "lanes", "phrase"),
    [
        ("sm80_mma_m16n8k16_f17", 32, "does not know the instruction 'sm80_mma_m16n8k16_f17'"),
        ("sm80_mma_m16n8k16_f16", 64, "are not those of sm80_mma_m16n8k16_f16"),
    ],
)
def test_an_instruction_that_does_not_exist(report, name, lanes, phrase):
    a, b = (np.ones((lanes, 32 // lanes * size or size // 2), np.float16) for size in (8, 4))
    c = np.zeros((lanes, 128 // lanes), np.float32)
    assert phrase in report(*multiply(name, (16, 8, 16), a, b, c))
