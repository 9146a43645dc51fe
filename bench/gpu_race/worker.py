"""Runs cases in another process, so that one which faults or hangs the GPU spares the rest."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection

from harness.errors import BenchError

from .cases import Case
from .report import Outcome


def _serve(pipe: Connection, race: Callable[[Case], Outcome], cases: list[Case]) -> None:
    for case in cases:
        try:
            pipe.send(race(case))
        # PyTorch raises the second after a fault of the device.
        except (BenchError, RuntimeError, OSError) as error:
            pipe.send(Outcome(case, notes=[f"{error!s:.300}"]))
            return


def race_all(race: Callable[[Case], Outcome], cases: list[Case], limit: float) -> list[Outcome]:
    """Each case has `limit` seconds. After one fails, a new process takes the rest."""
    # CUDA does not survive a fork.
    context = multiprocessing.get_context("spawn")
    outcomes: list[Outcome] = []
    while rest := cases[len(outcomes) :]:
        pipe, far_end = context.Pipe(duplex=False)
        process = context.Process(target=_serve, args=(far_end, race, rest), daemon=True)
        process.start()
        far_end.close()
        for case in rest:
            try:
                late = Outcome(case, notes=[f"it took over {limit:g} s"])
                outcomes.append(pipe.recv() if pipe.poll(limit) else late)
            except EOFError:
                outcomes.append(Outcome(case, notes=["its process crashed"]))
            print(f"  {case.name}: {outcomes[-1].verdict()}", flush=True)
            if not outcomes[-1].seconds:
                break
        process.kill()
        process.join()
        pipe.close()
    return outcomes
