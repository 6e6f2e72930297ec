"""From a table to features and labels: by working out a schema, or by following one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from model_core.columns.cells import Cells
from model_core.columns.column import KnownColumn
from model_core.columns.dates import late_dates, read_dates
from model_core.columns.examples import Examples, Features
from model_core.columns.facts import category_facts, date_facts, number_facts, text_facts
from model_core.columns.identity import (
    SMALL_TABLE,
    identifying_columns,
    often_repeat,
    read_identities,
)
from model_core.columns.matching import ColumnFinder, Match, filled_width
from model_core.columns.moments import moments_of
from model_core.columns.names import Names
from model_core.columns.roles import dated_order, given_uses, judge_features, known_column
from model_core.columns.segmenting import read_by
from model_core.columns.sparse import SparseColumns, stays_sparse
from model_core.columns.splitting import add_splitting
from model_core.columns.target import Labels, find_target, labelled
from model_core.columns.texts import read_texts
from model_core.columns.weights import add_weights, with_any_weight
from model_core.errors import InputError, Notice
from model_core.options import (
    EvaluateOptions,
    Label,
    LabelledOptions,
    Limits,
    ReadOptions,
    TrainOptions,
)
from model_core.spelling.words import listing, quote
from model_core.tables.bad_rows import Fault
from model_core.tables.sparse import SparseTable
from model_core.tables.table import Table, check_size


class Schema(BaseModel):
    """All that is needed to read later rows as the training rows were read."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    feature_names: list[str]
    target: str | None
    columns: list[KnownColumn]
    """Every column of the training table, in its order."""
    numeric: list[str]
    """The columns of `Features.numbers`. A boolean is 0 or 1 there."""
    categorical: list[str]
    """The columns of `Features.categories`."""
    dates: list[str] = []
    """The columns of `Features.dates`."""
    texts: list[str] = []
    """The columns of `Features.texts`."""
    identifying: list[str] = []
    """Columns besides the features in which rows must agree to be the same row."""
    sparse_width: int = 0
    """The columns of `Features.sparse`. They are not in `columns`."""
    case_sensitive: bool = False
    named: bool = True
    """Whether the training table gave its columns' names."""
    classes: list[Label] = []
    positive: int | None = None
    """With two classes, the place of the positive label among them."""
    missing_values: list[str] | None = None
    day_first: bool | None = None
    """Whether the dates of `order_by` had the day before the month, where they showed it."""

    @property
    def positive_label(self) -> Label | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def used(self) -> list[str]:
        """The columns that later rows must have."""
        return [*self.numeric, *self.categorical, *self.dates, *self.texts]

    @cached_property
    def finder(self) -> ColumnFinder | SparseColumns:
        if self.sparse_width:
            return SparseColumns(self.sparse_width, self.feature_names if self.named else [])
        return ColumnFinder(
            self.columns,
            self.feature_names,
            self.numeric,
            self.categorical,
            self.dates,
            self.texts,
            self.target,
            self.named,
        )


def read_training(
    table: Table, options: TrainOptions, limits: Limits
) -> tuple[Schema, Examples, list[Notice]]:
    """Work out what each column holds, and read the rows that have a label."""
    if isinstance(table, SparseTable) and stays_sparse(table, options):
        return _read_sparse_training(table, options, limits)
    check_size(table.rows, table.width, limits)
    try:
        return _read_training(table, options, limits)
    except InputError as error:
        raise table.explain(error) from None


def _read_sparse_training(
    table: SparseTable, options: TrainOptions, limits: Limits
) -> tuple[Schema, Examples, list[Notice]]:
    _require_rows(table)
    cells = Cells(table, Names(table.names or []).names, None, None)
    labels, classes = Labels(cells, None).learn(options.case_sensitive, False, limits)
    features = Features(np.empty((table.rows, 0)), sparse=table.entries)
    schema = Schema.model_construct(
        feature_names=table.column_names()
        if table.width <= limits.max_columns
        else table.names or [],
        target=None,
        columns=[],
        numeric=[],
        categorical=[],
        sparse_width=table.width,
        case_sensitive=bool(options.case_sensitive),
        named=table.names is not None,
        classes=classes,
    )
    return schema, *labelled(Examples(features, classes, labels=labels))


