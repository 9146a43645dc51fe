"""The compiler's table of matrix instructions, against the corpus's and against the assemblers."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest

from e2e.contraction import Contraction, small_integers
from gpu.compute_code import PTXAS, assemble, disassemble, read_ptx

ELEMENTS = {"s8": "i8", "iu8": "i8", "e4m3": "f8E4M3FN", "fp8": "f8E4M3FN", "tf32": "f32"}


@pytest.fixture(scope="module")
def rows(command):
    return json.loads(command("print-instructions")().stdout)


def read_table(path):
    """As the compiler has them, with B as (n, k)."""
    table = {}
    with path.open() as file:
        for entry in csv.DictReader(file):
            place = [int(entry["row"]), int(entry["col"])][:: -1 if entry["operand"] == "B" else 1]
            lanes = table.setdefault(entry["operand"], {})
            lanes.setdefault(int(entry["lane"]), {})[int(entry["element"])] = place
    return {
        operand: np.array([[own[i] for i in sorted(own)] for _, own in sorted(lanes.items())])
        for operand, lanes in table.items()
    }


def test_the_layouts_are_the_vendors(rows, corpus):
    paths = {path.stem: path for path in (corpus / "corpus" / "matrix-layouts").glob("*.csv")}
    ours = {row["name"]: row for row in rows}
    assert paths
    for name, path in paths.items():
        table = read_table(path)
        np.testing.assert_array_equal(ours[name]["C"], table["C"], err_msg=name)
        if "wgmma" in name:
            # Its B is in shared memory, where k has its natural order.
            np.testing.assert_array_equal(ours[name]["A"], table["A"])
            continue
        renumbering = set()
        for operand in "AB":
            mine, theirs = np.array(ours[name][operand]), table[operand]
            np.testing.assert_array_equal(mine[..., 0], theirs[..., 0], err_msg=name)
            renumbering |= set(zip(mine[..., 1].flat, theirs[..., 1].flat, strict=True))
        assert len(renumbering) == len(dict(renumbering)) == table["A"][..., 1].max() + 1, name


def multiply_with(stepwell, name, target):
    """Writes forced.mlir, a matmul whose schedule has been edited to use the instruction."""
    element = name.split("_")[-1]
    element = "f8E4M3FNUZ" if name.startswith("cdna3") and element == "fp8" else element
    element = ELEMENTS.get(element, element)
    types = f"{element} {element} {'i32' if element == 'i8' else 'f32'}"
    wide = re.search(r"wgmma_m64n(\d+)", name)
    columns = int(wide[1]) if wide else 64
    # Sums of such values are exact even in tf32.
    case = Contraction("f", "mk,nk->mn", [(64, columns, 128)], types, data=small_integers).case()
    flags = [f"--target={target}", "--compile-to=flow", "-o", "-"]
    flow = stepwell("compile", "-", *flags, input=case.source()).stdout
    subgroups = [1, 1] if wide else [2, 2]
    start = f'instruction = "{name}", subgroups = {subgroups}, tile = [64, {columns}]'
    flow, count = re.subn(r'instruction = "\w+", subgroups = .*?, tile = \[.*?\]', start, flow)
    assert count == 1
    Path("forced.mlir").write_text(re.sub(r"stages = [3-9]", "stages = 2", flow))
    return case


def test_every_row_is_a_real_instruction(stepwell, rows):
    for row in (row for row in rows if row["chips"]):
        name, chip = row["name"], row["chips"].split()[0]
        target = f"cuda:{chip}+tf32" if chip.startswith("sm") else f"amdgpu:{chip}"
        multiply_with(stepwell, name, target)
        stepwell("compile", "forced.mlir", "--compile-from=flow", "-o", "forced.swm")
        if chip.startswith("sm"):
            shape, element = name.split("_")[-2:]
            assert re.search(rf"mma\S+\.{shape}\S+\.{element}\b", read_ptx("forced.swm")), name
            if PTXAS:
                assemble(read_ptx("forced.swm"))
        else:
            # Only CDNA2 and its bf16 are spelled otherwise.
            mnemonic = "v_" + re.sub(r"(?<=\d)_(?=\w+$)", "_?", name.partition("_")[2])
            assert re.search(mnemonic, disassemble("forced.swm")), name
