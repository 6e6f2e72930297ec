"""The values of scored rows, as an answer shows them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.cells import recode
from model_core.columns.column import KnownColumn
from model_core.columns.examples import Features
from model_core.columns.schema import Schema, follow
from model_core.options import ReadOptions
from model_core.spelling.units import PERCENT
from model_core.tables.table import Table


def only_rows(features: Features, rows: Indices) -> Features:
    """These rows, with no trace of the categories that only other rows have."""
    kept, categories = features.take(rows), []
    for column in kept.categories:
        used = set(np.unique(column.codes).tolist())
        texts = [value if code in used else None for code, value in enumerate(column.values)]
        categories.append(recode(column.codes, [*texts, None]))
    return replace(kept, categories=categories)


def plain(numbers: Floats) -> list[Any]:
    """With None for NaN, and whole numbers as integers."""
    values = numbers.astype(object)
    whole = (numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)
    values[whole], values[np.isnan(numbers)] = numbers[whole].astype(np.int64), None
    return list(values.tolist())


@dataclass
class Values:
    """Numbers and categories as the model read them, and other cells as they were sent."""

    table: Table
    schema: Schema
    options: ReadOptions
    features: Features
    sent_rows: Indices
    """Where each row of `features` is in `table`."""

    @cached_property
    def _known(self) -> dict[str, KnownColumn]:
        return {column.name: column for column in self.schema.columns}

    @cached_property
    def _places(self) -> dict[str, int]:
        lists = self.schema.numeric, self.schema.categorical
        return {name: place for names in lists for place, name in enumerate(names)}

    def of(self, column: str, rows: Indices) -> list[Any]:
        if (place := self._places.get(column)) is None:
            cells, match = follow(self.table, self.schema, self.options, (), [])
            sent = cells.as_sent(match.names.require(column, "The model uses"))
            return [sent[row] for row in self.sent_rows[rows].tolist()]
        if self._known[column].kind != "category":
            return self.written(column, self.features.numbers[rows, place])
        coded = self.features.categories[place]
        return list(map([*coded.values, None].__getitem__, coded.codes[rows].tolist()))

    def written(self, column: str, numbers: Floats) -> list[Any]:
        """Numbers of a column, in a form that it reads back."""
        known, values = self._known[column], plain(numbers)
        if known.kind == "boolean":
            return [None if value is None else bool(value) for value in values]
        if known.notation.unit == PERCENT:
            return [None if value is None else f"{100 * value:.15g}%" for value in values]
        return values
