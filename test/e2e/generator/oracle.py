"""Runs programs as upstream MLIR lowers them to plain loops, with no fusion and no optimisation."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from e2e.cases import Call
from e2e.generator.builder import CALLS, ORACLE
from e2e.tensors import DTYPES, Expected, widen

LLVM = Path("/usr/lib/llvm-22")
PASSES = [
    # A slice of an empty tensor does not verify, though it lowers.
    "--verify-each=false",
    "--convert-elementwise-to-linalg",
    # Every write goes to a fresh copy, so no analysis can be wrong.
    "--one-shot-bufferize=copy-before-write bufferize-function-boundaries "
    "allow-return-allocs-from-loops function-boundary-type-conversion=identity-layout-map",
    "--convert-linalg-to-loops",
    "--scf-forall-to-for",
    "--memref-expand",
    "--expand-strided-metadata",
    "--lower-affine",
    "--arith-expand",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
SCALARS = {
    "f32": ctypes.c_float,
    "f64": ctypes.c_double,
    "i32": ctypes.c_int32,
    "i64": ctypes.c_int64,
}


def run_tool(name, *arguments, text):
    done = subprocess.run(
        [LLVM / "bin" / name, *arguments], input=text, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise RuntimeError(f"the oracle's {name} failed:\n{done.stderr[:3000]}")
    return done.stdout


def structure(*types):
    fields = [(f"field{i}", member) for i, member in enumerate(types)]
    return type("Structure", (ctypes.Structure,), {"_fields_": fields})


def c_type(value):
    """A memref is its allocation, its data, an offset, and then sizes and strides."""
    return SCALARS[value.element] if value.shape is None else ctypes.c_int64 * (3 + 2 * value.rank)


def to_c(value, array):
    if value.shape is None:
        return c_type(value)(array.item())
    strides = [int(np.prod(array.shape[i + 1 :])) for i in range(value.rank)]
    return c_type(value)(array.ctypes.data, array.ctypes.data, 0, *array.shape, *strides)


def from_c(value, given):
    dtype = DTYPES[value.element]
    if value.shape is None:
        return np.array(given, dtype)
    _, data, offset, *rest = given
    shape, strides = rest[: value.rank], rest[value.rank :]
    if 0 in shape:
        return np.empty(shape, dtype)
    # A slice comes back as a view, whatever its type says.
    offsets = offset + np.tensordot(np.array(strides, int), np.indices(shape), 1)
    first, count = int(offsets.min()), int(np.ptp(offsets)) + 1
    held = ctypes.string_at(data + first * dtype.itemsize, count * dtype.itemsize)
    return np.asarray(np.frombuffer(held, dtype)[offsets - first])


class Oracle:
    def __init__(self, programs):
        text = "".join(program.text(ORACLE) for program in programs)
        text = run_tool("mlir-opt", "--mlir-disable-threading", *PASSES, text=text)
        text = run_tool("mlir-translate", "--mlir-to-llvmir", text=text)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "oracle.so"
            flags = [
                "-w",
                "-O0",
                "-shared",
                "-fPIC",
                "-fuse-ld=lld",
                "--rtlib=compiler-rt",
                "-o",
                path,
            ]
            libraries = [f"-L{LLVM}/lib", f"-Wl,-rpath,{LLVM}/lib", "-lmlir_c_runner_utils", "-lm"]
            run_tool("clang", *flags, "-x", "ir", "-", *libraries, text=text)
            self.library = ctypes.CDLL(path)

    def calls(self, program):
        function = getattr(self.library, f"_mlir_ciface_{program.name}")
        for call in range(CALLS):
            inputs = [arrays[call] for _, arrays in program.arguments]
            arguments = [to_c(value, arrays[call]) for value, arrays in program.arguments]
            if [value.shape for value in program.results] == [None]:
                function.restype = c_type(program.results[0])
                given = [function(*arguments)]
            else:
                results = structure(*map(c_type, program.results))()
                function(ctypes.byref(results), *arguments)
                given = [getattr(results, name) for name, _ in results._fields_]
            # The oracle may be as far from the truth as Stepwell is, on the other side.
            expected = [
                Expected(widen(from_c(v, x)), v.element, 2 * v.bounds.error if v.is_float else 0)
                for v, x in zip(program.results, given, strict=True)
            ]
            yield Call(inputs, expected)
