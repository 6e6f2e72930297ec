"""Work out a schema from a training table, and read its rows."""

import math
from collections.abc import Iterator

import numpy as np

from model_core.columns.auxiliary import (
    SMALL_TABLE,
    add_splitting,
    identifying_columns,
    often_repeat,
    read_identities,
)
from model_core.columns.cells import Cells
from model_core.columns.column import Notation, category_notation
from model_core.columns.dates import late_dates
from model_core.columns.examples import Categories, Examples, Features
from model_core.columns.matching import filled_width
from model_core.columns.moments import Moments, moments_of
from model_core.columns.names import Names
from model_core.columns.roles import dated_order, given_uses, judge_features, known_column
from model_core.columns.schema import Schema, require_rows
from model_core.columns.sparse import stays_sparse
from model_core.columns.target import Labels, find_target, labelled
from model_core.columns.weights import add_weights
from model_core.errors import InputError, Notice
from model_core.options import Limits, TrainOptions
from model_core.tables.sparse import SparseTable
from model_core.tables.table import Table, check_size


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
    require_rows(table)
    cells = Cells(table, Names(table.names or []).names, None, None)
    labels, classes = Labels(cells, None).learn(options.case_sensitive, False, limits)
    features = Features(np.empty((table.rows, 0)), sparse=table.entries)
    names = table.column_names() if table.width <= limits.max_columns else table.names or []
    schema = Schema.model_construct(
        feature_names=names,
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
    require_rows(table)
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

    used = [*numeric, *categorical, *dates, *texts]
    facts = {p: {"missing": n} for p, n in zip(used, features.missing().tolist(), strict=True)}
    for place, notation in zip(numeric, _number_notations(cells, numeric, moments), strict=True):
        facts[place]["notation"] = notation
    for place, column in zip(categorical, categories, strict=True):
        facts[place].update(notation=category_notation(column.values), categories=_common(column))
    for place in dates:
        facts[place]["notation"] = Notation(day_first=dates[place].day_first)
    uses = {place: uses.get(place, "feature") for place in (*uses, *used)}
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
    return schema, examples, [*table.notices, *notices, *dropped]


def _number_notations(cells: Cells, places: list[int], moments: Moments) -> Iterator[Notation]:
    mark = cells.decimal or cells.table.decimal
    for place, low, high in zip(places, moments.low.tolist(), moments.high.tolist(), strict=True):
        span, learned = None if math.isnan(low) else (low, high), cells.learned.get(place)
        yield learned._replace(span=span) if learned else Notation(mark, span)


def _common(column: Categories) -> list[str]:
    counts = Categories(column.codes[:10_000], column.values).counts()
    codes = np.argsort(-counts, kind="stable")[:32].tolist()
    return [column.values[code] for code in codes if counts[code] > 2]
