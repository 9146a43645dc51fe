"""Checks every contender of one case, and times them in turns."""

import functools
import time
from collections.abc import Callable
from pathlib import Path

import torch

from harness import timing
from harness.errors import BenchError

from . import peers
from .cases import Case, module_name
from .report import OURS, Outcome
from .runtime import Runtime

# Of the norm of a row. For the narrow types, two units in the last place.
TOLERANCES = {"f32": 1e-4, "f16": 2**-9, "bf16": 2**-6}
ROUNDS = timing.Rounds(least=15, seconds=1)
WARM_UP_CALLS = 3


def verify(case: Case, result: torch.Tensor, expected: torch.Tensor) -> None:
    """Row by row, so that one wrong tile is not lost among the rest."""
    errors = (result.to(expected) - expected).norm(dim=-1) / expected.norm(dim=-1)
    wrong = int((~(errors <= TOLERANCES[case.element])).sum())
    if wrong:
        raise BenchError(
            f"{wrong} rows are wrong, by up to {float(errors.max()):.2g} of their norm"
        )


def time_peer(peer: peers.Peer, sources: list[torch.Tensor], operands: list[torch.Tensor]) -> float:
    """As our driver times a call: the operands go up, and then one run lies between two events.
    So the caches and the power drawn are alike, and the copies hide the cost of launching."""
    if not operands[0].is_cuda:
        begun = time.perf_counter()
        peer.run(*operands)
        return time.perf_counter() - begun
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for operand, source in zip(operands, sources, strict=True):
        operand.copy_(source, non_blocking=True)
    start.record()
    peer.run(*operands)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3


def race(
    case: Case,
    runtime: Runtime,
    module: Path,
    device: torch.device,
    rounds: timing.Rounds = ROUNDS,
) -> Outcome:
    """Raises BenchError if Stepwell fails. A peer that does is left out, with a note."""
    operands = peers.draw_operands(case, device)
    sources = [x.cpu().pin_memory() if x.is_cuda else x for x in operands]
    expected = peers.compute_reference(case, operands)
    outcome = Outcome(case)
    turns: dict[tuple[str, str], Callable[[], float]] = {}
    for peer in peers.list_peers(case):
        try:
            answer = peer.run(*operands)
            if peer.family != "copy":
                verify(case, answer, expected)
        # Each library has errors of its own for what it does not support.
        except Exception as error:
            reason = (str(error).strip() or type(error).__name__).splitlines()[0]
            outcome.notes.append(f"{peer.family} {peer.variant}".strip() + f": {reason:.100}")
        else:
            turns[peer.family, peer.variant] = functools.partial(time_peer, peer, sources, operands)

    result = torch.full_like(sources[0], torch.nan)
    with runtime.load(module) as context:
        addresses = [x.data_ptr() for x in sources]
        turns[OURS, ""] = lambda: runtime.time(context, case, addresses, result.data_ptr())
        turns[OURS, ""]()
        verify(case, result, expected)
        timing.interleave(list(turns.values()), timing.Rounds(WARM_UP_CALLS, 0))
        figures = timing.interleave(list(turns.values()), rounds)
        # A race between threads may show only now and then.
        verify(case, result, expected)
    outcome.seconds = dict(zip(turns, figures, strict=True))
    return outcome


_open_runtime = functools.cache(Runtime)


def race_on_gpu(kit: Path, driver: str, number: int, case: Case) -> Outcome:
    torch.cuda.set_device(number)
    runtime = _open_runtime(kit / "libstepwell_runtime.so", f"{driver}://{number}")
    return race(case, runtime, kit / "races" / module_name(case), torch.device("cuda", number))
