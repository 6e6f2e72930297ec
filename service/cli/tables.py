"""The answers that have a row for each input row, as columns."""

from typing import Any, NamedTuple

from model_core.reports import Report
from service.cli.streams import Json


class Column(NamedTuple):
    name: str
    cells: list[Any]
    example: Any = ""
    """Gives the column its type where every cell is null."""


def scored_columns(answer: Json, report: Report, given: Json) -> list[Column]:
    """Of the answer of `predict` or `explain`: the ids, the labels, the figures, and the errors."""
    from model_core.columns.column import id_column_of
    from service.csv_answer import error_columns

    explained, columns = "base" in answer, []
    if answer.get("ids") is not None:
        name = given.get("id_column") or id_column_of(report.columns) or "id"
        columns.append(Column(name, answer["ids"]))
    name = "prediction" if explained else report.target or "prediction"
    columns.append(Column(name, _listed(answer["predictions"]), report.classes[0]))
    columns += _explanations(answer) if explained else _probabilities(answer)
    return columns + [Column(*named) for named in error_columns(answer).items()]


def _probabilities(answer: Json) -> list[Column]:
    rows, columns = _listed(answer.get("probabilities", [])), []
    for place, label in enumerate(answer.get("classes", ())):
        name = str(label).lower() if isinstance(label, bool) else label
        columns.append(Column(f"probability_{name}", [row and row[place] for row in rows], 0.0))
    return columns


def _explanations(answer: Json) -> list[Column]:
    reasons = (
        {
            f"{rank}_{field}": value
            for rank, reason in enumerate(row or (), 1)
            for field, value in reason.items()
        }
        for row in answer.get("reasons") or ()
    )
    flips = ({f["column"]: f["to"] for f in row or ()} for row in answer.get("flips") or ())
    return [
        Column("base", _listed(answer["base"]), 0.0),
        *_spread("share", [row or {} for row in _listed(answer["contributions"])]),
        *_spread("reason", list(reasons)),
        *_spread("flip", list(flips)),
    ]


def _spread(prefix: str, rows: list[Json]) -> list[Column]:
    """A column for each key of any row."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return [Column(f"{prefix}_{key}", [row.get(key) for row in rows]) for key in keys]


def _listed(cells: Any) -> list[Any]:
    """With no server, an answer's lists may be arrays."""
    return cells if isinstance(cells, list) else list(cells.tolist())
