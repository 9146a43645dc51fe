"""Writes `.safetensors` files, including some that no library would."""

import json

import numpy as np

DTYPES = {
    "bool": "BOOL",
    "uint8": "U8",
    "int8": "I8",
    "int32": "I32",
    "float8_e4m3fn": "F8_E4M3",
    "complex64": "C64",
    "float16": "F16",
    "bfloat16": "BF16",
    "float32": "F32",
    "float64": "F64",
}


def with_header(header, data=b""):
    text = header.encode() if isinstance(header, str) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def safetensors(tensors, misalignment=0):
    """The first tensor starts `misalignment` bytes after a multiple of 8."""
    header = {"__metadata__": {"format": "pt", "note": 'a "quoted" } brace'}}
    data = b""
    for name, array in tensors.items():
        header[name] = {
            "dtype": DTYPES[array.dtype.name],
            "shape": array.shape,
            "data_offsets": [len(data), len(data) + array.nbytes],
        }
        data += np.ascontiguousarray(array).tobytes()
    text = json.dumps(header)
    return with_header(text + " " * ((misalignment - len(text)) % 8), data)
