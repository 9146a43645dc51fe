"""The ops that only IREE's code generator makes, in the interpreter and against NumPy."""

import numpy as np
import pytest

from bisect_logs import save

RANDOM = np.random.default_rng(3)


@pytest.fixture
def run(stepwell):
    def run(program, *inputs):
        for i, array in enumerate(inputs):
            np.save(f"{i}.npy", array)
        flags = [f"--input=@{i}.npy" for i in range(len(inputs))]
        stepwell("run", save(program, "p.mlir"), "--device=reference", *flags, "--output=@r.npy")
        return np.load("r.npy")

    return run


def type_of(array, kind="tensor"):
    element = {"f": "f", "i": "i"}[array.dtype.kind] + str(8 * array.itemsize)
    return f"{kind}<{'x'.join(map(str, array.shape))}x{element}>"


def microkernel(name, arrays, scalars, strided, as_call):
    """`scalars` are pairs of a number and a type. The last array is the output."""
    names = [f"%a{i}" for i in range(len(arrays))]
    types = [type_of(array) for array in arrays]
    body = [f"%s{i} = arith.constant {n} : {type}" for i, (n, type) in enumerate(scalars)]
    operands = [(f"%s{i}", type) for i, (_, type) in enumerate(scalars)]
    declaration = ""
    if as_call:
        pointers = []
        for a, tensor, array in zip(names, types, arrays, strict=True):
            buffer, base = type_of(array, "memref"), type_of(array.ravel()[0], "memref")
            base = base.replace("<x", "<")
            body += [
                f"{a}m = memref.alloc() : {buffer}",
                f"iree_codegen.store_to_buffer {a}, {a}m : {tensor} into {buffer}",
                f"{a}p:{2 + 2 * array.ndim} = memref.extract_strided_metadata {a}m : {buffer} -> "
                + ", ".join([base] + ["index"] * (1 + 2 * array.ndim)),
            ]
            pointers += [(f"{a}p#0", base), (f"{a}p#1", "index")]
            pointers += [(f"{a}p#{2 + array.ndim + d}", "index") for d in strided]
        values, taken = (", ".join(column) for column in zip(*pointers, *operands, strict=True))
        declaration = f"func.func private @{name}({taken}) -> i32"
        body += [
            f"%status = call @{name}({values}) : ({taken}) -> i32",
            f"%r = iree_codegen.load_from_buffer {names[-1]}m : {buffer} -> {types[-1]}",
        ]
    else:
        values, taken = (", ".join(column) for column in zip(*operands, strict=True))
        body += [
            f'%r, %status = iree_codegen.ukernel.generic "{name}"',
            f"ins({', '.join(names[:-1])} : {', '.join(types[:-1])})",
            f"outs({names[-1]} : {types[-1]}) ({values} : {taken})",
            f"fn_def_attrs {{hal.import.bitcode = true}} strided_dims({[strided] * len(arrays)})",
            f"-> {types[-1]}, i32",
        ]
    arguments = ", ".join(f"{a}: {type}" for a, type in zip(names, types, strict=True))
    lines = "\n".join(body)
    return f"""{declaration}
    func.func @f({arguments}) -> {types[-1]} {{
    {lines}
    return %r : {types[-1]}
    }}"""


def draw(shape, dtype):
    return RANDOM.integers(-100, 100, shape).astype(dtype)


@pytest.mark.parametrize("as_call", [False, True])
@pytest.mark.parametrize(
    ("flags", "narrow", "wide"),
    [(0x101, "f4", "f4"), (0x002, "i1", "i4"), (0x103, "f2", "f4"), (0x107, "i2", "i4")],
)
def test_mmt4d(run, flags, narrow, wide, as_call):
    arrays = draw((2, 5, 4, 2), narrow), draw((3, 5, 6, 2), narrow), draw((2, 3, 4, 6), wide)
    scalars = [(n, "index") for n in (2, 3, 5)] + [(n, "i32") for n in (4, 6, 2, flags)]
    expected = np.einsum("mkac,nkbc->mnab", *(a.astype(wide) for a in arrays[:2]))
    result = run(microkernel("iree_uk_mmt4d", arrays, scalars, [0], as_call), *arrays)
    np.testing.assert_array_equal(result, expected + (arrays[2] if flags & 0x100 else 0))