def _read_training(
    table: Table, options: TrainOptions, limits: Limits
) -> tuple[Schema, Examples, list[Notice]]:
    _require_rows(table)
    if table.fault:
        raise table.fault.error()
    names = Names(table.column_names()[: filled_width(table)])
    cells = Cells(table, names.names, options.missing_values, options.decimal, options.day_first)
    target = find_target(table, names, options.target)
    uses = given_uses(names, options)
    as_classes = target in [names.find(name) for name in options.categorical]
    label_column = Labels(cells, target)
    labels, classes = label_column.learn(options.case_sensitive, as_classes, limits)

    places = [place for place in range(len(names.names)) if place not in uses]
    places = sorted(places + dated_order(cells, names, uses, options))
    kinds, notices = judge_features(cells, names, places, options)
    numeric = [place for place in places if kinds[place] in ("number", "boolean")]
    categorical = [place for place in places if kinds[place] == "category"]
    dates = {place: cells.known_dates[place] for place in places if place in cells.known_dates}
    numbers, _ = cells.unchecked_matrix(numeric, [p for p in numeric if kinds[p] == "boolean"])
    # Training needs these anyway, and they spare a pass in search of cells that are not finite.
    moments = moments_of(numbers)
    complete = moments.covers(table.rows) or cells.are_complete(numbers, numeric)
    categories = [cells.merged_categories(place, options.case_sensitive) for place in categorical]
    features = Features(numbers, categories, complete, moments=moments)
    features.dates = [column.seconds for column in dates.values()]
    texts = cells.known_texts
    features.texts = list(texts.values())
    notices += late_dates(cells, dates, labels, classes)
    if not as_classes:
        label_column.refuse_measurement(features, labels, classes)
    examples = Examples(features, classes, labels=labels)
    day_first = add_splitting(examples, cells, names, options, None)
    add_weights(examples, cells, names, options.weight)

    facts = dict(zip(numeric, number_facts(cells, numeric, moments), strict=True))
    facts.update(zip(categorical, map(category_facts, categories), strict=True))
    facts.update(zip(dates, map(date_facts, dates.values()), strict=True))
    facts.update(zip(texts, map(text_facts, features.texts), strict=True))
    uses = {place: uses.get(place, "feature") for place in (*uses, *facts)}
    if target is not None:
        facts[target] = {"missing": int(np.count_nonzero(labels < 0))}
    columns = [
        known_column(cells, p, kinds.get(p), uses.get(p, "left_out"), **facts.get(p, {}))
        for p in range(len(names.names))
    ]
    schema = Schema.model_construct(
        feature_names=[names.names[place] for place in places],
        target=None if target is None else names.names[target],
        columns=columns,
        numeric=[names.names[place] for place in numeric],
        categorical=[names.names[place] for place in categorical],
        dates=[names.names[place] for place in dates],
        texts=[names.names[place] for place in texts],
        case_sensitive=bool(options.case_sensitive),
        named=table.names is not None,
        classes=classes,
        missing_values=options.missing_values,
        day_first=day_first,
    )
    identifying = identifying_columns(columns, schema.used)
    if identifying and (table.rows <= SMALL_TABLE or often_repeat(features)):
        schema = schema.model_copy(update={"identifying": identifying})
        examples.identities = read_identities(cells, names, identifying)
    table.release()
    examples, dropped = labelled(examples)
    return schema, with_any_weight(examples), [*table.notices, *notices, *dropped]


