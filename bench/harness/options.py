"""The command line of bench/run."""

import argparse
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from . import machine
from .matmul import TYPES, Matmul
from .results import IREE, ONEDNN, OPENBLAS
from .sections import SECTIONS
from .timing import Rounds

PEERS = {name.lower(): name for name in (OPENBLAS, ONEDNN, IREE)}
EXAMPLES = """\
With no flags it measures everything and rewrites docs/performance.md. With any, it only prints.

examples:
  bench/run --shape=512x512x512,7x4096x4096 --peers=openblas,onednn --threads=1
  bench/run --shape=16x8640x3200 --type=f32xf16 --transpose-rhs --dynamic --peers=none
  bench/run --sections=f32,bandwidth --peers=openblas,onednn --seconds=0.5
  bench/run --sections=layers --only=softmax,NCHW --peers=onednn
"""


@dataclass(frozen=True)
class Options:
    full: bool
    sections: list[str]
    patterns: list[str]
    shapes: list[Matmul]
    dynamic: bool
    peak: bool
    peers: frozenset[str]
    thread_counts: list[int]
    rounds: Rounds


def parse(arguments: Sequence[str]) -> Options:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Measures Stepwell beside OpenBLAS, oneDNN and IREE.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )

    def add_list(flag: str, item: Callable[[str], object], metavar: str, text: str) -> None:
        def read(value: str) -> list[object]:
            return [item(word) for word in value.split(",")]

        parser.add_argument(flag, type=read, action="extend", metavar=f"{metavar},...", help=text)

    add_list("--sections", _one_of(SECTIONS), "S", f"among {', '.join(SECTIONS)}")
    add_list("--only", str, "TEXT", "only the workloads whose names hold one of these")
    add_list("--peers", _one_of([*PEERS, "none"]), "P", f"among {', '.join(PEERS)}; or none")
    add_list("--threads", _thread_count, "N", "numbers, or all (default: 1,all)")
    parser.add_argument("--seconds", type=float, help="time for each workload and thread count")
    add_list("--shape", _shape, "MxNxK", "measure these; the flags below apply to them")
    add_list("--type", _one_of(TYPES), "T", f"among {', '.join(TYPES)} (default: f32)")
    switches = {
        "--transpose-lhs": "store the left operand as KxM",
        "--transpose-rhs": "store the right operand as NxK",
        "--constant-rhs": "make the right operand a constant",
        "--dynamic": "also measure the program with dynamic sizes",
        "--peak": "also measure the f32 FMA peak",
    }
    for flag, text in switches.items():
        parser.add_argument(flag, action="store_true", help=text)
    given = parser.parse_args(arguments)

    for flag in ["--type", *switches]:
        if vars(given)[flag[2:].replace("-", "_")] and not given.shape:
            parser.error(f"{flag} needs --shape")
    shapes = [
        Matmul(m, n, k, types, given.transpose_lhs, given.transpose_rhs, False, given.constant_rhs)
        for types in given.type or ["f32"]
        for m, n, k in given.shape or []
    ]
    rounds = Rounds(least=5, seconds=1) if shapes else Rounds(least=7, seconds=3)
    return Options(
        full=not arguments,
        sections=given.sections or ([] if shapes else list(SECTIONS)),
        patterns=given.only or [""],
        shapes=shapes,
        dynamic=given.dynamic,
        peak=given.peak,
        peers=frozenset(PEERS[peer] for peer in given.peers or PEERS if peer != "none"),
        thread_counts=sorted(set(given.threads or [1, len(machine.cpus())])),
        rounds=rounds if given.seconds is None else Rounds(least=3, seconds=given.seconds),
    )


def _one_of(names: Collection[str]) -> Callable[[str], str]:
    def read(word: str) -> str:
        if word not in names:
            raise argparse.ArgumentTypeError(f"'{word}' is not one of {', '.join(names)}")
        return word

    return read


def _thread_count(word: str) -> int:
    most = len(machine.cpus())
    if word == "all":
        return most
    if not (word.isdecimal() and 1 <= int(word) <= most):
        raise argparse.ArgumentTypeError(f"'{word}' is not all, or a number from 1 to {most}")
    return int(word)


def _shape(word: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9]\d*(x[1-9]\d*){2}", word):
        raise argparse.ArgumentTypeError(f"'{word}' is not three positive sizes, as in 4x8640x3200")
    return tuple(map(int, word.split("x")))
