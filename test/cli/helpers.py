"""Programs and assertions that the tests of the commands share."""

import resource

import ml_dtypes
import numpy as np

DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}

MATMUL = """\
func.func @matmul(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : tensor<?x?xf32>
  %n = tensor.dim %b, %c1 : tensor<?x?xf32>
  %empty = tensor.empty(%m, %n) : tensor<?x?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %c = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>)
                     outs(%zeros : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}
"""
MATMUL_INPUTS = ("--input=2x3xf32=1,2,3,4,5,6", "--input=3x2xf32=7,8,9,10,11,12")
MATMUL_OUTPUT = "EXEC @matmul\nresult[0]: hal.buffer_view\n2x2xf32=[58 64][139 154]\n"


def identity(name, *types):
    """A function that returns its arguments, which are called a, b, c and so on."""
    names = [f"%{letter}" for letter, _ in zip("abcdefgh", types, strict=False)]
    arguments = ", ".join(f"{n}: {t}" for n, t in zip(names, types, strict=True))
    results = ", ".join(types)
    return (
        f"func.func @{name}({arguments}) -> ({results}) {{\n"
        f"  return {', '.join(names)} : {results}\n}}\n"
    )


IDENTITIES = "".join(
    [
        *(identity(f"{t}_{r}d", f"tensor<{'?x' * r}{t}>") for t in DTYPES for r in (0, 1, 2, 4)),
        identity("fixed", "tensor<2x3xf32>"),
        identity("pair", "tensor<?xf32>", "tensor<?xi32>"),
        identity("scalars", "i32", "i64", "f32", "f64"),
    ]
)


def random_array(element, shape):
    generator = np.random.default_rng(7)
    dtype = DTYPES[element]
    if element == "i1":
        return np.asarray(generator.random(shape) < 0.5)
    if element.startswith("i"):
        limits = np.iinfo(dtype)
        return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return np.asarray(generator.standard_normal(shape)).astype(dtype)


def assert_error(done, *phrases):
    """Exit status 1 and exactly one error, which holds every phrase."""
    assert done.returncode == 1
    assert done.stderr.count("error:") == 1, done.stderr
    for phrase in phrases:
        assert str(phrase) in done.stderr


def limit(kind, amount):
    """Options for a `Command` that lower one of its resource limits."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (amount, amount))}
