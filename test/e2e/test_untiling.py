"""A loop over tiles gives the same numbers whether or not it can be replaced by whole ops."""

import re

import numpy as np

from e2e.cases import Call, Case, Group, module_source, seeded
from e2e.harness import on_every_device
from e2e.tensors import Expected, random_values, widen

TILE, WIDTH = 4, 4
PART = "tensor<?x4xi32>"


def generic(maps, body, ins="%x", initial="%old", iterators="parallel parallel"):
    loops = ", ".join("ijk"[: len(iterators.split())])
    listed = ", ".join(f"affine_map<({loops}) -> ({results})>" for results in maps.split("|"))
    kinds = ", ".join(f'"{kind}"' for kind in iterators.split())
    count = ins.count("%")
    arguments = ", ".join(f"%{name}: i32" for name in [*"ab"[:count], "c"])
    return f"""%new = linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}}
        ins({ins} : {", ".join([PART] * count)}) outs({initial} : {PART}) {{
      ^bb0({arguments}):
        {body}
        linalg.yield %r : i32
    }} -> {PART}"""


ADD = "%r = arith.addi %a, %c : i32"
MULTIPLY_ADD = "%p = arith.muli %a, %b : i32\n%r = arith.addi %p, %c : i32"
PLUS_INDEX = "%j = arith.index_cast %index : index to i32\n%r = arith.addi %a, %j : i32"
FIRST_TILE = f"%w = tensor.extract_slice %t[0, 0] [%c4, 4] [1, 1] : {PART} to {PART}\n"

# What makes %new from %x and %old, the tiles at %i of the input and of the output; the same in
# NumPy, with the whole input `t`; and whether the loop can go. `whole` ones need full tiles.
BODIES = {
    "elementwise": (generic("i, j|i, j", ADD), lambda x, old, **_: x + old, True),
    "mirrored_columns": (generic("i, 3 - j|i, j", ADD), lambda x, old, **_: x[:, ::-1] + old, True),
    "column_number": (
        generic("i, j|i, j", "%index = linalg.index 1 : index\n" + PLUS_INDEX),
        lambda x, **_: x + np.arange(WIDTH),
        True,
    ),
    "weights": (
        FIRST_TILE
        + generic("i, k|k, j|i, j", MULTIPLY_ADD, "%x, %w", "%old", "parallel " * 2 + "reduction"),
        lambda x, old, t, **_: old + x @ t[:4],
        True,
    ),
    "row_in_tile": (
        generic("i, j|i, j", "%index = linalg.index 0 : index\n" + PLUS_INDEX),
        lambda x, **_: x + np.arange(len(x))[:, None],
        False,
    ),
    "tile_number": (
        generic("i, j|i, j", "%index = arith.addi %i, %c0 : index\n" + PLUS_INDEX),
        lambda x, i, **_: x + i,
        False,
    ),
    "first_row_of_tile": (generic("0, j|i, j", ADD), lambda x, old, **_: x[0] + old, False),
    "sum_of_tile": (
        generic("k, j|i, j", ADD, iterators="parallel parallel reduction"),
        lambda x, old, **_: x.sum(0) + old,
        False,
    ),
    "whole_transposed": (generic("j, i|i, j", ADD), lambda x, old, **_: x.T + old, False),
    "whole_plus_first": (
        FIRST_TILE + generic("i, j|i, j", ADD, initial="%w"),
        lambda x, t, **_: x + t[:4],
        False,
    ),
    "whole_first_of_output": (
        FIRST_TILE.replace("%t", "%out") + generic("i, j|i, j", ADD, initial="%w"),
        lambda x, out, **_: x + out[:4],
        False,
    ),
}


def make_case(name, is_ragged):
    text, reference, _ = BODIES[name]
    function = f"{name}_{'ragged' if is_ragged else 'even'}"
    size = "affine.min affine_map<(i)[n] -> (4, n - i)>(%i)[%n]"
    source = f"""
func.func @{function}(%t: {PART}, %u: {PART}) -> {PART} {{
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %n = tensor.dim %t, %c0 : {PART}
  %result = scf.for %i = %c0 to %n step %c4 iter_args(%out = %u) -> {PART} {{
    %size = {size if is_ragged else "arith.constant 4 : index"}
    %x = tensor.extract_slice %t[%i, 0] [%size, 4] [1, 1] : {PART} to {PART}
    %old = tensor.extract_slice %out[%i, 0] [%size, 4] [1, 1] : {PART} to {PART}
    {text}
    %next = tensor.insert_slice %new into %out[%i, 0] [%size, 4] [1, 1] : {PART} into {PART}
    scf.yield %next : {PART}
  }}
  return %result : {PART}
}}"""

    def calls():
        rng = seeded(function)
        rows = 10 if is_ragged else 12
        t, u = random_values(rng, (rows, WIDTH), "i32"), random_values(rng, (15, WIDTH), "i32")
        out = widen(u)
        for i in range(0, rows, TILE):
            at = slice(i, min(i + TILE, rows))
            out[at] = reference(x=widen(t)[at], old=out[at], t=widen(t), out=out, i=i)
        return [Call([t, u], [Expected(out, "i32")])]

    return Case(function, lambda: source, calls)


CASES = [
    make_case(name, is_ragged)
    for name in BODIES
    for is_ragged in (False, True)
    if not (is_ragged and name.startswith("whole"))
]


@on_every_device(Group("untiling", CASES))
def test_numbers(check_case, group, case, device):
    check_case(group, case, device)


def test_which_loops_go(command):
    text = command("stepwell-opt")("--input-untile", input=module_source(CASES)).stdout
    functions = dict(re.findall(r"(?s)@(\w+)\((.*?)return", text))
    assert len(functions) == len(CASES)
    for function, body in functions.items():
        assert ("scf.for" not in body) == BODIES[function.rpartition("_")[0]][2], function
