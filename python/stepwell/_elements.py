"""Between NumPy's element types and those of modules."""

import functools
import importlib
import re
from typing import Any

import numpy as np

from ._native import Error

OWN = {
    "i1": "bool",
    "index": "int64",
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}
# The package `ml_dtypes` has these. DLPack does not take them from it.
ADDED = {
    "bf16": "bfloat16",
    **{
        f"f{bits}{name}": f"float{bits}_{name.lower()}"
        for bits, names in {
            8: "E3M4 E4M3 E4M3FN E4M3FNUZ E4M3B11FNUZ E5M2 E5M2FNUZ E8M0FNU",
            6: "E2M3FN E3M2FN",
        }.items()
        for name in names.split()
    },
}
ELEMENT_OF_ADDED = {name: element for element, name in ADDED.items()}


@functools.cache
def dtype_of(element: str) -> np.dtype[Any]:
    if element in OWN:
        return np.dtype(OWN[element])
    if integer := re.fullmatch(r"s?(u?)i(8|16|32|64)", element):
        return np.dtype(f"{integer[1]}int{integer[2]}")
    if element not in ADDED:
        raise Error(f"NumPy has no arrays of {element}; use the commands or the C API")
    try:
        scalar: type[np.generic] = getattr(importlib.import_module("ml_dtypes"), ADDED[element])
        return np.dtype(scalar)
    except ImportError:
        raise Error(f"arrays of {element} need: pip install ml_dtypes") from None


def to_argument(value: Any, element: str) -> tuple[object, str]:
    """An array for the runtime, and its element type if DLPack cannot tell that.

    Only numbers and lists are converted: an array of another type is the runtime's to refuse.
    """
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "biufc" and value.dtype.isbuiltin == 1:
            # DLPack counts strides in elements.
            if any(stride % value.itemsize for stride in value.strides):
                value = value.copy()
            return value, "index" if element == "index" and value.dtype == np.int64 else ""
        if added := ELEMENT_OF_ADDED.get(value.dtype.name):
            return value.view(f"u{value.itemsize}"), added
        if value.dtype.kind not in "biufc":
            raise Error(f"a module takes no array of {value.dtype}")
        return to_argument(value.astype(value.dtype.name), element)
    if hasattr(value, "__dlpack__"):
        # PyTorch exports no tensor that records gradients.
        return (value.detach() if getattr(value, "requires_grad", False) else value), ""
    dtype = dtype_of(element)
    given = np.asarray(value)
    if given.dtype.kind not in "biufc" or (
        given.size and given.dtype.kind in "fc" and dtype.kind in "biu"
    ):
        raise Error(f"a {type(value).__name__} of {given.dtype} is no value for {element}")
    return to_argument(np.asarray(value, dtype), element)
