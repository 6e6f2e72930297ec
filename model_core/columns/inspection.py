"""A table as training would read it, before a target is chosen."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from model_core.columns.cells import Cells, code_numbers
from model_core.columns.dates import read_dates
from model_core.columns.examples import Categories
from model_core.columns.kinds import kinds_of
from model_core.columns.matching import filled_width
from model_core.columns.names import Names
from model_core.columns.target import Labels
from model_core.columns.values import plain
from model_core.errors import InputError, Notice, PerceptronError
from model_core.options import Label, Limits, ReadOptions
from model_core.reports import Answer, ColumnKind
from model_core.tables.table import Table, check_size

MOST_SAMPLE_CELLS = 200_000
MOST_VALUES = 30


class InspectOptions(ReadOptions):
    """Options of an inspection."""

    case_sensitive: bool | None = None
    """Whether spellings that differ only in letter case are different values."""
    sample: int = Field(10, ge=0, le=2000)
    """The most rows to give back. A wide table gives fewer: 200,000 cells at most."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Picks the sample's rows."""


class ValueCount(Answer):
    """A value, and the number of rows that hold it."""

    value: Label | float
    rows: int


class InspectedColumn(Answer):
    """What a column holds."""

    name: str
    kind: ColumnKind
    """Training uses a `number`, `boolean`, `category` or `date`, and leaves out the rest."""
    missing: int
    """Cells with no value."""
    distinct: int
    """Different values, the missing one apart."""
    commonest: list[ValueCount]
    """Up to 30 values, commonest first."""
    can_be_target: bool
    """Whether its values could be classes."""
    classes: list[Label] | None
    """The classes that it would give as the target, if they are no more than 30."""
    problem: str | None
    """The error that using it as a feature would give."""


class Inspection(Answer):
    """A table's columns, and some of its rows."""

    rows: int
    named: bool
    """Whether the table gave its columns' names."""
    labelled: bool
    """Whether `labels` came beside the rows, so that training needs no `target`."""
    columns: list[InspectedColumn]
    sample: list[list[Label | float | None]]
    """Rows drawn at random, in the table's order, as they were read; null is missing."""
    warnings: list[Notice]


def inspect_table(table: Table, options: InspectOptions, limits: Limits) -> Inspection:
    """Judge each column as training does. A fault in one column does not hide the others."""
    check_size(table.rows, table.width, limits)
    if table.fault:
        raise table.explain(table.fault.error())
    if not table.rows:
        raise table.explain(InputError("no_rows", "The table has no rows. Send some."))
    names = Names(table.column_names()[: filled_width(table)]).names
    cells = Cells(table, names, options.missing_values, options.decimal, options.day_first)
    # Given marks are not asked about, as they would be once the column is named as the target.
    cells.marks = cells.marks._replace(given=True)
    size = min(options.sample, table.rows, MOST_SAMPLE_CELLS // max(len(names), 1))
    drawn = np.sort(np.random.default_rng(options.seed).choice(table.rows, size, replace=False))

    columns, samples = [], []
    for place, kind in enumerate(_kinds(cells, range(len(names)))):
        column, reading = _inspect_column(cells, place, kind, options.case_sensitive, limits)
        columns.append(column)
        samples.append(_values(reading, reading.codes[drawn]))
    return Inspection(
        rows=table.rows,
        named=table.names is not None,
        labelled=table.labels is not None,
        columns=columns,
        sample=list(map(list, zip(*samples, strict=True))),
        warnings=[*table.notices, *cells.notices.values()],
    )


def _kinds(cells: Cells, places: range) -> list[ColumnKind | InputError]:
    """Each column's kind, or the fault that keeps it from having one."""
    try:
        kinds = kinds_of(cells, places, cells.bare)  # A matrix is judged all at once.
    except InputError as error:
        if len(places) == 1:
            return [error]
        return [kind for place in places for kind in _kinds(cells, range(place, place + 1))]
    # Training leaves no column of bare vectors out for looking like names.
    return ["category" if cells.bare and kind == "identifier" else kind for kind in kinds]


def _inspect_column(
    cells: Cells,
    place: int,
    judged: ColumnKind | InputError,
    case_sensitive: bool | None,
    limits: Limits,
) -> tuple[InspectedColumn, Categories]:
    kind: ColumnKind = "text"
    problem = None
    try:
        if isinstance(judged, InputError):
            raise judged
        kind = judged
        if kind == "date":
            read_dates(cells, place)
        reading = _read(cells, place, kind, case_sensitive)
    except InputError as error:
        problem, reading = error.detail, _spellings(cells, place)
    counts = reading.counts()
    commonest = np.argsort(-counts, kind="stable")[:MOST_VALUES]
    pairs = zip(_values(reading, commonest), counts[commonest].tolist(), strict=True)
    classes = None
    # Reading labels is slow where most rows differ, and the count already rules it out.
    if kind != "identifier" and len(reading.values) <= limits.max_classes:
        classes = _classes(cells, place, case_sensitive, limits)
    column = InspectedColumn(
        name=cells.names[place],
        kind=kind,
        missing=cells.table.rows - int(counts.sum()),
        distinct=len(reading.values),
        commonest=[ValueCount(value=value, rows=rows) for value, rows in pairs],
        can_be_target=classes is not None,
        classes=classes if classes and len(classes) <= MOST_VALUES else None,
        problem=problem,
    )
    return column, reading


def _read(cells: Cells, place: int, kind: ColumnKind, case_sensitive: bool | None) -> Categories:
    """Any column as its different values, which here may also be booleans or numbers."""
    if kind == "category":
        return cells.merged_categories(place, case_sensitive)
    if kind not in ("number", "boolean") and cells.table.column(place).numbers() is None:
        return _spellings(cells, place)
    numbers = cells.matrix([place], [place] if kind == "boolean" else [])[0][:, 0]
    codes, values = code_numbers(numbers)
    shown: Any = values.astype(bool).tolist() if kind == "boolean" else values
    return Categories(codes, shown)


def _spellings(cells: Cells, place: int) -> Categories:
    """Any column as text, whatever its cells hold."""
    distinct = cells.table.column(place).distinct()
    places: dict[str, int] = {}
    codes = [-1 if t is None else places.setdefault(t, len(places)) for t in cells.texts(distinct)]
    return Categories(np.array(codes, np.int32)[distinct.codes], list(places))


def _classes(
    cells: Cells, place: int, case_sensitive: bool | None, limits: Limits
) -> list[Label] | None:
    """None if it can be no target, and empty if an option must first say what the classes are."""
    try:
        return Labels(cells, place).learn(case_sensitive, False, limits)[1]
    except PerceptronError as error:
        return [] if error.code == "ambiguous_value" else None


def _values(column: Categories, codes: NDArray[np.integer]) -> list[Any]:
    if isinstance(column.values, np.ndarray):
        return plain(np.append(column.values, np.nan)[codes])
    return [None if code < 0 else column.values[code] for code in codes.tolist()]
