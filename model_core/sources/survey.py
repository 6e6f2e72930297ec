"""A small table that stands for a source when its columns and classes are worked out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from model_core.columns.names import Names
from model_core.columns.target import find_target
from model_core.errors import InputError
from model_core.options import Limits, TrainOptions
from model_core.sources.shards import Shard
from model_core.sources.stream import Reader
from model_core.spelling.missing import marks_of
from model_core.spelling.words import spell
from model_core.tables.storage import Column, ListColumn, scalar
from model_core.tables.table import Table

_HEAD_ROWS = 5000
_HEAD_CELLS = 2_000_000
_MOST_VALUES = 50


@dataclass(frozen=True)
class _Values:
    """Up to `most` different cells of some columns, by name."""

    cells: dict[str, list[Any]]
    most: dict[str, int]

    def __add__(self, other: "_Values") -> "_Values":
        merged = {
            name: ListColumn(own + other.cells[name]).distinct().cells[: self.most[name]]
            for name, own in self.cells.items()
        }
        return _Values(merged, self.most)


def surveys(
    shards: Sequence[Shard], reader: Reader, options: TrainOptions, limits: Limits
) -> Iterator[Table]:
    """The first rows, if they may be enough; then with the classes and values that they lack."""
    first, columns = _head(shards)
    names = first.column_names()
    target = find_target(first, Names(names), options.target)
    if target is None:
        detail = "Labels beside the rows are read only from one small file. Make them a column."
        raise InputError("missing_target", f"{detail} Then name it in `target`.")
    marks = marks_of(options.missing_values).texts
    constant = [name for name, cells in columns.items() if not _varies(cells, marks)]
    if not constant:
        yield _table(first, columns, {})
    most = dict.fromkeys(constant, _MOST_VALUES) | {names[target]: 4 * limits.max_classes}
    found = reader(shards, partial(_values, most)).total(lambda values: values)
    yield _table(first, columns, found.cells)


def _table(first: Table, columns: dict[str, list[Any]], found: dict[str, list[Any]]) -> Table:
    names = first.column_names()
    rows = max(map(len, [columns[names[0]], *found.values()]))
    filled = [_cycle(found.get(name) or columns[name], rows) for name in names]
    return first.with_columns(list(map(ListColumn, filled)), first.names)


def _head(shards: Sequence[Shard]) -> tuple[Table, dict[str, list[Any]]]:
    first: Table | None = None
    columns: dict[str, list[Any]] = {}

    def add(table: Table) -> bool:
        nonlocal first
        first = table if first is None else first
        wanted, names = min(_HEAD_ROWS, _HEAD_CELLS // max(first.width, 1)), first.column_names()
        own = Names(table.column_names())
        for name in names:
            cells = columns.setdefault(name, [])
            cells += _first_cells(_column(table, own, name), wanted - len(cells))
        return bool(names) and len(columns[names[0]]) >= wanted

    any(chain.from_iterable(shard.read(add) for shard in shards))
    if first is None or not any(columns.values()):
        raise InputError("no_rows", "The `source` holds no rows. Name files that have some.")
    return first, columns


def _first_cells(column: Column, count: int) -> list[Any]:
    numbers = column.numbers()
    # Whole numbers may be codes or counters, which only their spelling shows.
    if numbers is not None and (numbers[:count] % 1 > 0).any():
        return list(numbers[:count].tolist())
    codes, distinct = column.distinct()
    return [distinct[code] for code in codes[:count].tolist()]


def _column(table: Table, names: Names, name: str) -> Column:
    return table.column(names.require(name, "The first file has"))


def _values(most: dict[str, int], table: Table) -> _Values:
    cells, own = {}, Names(table.column_names())
    for name, count in most.items():
        distinct = _column(table, own, name).distinct()
        commonest = np.argsort(-distinct.counts(), kind="stable")[:count].tolist()
        cells[name] = [distinct.cells[code] for code in commonest]
    return _Values(cells, most)


def _varies(cells: list[Any], marks: frozenset[str]) -> bool:
    texts = (text for cell in cells if (text := spell(scalar(cell))) not in marks)
    first = next(texts, None)
    return any(text != first for text in texts)


def _cycle(cells: list[Any], rows: int) -> list[Any]:
    return (cells * (rows // len(cells) + 1))[:rows]
