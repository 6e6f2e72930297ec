"""From a table to features and labels: by working out a schema, or by following one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from model_core.columns.cells import Cells, recode
from model_core.columns.matching import ColumnFinder, Match, filled_width
from model_core.columns.names import Names
from model_core.columns.roles import given_uses, judge_features
from model_core.columns.splitting import read_groups, read_order
from model_core.columns.storage import Column
from model_core.errors import InputError, Notice
from model_core.examples import Categories, Examples, Features
from model_core.labels import Labels
from model_core.options import Label, LabelledOptions, Limits, ReadOptions, TrainOptions
from model_core.reports import ColumnKind, ColumnReport, ColumnUse
from model_core.spelling import listing, quote, spell, usual_spellings
from model_core.table import Table, check_size


class Schema(BaseModel):
    """All that is needed to read later rows as the training rows were read."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    feature_names: list[str]
    target: str | None
    columns: list[ColumnReport]
    """Every column of the training table, in its order."""
    numeric: list[str]
    """The columns of `Features.numbers`. A boolean is 0 or 1 there."""
    categorical: list[str]
    """The columns of `Features.categories`."""
    case_sensitive: bool = False
    named: bool = True
    """Whether the training table gave its columns' names."""
    labels: list[Label] = []
    """The training table's classes, by which the target is known in a file with no header."""
    missing_values: list[str] | None = None
    day_first: bool | None = None
    """Whether the dates of `order_by` had the day before the month, where they showed it."""

    @cached_property
    def finder(self) -> ColumnFinder:
        return ColumnFinder(self)


def read_training(
    table: Table, options: TrainOptions, limits: Limits
) -> tuple[Schema, Examples, list[Notice]]:
    """Work out what each column holds, and read the rows that have a label."""
    check_size(table.rows, table.width, limits)
    try:
        return _read_training(table, options, limits)
    except InputError as error:
        raise table.explain(error) from None


def _read_training(
    table: Table, options: TrainOptions, limits: Limits
) -> tuple[Schema, Examples, list[Notice]]:
    _require_rows(table)
    names = Names(table.column_names()[: filled_width(table)])
    cells = Cells(table, names.names, options.missing_values, options.decimal)
    target = _find_target(table, names, options.target)
    uses = given_uses(names, options)
    as_classes = target in [names.find(name) for name in options.categorical]
    labels, classes = Labels(cells, target).learn(options.case_sensitive, as_classes, limits)
    if len(classes) == 1:
        raise InputError(
            "one_class",
            f"Every label is {quote(classes[0])}. Training needs rows of at least two classes.",
        )
    _require_labels(labels, classes)

    places = [place for place in range(len(names.names)) if place not in uses]
    kinds, notices = judge_features(cells, names, places, options)
    numeric = [place for place in places if kinds[place] in ("number", "boolean")]
    categorical = [place for place in places if kinds[place] == "category"]
    numbers, complete = cells.matrix(numeric, [p for p in numeric if kinds[p] == "boolean"])
    categories = [_merged(cells, place, options.case_sensitive) for place in categorical]
    examples = Examples(Features(numbers, categories, complete), labels, classes)
    day_first = _add_splitting(examples, cells, names, options, None)

    missing = {p: int((c.codes < 0).sum()) for p, c in zip(categorical, categories, strict=True)}
    if not complete:
        missing.update(zip(numeric, np.isnan(numbers).sum(axis=0).tolist(), strict=True))
    if target is not None:
        missing[target] = int(np.count_nonzero(labels < 0))
    uses |= dict.fromkeys([*numeric, *categorical], "feature")
    schema = Schema.model_construct(
        feature_names=[names.names[place] for place in places],
        target=None if target is None else names.names[target],
        columns=[
            _report(cells, place, kinds.get(place), uses.get(place, "left_out"), missing.get(place))
            for place in range(len(names.names))
        ],
        numeric=[names.names[place] for place in numeric],
        categorical=[names.names[place] for place in categorical],
        case_sensitive=bool(options.case_sensitive),
        named=table.names is not None,
        labels=classes,
        missing_values=options.missing_values,
        day_first=day_first,
    )
    examples, dropped = _labelled(examples)
    return schema, examples, [*table.notices, *notices, *dropped]


def read_features(
    table: Table, schema: Schema, options: ReadOptions
) -> tuple[Features, list[Any] | None, list[Notice]]:
    """Read rows to be scored: their features, their ids as they were sent, and warnings."""
    try:
        cells, match = _follow(table, schema, options, ())
        if match.target is not None and not Labels(cells, match.target).resemble(schema.labels):
            raise InputError(
                "column_mismatch",
                f"The table has no names and is as wide as the training table, but column "
                f"{match.target + 1}, the target's place, holds no labels such as "
                f"{listing(schema.labels, 3)}. Send only the model's "
                f"{len(schema.feature_names):,} features, or name any other column in `id_column`.",
            )
        ids = None if match.ids is None else _as_sent(cells.table.column(match.ids), table)
        return _features(cells, match), ids, list(cells.table.notices)
    except InputError as error:
        raise table.explain(error) from None


