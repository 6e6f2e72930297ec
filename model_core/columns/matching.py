"""Finding a model's columns in later rows, by name or by place."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from model_core.columns.cells import Cells
from model_core.columns.column import KnownColumn, KnownColumns, Notation, id_column_of
from model_core.columns.names import Names
from model_core.entries import Entries
from model_core.errors import InputError
from model_core.spelling.dates import looks_like_date
from model_core.spelling.numbers import is_number
from model_core.spelling.units import PERCENT, parse_quantity
from model_core.spelling.words import Matcher, listing, spell
from model_core.tables.table import Table

PLACE_NAME = re.compile(r"[cC]([1-9]\d{0,8})")
_REMEMBERED, _REMEMBERED_TEXT = 8, 2**18


class Match(NamedTuple):
    """Where a model's columns are in a table."""

    names: Names
    """The table's columns: by their own names, or by those of the model's that they stand for."""
    target: int | None
    """The place of the model's target, where only its place says that it is."""
    ids: int | None
    notations: dict[int, Notation]
    numeric: Sequence[int] = ()
    booleans: Sequence[int] = ()
    categorical: Sequence[int] = ()
    dates: Sequence[int] = ()
    texts: Sequence[int] = ()
    sparse: Callable[[Cells], Entries] | None = None
    """Reads the features of a model that was trained on a sparse matrix."""


