"""Rewrite the tables and the chart of docs/benchmarks.md from the saved results."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks import results
from benchmarks.environments import ROOT, add_library
from benchmarks.rows import Row

PAGE = ROOT / "docs" / "benchmarks.md"
CHART = Path("images") / "benchmarks.svg"
COLOURS = {"met": "#2a78b5", "MISSED": "#d9822b"}


def publish(page: Path = PAGE) -> None:
    saved = results.load()
    if not saved:
        sys.exit("There are no results of a full run yet. Run `make bench` first.")
    text = page.read_text()
    # A suite with no saved run keeps what the page says of it.
    for suite, run in saved.items():
        table = scores_table if suite == "quality" else rows_table
        text = fill(text, suite, f"{table(run['rows'])}\n\n{provenance(suite, run)}")
    versions = {name: v for run in saved.values() for name, v in run["versions"].items()}
    text = fill(text, "versions", ", ".join(f"{name} {v}" for name, v in versions.items()) + ".")
    rows = [row for run in saved.values() for row in run["rows"]]
    # Percentiles only have to be lower, and would crowd out the rest.
    if charted := [r for r in rows if (r.times or 0) > 1 and r.verdict in COLOURS]:
        draw(charted, page.parent / CHART)
        text = fill(text, "chart", f"![Each ratio to the best peer, beside its target]({CHART})")
    page.write_text(text)
    print(f"Published {', '.join(saved)}.")


def fill(text: str, marker: str, content: str) -> str:
    start, end = f"<!-- {marker} -->", f"<!-- /{marker} -->"
    text, found = re.subn(f"(?s){start}.*?{end}", lambda _: f"{start}\n{content}\n{end}", text)
    if found != 1:
        sys.exit(f"The page needs one pair of {start} and {end}.")
    return text


def markdown(head: list[str], lines: Iterable[list[str]]) -> str:
    table = [head, ["---"] * len(head), *lines]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in cs) + " |" for cs in table)


def outcome(row: Row) -> str:
    reason = row.fault or (row.note if row.verdict == "not run" else "")
    return f"{row.verdict}: {reason}" if reason else row.verdict


def rows_table(rows: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        peer = row.show_peer(row.best_peer[0]) if row.best_peer else ""
        return [row.name, row.show(row.ours), peer, row.shown_ratio, row.shown_target, outcome(row)]

    return markdown(["Work", "Ours", "Best peer", "Ratio", "Target", "Result"], map(cells, rows))


def scores_table(rows: list[Row]) -> str:
    """The skills, with a line a table and a column for each contender; then the other rows."""
    skills = [row for row in rows if row.unit == "score" and row.peers]
    names = list(skills[0].peers) if skills else []
    lines = (
        [row.name.removesuffix(": skill")]
        + [f"{figure:.3f}" for figure in (row.ours, *row.peers.values())]
        + [outcome(row)]
        for row in skills
    )
    others = rows_table([row for row in rows if row not in skills])
    return f"{markdown(['Table', 'ours', *names, 'Result'], lines)}\n\n{others}"


def provenance(suite: str, run: dict[str, Any]) -> str:
    command = f"python -m benchmarks {suite} --seed {run['seed']}"
    return f"`{command}`, {run['date']}, {run['seconds']} s, on {run['hardware']}."


def draw(rows: list[Row], path: Path) -> None:
    add_library("matplotlib")
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1.2 + 0.24 * len(rows)), layout="constrained")
    axes, ratios = figure.subplots(), [row.ratio or 1 for row in rows]
    axes.set_yticks(range(len(rows)), [row.name for row in rows])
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
