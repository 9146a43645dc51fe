"""`stepwell.compile`."""

import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _command
from ._module import AnyPath, Module, Parameters


def compile(
    source: Any,
    example_inputs: Sequence[Any] | None = None,
    *,
    target: str | Sequence[str] | None = None,
    dims: Mapping[str, int] | None = None,
    dynamic_shapes: Any = None,
    tuning: AnyPath | None = None,
    device: str | None = None,
    threads: int = 0,
    parameters: Parameters | None = None,
) -> Module:
    """Compiles a path, MLIR text, a file's bytes, an `onnx.ModelProto` or a `torch.nn.Module`.

    `target` is one value of `--target`, or several. It is this machine's `device` by default.
    `dims` pins the named sizes of an ONNX model. PyTorch exports its module by calling it on
    `example_inputs`, with the sizes that `dynamic_shapes` names left open. `tuning` is a file
    from `stepwell tune`. `load` has the rest.
    """
    targets = [target] if isinstance(target, str) else list(target or _imply_targets(device))
    flags = [f"--target={each}" for each in targets]
    flags += [f"--dim={name}={size}" for name, size in (dims or {}).items()]
    flags += [f"--tuning={os.path.abspath(tuning)}"] if tuning else []
    with tempfile.TemporaryDirectory(prefix="stepwell-") as temporary:
        name, text, folder = "-", b"", None
        if "torch" in sys.modules and isinstance(source, sys.modules["torch"].nn.Module):
            from ._pytorch import export

            if example_inputs is None:
                raise TypeError("a PyTorch module needs example_inputs")
            # The cache knows a file by its name too.
            name, folder = "exported.onnx", temporary
            export(source, example_inputs, dynamic_shapes, Path(folder, name))
        elif example_inputs is not None or dynamic_shapes is not None:
            raise TypeError("example_inputs and dynamic_shapes are only for a PyTorch module")
        elif (
            isinstance(source, str)
            and ("{" in source or "\n" in source)
            and not os.path.exists(source)
        ):
            text = source.encode()
        elif isinstance(source, str | os.PathLike):
            name = os.fsdecode(source)
            name = f"./{name}" if name.startswith("-") else name
        elif isinstance(source, bytes):
            text = source
        elif hasattr(source, "SerializeToString"):
            text = source.SerializeToString()
        else:
            raise TypeError(f"cannot compile a {type(source).__name__}")
        output = Path(temporary, "module.swm")
        _command.run(["compile", name, "--cache", *flags, "-o", str(output)], text, folder)
        return Module(output, device, threads, parameters)


def _imply_targets(device: str | None) -> list[str]:
    """Such as "amdgpu:1" for "hip://1"."""
    driver, _, number = (device or "cpu").partition("://")
    family = "amdgpu" if driver == "hip" else driver
    return [f"{family}:{number}" if number else family]
