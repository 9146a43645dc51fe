"""Holds each case's figures against its bar, as a table."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from .cases import Case

OURS = "Stepwell"


@dataclass
class Outcome:
    case: Case
    # By family and variant, for each round. Empty if Stepwell failed.
    seconds: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def fastest(self, family: str) -> tuple[str, str] | None:
        members = [key for key in self.seconds if key[0] == family]
        return min(members, key=lambda key: statistics.median(self.seconds[key]), default=None)

    def rate(self, family: str) -> str:
        key = self.fastest(family)
        if not key:
            return "-"
        rate = self.case.work / statistics.median(self.seconds[key]) / 1e12
        return f"{rate:.3g}" if rate < 999 else f"{rate:.0f}"

    def ratios(self) -> list[float]:
        """Our speed over the baseline's, in each round."""
        baseline = self.fastest(self.case.baseline)
        if not baseline:
            return []
        pairs = zip(self.seconds[baseline], self.seconds[OURS, ""], strict=True)
        return [theirs / ours for theirs, ours in pairs]

    def verdict(self) -> str:
        if not self.seconds:
            return "FAILED"
        if not self.ratios():
            return "no baseline"
        return "met" if statistics.median(self.ratios()) >= self.case.bar else "missed"


def _format_row(outcome: Outcome) -> list[str]:
    case, ratio = outcome.case, "-"
    if ratios := outcome.ratios():
        low, middle, high = statistics.quantiles(ratios, method="inclusive")
        ratio = f"{middle:.3f} ({low:.2f} to {high:.2f})"
    baseline = " ".join(outcome.fastest(case.baseline) or [case.baseline]).strip()
    return [
        case.name,
        case.unit,
        *map(outcome.rate, (OURS, "Triton", "PyTorch")),
        f"{outcome.rate(case.baseline)} {baseline}",
        ratio,
        f"{case.bar:.2f} {outcome.verdict()}",
    ]


def format_report(outcomes: Sequence[Outcome]) -> str:
    head = ["case", "unit", OURS, "Triton", "PyTorch", "baseline", "ratio (quartiles)", "H100 bar"]
    rows = [head, *map(_format_row, outcomes)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

    cases_by_note: dict[str, list[str]] = {}
    for outcome in outcomes:
        for note in outcome.notes:
            cases_by_note.setdefault(note, []).append(outcome.case.name)
    for note, (first, *rest) in cases_by_note.items():
        lines.append(f"note: {first}" + f" and {len(rest)} more" * bool(rest) + f": {note}")
    met = sum(outcome.verdict() == "met" for outcome in outcomes)
    return "\n".join([*lines, f"{met} of {len(outcomes)} bars met"])
