"""Predictions as a CSV table that is safe to open in a spreadsheet."""

import re
from typing import Any

import numpy as np

from model_core.columns.column import id_column_of
from model_core.options import ReadOptions
from model_core.perceptron import Perceptron
from service.answers import to_json

_FORMULA = re.compile(r"[\t\r\n]|\s*+[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?\Z")
# Semicolons and tabs too: where they are the separator, what follows one would start a cell.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def cell(value: object) -> str:
    """A value as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(value, str):
        return "" if value is None else label_text(value)
    if _FORMULA.match(value) and not _NUMBER.match(value):
        value = f"'{value}"
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value


def error_columns(answer: dict[str, Any]) -> dict[str, list[Any]]:
    """With `on_error=skip`: why each row was skipped, or None."""
    if answer.get("errors") is None:
        return {}
    columns: dict[str, list[Any]] = {}
    for field in ("column", "code", "detail"):
        cells = columns[f"error_{field}"] = [None] * len(answer["predictions"])
        for error in answer["errors"]:
            cells[error["row"] - 1] = error[field]
    return columns


def predictions_csv(
    answer: dict[str, Any],
    model: Perceptron,
    options: ReadOptions,
    with_header: bool = True,
    newline: str = "\r\n",
) -> bytes:
    """The answer of `answers.predict`: ids, labels, each class's probability, and errors."""
    cells = {label: cell(label) for label in (*model.classes, None)}
    header = [model.schema.target or "prediction"]
    columns = [[cells[label] for label in np.asarray(answer["predictions"], object)]]
    if "ids" in answer:
        header.insert(0, options.id_column or id_column_of(model.schema.columns) or "id")
        columns.insert(0, [cell(value) for value in answer["ids"]])
    if "probabilities" in answer:
        header += [f"probability_{label_text(label)}" for label in model.classes]
        blanks = "[" + "," * (len(model.classes) - 1) + "]"
        matrix = to_json(answer["probabilities"]).decode().replace("null", blanks)
        columns.append(matrix[2:-2].split("],[") if columns[0] else [])
    for name, cells_of_errors in error_columns(answer).items():
        header.append(name)
        columns.append(list(map(cell, cells_of_errors)))
    lines = map(",".join, zip(*columns, strict=True))
    return newline.join([",".join(map(cell, header))] * with_header + [*lines, ""]).encode()


def label_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value).decode()
