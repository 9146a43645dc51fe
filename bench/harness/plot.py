"""Draws each contender's rate on each workload, one panel for each thread count."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .results import IREE, ONEDNN, OPENBLAS, STEPWELL, Results, by_threads

# Told apart with any kind of colour vision.
COLOURS = {STEPWELL: "#0072b2", OPENBLAS: "#e69f00", ONEDNN: "#009e73", IREE: "#999999"}


def draw(results: Results, path: Path) -> None:
    every_race = results.section("f32", "types")
    panels = by_threads(every_race)
    # A workload has a line for each contender that ran it in any panel, and one for a gap.
    ran = {(race.name, family) for race in every_race for family in COLOURS.keys() & race.entries}
    lines = len(ran) + len(every_race) // len(panels)
    figure = Figure(figsize=(2.5 + 3.8 * len(panels), 1.2 + 0.115 * lines), layout="constrained")
    for column, (threads, races) in enumerate(panels.items()):
        axes = figure.add_subplot(1, len(panels), column + 1)
        line, middles = 0, []
        for race in races:
            first = line
            for family, colour in COLOURS.items():
                if (rate := race.rate(family)) is not None:
                    bar = axes.barh(line, rate, height=0.92, color=colour)
                    axes.bar_label(bar, fmt="%.1f", padding=2, fontsize=7)
                line += (race.name, family) in ran
            middles.append((first + line - 1) / 2)
            line += 1
        axes.set_yticks(middles, [race.name for race in races], fontsize=9)
        axes.tick_params(axis="y", length=0, labelleft=column == 0)
        axes.set(title=threads, xlabel="GFLOP/s (more is better)", ylim=(line - 1, -1))
        axes.margins(x=0.1)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        handles=[Patch(color=colour, label=family) for family, colour in COLOURS.items()],
        loc="outside upper center",
        ncols=len(COLOURS),
        frameon=False,
        title=results.facts["CPU"],
    )
    # Text stays text, and equal results give an equal file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "stepwell"}):
        figure.savefig(path, metadata={"Date": None})
