"""The answer of `/explain`: shares, and on request the reasons and the flips."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np

from model_core.arrays import Indices
from model_core.columns.examples import Features
from model_core.columns.values import Values, plain
from model_core.errors import Notice
from model_core.model.contents import Contents
from model_core.model.flips import find_flips
from model_core.model.scoring import Scored
from model_core.model.shares import Shares, SparseShares, column_shares
from model_core.model.words import row_words
from model_core.options import ExplainOptions
from model_core.reports import Explanation
from model_core.tables.table import Table
from model_core.terms.kinds.categories import Category
from model_core.terms.matrix import Matrix

Json = dict[str, Any]
_NO_RANGES = Notice(
    code="no_ranges",
    message="This model does not know its numbers' training ranges, so no flip changes a number. "
    "A model of release 0.1, or of a sparse matrix, has none: train it again, on a table.",
)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """An answer has many small objects and no cycles. The garbage collector would search the whole
    heap again and again while they are made, which takes longer than making them."""
    if was_running := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def explain_rows(
    model: Contents,
    table: Table,
    options: ExplainOptions,
    scored: Scored,
    features: Features,
    matrix: Matrix,
) -> Json:
    """The fields of an `Explanation`. Those that are not lists have a method `tolist`."""
    layer, schema = model.layer, model.columns
    chosen = scored.indices(options.threshold)
    base, shares = column_shares(layer, matrix, chosen)
    base -= layer.shift(options.threshold)
    predictions = [schema.classes[index] for index in chosen.tolist()]
    by_row: Json = {"predictions": predictions, "base": base, "contributions": shares}
    if schema.texts:
        by_row["words"] = row_words(layer, features, chosen)
    warnings = scored.warnings
    if options.top or options.flips:
        sent = np.flatnonzero(scored.padded(np.ones(len(chosen), bool), False))
        values = Values(table, schema, options, features, sent)
        if options.top:
            by_row["reasons"] = _reasons(shares, chosen, layer.positive, options.top, values)
        if options.flips:
            by_row["flips"] = _flips(model, scored, matrix, options.threshold, values)
            if schema.sparse_width or (schema.numeric and not layer.encoding.numbers.ranges):
                warnings = [*warnings, _NO_RANGES]
    fields = {name: scored.with_gaps(rows) for name, rows in by_row.items()}
    errors = {} if scored.errors is None else {"errors": scored.errors}
    return {**fields, "ids": scored.ids, **errors, "warnings": warnings}


@_collector_paused()
def to_explanation(fields: Json) -> Explanation:
    lists = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in fields.items()}
    # Validation makes the nested objects, and would copy the rows' plain lists for nothing.
    plain_lists = {name: lists[name] for name in ("predictions", "base", "contributions")}
    explanation = Explanation.model_validate(lists | dict.fromkeys(plain_lists, ()))
    return explanation.model_copy(update=plain_lists)


def _reasons(
    shares: Shares, chosen: Indices, positive: int | None, top: int, values: Values
) -> list[list[Json]]:
    signs = np.ones(len(chosen)) if positive is None else np.where(chosen == positive, 1.0, -1.0)
    rows, places, sizes = shares.strongest(signs, top)
    names = shares.names
    if isinstance(shares, SparseShares):
        own = plain(shares.entries.values[places])
    else:
        own = _by_column(places, lambda place, some: values.of(names[place], rows[some]))
    reasons = [
        {"column": names[place], "value": value, "share": share}
        for place, value, share in zip(places.tolist(), own, sizes.tolist(), strict=True)
    ]
    return _by_row(reasons, rows, len(chosen))


def _flips(
    model: Contents, scored: Scored, matrix: Matrix, threshold: float | None, values: Values
) -> list[list[Json]]:
    layer, schema = model.layer, model.columns
    changes, classes = find_flips(layer, values.features, matrix, scored.scores, threshold)
    names = [*schema.numeric, *schema.categorical]
    categories = {term.column: term.values for term, _ in layer.encoding.of_kind(Category)}

    def changed(place: int, some: Indices) -> list[Any]:
        name, new = names[place], changes.values[some]
        if name in categories:
            return [categories[name][int(at)] for at in new.tolist()]
        return values.written(name, new)

    columns, rows = changes.columns, changes.rows
    before = _by_column(columns, lambda place, some: values.of(names[place], rows[some]))
    found = zip(
        columns.tolist(), before, _by_column(columns, changed), classes.tolist(), strict=True
    )
    flips = [
        {"column": names[place], "from": old, "to": new, "prediction": schema.classes[label]}
        for place, old, new, label in found
    ]
    return _by_row(flips, rows, len(matrix))


def _by_column(places: Indices, read: Callable[[int, Indices], list[Any]]) -> list[Any]:
    """A value for each of `places`. `read` gets a column's place, and where it is among them."""
    found, order = np.empty(len(places), object), places.argsort(kind="stable")
    for some in np.split(order, np.flatnonzero(np.diff(places[order])) + 1):
        if len(some):
            found[some] = read(int(places[some[0]]), some)
    return list(found.tolist())


def _by_row(items: list[Json], rows: Indices, count: int) -> list[list[Json]]:
    ends = rows.searchsorted(np.arange(count + 1)).tolist()
    return [items[start:end] for start, end in pairwise(ends)]
