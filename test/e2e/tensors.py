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
}


def is_float(element):
    return "f" in element


def mlir_element(element):
    return element.replace("u", "i")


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
    if is_float(element):
        values = np.asarray(rng.random(shape) - 0.5)
        return np.asarray(values + np.copysign(0.5, values)).astype(dtype)
    low, high = (0, 1) if element == "i1" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))


def widen(array):
    """To the types of references. Wrapping in 64 bits agrees with wrapping in fewer."""
    if array.dtype.kind == "b":
        return array
    return array.astype(np.int64 if array.dtype.kind in "iu" else np.float64)


def save_input(array, stem):
    """Writes `array` beside `stem`, and returns the value of `--input` that reads it."""
    if array.dtype == DTYPES["bf16"]:  # .npy has no name for it.
        array.tofile(f"{stem}.bin")
        return "".join(f"{size}x" for size in array.shape) + f"bf16=@{stem}.bin"
    np.save(f"{stem}.npy", array.view(array.dtype.str.replace("u", "i")))
    return f"@{stem}.npy"


@dataclass(frozen=True)
class Expected:
    """One result. `values` are wide; integers are compared after wrapping to `element`."""

    values: np.ndarray
    element: str
    absolute: float = 0.0
    relative: float = 0.0

    @property
    def suffix(self):
        return ".bin" if self.element == "bf16" else ".npy"

    def load(self, path):
        if self.element == "bf16":
            return np.fromfile(path, DTYPES["bf16"]).reshape(np.shape(self.values))
        return np.load(path)

    def describe_mismatch(self, actual):
        """Returns None if `actual` is right."""
        expected, dtype = np.asarray(self.values), DTYPES[self.element]
        if (actual.shape, actual.dtype) != (expected.shape, dtype):
            return f"got {actual.dtype}{actual.shape}, expected {dtype}{expected.shape}"
        if is_float(self.element):
            actual = widen(actual)
            right = np.isclose(actual, expected, self.relative, self.absolute, equal_nan=True)
        else:
            expected = expected.astype(dtype)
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
