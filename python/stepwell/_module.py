"""Compiled modules, and calls to their functions."""

import functools
import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from . import _native
from ._elements import dtype_of, to_argument
from ._native import Error

AnyPath = str | os.PathLike[str]
# A `.safetensors` file, several, or several for each scope.
Parameters = AnyPath | Sequence[AnyPath] | Mapping[str, AnyPath | Sequence[AnyPath]]

# Modules on one device share its threads and its memory.
_open_device = functools.cache(_native.Device)


@dataclass(frozen=True)
class Port:
    """An argument or a result. Its name may be empty, and its types are spelled as in MLIR."""

    name: str
    type: str
    element_type: str


class Results(tuple[NDArray[Any], ...]):
    """A tuple whose arrays can also be looked up by their names."""

    names: tuple[str, ...]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self.names:
                raise KeyError(key)
            key = self.names.index(key)
        return super().__getitem__(key)


class Function:
    """A public function of a module. Calling it gives None, one array, or `Results`."""

    name: str
    arguments: tuple[Port, ...]
    results: tuple[Port, ...]

    def __init__(self, module: "Module", index: int) -> None:
        self._module, self._index = module, index
        self.name, self.arguments, self.results = module._signatures[index]

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        if named or len(values) != len(self.arguments):
            values = self._bind(values, named)
        dtypes = [dtype_of(port.element_type) for port in self.results]
        arguments = [
            to_argument(v, port.element_type)
            for v, port in zip(values, self.arguments, strict=True)
        ]
        try:
            raw = self._module._start().call(self._index, arguments)
        except TypeError:
            raise Error(f"an argument of {self.name} is no array in the CPU's memory") from None
        arrays = [
            data.view(dtype).reshape(shape)
            for (data, shape), dtype in zip(raw, dtypes, strict=True)
        ]
        if len(arrays) <= 1:
            return arrays[0] if arrays else None
        results = Results(arrays)
        results.names = tuple(port.name for port in self.results)
        return results

    def _bind(self, values: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        rest = [port.name for port in self.arguments[len(values) :]]
        if len(values) > len(self.arguments) or sorted(named) != sorted(rest):
            given = f"{len(values)} by position" + "".join(f", {name}" for name in named)
            raise TypeError(f"{self!r} was given {given}")
        return (*values, *(named[name] for name in rest))

    def __repr__(self) -> str:
        def join(ports: Iterable[Port]) -> str:
            return ", ".join(f"{p.name}: {p.type}" if p.name else p.type for p in ports)

        return f"{self.name}({join(self.arguments)}) -> ({join(self.results)})"


class Module:
    """From `compile` or `load`. Calling it calls its only function, or else `main`.

    Many threads may call it at once. It opens its device at the first call.
    """

    def __init__(
        self, path: AnyPath, device: str | None, threads: int, parameters: Parameters | None
    ) -> None:
        if threads < 0:
            raise ValueError(f"threads cannot be {threads}")
        self._name = os.fspath(path)
        described = _native.Module(None, self._name, [])
        # So the file may be replaced or removed.
        self._file = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        self._signatures = [
            (name, tuple(starmap(Port, arguments)), tuple(starmap(Port, results)))
            for name, arguments, results in described.functions()
        ]
        kinds = described.devices()
        self._device = device or ("cpu" if "cpu" in kinds else kinds[0])
        self._threads = threads
        self._parameters = _list_parameters(parameters)
        self._lock = threading.Lock()
        self._running: _native.Module | None = None

    @property
    def functions(self) -> list[str]:
        """Their names. `module[name]` gives one."""
        return [name for name, _, _ in self._signatures]

    def __getitem__(self, name: str) -> Function:
        if name not in self.functions:
            raise KeyError(f"there is no function {name}, only: {', '.join(self.functions)}")
        return Function(self, self.functions.index(name))

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        return self[self.functions[0] if len(self._signatures) == 1 else "main"](*values, **named)

    def __repr__(self) -> str:
        return f"<stepwell.Module {'; '.join(repr(self[name]) for name in self.functions)}>"

    def save(self, path: AnyPath) -> None:
        """Writes a `.swm` file. One that is there is replaced whole, or not at all."""
        destination = Path(path).resolve()
        with tempfile.TemporaryDirectory(prefix=".stepwell-", dir=destination.parent) as folder:
            with open(f"{folder}/new", "wb") as copy:
                while block := os.pread(self._file, 1 << 24, copy.tell()):
                    copy.write(block)
            os.replace(copy.name, destination)

    def _start(self) -> _native.Module:
        with self._lock:
            if self._running is None:
                path = f"/proc/self/fd/{self._file}"
                device = _open_device(self._device, self._threads)
                try:
                    self._running = _native.Module(device, path, self._parameters)
                except Error as error:
                    raise Error(str(error).replace(path, self._name)) from None
            return self._running


def _list_parameters(parameters: Parameters | None) -> list[tuple[str, str]]:
    scopes = parameters if isinstance(parameters, Mapping) else {"": parameters or []}
    return [
        (scope, os.path.abspath(file))
        for scope, files in scopes.items()
        for file in ([files] if isinstance(files, str | os.PathLike) else files)
    ]


def load(
    path: AnyPath,
    *,
    device: str | None = None,
    threads: int = 0,
    parameters: Parameters | None = None,
) -> Module:
    """Reads a `.swm` file, which holds machine code: trust it as you would a shared library.

    `device` is a name from `stepwell devices`. By default it is the CPU, unless the module has only
    code for a GPU. With 0 `threads`, there is one for each CPU.
    """
    return Module(path, device, threads, parameters)
