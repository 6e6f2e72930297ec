"""Tables put together: small files one below another, and a file beside its partition's values."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, groupby, takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from model_core.arrays import Floats
from model_core.sources.listing import Partition
from model_core.tables.arrow_table import ArrowColumn
from model_core.tables.storage import CodedColumn, Column, Distinct, ListColumn
from model_core.tables.table import Table


def with_partition(table: Table, partition: Partition) -> Table:
    """`table` with a constant column for each of the partition's that it lacks."""
    names = table.column_names()
    added = {name: value for name, value in partition.items() if name not in names}
    if not added:
        return table
    columns = [table.column(place) for place in range(table.width)]
    columns += [CodedColumn(np.zeros(len(table), np.int32), [value]) for value in added.values()]
    wider = table.with_columns(columns, [*names, *added])
    wider.labels, wider.fault, wider.hint = table.labels, table.fault, table.hint
    return wider


def stack(tables: Sequence[Table]) -> Iterator[Table]:
    """The same rows in the same order, with neighbours that are laid out alike as one table."""
    for _, group in groupby(tables, _layout):
        first, *rest = run = list(group)
        if not rest:
            yield first
            continue
        columns = [_stacked([t.column(p) for t in run]) for p in range(first.width)]
        stacked = first.with_columns(columns, first.names)
        stacked.notices = list(dict.fromkeys(notice for table in run for notice in table.notices))
        yield stacked


def _layout(table: Table) -> object:
    if table.fault or table.labels is not None:
        return table
    marks = table.decimal, table.doubtful_decimal
    return table.names, table.width, table.form, table.indexed, marks


def _stacked(columns: Sequence[Column]) -> Column:
    """One array where Arrow can join them, since each call on a small array costs as on a large."""
    own = [column for column in columns if type(column) is ArrowColumn]
    if len(own) == len(columns) and len({column.array.type for column in own}) == 1:
        with suppress(pa.ArrowException):
            joined = pa.concat_arrays([chunk for column in own for chunk in column.array.chunks])
            return ArrowColumn(pa.chunked_array([joined]), own[0].decimal)
    return _StackedColumn(columns)


class _StackedColumn(Column):
    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns

    def __len__(self) -> int:
        return sum(map(len, self._columns))

    def numbers(self) -> Floats | None:
        return self._joined(column.numbers() for column in self._columns)

    def seconds(self) -> Floats | None:
        return self._joined(column.seconds() for column in self._columns)

    def _joined(self, parts: Iterator[Any]) -> Floats | None:
        found = list(takewhile(lambda part: part is not None, parts))
        return np.concatenate(found) if len(found) == len(self._columns) else None

    def written(self, most: int) -> list[str]:
        return self._columns[0].written(most)

    def distinct(self) -> Distinct:
        parts = [column.distinct() for column in self._columns]
        merged = ListColumn([cell for part in parts for cell in part.cells]).distinct()
        starts = accumulate((len(part.cells) for part in parts), initial=0)
        codes = [part.codes + start for part, start in zip(parts, starts, strict=False)]
        return Distinct(merged.codes[np.concatenate(codes)], merged.cells)