def read_examples(
    table: Table, schema: Schema, classes: Sequence[Label], options: LabelledOptions
) -> tuple[Examples, list[Notice]]:
    """Read later rows that have labels. Labels that are not in `classes` are added after them."""
    name = options.target or (schema.target if table.labels is None else None)
    splitting = (options.group, options.order_by) if isinstance(options, TrainOptions) else ()
    try:
        cells, match = _follow(table, schema, options, [*filter(None, (name, *splitting))])
        if name and not options.target and match.names.find(name) is None:
            raise InputError(
                "missing_target",
                f"The rows have no labels: the model's target {quote(name)} is not among their "
                "columns. Add it, name another in `target`, or send `labels`.",
            )
        target = _find_target(table, match.names, name)
        if target in (*match.numeric, *match.categorical):
            raise InputError(
                "invalid_option", f"The `target` {quote(name)} is one of the model's features."
            )
        labels, found = Labels(cells, target).match(classes, schema.case_sensitive)
        examples = Examples(_features(cells, match), labels, found)
        if isinstance(options, TrainOptions):
            _add_splitting(examples, cells, match.names, options, schema.day_first)
        examples, dropped = _labelled(examples)
        return examples, [*cells.table.notices, *dropped]
    except InputError as error:
        raise table.explain(error) from None


def _follow(
    table: Table, schema: Schema, options: ReadOptions, extras: Sequence[str]
) -> tuple[Cells, Match]:
    finder = schema.finder
    table = finder.settle_header(table)
    _require_rows(table)
    match = finder.match(table, options.id_column, extras)
    marks = schema.missing_values if options.missing_values is None else options.missing_values
    return Cells(table, match.names.names, marks, options.decimal), match


def _features(cells: Cells, match: Match) -> Features:
    numbers, complete = cells.matrix(match.numeric, match.booleans)
    return Features(numbers, list(map(cells.categories, match.categorical)), complete)


def _require_rows(table: Table) -> None:
    if not table.rows:
        way_out = "If its first line is a row, set `header=false`." if table.top else "Send some."
        raise InputError("no_rows", f"The table has no rows. {way_out}")


def _require_labels(labels: Any, classes: Sequence[Label]) -> None:
    if not classes:
        raise InputError("invalid_labels", "No row has a label. Fill them in, or change `target`.")


def _find_target(table: Table, names: Names, name: str | None) -> int | None:
    if name is None and table.labels is None:
        raise InputError(
            "missing_target",
            "The rows have no labels. Send `labels`, or set `target` to the column that holds "
            f"them, one of: {listing(names.names, 100)}.",
        )
    if name is not None and table.labels is not None:
        raise InputError("invalid_option", "Both `labels` and `target` are given. Drop one.")
    return None if name is None else names.require(name, "`target` names")


def _merged(cells: Cells, place: int, case_sensitive: bool | None) -> Categories:
    """A column's categories, with each in its commonest spelling."""
    column = cells.categories(place)
    counts = np.bincount(column.codes + 1, minlength=len(column.values) + 1)[1:].tolist()
    where = f"The column {quote(cells.names[place])}"
    usual = usual_spellings(column.values, counts, case_sensitive, where)
    return column if usual == column.values else recode(column.codes, [*usual, None])


def _add_splitting(
    examples: Examples, cells: Cells, names: Names, options: TrainOptions, day_first: bool | None
) -> bool | None:
    if options.group is not None:
        place = names.require(options.group, "`group` names")
        examples.groups = read_groups(cells, place, bool(options.case_sensitive))
    if options.order_by is not None:
        place = names.require(options.order_by, "`order_by` names")
        examples.order, day_first = read_order(cells, place, day_first)
        absent = np.isnan(examples.order) & (examples.labels >= 0)
        if absent.any():
            raise InputError(
                "invalid_value",
                f"Row {absent.argmax() + 1}, column {quote(names.names[place])} has no value, "
                "and `order_by` needs one in every row. Fill it in, or remove the row.",
            )
    return day_first


def _labelled(examples: Examples) -> tuple[Examples, list[Notice]]:
    if examples.labels.min() >= 0:
        return examples, []
    rows = np.flatnonzero(examples.labels >= 0)
    count = len(examples) - len(rows)
    counted = "1 row has no label and is" if count == 1 else f"{count} rows have no label and are"
    message = f"{counted} left out. The first is row {examples.labels.argmin() + 1}."
    return examples.take(rows), [Notice(code="missing_labels", message=message)]


def _report(
    cells: Cells, place: int, kind: ColumnKind | None, use: ColumnUse, missing: int | None
) -> ColumnReport:
    if kind is None:
        kind = "category" if use in ("target", "group") else "identifier" if use == "id" else None
    if kind is None:
        from model_core.columns.kinds import kinds_of

        try:
            kind = kinds_of(cells, [place], bare=False)[0]
        except InputError:
            kind = "text"
    return ColumnReport(name=cells.names[place], kind=kind, use=use, missing=missing or 0)


def _as_sent(column: Column, table: Table) -> list[Any]:
    codes, cells = column.distinct()
    ids = [_as_id(cell, table.form == "sheet") for cell in cells]
    return [ids[code] for code in codes.tolist()]


def _as_id(cell: Any, trim: bool) -> Any:
    if isinstance(cell, str):
        return str(cell.strip() if trim else cell)
    if isinstance(cell, float):
        whole = cell.is_integer() and abs(cell) < 2**63
        return int(cell) if whole else cell if np.isfinite(cell) else str(cell)
    return cell if cell is None or (isinstance(cell, int) and abs(cell) < 2**63) else spell(cell)
