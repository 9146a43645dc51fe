"""Reads the code of AMD's and NVIDIA's chips with tools that are not ours."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

AMD = [f"amdgpu:{chip}" for chip in ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201")]
NVIDIA = [f"cuda:{chip}" for chip in ("sm_80", "sm_86", "sm_89", "sm_90")]
PTXAS = shutil.which("ptxas") or shutil.which("ptxas", path="/usr/local/cuda/bin")
# The start of a 64-bit ELF file for AMD's HSA.
CODE_OBJECT = b"\x7fELF\x02\x01\x01\x40"


def tool(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def disassemble(module):
    """The instructions and the metadata of the code object that a module holds."""
    data = Path(module).read_bytes()
    Path("code.hsaco").write_bytes(data[data.index(CODE_OBJECT) :])
    notes = tool("llvm-readelf-22", "--file-header", "--notes", "code.hsaco")
    assert "DYN (Shared object file)" in notes
    text = tool("llvm-objdump-22", "--disassemble", "code.hsaco")
    assert "<unknown>" not in text
    return text + notes


def read_ptx(module):
    data = Path(module).read_bytes()
    start = data.index(b".version ")
    return data[start : data.index(b"\0", start)].decode()


def assemble(ptx):
    """What ptxas says of it."""
    if not PTXAS:
        pytest.skip("ptxas is not installed")
    Path("code.ptx").write_text(ptx)
    chip = re.search(r"\.target (\w+)", ptx)[1]
    return tool(PTXAS, "--verbose", f"--gpu-name={chip}", "code.ptx", "-o", "code.cubin")


def count_spills(target, module):
    if target in AMD:
        fields = r"(?:vgpr_spill_count|private_segment_fixed_size):\s+(\d+)"
        counts = re.findall(fields, disassemble(module))
    else:
        report = assemble(read_ptx(module))
        # As when it has to wait for each wgmma in turn.
        assert "Performance Loss" not in report
        counts = re.findall(r"(\d+) bytes (?:spill|stack)", report)
    assert counts
    return sum(map(int, counts))