@pytest.mark.parametrize("as_call", [False, True])
@pytest.mark.parametrize(
    ("flags", "order"),
    [(0x003, (0, 2, 1, 3)), (0x103, (0, 2, 3, 1)), (0x203, (2, 0, 1, 3)), (0x303, (2, 0, 3, 1))],
)
def test_pack_and_unpack(run, flags, order, as_call):
    matrix = draw((7, 13), "i4")
    padded = np.pad(matrix, [(0, 1), (0, 2)], constant_values=9)
    tiles = padded.reshape(2, 4, 5, 3).transpose(order).copy()

    def call(name, source, target, *more):
        scalars = [(n, "index") for n in source.shape + target.shape] + [*more, (flags, "i32")]
        arrays = source, np.zeros_like(target)
        return run(microkernel(name, arrays, scalars, [0, 1], as_call), *arrays)

    np.testing.assert_array_equal(call("iree_uk_pack", matrix, tiles, (9, "i64")), tiles)
    np.testing.assert_array_equal(call("iree_uk_unpack", tiles, matrix), matrix)


def test_compiler_refuses_a_microkernel_by_name(stepwell):
    arrays = draw((4, 4), "i4"), draw((1, 1, 4, 4), "i4")
    program = microkernel("iree_uk_pack", arrays, [(1, "index")], [0], as_call=False)
    error = stepwell("compile", save(program, "p.mlir"), "-o", "p.swm", status=1).stderr
    assert error.count("error:") == 1
    assert "'iree_codegen.ukernel.generic' is not supported" in error


@pytest.mark.parametrize("name", ["map_store", "map_scatter"])
def test_map_store(stepwell, run, name):
    program = f"""func.func @f(%x: tensor<3x4xi32>, %y: tensor<4x3xi32>) -> tensor<4x3xi32> {{
      %r = iree_linalg_ext.{name} %x into %y {{
      ^bb0(%i: index, %j: index):
        %keep = arith.cmpi ne, %i, %j : index
        iree_linalg_ext.yield %j, %i, %keep : index, index, i1
      }} : tensor<3x4xi32> into tensor<4x3xi32> -> tensor<4x3xi32>
      return %r : tensor<4x3xi32>
    }}"""
    x, y = draw((3, 4), "i4"), draw((4, 3), "i4")
    np.testing.assert_array_equal(run(program, x, y), np.where(np.eye(4, 3), y, x.T))
    assert "is not supported" in stepwell("compile", "p.mlir", "-o", "p.swm", status=1).stderr


def test_tiles_of_a_map_store_each_insert_the_whole_tensor(stepwell, run):
    program = """func.func @f(%x: tensor<3x4xi32>, %y: tensor<4x3xi32>) -> tensor<4x3xi32> {
      %r = scf.forall (%i) in (3) shared_outs(%all = %y) -> tensor<4x3xi32> {
        %row = tensor.extract_slice %x[%i, 0] [1, 4] [1, 1] : tensor<3x4xi32> to tensor<4xi32>
        %new = iree_linalg_ext.map_store %row into %all {
        ^bb0(%j: index):
          %c0 = arith.constant 0 : index
          %keep = arith.constant true
          iree_linalg_ext.yield %j, %i, %keep : index, index, i1
        } : tensor<4xi32> into tensor<4x3xi32> -> tensor<4x3xi32>
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %new into %all[0, 0] [4, 3] [1, 1]
              : tensor<4x3xi32> into tensor<4x3xi32>
        }
      }
      return %r : tensor<4x3xi32>
    }"""
    x, y = draw((3, 4), "i4"), draw((4, 3), "i4")
    np.testing.assert_array_equal(run(program, x, y), x.T)
    flags = "--device=reference", "--input=@0.npy", "--input=@1.npy"
    done = stepwell("run", "-", *flags, input=program.replace("%j, %i,", "%j, %c0,"), status=1)
    assert "overlap" in done.stderr


def test_false_assumption(stepwell):
    program = """func.func @f(%n: index) -> index {
      %r = util.assume.int %n[<umin = 2, umax = 2>, <umin = 8, udiv = 4>] : index
      return %r : index
    }"""
    for number, status in [(2, 0), (4, 1), (12, 0), (13, 1)]:
        flags = "--device=reference", f"--input={number}"
        done = stepwell("run", save(program, "p.mlir"), *flags, status=status)
        assert (f"is false of {number}" in done.stderr) == bool(status)
