"""Each case in PyTorch: its data, its right answer, and the ways that are timed beside ours."""

import functools
import importlib.util
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from .cases import EPSILON, Attention, Case, Matmul, Rows

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
SDPA_BACKENDS = {
    "flash": SDPBackend.FLASH_ATTENTION,
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
}


class Peer(NamedTuple):
    family: str
    variant: str
    # Takes the operands.
    run: Callable[..., torch.Tensor]


def draw_operands(case: Case, device: torch.device) -> list[torch.Tensor]:
    operands = [torch.randn(shape, device=device) for shape in case.shapes]
    if isinstance(case, Matmul):
        # Keeps the sums where GELU bends.
        operands[1] /= case.side**0.5
    return [x.to(DTYPES[case.element]) for x in operands]


def compute_reference(case: Case, operands: list[torch.Tensor]) -> torch.Tensor:
    """In f32, which PyTorch does not narrow to tf32 unasked."""
    wide = [x.float() for x in operands]
    match case:
        case Matmul():
            return _matmul(*wide)
        case Attention():
            # Head by head, or the scores would not fit.
            return torch.stack([_attend(case.causal, *head) for head in zip(*wide, strict=True)])
        case Rows():
            return _along_rows(case.op, *wide)


def list_peers(case: Case) -> list[Peer]:
    match case:
        case Matmul():
            peers = [Peer(case.baseline, "", _matmul)]
            if case.with_bias_gelu:
                peers.append(Peer(case.baseline, "fused", _matmul_with_epilogue))
        case Attention():
            peers = [
                Peer(case.baseline, name, functools.partial(_sdpa, backend, case.causal))
                for name, backend in SDPA_BACKENDS.items()
            ]
        case Rows():
            peers = [
                Peer(case.baseline, "", lambda x, *_: x.clone()),
                Peer("PyTorch", "", functools.partial(_along_rows, case.op)),
            ]
    if importlib.util.find_spec("triton"):
        peers.append(Peer("Triton", "", functools.partial(_triton, case)))
    return peers


def _matmul(lhs: torch.Tensor, rhs: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    if bias is None:
        return lhs @ rhs
    return functional.gelu(torch.addmm(bias, lhs, rhs), approximate="tanh")


def _matmul_with_epilogue(lhs: torch.Tensor, rhs: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """PyTorch has no public name for cuBLASLt's fused GELU."""
    return torch._addmm_activation(bias, lhs, rhs, use_gelu=True)


def _attend(causal: bool, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    scores = q @ k.T * q.shape[-1] ** -0.5
    if causal:
        scores += torch.full_like(scores, -torch.inf).triu(1)
    return scores.softmax(-1) @ v


def _sdpa(backend: SDPBackend, causal: bool, *operands: torch.Tensor) -> torch.Tensor:
    with sdpa_kernel(backend):
        batch = (x[None] for x in operands)
        return functional.scaled_dot_product_attention(*batch, is_causal=causal)[0]


def _along_rows(op: str, x: torch.Tensor, *vectors: torch.Tensor) -> torch.Tensor:
    if op == "softmax":
        return x.softmax(-1)
    norm = functional.layer_norm if op == "layer norm" else functional.rms_norm
    return norm(x, x.shape[-1:], *vectors, eps=EPSILON)


def _triton(case: Case, *operands: torch.Tensor) -> torch.Tensor:
    # Here, so that a Triton that is broken costs only its own column.
    from . import triton_kernels

    return triton_kernels.run(case, *operands)
