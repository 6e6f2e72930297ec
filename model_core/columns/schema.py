"""What a model knows of its columns, and reading later rows by it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pydantic import Field

from model_core.columns.auxiliary import add_splitting, read_by, read_identities
from model_core.columns.cells import Cells
from model_core.columns.column import KnownColumns
from model_core.columns.dates import read_dates
from model_core.columns.examples import Examples, Features
from model_core.columns.matching import ColumnFinder, Match
from model_core.columns.sparse import SparseColumns
from model_core.columns.target import Labels, find_target, labelled
from model_core.columns.texts import read_texts
from model_core.columns.weights import add_weights
from model_core.errors import InputError, Notice
from model_core.options import EvaluateOptions, Label, LabelledOptions, ReadOptions, TrainOptions
from model_core.spelling.words import listing, quote
from model_core.tables.bad_rows import Fault
from model_core.tables.table import Table


class Schema(KnownColumns):
    """All that is needed to read later rows as the training rows were read."""

    identifying: list[str] = Field(default_factory=list)
    """Columns besides the features in which rows must agree to be the same row."""
    sparse_width: int = 0
    """The columns of `Features.sparse`. They are not in `columns`."""
    case_sensitive: bool = False
    classes: list[Label] = Field(default_factory=list)
    positive: int | None = None
    """With two classes, the place of the positive label among them."""
    missing_values: list[str] | None = None
    day_first: bool | None = None
    """Whether the dates of `order_by` had the day before the month, where they showed it."""

    @property
    def positive_label(self) -> Label | None:
        return None if self.positive is None else self.classes[self.positive]

    @cached_property
    def finder(self) -> ColumnFinder | SparseColumns:
        if self.sparse_width:
            return SparseColumns(self.sparse_width, self.feature_names if self.named else [])
        return ColumnFinder(self)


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
    require_rows(table)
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


def require_rows(table: Table) -> None:
    if not table.rows:
        way_out = "If its first line is a row, set `header=false`." if table.top else "Send some."
        raise InputError("no_rows", f"The table has no rows. {way_out}")
