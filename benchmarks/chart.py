"""A bar chart of ratios to the best peer, each beside its target."""

from pathlib import Path

from benchmarks.environments import add_library
from benchmarks.rows import Row

COLOURS = {"met": "#2a78b5", "MISSED": "#d9822b"}


def draw(named: dict[str, Row], path: Path) -> None:
    add_library("matplotlib")
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows = list(named.values())
    figure = Figure(figsize=(9, 1.2 + 0.24 * len(rows)), layout="constrained")
    axes, ratios = figure.subplots(), [row.ratio or 1 for row in rows]
    axes.set_yticks(range(len(rows)), list(named))
    for verdict, colour in COLOURS.items():
        if places := [place for place, row in enumerate(rows) if row.verdict == verdict]:
            lengths = [ratios[place] - 1 for place in places]
            axes.barh(places, lengths, left=1, color=colour, label=verdict.lower())
    for place, row in enumerate(rows):
        end = max(ratios[place], row.times or 1)
        axes.annotate(row.shown_ratio, (end, place), (6, -3), textcoords="offset points", size=8)
    axes.plot([row.times for row in rows], range(len(rows)), "k|", markersize=12, label="target")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set(xlim=(min(1, *ratios) / 1.1, max(10, *ratios) * 1.6), ylim=(len(rows), -1))
    axes.set_xlabel("Times as good as the best peer")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0, labelsize=9)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    path.parent.mkdir(exist_ok=True)
    # The same results give the same file.
    with rc_context({"svg.hashsalt": "perceptron"}):
        figure.savefig(path, metadata={"Date": None})
