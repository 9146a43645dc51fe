"""MLIR's tensor types as NumPy sees them: random values, files, and comparison."""

import re
from dataclasses import dataclass

import ml_dtypes
import numpy as np

# `u8` and `u16` are MLIR's signless `i8` and `i16`, where the program extends them with zeros.
DTYPES = {
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "i1": np.dtype(np.bool_),
    "i8": np.dtype(np.int8),
    "i16": np.dtype(np.int16),
    "i32": np.dtype(np.int32),
    "i64": np.dtype(np.int64),
    "u8": np.dtype(np.uint8),
    "u16": np.dtype(np.uint16),
    "complex<f32>": np.dtype(np.complex64),
    "complex<f64>": np.dtype(np.complex128),
}

SMALL_FLOATS = {
    "f8E3M4": np.dtype(ml_dtypes.float8_e3m4),
    "f8E4M3": np.dtype(ml_dtypes.float8_e4m3),
    "f8E4M3FN": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8E4M3FNUZ": np.dtype(ml_dtypes.float8_e4m3fnuz),
    "f8E4M3B11FNUZ": np.dtype(ml_dtypes.float8_e4m3b11fnuz),
    "f8E5M2": np.dtype(ml_dtypes.float8_e5m2),
    "f8E5M2FNUZ": np.dtype(ml_dtypes.float8_e5m2fnuz),
    "f8E8M0FNU": np.dtype(ml_dtypes.float8_e8m0fnu),
    "f6E2M3FN": np.dtype(ml_dtypes.float6_e2m3fn),
    "f6E3M2FN": np.dtype(ml_dtypes.float6_e3m2fn),
    "f4E2M1FN": np.dtype(ml_dtypes.float4_e2m1fn),
}
DTYPES |= SMALL_FLOATS

# An integer of any other width or sign is held in the smallest of NumPy's that fits it.
for width in range(1, 65):
    size = next(size for size in (1, 2, 4, 8) if 8 * size >= width)
    for prefix, kind in {"i": "i", "si": "i", "ui": "u", "u": "u"}.items():
        DTYPES.setdefault(f"{prefix}{width}", np.dtype(f"{kind}{size}"))


def is_float(element):
    return "f" in element


def mlir_element(element):
    return re.sub(r"^u(?=\d)", "i", element)


def integer_range(element):
    width = int(element.lstrip("sui"))
    low = -(2 ** (width - 1)) if DTYPES[element].kind == "i" else 0
    return low, low + 2**width - 1


def wrap(values, element):
    """Integers as `element` holds them."""
    dtype = DTYPES[element]
    values = np.asarray(values).astype(dtype)
    unused = 0 if element == "i1" else 8 * dtype.itemsize - int(element.lstrip("sui"))
    return np.asarray(values << unused >> unused) if unused else values


@dataclass(frozen=True)
class TensorType:
    # None stands for a dynamic size.
    shape: tuple
    element: str

    def __str__(self):
        sizes = "".join(f"{'?' if size is None else size}x" for size in self.shape)
        return f"tensor<{sizes}{mlir_element(self.element)}>"

    @staticmethod
    def find_all(text):
        return [
            TensorType(tuple(None if s == "?" else int(s) for s in sizes.split("x")[:-1]), element)
            for sizes, element in re.findall(r"tensor<((?:[?\d]+x)*)(\w+)>", text)
        ]


def random_values(rng, shape, element):
    """Integers cover their whole range. Floats are +-[0.5, 1], so no term of a sum is small."""
    dtype = DTYPES[element]
    if dtype.kind == "c":
        real, imaginary = random_values(rng, (2, *shape), "f64")
        return np.asarray(real + 1j * imaginary).astype(dtype)
    if is_float(element):
        values = np.asarray(rng.random(shape) - 0.5)
        return np.asarray(values + np.copysign(0.5, values)).astype(dtype)
    low, high = integer_range(element)
    return np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))


def widen(array):
    """To the types of references. Wrapping in 64 bits agrees with wrapping in fewer."""
    if array.dtype.kind in "bc":
        return array
    return array.astype(np.int64 if array.dtype.kind in "iu" else np.float64)


def save_input(array, stem):
    """Writes `array` beside `stem`, and returns the value of `--input` that reads it."""
    # Integers are saved as signless.
    np.save(f"{stem}.npy", array.view(f"i{array.itemsize}") if array.dtype.kind == "u" else array)
    return f"@{stem}.npy"


@dataclass(frozen=True)
class Expected:
    """One result. `values` are wide; integers are compared after wrapping to `element`."""

    values: np.ndarray
    element: str
    absolute: float = 0.0
    relative: float = 0.0

    suffix = ".npy"

    def load(self, path):
        array = np.load(path)
        # NumPy has no name for the types of ml_dtypes.
        return array.view(DTYPES[self.element]) if array.dtype.kind == "V" else array

    def describe_mismatch(self, actual):
        """Returns None if `actual` is right."""
        expected, dtype = np.asarray(self.values), DTYPES[self.element]
        if (actual.shape, actual.dtype) != (expected.shape, dtype):
            return f"got {actual.dtype}{actual.shape}, expected {dtype}{expected.shape}"
        if is_float(self.element):
            actual = widen(actual)
            right = np.isclose(actual, expected, self.relative, self.absolute, equal_nan=True)
        else:
            expected = wrap(expected, self.element)
            right = actual == expected
        if np.all(right):
            return None
        wrong = np.argwhere(~right)
        first = tuple(wrong[0].tolist())
        return (
            f"{len(wrong)} of {actual.size} elements are wrong, between {wrong.min(0).tolist()} "
            f"and {wrong.max(0).tolist()}; at {first}, got {actual[first]}, "
            f"expected {expected[first]} within {self.absolute:.2g} + {self.relative:.2g} of itself"
        )
