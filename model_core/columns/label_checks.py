"""What the other columns show of a target: that it is a measurement, or that a cell is no label."""

from collections import Counter
from itertools import chain

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.cells import Cells
from model_core.columns.examples import Features, Texts
from model_core.errors import InputError
from model_core.spelling.numbers import is_number
from model_core.spelling.words import spell

FEWEST_VALUES = 21
"""A scale with fewer steps, such as a rating, is a fair set of classes."""
_ROWS, _NUMERIC, _CATEGORICAL, _LEVELS = 20_000, 100, 25, 4
_TEXTS, _WORDS, _CHARACTERS = 2, 50, 500
_SIGNIFICANT = 4.0
_NEAR_SHARE = 0.25


def is_measurement(features: Features, labels: Indices) -> bool:
    """Whether neighbouring labels have similar rows, and distant ones do not.

    `labels` number the classes in their order, with -1 for none. This is a variogram of the
    classes' mean rows, less what sampling noise adds to it.
    """
    rows = np.flatnonzero(labels >= 0)
    if len(rows) > _ROWS:
        rows = np.random.default_rng(0).choice(rows, _ROWS, replace=False)
    _, labels, counts = np.unique(labels[rows], return_inverse=True, return_counts=True)
    columns = _standardised(features.take(rows))
    if not FEWEST_VALUES <= len(counts) < len(rows) or not len(columns):
        return False
    means = np.array([np.bincount(labels, column) for column in columns]) / counts
    within = np.square(columns - means[:, labels]).sum(axis=1) / (len(rows) - len(counts))

    def gap(lag: int) -> tuple[Floats, Floats]:
        """The squared distance between classes `lag` apart, and its standard error."""
        weights = 1 / (1 / counts[lag:] + 1 / counts[:-lag])
        squares = np.square(means[:, lag:] - means[:, :-lag]) @ weights
        noise = within * len(weights) / weights.sum()
        return squares / weights.sum() - noise, noise * np.sqrt(2 / len(weights))

    (far, error), (nearer, _) = gap(len(counts) // 2), gap(len(counts) // 3)
    telling = (far > _SIGNIFICANT * error) & (nearer > _SIGNIFICANT / 2 * error)
    near = gap(1)[0]
    # Classes that are numbered in order, yet lie well apart, are classes still.
    limit = min(_NEAR_SHARE * far[telling].sum(), within[telling].sum())
    return bool(near[telling].sum() < limit)


def _standardised(features: Features) -> Floats:
    """Columns × rows: numbers and dates, outliers clipped; the commonest categories and words."""
    columns = [*features.numbers.T, *features.dates][:_NUMERIC]
    for texts in features.texts[:_TEXTS]:
        columns += _commonest_words(texts)
    for column in features.categories[:_CATEGORICAL]:
        commonest = np.argsort(-np.bincount(column.codes + 1))[:_LEVELS] - 1
        columns += [(column.codes == code).astype(np.float64) for code in commonest]
    scaled = []
    for values in columns:
        known = values[~np.isnan(values)]
        with np.errstate(all="ignore"):
            if len(known) and 0 < (spread := known.std()) < np.inf:
                scaled.append(np.nan_to_num((values - known.mean()) / spread).clip(-3, 3))
    return np.array(scaled)


def _commonest_words(texts: Texts) -> list[Floats]:
    """A 0/1 column for each of the words that most rows have."""
    rows = [dict.fromkeys(text[:_CHARACTERS].split()) for text in texts]
    commonest = Counter(chain.from_iterable(rows)).most_common(_WORDS)
    return [np.array([word in words for words in rows], np.float64) for word, _ in commonest]


def refuse_second_header(cells: Cells, target: int) -> None:
    """Where files were put end to end, the target's name would become a class."""
    table, names = cells.table, cells.names
    if len(names) < 2:
        return
    rows = np.ones(table.rows, bool)
    for place in {target, len(names) - 2, len(names) - 1}:
        codes, values = table.column(place).distinct()
        rows &= np.array([spell(value) == names[place] for value in values])[codes]
    if rows.any():
        raise InputError("invalid_rows", f"Row {rows.argmax() + 1} repeats the header. Remove it.")


def unconfirmed_marks(cells: Cells, target: int | None, marks: set[str]) -> set[str]:
    """Those of `marks` that no numeric column uses for a missing value."""
    for place in range(cells.table.width if marks else 0):
        column = cells.table.column(place)
        numbers = column.numbers()
        if place == target or (numbers is not None and not np.isnan(numbers).any()):
            continue
        distinct = column.distinct()
        values = [text for text in cells.texts(distinct) if text is not None]
        if values and all(map(is_number, values)):
            marks = marks - set(map(spell, distinct.cells))
            if not marks:
                break
    return marks
