"""Predictions as a CSV table that is safe to open in a spreadsheet."""

import re
from typing import Any

import numpy as np

from model_core.options import ReadOptions
from model_core.perceptron import Perceptron
from service.operations import to_json

_FORMULA = re.compile(r"[\t\r\n]|\s*+[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?\Z")
# Semicolons and tabs too: where they are the separator, what follows one would start a cell.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def cell(value: object) -> str:
    """A value as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(value, str):
        return "" if value is None else _text(value)
    if _FORMULA.match(value) and not _NUMBER.match(value):
        value = f"'{value}"
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value


def predictions_csv(answer: dict[str, Any], model: Perceptron, options: ReadOptions) -> bytes:
    """The answer of `operations.predict`: the ids, the labels, then each class's probability."""
    cells = {label: cell(label) for label in model.classes}
    header = [model.schema.target or "prediction"]
    columns = [[cells[label] for label in np.asarray(answer["predictions"], object)]]
    if "ids" in answer:
        header.insert(0, options.id_column or model.report.options.id_column or "id")
        columns.insert(0, [cell(value) for value in answer["ids"]])
    if "probabilities" in answer:
        header += [f"probability_{_text(label)}" for label in model.classes]
        matrix = to_json(answer["probabilities"]).decode()
        columns.append(matrix[2:-2].split("],[") if columns[0] else [])
    lines = map(",".join, zip(*columns, strict=True))
    return "\r\n".join([",".join(map(cell, header)), *lines, ""]).encode()


def _text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value).decode()
