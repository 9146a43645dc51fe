"""PyTorch's modules, by way of its own export to ONNX."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ._compiler import compile
from ._module import Module
from ._native import Error


def export(model: Any, inputs: Sequence[Any], dynamic_shapes: Any, path: Path) -> None:
    arguments = (inputs,) if isinstance(inputs, torch.Tensor) else tuple(inputs)
    # Its warnings are about the exporter's own future.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        exported = torch.onnx.export(
            model, arguments, dynamo=True, dynamic_shapes=dynamic_shapes, verbose=False
        )
    exported.save(path, external_data=True)


def _to_tensor(array: Any) -> Any:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _specialize(
    graph: Any, values: Sequence[Any], options: Mapping[str, Any]
) -> Callable[..., list[Any]]:
    """For the shapes of these values, and with those that are no tensors built in."""
    copies = [v.detach().clone() if isinstance(v, torch.Tensor) else v for v in values]
    tensors = [v for v in copies if isinstance(v, torch.Tensor)]
    with torch.no_grad():
        examples = list(graph(*copies))
    originals = (v for v in values if isinstance(v, torch.Tensor))
    if not all(
        a.allclose(b, 0, 0, equal_nan=True) for a, b in zip(tensors, originals, strict=True)
    ):
        raise Error("the backend is for inference, but this graph changes one of its inputs")
    # None stands for a tensor.
    fixed = [None if isinstance(v, torch.Tensor) else [v] for v in values]
    kept = [None if isinstance(v, torch.Tensor) else [v] for v in examples]

    def forward(self: Any, *given: Any) -> list[Any]:
        rest = iter(given)
        results = self.graph(*(next(rest) if v is None else v[0] for v in fixed))
        return [result for result in results if isinstance(result, torch.Tensor)]

    model = type("Graph", (torch.nn.Module,), {"forward": forward})()
    model.graph = graph
    module: Module = compile(model.eval(), tensors, **options)

    def call(*given: Any) -> list[Any]:
        got = module(*(v for v in given if isinstance(v, torch.Tensor)))
        rest = iter(got if isinstance(got, tuple) else [got])
        return [_to_tensor(next(rest)) if v is None else v[0] for v in kept]

    return call


def backend(
    graph: Any, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., list[Any]]:
    """For `torch.compile`. `options` are keywords of `stepwell.compile`."""
    compiled: dict[tuple[Any, ...], Callable[..., list[Any]]] = {}

    def call(*values: Any) -> list[Any]:
        key = tuple((v.shape, v.dtype) if isinstance(v, torch.Tensor) else v for v in values)
        if key not in compiled:
            compiled[key] = _specialize(graph, values, options or {})
        return compiled[key](*values)

    return call
