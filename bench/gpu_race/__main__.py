"""Races every case on one GPU. Exits with 1 if Stepwell fails one, and with 77 if none can run."""

import argparse
import sys
from pathlib import Path
from typing import NoReturn

from harness.errors import BenchError

from .cases import CASES, module_name
from .report import Outcome, format_report
from .runtime import Runtime

KIT = Path(__file__).resolve().parent.parent


def give_up(reason: str) -> NoReturn:
    print(f"not raced: {reason}")
    sys.exit(77)


def main() -> None:
    parser = argparse.ArgumentParser(prog="gpu_race", description=__doc__)
    parser.add_argument("device", help="such as cuda://0 or hip://1")
    parser.add_argument("--only", default="", help="the cases with this in their name")
    options = parser.parse_args()
    cases = [case for case in CASES if options.only in case.name]
    if not cases:
        parser.error(f"no case has '{options.only}' in its name")
    try:
        import torch
    except ImportError as error:
        give_up(f"{sys.executable} has no PyTorch ({error})")
    from .race import race

    # PyTorch calls AMD's devices "cuda" too, and numbers them as the driver does.
    driver, _, index = options.device.partition("://")
    if not torch.cuda.is_available() or driver != ("hip" if torch.version.hip else "cuda"):
        give_up(f"PyTorch {torch.__version__} cannot use {options.device}")
    device = torch.device("cuda", int(index or 0))
    torch.cuda.set_device(device)
    try:
        runtime = Runtime(KIT / "libstepwell_runtime.so", options.device)
    except (BenchError, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"{torch.cuda.get_device_name(device)}, PyTorch {torch.__version__}", flush=True)

    outcomes = []
    for case in cases:
        try:
            outcomes.append(race(case, runtime, KIT / "races" / module_name(case), device))
        # After a fault of the device, PyTorch fails too. The rows so far are still printed.
        except (BenchError, RuntimeError) as error:
            outcomes.append(Outcome(case, notes=[f"{error!s:.300}"]))
        print(f"  {case.name}: {outcomes[-1].verdict()}", flush=True)
    print(format_report(outcomes))
    sys.exit(0 if all(outcome.seconds for outcome in outcomes) else 1)


if __name__ == "__main__":
    main()
