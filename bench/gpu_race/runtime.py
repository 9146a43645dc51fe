"""As much of Stepwell's C API as a race needs. In one process, all share the GPU's context."""

import ctypes
import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import POINTER, byref, c_bool, c_int, c_int64, c_size_t, c_uint64, c_void_p, sizeof
from pathlib import Path
from typing import Any

from harness.errors import BenchError

from .cases import ELEMENT_BYTES, Case

ELEMENT_TYPES = {"f16": 15, "bf16": 16, "f32": 17}


class Input(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("element_type", c_int),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
        ("size", c_size_t),
    )


class Output(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("data", c_void_p),
        ("capacity", c_size_t),
        ("allocate", c_bool),
        ("shape", c_void_p),
        ("size", c_size_t),
        ("buffer", c_void_p),
    )


class Statistics(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("counts", c_uint64 * 4),
        ("device_nanoseconds", c_uint64),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("cancellation", c_void_p),
        ("statistics", POINTER(Statistics)),
    )


class Runtime:
    """An open device. It stays so until the process ends."""

    def __init__(self, library: Path, device: str) -> None:
        self.library = ctypes.CDLL(str(library))
        self.device = self.create("sw_device_open", device.encode(), None)

    def call(self, name: str, *arguments: Any) -> None:
        function = self.library[name]
        function.restype = c_void_p
        if status := c_void_p(function(*arguments)):
            self.library.sw_status_message.restype = ctypes.c_char_p
            message = self.library.sw_status_message(status).decode(errors="replace")
            self.library.sw_status_release(status)
            raise BenchError(message)

    def create(self, name: str, *arguments: Any) -> c_void_p:
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        return handle

    @contextmanager
    def load(self, path: Path) -> Iterator[c_void_p]:
        """Gives a context of the module."""
        module = self.create("sw_module_load_file", self.device, os.fsencode(path))
        try:
            context = self.create("sw_context_create", module)
        finally:
            self.library.sw_module_release(module)
        try:
            yield context
        finally:
            self.library.sw_context_release(context)

    def time(self, context: c_void_p, case: Case, operands: Sequence[int], result: int) -> float:
        """Calls on the host's memory at these addresses. Gives the device's seconds, if it has a
        clock, and otherwise the host's."""
        inputs = (Input * len(operands))()
        for index, (shape, address) in enumerate(zip(case.shapes, operands, strict=True)):
            sizes = (c_int64 * len(shape))(*shape)
            size = math.prod(shape) * ELEMENT_BYTES[case.element]
            element = ELEMENT_TYPES[case.element]
            inputs[index] = Input(sizeof(Input), element, len(shape), sizes, address, size)
        output = Output(sizeof(Output), result, inputs[0].size)
        statistics = Statistics(sizeof(Statistics))
        options = Options(sizeof(Options), None, ctypes.pointer(statistics))
        first, count, one = c_size_t(0), c_size_t(len(inputs)), c_size_t(1)
        start = time.perf_counter()
        self.call("sw_call", context, first, inputs, count, byref(output), one, byref(options))
        return float(statistics.device_nanoseconds) / 1e9 or time.perf_counter() - start
