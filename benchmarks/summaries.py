"""A suite's rows as short Markdown tables: its main figures, and every target that is not met."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from benchmarks.rows import Row

MAIN_ROWS = {
    "training": r"logistic, (tall|wide)|hinge, (tall|wide)|SGD logistic, geom|peak memory, tall$",
    "quality": r"mean skill|training time",
    "growth": r"logistic|hinge|.*streamed",
    "crosses": r"/predict|auto less linear, on 20",
    "text": r"mean skill|processor time|/predict|1,000,000",
    "dates": r"mean skill",
    "evaluation": r"cross-validate, 200|evaluate, ",
    "exports": r"adult",
    "files": r"real file, adult|parquet|80 MB CSV, mixed$",
    "serving": r"/predict, 1 \w+$|V2 infer, 1 vector$|/predict, 1,000 rows$|time to|resident",
    "interfaces": r"perceptron --help",
    "load": r".*(nothing else|large training|1,000,000 requests)",
    "monitoring": r"recorded|the monitor|/drift",
    "scale": r"streamed|Dask, 8",
}
"""How the names begin of the rows that are listed even if their targets are met."""


class Grid(NamedTuple):
    corner: str
    name: str
    """A pattern of the rows' names, whose two groups are the line and the column."""
    show: Callable[[Row], str]


def ratio_or_time(row: Row) -> str:
    if row.ratio is None:
        return row.show(row.ours)
    return f"{row.ratio:.{1 if row.ratio < 10 else 0}f}{'†' * row.far_slower}"


GRIDS = {
    "interfaces": Grid("Feature", r"(.+) / (.+) / .+", ratio_or_time),
    "growth": Grid("Input", r"(\S+ to .+): (.+)", lambda row: f"{row.ours:.1f}"),
}


def summary(suite: str, rows: list[Row]) -> str:
    tables = [grid_table(GRIDS[suite], rows)] if suite in GRIDS else []
    head = ["Work", "Ours", "Peer", "Ratio", "Target"]
    return "\n\n".join([*tables, markdown(head, map(cells, listed(suite, rows)))])


def listed(suite: str, rows: list[Row]) -> list[Row]:
    """The main rows and those that are not met, less any that the suite's grid shows."""
    return [
        row
        for row in rows
        if not (suite in GRIDS and re.fullmatch(GRIDS[suite].name, row.name))
        and (re.match(MAIN_ROWS[suite], row.name) or row.verdict not in ("met", ""))
    ]


def cells(row: Row) -> list[str]:
    best = [row.best_peer[0]] if row.best_peer else []
    peers = "; ".join(map(row.show_peer, row.peers if row.unit == "score" else best))
    target = row.shown_target
    if row.verdict == "MISSED":
        target += " **missed**"
    elif row.verdict in ("FAILED", "not run"):
        target += f" **{row.verdict}**: {row.fault or row.note}"
    return [row.name, row.show(row.ours), peers, row.shown_ratio, target.strip()]


def grid_table(grid: Grid, rows: list[Row]) -> str:
    """Rows that fall in one cell are parted by a slash. A missed target is bold."""
    lines: dict[str, dict[str, list[str]]] = {}
    for row in rows:
        if place := re.fullmatch(grid.name, row.name):
            text = row.verdict if row.verdict in ("FAILED", "not run") else grid.show(row)
            text = text if row.verdict in ("met", "") else f"**{text}**"
            lines.setdefault(place[1], {}).setdefault(place[2], []).append(text)
    columns = list(dict.fromkeys(column for line in lines.values() for column in line))
    body = ([name, *(" / ".join(own.get(c, [])) for c in columns)] for name, own in lines.items())
    return markdown([grid.corner, *columns], body)


def markdown(head: list[str], lines: Iterable[list[str]]) -> str:
    table = [head, ["---"] * len(head), *lines]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in cs) + " |" for cs in table)
