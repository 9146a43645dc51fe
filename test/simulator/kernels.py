"""Writes small per-thread kernels, and the matrices that they multiply."""

import re

import ml_dtypes
import numpy as np

SHARED = "#gpu.address_space<workgroup>"
NAMES = {
    np.dtype(dtype): name
    for name, dtype in {
        "i8": np.int8, "i32": np.int32, "f16": np.float16, "f32": np.float32, "f64": np.float64,
    }.items()
}  # fmt: skip
ELEMENTS = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "tf32": np.float32,
    "i8": np.int8,
    "iu8": np.int8,
    "s8": np.int8,
    "fp8": ml_dtypes.float8_e4m3fn,
    "e4m3": ml_dtypes.float8_e4m3fn,
}


def memref_of(array):
    return f"memref<{''.join(f'{size}x' for size in array.shape)}{NAMES[array.dtype]}>"


def expand(body):
    """Defines each `%c5`, and each `{{expression}}` of the thread's number `t`, ahead of `body`.

    They take one line, so a report's line number is that in `body` plus one.
    """
    expressions = list(dict.fromkeys(re.findall(r"\{\{([^{}]+)\}\}", body)))
    ahead = []
    for i, expression in enumerate(expressions):
        body = body.replace("{{" + expression + "}}", f"%e{i}")
        ahead.append(f"%e{i} = affine.apply affine_map<(t) -> ({expression})>(%t)")
    for number in sorted(set(re.findall(r"%c(\d+)\b", body))):
        ahead.append(f"%c{number} = arith.constant {number} : index")
    return " ".join(ahead) + "\n" + body


def launch(body, arrays, threads=32, words=1024, groups=1):
    """A function of `arrays` that launches `body`.

    There an array `%x` has the type `!x`, `%t` is the thread, `%g` the workgroup, and `%s : !s` has
    `words` of shared memory. `{{t * 4}}` is an index.
    """
    aliases = " ".join(f"!{name} = {memref_of(array)}" for name, array in arrays.items())
    arguments = ", ".join(f"%{name}: !{name}" for name in arrays)
    return (
        f"{aliases} !s = memref<{words}xi32, {SHARED}> func.func @f({arguments}) {{ "
        f"%one = arith.constant 1 : index %threads = arith.constant {threads} : index "
        f"%groups = arith.constant {groups} : index "
        "gpu.launch blocks(%g, %gy, %gz) in (%nx = %groups, %ny = %one, %nz = %one) "
        "threads(%t, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) workgroup(%s : !s) { "
        f"{expand(body)}\ngpu.terminator }} return }}"
    )


def draw(shape, dtype, seed):
    """Small whole numbers, whose products and sums are exact in every type."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


def words(array):
    return np.ascontiguousarray(array).view(np.int32)


def swizzle(tile):
    """The words of rows of 128 bytes, as Hopper keeps them in shared memory."""
    chunks = words(tile).reshape(-1, 8, 4)
    rows = np.arange(len(chunks))[:, None]
    return chunks[rows, np.arange(8) ^ (rows % 8)].reshape(-1)


def wgmma_sums(held):
    """The matrix whose sums 128 threads hold, by the figure in PTX's manual."""
    thread, i = np.indices(held.shape)
    matrix = np.zeros((64, 2 * held.shape[1]), held.dtype)
    rows = thread // 32 * 16 + thread % 32 // 4 + i // 2 % 2 * 8
    matrix[rows, i // 4 * 8 + thread % 4 * 2 + i % 2] = held
    return matrix
