"""What Stepwell's and IREE's code for gfx942 takes, read from the assembly. Nothing is run."""

import re
from pathlib import Path

from . import processes
from .errors import BenchError
from .graph import Graph
from .iree import Iree
from .matmul import Matmul
from .results import KernelCode

JUDGED = Matmul(4096, 4096, 4096, "f16")
IREE_FLAGS = ["--iree-hal-target-device=hip", "--iree-rocm-target=mi300x", "--iree-opt-level=O3"]
INSTRUCTION = re.compile(r"^\s+([a-z]\w+)", re.MULTILINE)


def _attention(heads: int, length: int, depth: int) -> tuple[str, str]:
    g = Graph()
    operands = [g.argument(heads, length, depth, element="f16") for _ in range(3)]
    return f"f16 attention {heads}x{length}x{depth}", g.finish(g.attention(*operands))


def list_programs() -> dict[str, str]:
    matmuls = [Matmul(side, side, side, "f16") for side in (256, 1024, 4096, 8192)]
    matmuls += [Matmul(4096, 4096, 4096, "f16", transpose_rhs=True)]
    matmuls += [Matmul(4096, 4096, 4096, types) for types in ("bf16", "i8")]
    programs = {matmul.name: matmul.program() for matmul in matmuls}
    return programs | dict(_attention(16, 4096, depth) for depth in (64, 128))


def read_kernel(assembly: str) -> KernelCode:
    """The main loop is the shortest of those with the most matrix instructions.

    Where it has been unrolled completely, the whole kernel counts.
    """

    def count(text: str) -> tuple[int, int]:
        names = INSTRUCTION.findall(text)
        return sum(name.startswith("v_mfma") for name in names), -len(names)

    loops = []
    for branch in re.finditer(r"s_c?branch\w* (\S+)", assembly):
        if (start := assembly.find(f"\n{branch[1]}:", 0, branch.start())) >= 0:
            loops.append(count(assembly[start : branch.end()]))
    whole = count(assembly.rpartition("s_endpgm")[0])
    products, length = max((loop for loop in loops if loop[0]), default=whole)
    if not products:
        raise BenchError("the kernel has no matrix instruction")

    def field(name: str) -> int:
        return max(map(int, re.findall(rf"\.{name}:\s+(\d+)", assembly)))

    names = ("vgpr_count", "vgpr_spill_count", "group_segment_fixed_size")
    registers, spilled, shared = map(field, names)
    return KernelCode(registers, spilled, shared, -length / products)


def of_stepwell(stepwell: Path, source: Path) -> KernelCode:
    flags = ["--target=amdgpu:gfx942", "--emit=asm", "-o", "-"]
    return read_kernel(processes.run([stepwell, "compile", source, *flags]))


def of_iree(iree: Iree, source: Path) -> KernelCode:
    dump = f"--iree-hal-dump-executable-intermediates-to={source.parent}"
    processes.run([iree.compiler, source, *IREE_FLAGS, dump, "-o", source.with_suffix(".vmfb")])
    return read_kernel("".join(path.read_text() for path in source.parent.glob("*.rocmasm")))
