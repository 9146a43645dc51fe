"""Races every case on one GPU. Exits with 1 if Stepwell fails one, and with 77 if none can run."""

import argparse
import functools
import sys
from pathlib import Path
from typing import NoReturn

from .cases import CASES
from .report import format_report
from .worker import race_all

KIT = Path(__file__).resolve().parent.parent
# Most of a case goes on tuning the Triton kernel.
CASE_SECONDS = 120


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
    from .race import race_on_gpu

    # PyTorch calls AMD's devices "cuda" too, and numbers them as the driver does.
    driver, _, index = options.device.partition("://")
    if not torch.cuda.is_available() or driver != ("hip" if torch.version.hip else "cuda"):
        give_up(f"PyTorch {torch.__version__} cannot use {options.device}")
    number = int(index or 0)
    print(f"{torch.cuda.get_device_name(number)}, PyTorch {torch.__version__}", flush=True)
    outcomes = race_all(functools.partial(race_on_gpu, KIT, driver, number), cases, CASE_SECONDS)
    print(format_report(outcomes))
    sys.exit(0 if all(outcome.seconds for outcome in outcomes) else 1)


if __name__ == "__main__":
    main()
