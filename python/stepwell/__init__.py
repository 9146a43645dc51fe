"""Compiles tensor programs and models, and calls them on NumPy arrays.

module = stepwell.compile("model.onnx")
y = module(x)
"""

from . import _native
from ._compiler import compile
from ._module import Function, Module, Port, Results, load
from ._native import Error

__all__ = ["Error", "Function", "Module", "Port", "Results", "compile", "load"]
__version__ = _native.version()
