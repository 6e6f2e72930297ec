"""Tables put together: small files one below another, and a file beside its partition's values."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

import numpy as np

from model_core.arrays import Floats
from model_core.sources.listing import Partition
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
    wider = _like(table, columns, [*names, *added])
    wider.labels, wider.fault, wider.hint = table.labels, table.fault, table.hint
    return wider


def stack(tables: Sequence[Table]) -> Iterator[Table]:
    """The same rows in the same order, with neighbours that are laid out alike as one table."""
    for _, group in groupby(tables, _layout):
        first, *rest = run = list(group)
        if not rest:
            yield first
            continue
        columns = [_StackedColumn([t.column(p) for t in run]) for p in range(first.width)]
        stacked = _like(first, columns, first.names)
        stacked.notices = list(dict.fromkeys(notice for table in run for notice in table.notices))
        yield stacked


def _layout(table: Table) -> object:
    if table.fault or table.labels is not None:
        return table
    return (
        table.names,
        table.width,
        table.form,
        table.decimal,
        table.doubtful_decimal,
        table.indexed,
    )


def _like(table: Table, columns: Sequence[Column], names: list[str] | None) -> Table:
    made = Table(columns, names, table.form)
    made.decimal, made.indexed, made.notices = table.decimal, table.indexed, table.notices
    made.doubtful_decimal = table.doubtful_decimal
    return made


class _StackedColumn(Column):
    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns

    def seconds(self) -> Floats | None:
        parts = [seconds for column in self._columns if (seconds := column.seconds()) is not None]
        return np.concatenate(parts) if len(parts) == len(self._columns) else None

    def written(self, most: int) -> list[str]:
        return self._columns[0].written(most)

    def __len__(self) -> int:
        return sum(map(len, self._columns))

    def numbers(self) -> Floats | None:
        parts = []
        for column in self._columns:
            if (numbers := column.numbers()) is None:
                return None
            parts.append(numbers)
        return np.concatenate(parts)

    def distinct(self) -> Distinct:
        parts = [column.distinct() for column in self._columns]
        merged = ListColumn([cell for part in parts for cell in part.cells]).distinct()
        starts = accumulate((len(part.cells) for part in parts), initial=0)
        codes = [part.codes + start for part, start in zip(parts, starts, strict=False)]
        return Distinct(merged.codes[np.concatenate(codes)], merged.cells)
