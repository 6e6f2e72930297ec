"""The columns of a sparse matrix. They are all numbers, and too many to describe one by one."""

from collections.abc import Container, Sequence
from functools import cached_property, partial

import numpy as np

from model_core.columns.cells import Cells
from model_core.columns.matching import PLACE_NAME, Match
from model_core.columns.names import Names
from model_core.entries import Entries
from model_core.errors import InputError
from model_core.options import TrainOptions
from model_core.spelling.words import Matcher, listing, quote
from model_core.tables.bad_rows import Fault
from model_core.tables.sparse import SparseTable
from model_core.tables.table import Table


def stays_sparse(table: SparseTable, options: TrainOptions) -> bool:
    """Missing values, and options that single out columns or fill cells, need dense rows."""
    named = (options.target, options.group, options.order_by, options.id_column)
    listed = (options.ignore, options.categorical, options.text, options.missing_values)
    others = (options.weight, options.increasing, options.decreasing, options.noise)
    if any((*named, *listed, *others)) or table.labels is None or not table.width:
        return False
    return bool(np.isfinite(table.entries.values).all())


class SparseColumns:
    """In place of a `ColumnFinder`: reads any table as rows of a model's sparse columns."""

    plain = percentages = False

    def __init__(self, width: int, names: list[str]) -> None:
        self._width, self._names = width, names

    def settle_header(self, table: Table) -> Table:
        return table

    def match(self, table: Table, id_column: str | None, extras: Sequence[str] = ()) -> Match:
        names = Names(table.names or [])
        ids = None if id_column is None else names.require(id_column, "`id_column` names")
        read = partial(self._read, {ids, *map(names.find, extras)})
        return Match(names, None, ids, {}, sparse=read)

    def _read(self, others: Container[int | None], cells: Cells) -> Entries:
        """A named table may leave out columns that are 0. Those in `others` are not features."""
        table = cells.table
        if table.names is None and table.width != self._width:
            raise InputError(
                "column_mismatch",
                f"The rows have {table.width:,} columns, but the model takes {self._width:,}. "
                "Send them as they were for training.",
            )
        if table.names is None and isinstance(table, SparseTable):
            entries = table.entries
        else:
            own = [place for place in range(table.width) if place not in others]
            cells.names = table.column_names()
            numbers = cells.matrix(own, ())[0]
            if table.form == "records":
                numbers = np.where(np.isnan(numbers), 0, numbers)
            rows, columns = np.nonzero(numbers)
            places = np.array(self._find([table.names[p] for p in own]) if table.names else own)
            entries = Entries.from_cells(rows, places[columns], numbers[rows, columns], table.rows)
        if (infinite := np.isinf(entries.values)).any():
            bad = np.unique(entries.row_numbers()[infinite])
            detail = "Row {} holds an infinite number. Correct it."
            cells.reject(Fault(bad, None, "invalid_value", lambda row: detail.format(row + 1)))
        return entries

    def _find(self, names: list[str]) -> list[int]:
        places = list(map(self._place_of, names))
        if unknown := [name for name, p in zip(names, places, strict=True) if p >= self._width]:
            raise InputError(
                "column_mismatch",
                f"The model has no column {listing(unknown)}. Its columns have names like "
                f"{quote(self._names[0] if self._names else 'c1')}. Rename or drop the others.",
            )
        if len(set(places)) < len(places):
            raise InputError("duplicate_column", "Two columns have the same name. Rename one.")
        return places

    def _place_of(self, name: str) -> int:
        """The width, for a name that the model lacks."""
        if self._names:
            place = self._matcher.find(name)
            return self._width if place is None else place
        return int(match[1]) - 1 if (match := PLACE_NAME.fullmatch(name)) else self._width

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._names)
