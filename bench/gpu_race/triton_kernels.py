"""Each case as a plain Triton kernel, on pointers. Every size is a multiple of its tiles."""

import torch
import triton
import triton.language as tl

from .cases import EPSILON, Attention, Case, Matmul, Rows


def _tune(*rows: tuple[int, int, int, int], key: list[str]):
    """Each row is a tile's two sides, its warps and its stages."""
    return triton.autotune(
        [triton.Config({"M": m, "N": n}, num_warps=w, num_stages=s) for m, n, w, s in rows], key
    )


@_tune((128, 256, 8, 3), (256, 128, 8, 3), (128, 128, 4, 4), (128, 128, 4, 2), key=["side"])
@triton.jit
def matmul(out, lhs, rhs, bias, side, M: tl.constexpr, N: tl.constexpr):
    # Eight rows of tiles go together, so that their operands stay in the L2 cache.
    band, place = tl.program_id(0) // (8 * (side // N)), tl.program_id(0) % (8 * (side // N))
    height = tl.minimum(side // M - 8 * band, 8)
    rows = (8 * band + place % height) * M + tl.arange(0, M)
    columns = place // height * N + tl.arange(0, N)
    steps = tl.arange(0, 64)
    lhs += rows[:, None] * side + steps[None, :]
    rhs += steps[:, None] * side + columns[None, :]
    x = tl.zeros((M, N), tl.float32)
    for _ in range(side // 64):
        x = tl.dot(tl.load(lhs), tl.load(rhs), x)
        lhs += 64
        rhs += 64 * side
    if bias is not None:
        x += tl.load(bias + columns)[None, :]
        # (1 + tanh(y)) / 2 is sigmoid(2 y).
        x *= tl.sigmoid(1.5957691216 * (x + 0.044715 * x * x * x))
    tl.store(out + rows[:, None] * side + columns[None, :], x)


@triton.jit
def attend(q, k, v, rows, keys, top, total, sums, DEPTH: tl.constexpr, MASKED: tl.constexpr):
    block = keys[:, None] * DEPTH + tl.arange(0, DEPTH)[None, :]
    scores = tl.dot(q, tl.trans(tl.load(k + block))) * (1.4426950409 / DEPTH**0.5)
    if MASKED:
        scores = tl.where(keys[None, :] <= rows[:, None], scores, -float("inf"))
    new_top = tl.maximum(top, tl.max(scores, 1))
    weights, decay = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
    sums = tl.dot(weights.to(q.dtype), tl.load(v + block), sums * decay[:, None])
    return new_top, total * decay + tl.sum(weights, 1), sums


@_tune((128, 128, 8, 3), (128, 64, 8, 3), (64, 64, 4, 2), key=["DEPTH", "CAUSAL"])
@triton.jit
def attention(
    out,
    q,
    k,
    v,
    length,
    DEPTH: tl.constexpr,
    CAUSAL: tl.constexpr,
    M: tl.constexpr,
    N: tl.constexpr,
):
    head, first = tl.program_id(1) * length * DEPTH, tl.program_id(0) * M
    rows = first + tl.arange(0, M)
    block = head + rows[:, None] * DEPTH + tl.arange(0, DEPTH)[None, :]
    q, k, v = tl.load(q + block), k + head, v + head
    top = tl.full((M,), -float("inf"), tl.float32)
    total, sums = tl.zeros((M,), tl.float32), tl.zeros((M, DEPTH), tl.float32)
    for key in range(0, first if CAUSAL else length, N):
        keys = key + tl.arange(0, N)
        top, total, sums = attend(q, k, v, rows, keys, top, total, sums, DEPTH, False)
    if CAUSAL:
        for key in range(first, first + M, N):
            keys = key + tl.arange(0, N)
            top, total, sums = attend(q, k, v, rows, keys, top, total, sums, DEPTH, True)
    tl.store(out + block, sums / total[:, None])


@triton.jit
def along_rows(out, source, gain, shift, epsilon, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    x = tl.load(source + tl.program_id(0) * WIDTH + columns).to(tl.float32)
    if gain is None:
        x = tl.exp(x - tl.max(x))
        x /= tl.sum(x)
    else:
        if shift is not None:
            x -= tl.sum(x) / WIDTH
        x *= tl.rsqrt(tl.sum(x * x) / WIDTH + epsilon) * tl.load(gain + columns)
        if shift is not None:
            x += tl.load(shift + columns)
    tl.store(out + tl.program_id(0) * WIDTH + columns, x)


def run(case: Case, *operands: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(operands[0])
    pointers = [out, *operands, None, None][:4]
    match case:
        case Matmul(side=side):
            matmul[lambda tile: (side // tile["M"] * (side // tile["N"]),)](*pointers, side)
        case Attention(heads=heads, length=length):
            launch = attention[lambda tile: (length // tile["M"], heads)]
            launch(*pointers, length, case.depth, case.causal)
        case Rows():
            along_rows[(case.rows,)](*pointers, EPSILON, case.width, num_warps=8)
    return out
