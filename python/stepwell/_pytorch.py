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


def _to_tensor(array: Any, dtype: Any) -> Any:
    if dtype == torch.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(dtype)
    tensor = torch.from_numpy(array)
    return torch.view_as_complex(tensor) if dtype.is_complex else tensor


def _to_real(tensor: Any) -> Any:
    """The exporter holds a complex number as a last dimension of two."""
    return torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor


def _specialize(
    graph: Any, values: Sequence[Any], options: Mapping[str, Any]
) -> Callable[..., list[Any]]:
    """For the shapes of these values, and with those that are no tensors built in."""
    # Under inference mode, tensors do not count their changes.
    with torch.inference_mode(False), torch.no_grad():
        copies = [v.detach().clone() if isinstance(v, torch.Tensor) else v for v in values]
        tensors = [v for v in copies if isinstance(v, torch.Tensor)]
        versions = [tensor._version for tensor in tensors]
        examples = list(graph(*copies))
    originals = (v for v in values if isinstance(v, torch.Tensor))
    # Batch norm updates its statistics without counting.
    if versions != [tensor._version for tensor in tensors] or not all(
        a.allclose(b, 0, 0, equal_nan=True) for a, b in zip(tensors, originals, strict=True)
    ):
        raise Error("the backend is for inference, but this graph changes one of its inputs")
    dtypes = [v.dtype for v in examples if isinstance(v, torch.Tensor)]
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
        got = module(*(_to_real(v) for v in given if isinstance(v, torch.Tensor)))
        rest = map(_to_tensor, got if isinstance(got, tuple) else [got], dtypes)
        return [next(rest) if v is None else v[0] for v in kept]

    return call


def backend(
    graph: Any,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., list[Any]]:
    """For `torch.compile`. `options` are keywords of `stepwell.compile`; all modes are one."""
    # Without gradients, `nn.TransformerEncoderLayer` calls one op that PyTorch cannot export.
    if any("_transformer_encoder_layer_fwd" in str(node.target) for node in graph.graph.nodes):
        raise Error(
            "PyTorch cannot export its fused encoder layer; first call "
            "torch.backends.mha.set_fastpath_enabled(False)"
        )
    compiled: dict[tuple[Any, ...], Callable[..., list[Any]]] = {}

    def call(*values: Any) -> list[Any]:
        key = tuple((v.shape, v.dtype) if isinstance(v, torch.Tensor) else v for v in values)
        if key not in compiled:
            compiled[key] = _specialize(graph, values, options or {})
        return compiled[key](*values)

    return call
