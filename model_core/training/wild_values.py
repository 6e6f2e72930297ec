"""Keep wild values, such as a slip of the keys or a code of -9999, from hiding a column.

They would own its spread and its gradient, and its weight would go to zero.
"""

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.errors import Notice
from model_core.spelling.words import abridge, quote
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.numbers import Numbers
from model_core.terms.kinds.segments import ClippedCopies
from model_core.terms.summary import Summary

# Fewer rows do not show what is ordinary.
_FEWEST_ROWS = 30
_MOST_NAMED = 8


def add_clipped_terms(
    encoding: Encoding, summary: Summary, room: int
) -> tuple[Encoding, list[Notice]]:
    """A term for each such column's ordinary range. Its plain term accounts for the wild rows.

    There is `room` for that many more terms.
    """
    if len(summary.sample) < _FEWEST_ROWS:
        return encoding, []
    ranges = _ordinary_ranges(summary.sample, summary.numbers.std)[: max(room, 0)]
    if not ranges:
        return encoding, []
    # A missing value counts as the mean, which must then be an ordinary value too.
    mean = encoding.numbers.mean.copy()
    for column, low, high in ranges:
        values = summary.sample[:, column]
        mean[column] = values[(low <= values) & (values <= high)].mean()
    numbers = Numbers(
        **{name: getattr(encoding.numbers, name) for name in Numbers.model_fields} | {"mean": mean}
    )
    sample = np.where(np.isnan(summary.sample), mean, summary.sample)
    sources = encoding.sources[0]
    copies = ClippedCopies.of([(sources[c], low, high) for c, low, high in ranges], sample)
    return Encoding(terms=[numbers, *encoding.terms[1:]]).with_terms(copies), [_notice(copies)]


def usual_std(encoding: Encoding) -> Floats:
    """Of each numeric column, less its wild values."""
    std = encoding.numbers.std.copy()
    for copies, _ in encoding.of_kind(ClippedCopies):
        std[copies.places] = copies.std
    return std


def _ordinary_ranges(sample: Floats, std: Floats) -> list[tuple[int, float, float]]:
    """Of the columns that have wild values."""
    # Each value counts once, so a code is found however many rows hold it. NaN sorts last.
    values = sample.T.copy()
    values.sort()
    values[:, 1:][values[:, 1:] == values[:, :-1]] = np.nan
    values.sort()
    distinct = np.count_nonzero(~np.isnan(values), axis=1, keepdims=True)
    distances = np.abs(values - np.take_along_axis(values, (distinct - 1) // 2, axis=1))
    fences = _fences(np.sort(distances), distinct, std[:, None])
    ordinary = {
        column: values[column, distances[column] <= fences[column]]
        for column in np.flatnonzero(np.isfinite(fences)).tolist()
    }
    few = (distinct[:, 0] > 3) & (distinct[:, 0] <= len(sample) // 20) & (std > 0)
    for column in np.flatnonzero(few).tolist():
        if (answers := _answers(sample[:, column], std[column])) is not None:
            ordinary[column] = answers
    # Adding 0 turns -0 into 0.
    return [(c, float(v[0]) + 0.0, float(v[-1]) + 0.0) for c, v in sorted(ordinary.items())]


def _answers(cells: Floats, std: float) -> Floats | None:
    """Among few values, as in a survey, codes can outnumber the answers; but not their rows."""
    values, rows = np.unique(cells[~np.isnan(cells)], return_counts=True)
    common = values[rows >= 0.15 * rows.sum()]
    if len(common) < 2 or (span := common[-1] - common[0]) > std / 4:
        return None
    near = np.abs(values - common.mean()) <= 5 * span
    return values[near] if rows[near].sum() >= 2 / 3 * rows.sum() else None


def _fences(reach: Floats, distinct: Indices, std: Floats) -> Floats:
    """How far from its middle each column's ordinary values go, or infinity if all are ordinary.

    `reach` is columns × the rising distances of their different values from that middle.
    """
    within = np.arange(1, reach.shape[1] + 1)
    # The sample may lack the wild values, but some value lies as far out as the spread.
    further = np.where(within < distinct, np.roll(reach, -1, axis=1), std)
    with np.errstate(all="ignore"):
        # Among few values, or in a long tail, a gap must be wider to be more than chance.
        by_chance = np.maximum(2 + 6 / np.sqrt(within), reach / reach[:, within // 2])
        at_gap = (further > by_chance * reach) & (reach < 1.25 * std)
    # Wild values of many sizes leave no gap, but a spread that dwarfs most of the column.
    past_most = 5 * np.take_along_axis(reach, (0.8 * distinct).astype(np.intp), axis=1)
    fences = np.where(at_gap & (reach > 0) & (3 * within >= 2 * distinct), reach, np.inf)
    dwarfed = np.where((past_most > 0) & (2 * past_most < std), past_most, np.inf)
    return np.asarray(np.minimum(fences.min(axis=1), dwarfed[:, 0]))


def _notice(copies: ClippedCopies) -> Notice:
    named = [
        f"{quote(source.name)} (about {low:.6g} to {high:.6g})"
        for source, low, high in zip(copies.sources, copies.low, copies.high, strict=True)
    ]
    columns = abridge(named, _MOST_NAMED)
    message = (
        f"Some values lie far outside the usual range of {columns}, so the model also uses a copy "
        "clipped to that range. Correct any mistakes, and list any codes in `missing_values`."
    )
    return Notice(code="wild_values", message=message)
