from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# A name, a type and an element type.
_Value = tuple[str, str, str]

class Error(Exception): ...

def version() -> str: ...

class Device:
    def __init__(self, name: str, threads: int, /) -> None: ...

class Module:
    def __init__(
        self, device: Device | None, path: str, parameters: Sequence[tuple[str, str]]
    ) -> None: ...
    def functions(self) -> list[tuple[str, list[_Value], list[_Value]]]: ...
    def devices(self) -> list[str]: ...
    def call(
        self, index: int, arguments: Sequence[tuple[object, str]], /
    ) -> list[tuple[NDArray[np.uint8], list[int]]]: ...