def read_features(
    table: Table, schema: Schema, options: ReadOptions, faults: list[Fault] | None = None
) -> tuple[Features, list[Any] | None, list[Notice]]:
    """Read rows to be scored: their features, their ids as they were sent, and warnings.

    Bad rows are added to `faults`, or without it the first is refused.
    """
    try:
        cells, match = follow(table, schema, options, (), faults)
        if match.target is not None and not Labels(cells, match.target).resemble(schema.classes):
            raise InputError(
                "column_mismatch",
                f"The table has no names and is as wide as the training table, but column "
                f"{match.target + 1}, the target's place, holds no labels such as "
                f"{listing(schema.classes, 3)}. Send only the model's "
                f"{len(schema.feature_names):,} features, or name any other column in `id_column`.",
            )
        ids = None if match.ids is None else cells.as_sent(match.ids)
        return _features(cells, match), ids, list(cells.table.notices)
    except InputError as error:
        raise table.explain(error) from None


def read_examples(
    table: Table, schema: Schema, classes: Sequence[Label], options: LabelledOptions
) -> tuple[Examples, list[Notice]]:
    """Read later rows that have labels. Labels that are not in `classes` are added after them."""
    name = options.target or (schema.target if table.labels is None else None)
    splitting = (options.group, options.order_by) if isinstance(options, TrainOptions) else ()
    by = options.by if isinstance(options, EvaluateOptions) else ()
    try:
        cells, match = follow(
            table, schema, options, [*filter(None, (name, options.weight, *splitting, *by))]
        )
        if name and not options.target and match.names.find(name) is None:
            raise InputError(
                "missing_target",
                f"The rows have no labels: the model's target {quote(name)} is not among their "
                "columns. Add it, name another in `target`, or send `labels`.",
            )
        target = find_target(table, match.names, name)
        if target in match.notations:
            raise InputError(
                "invalid_option", f"The `target` {quote(name)} is one of the model's features."
            )
        label_column = Labels(cells, target)
        labels, found = label_column.match(classes, schema.case_sensitive)
        examples = Examples(_features(cells, match), found, labels=labels)
        examples.identities = read_identities(cells, match.names, schema.identifying)
        examples.by = read_by(cells, match.names, by, schema.columns)
        if isinstance(options, TrainOptions):
            add_splitting(examples, cells, match.names, options, schema.day_first)
        add_weights(examples, cells, match.names, options.weight)
        examples, dropped = labelled(examples)
        examples = with_any_weight(examples)
        return examples, [*cells.table.notices, *label_column.notices, *dropped]
    except InputError as error:
        raise table.explain(error) from None


def follow(
    table: Table,
    schema: Schema,
    options: ReadOptions,
    extras: Sequence[str],
    faults: list[Fault] | None = None,
) -> tuple[Cells, Match]:
    """The table's cells, to be read as the training rows' were, and where the columns are."""
    finder = schema.finder
    table = finder.settle_header(table)
    _require_rows(table)
    match = finder.match(table, options.id_column, extras)
    marks = schema.missing_values if options.missing_values is None else options.missing_values
    cells = Cells(table, match.names.names, marks, options.decimal, options.day_first)
    cells.notations, cells.percentages = match.notations, finder.percentages
    cells.faults = faults
    if table.fault:
        cells.reject(table.fault)
    return cells, match


def _features(cells: Cells, match: Match) -> Features:
    numbers, complete = cells.matrix(match.numeric, match.booleans)
    features = Features(numbers, list(map(cells.categories, match.categorical)), complete)
    if match.texts:
        features.texts = [read_texts(cells, place) for place in match.texts]
    if match.sparse:
        features.sparse = match.sparse(cells)
    if match.dates:
        features.dates = [
            read_dates(cells, at, match.notations[at].day_first).seconds for at in match.dates
        ]
    return features


def _require_rows(table: Table) -> None:
    if not table.rows:
        way_out = "If its first line is a row, set `header=false`." if table.top else "Send some."
        raise InputError("no_rows", f"The table has no rows. {way_out}")