class ColumnFinder:
    """Matches tables to one schema, and remembers the layouts that it has met."""

    def __init__(self, schema: KnownColumns) -> None:
        self._schema, self._used = schema, schema.used
        self._by_name = {column.name: column for column in schema.columns}
        self._all = list(self._by_name)
        self._known = Matcher(self._all)
        self.percentages = any(self._by_name[name].notation.unit == PERCENT for name in self._used)
        self.plain = self._used == schema.numeric and not self.percentages
        """Whether a vector of numbers is scored as it is."""
        self._seen: dict[object, Match] = {}

    def settle_header(self, table: Table) -> Table:
        """The sheet, read again if what the model knows shows that its header was mistaken."""
        top = table.top
        if top is None:
            return table
        enough = min(len(self._used), table.width) // 2 + 1
        found = 0 if top.header is None else self._count_names(top.rows[top.header])
        if found >= enough:
            return table
        for index, row in enumerate(top.rows):
            # One word that is also a name is too little reason to pass over the rows above it.
            if self._count_names(row) >= max(enough, 2 if index else 1):
                return top.reread(index)
        if top.header is None or found:
            return table
        is_data = self._is_data(top.rows[top.header], alone=not table.rows)
        return top.reread(None) if is_data else table

    def _count_names(self, row: list[str]) -> int:
        names = {cell for cell in row if self._known.find(cell) is not None}
        if all(map(is_number, names)):  # Data may hold a `0` too: then every cell must be a name.
            whole = len(names) == sum(map(bool, row)) and names.issuperset(self._used)
            return len(names) if whole else 0
        return len(names)

    def _is_data(self, row: list[str], alone: bool) -> bool:
        """Whether a row has a number, a date or a known category, where the model takes one."""
        layout = next((names for names in self._layouts() if len(names) == len(row)), None)
        if layout is None:
            return False
        cells = dict(zip(layout, row, strict=True))
        if not self._schema.numeric and (alone or not self._schema.named):
            return True  # Nothing shows it to be a header, and a row must not be lost.
        return any(_fits(cells[name], self._by_name[name]) for name in self._used)

    def _layouts(self) -> list[list[str]]:
        unlabelled = [name for name in self._all if name != self._schema.target]
        return [self._schema.feature_names, unlabelled, self._all]

    def match(self, table: Table, id_column: str | None, extras: Sequence[str] = ()) -> Match:
        """`extras` are columns that the caller wants besides, such as the target."""
        shape = tuple(table.names) if table.names else table.width
        key = (shape, table.form, id_column, *extras)
        match = self._seen.get(key)
        if match is None:
            match = self._match(table, id_column, extras)
            by_width = len(match.names.names) == table.width  # Not by which columns are empty.
            if by_width and sum(map(len, table.names or ())) < _REMEMBERED_TEXT:
                if len(self._seen) >= _REMEMBERED:
                    self._seen.clear()
                self._seen[key] = match
        return match

    def _match(self, table: Table, id_column: str | None, extras: Sequence[str]) -> Match:
        schema, names = self._schema, Names(table.names) if table.names else None
        # A model that was trained with no names has only places to go by.
        if names and not schema.named and table.form != "records":
            names = names if any(names.find(name) is not None for name in self._used) else None
        target = None
        if names is None:
            names = Names(self._by_place(table, [*extras, *filter(None, [id_column])]))
            target = None if schema.target is None else names.find(schema.target)
        places = self._places(names)
        ids = names.require(id_column, "`id_column` names") if id_column else None
        if ids is None and (own_id := id_column_of(schema.columns)) is not None:
            ids = names.find(own_id)
        numeric, categorical, dates, texts = (
            [places[name] for name in kind]
            for kind in (schema.numeric, schema.categorical, schema.dates, schema.texts)
        )
        known = {place: self._by_name[name] for name, place in places.items()}
        booleans = [place for place in numeric if known[place].kind == "boolean"]
        notations = {place: column.notation for place, column in known.items()}
        run = range(table.width) if numeric == list(range(table.width)) else numeric
        return Match(names, target, ids, notations, run, booleans, categorical, dates, texts)

    def _places(self, names: Names) -> dict[str, int]:
        places = {
            name: place
            for name in self._used
            if (place := names.find(name)) is not None
            # `a` does not stand in for `A` where the model knows both.
            and self._known.find(names.names[place]) == self._known.find(name)
        }
        if absent := [name for name in self._used if name not in places]:
            raise names.missing(absent, "The model uses")
        return places

    def _by_place(self, table: Table, wanted: list[str]) -> list[str]:
        """The model's name for each column of the table."""
        is_file = table.form in ("sheet", "array file", "frame")
        layouts = self._layouts() if is_file or wanted else [self._schema.feature_names]
        for width in (table.width, filled_width(table)):
            for layout in layouts:
                known = Matcher(layout)
                own = {_own_place(table, name): name for name in wanted if known.find(name) is None}
                if len(layout) + len(own) != width or not all(0 <= p < width for p in own):
                    continue
                rest = iter(layout)
                return [own.get(place) or next(rest) for place in range(width)]
        for layout in layouts:  # The caller will say which of the wanted columns is absent.
            if len(layout) == table.width:
                return layout
        raise self._mismatch(table, is_file)

    def _mismatch(self, table: Table, is_file: bool) -> InputError:
        count = len(self._schema.feature_names)
        way_out = "Send one value for each, in that order, or name the columns."
        if table.form == "vector" and count == 1:
            cells = [table.column(place).distinct().cells[0] for place in range(table.width)[:5]]
            rows = ",".join(f"[{spell(cell)[:20]}]" for cell in cells)
            way_out = f"If these are rows of one value each, send `[{rows}]`."
        elif is_file:
            way_out += " If the file was misread, set `header` or `delimiter`."
        return InputError(
            "column_mismatch",
            f"Row 1 has {table.width:,} value{'s' * (table.width != 1)}, but the model takes "
            f"{count:,}: {listing(self._schema.feature_names)}. {way_out}",
        )


def _fits(cell: str, column: KnownColumn) -> bool:
    if column.kind == "date":
        return looks_like_date(cell) or is_number(cell)
    if column.kind == "number":
        return is_number(cell) or parse_quantity(cell, ".", column.notation.unit) is not None
    return Matcher(column.categories or ()).find(cell) is not None


def _own_place(table: Table, name: str) -> int:
    """The place of a column that is the table's but not the model's; -1 if there is none."""
    if table.names:
        place = Matcher(table.names).find(name)
        return -1 if place is None else place
    found = PLACE_NAME.fullmatch(name.strip())
    return int(found[1]) - 1 if found else -1


def filled_width(table: Table) -> int:
    """The width of a sheet with no header, less the empty columns at its end."""
    width = table.width
    while table.form == "sheet" and not table.names and width > 1:
        if any(map(spell, table.column(width - 1).distinct().cells)):
            break
        width -= 1
    return width
