"""`bisect` on the logs of iree-amd-aie."""

from pathlib import Path

import pytest

from bisect_logs import blamed, join_dumps

HOST, TILE = "memref<4x8xi32>", "memref<2x8x2xi32, 1 : i32>"
LAYOUT = "layout(<constants = 0, bindings = []>)"
FIFO = "!amdaie.logicalobjectfifo<{}>".format
DOUBLE = f"linalg.add ins(%tile, %tile : {TILE}, {TILE}) outs(%tile : {TILE})"
PACKING = "inner_dims_pos = [0] inner_tiles = [2]"
WHOLE, TURNED = "[] [] []", "[0, 0, 0] [2, 8, 2] [16, 1, 8]"


def kernel(body):
    bindings = "\n".join(
        f"%{name} = hal.interface.binding.subspan {LAYOUT} binding({i}) offset(%c0) : {HOST}"
        for i, name in enumerate(["x", "y"])
    )
    return f"""func.func @k() {{
    %c0 = arith.constant 0 : index
    {bindings}
    %tile = memref.alloc() : {TILE}
    {body}
    return
    }}"""


PLAIN = kernel(f"linalg.add ins(%x, %x : {HOST}, {HOST}) outs(%y : {HOST})")
PACKED = kernel(f"""iree_linalg_ext.pack %x {PACKING} into %tile : ({HOST} {TILE})
    {DOUBLE}
    iree_linalg_ext.unpack %tile {PACKING} into %y : ({TILE} {HOST})""")
COPIED = kernel(f"""air.dma_memcpy_nd (%tile{WHOLE}, %x{TURNED}) : ({TILE}, {HOST})
    {DOUBLE}
    air.dma_memcpy_nd (%y{TURNED}, %tile{WHOLE}) : ({HOST}, {TILE})""")
# The second copy stands before the core that produces for it.
PLACED = kernel(
    "\n".join(
        f"%{x}f = amdaie.logicalobjectfifo.from_memref %{x}, {{}} : {t} -> {FIFO(t)}"
        for x, t in (("x", HOST), ("y", HOST), ("tile", TILE))
    )
    + f"""
    %in = amdaie.dma_cpy_nd(%tilef{WHOLE}, %xf{TURNED}) : ({FIFO(TILE)}, {FIFO(HOST)})
    %out = amdaie.dma_cpy_nd(%yf{TURNED}, %tilef{WHOLE}) : ({FIFO(HOST)}, {FIFO(TILE)})
    %place = amdaie.tile(%c0, %c0)
    %core = amdaie.core(%place) {{
      amdaie.logicalobjectfifo.consume(%in)
      %held = amdaie.logicalobjectfifo.access(%tilef, None) : {FIFO(TILE)} -> {TILE}
      {DOUBLE.replace("%tile", "%held")}
      amdaie.logicalobjectfifo.produce(%out)
      amdaie.end
    }}"""
)
STEPS = {"start": PLAIN, "pack": PACKED, "copy": COPIED, "place": PLACED}


def test_every_step_runs(verdict):
    Path("log").write_text(join_dumps(*STEPS.items()))
    report = verdict("log")
    assert (report["verdict"], report["executed"]) == ("agree", len(STEPS))


@pytest.mark.parametrize(
    ("step", "right", "wrong"),
    [
        ("copy", f"%x{TURNED}", "%x[0, 0, 0] [2, 8, 2] [16, 2, 1]"),
        ("copy", f"%x{TURNED}", "%x[1, 0, 0] [2, 8, 2] [16, 1, 8]"),
        ("copy", f"%y{TURNED}", "%y[0, 0, 0] [2, 4, 2] [16, 1, 8]"),
        ("place", "amdaie.logicalobjectfifo.produce(%out)", ""),
    ],
)
def test_a_wrong_copy_is_blamed(verdict, step, right, wrong):
    steps = STEPS | {step: STEPS[step].replace(right, wrong)}
    Path("log").write_text(join_dumps(*steps.items()))
    assert blamed(verdict("log"))[0] == step


def test_the_fault_in_the_reference_log(verdict, corpus):
    report = verdict(corpus / "reference" / "npu-pipeline.log")
    assert report["culprit"]["pass"] == "iree-amdaie-distribute-cores-and-objectfifos"
    assert "subview" in report["culprit"]["reason"]
    assert report["executed"] == 74
