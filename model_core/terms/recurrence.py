"""Which values relate to the classes in the same way in earlier and in later rows."""

import numpy as np

from model_core.arrays import Floats, Indices, Mask

_BINS = 12
_ONE_SIDED_5_PERCENT = 1.645
_ENOUGH_CORRELATION = 0.8


def count_halves(shares: Floats, later: Mask, labels: Indices, classes: int) -> Indices:
    """Columns × halves × bins × classes, of columns scaled from 0 to 1. Those of parts add up."""
    tables = []
    for column in shares.T:
        known = ~np.isnan(column)
        bins = np.minimum(column[known] * _BINS, _BINS - 1).astype(np.intp)
        cells = (later[known] * _BINS + bins) * classes + labels[known]
        tables.append(np.bincount(cells, minlength=2 * _BINS * classes))
    return np.reshape(tables, (len(tables), 2, _BINS, classes))


def recurs(counts: Indices) -> bool:
    """Whether the two halves of one column's counts depart from independence alike.

    A chi-square test of each would not do: rows of one day share their luck, and pass it by chance.
    """
    in_bin, in_class = counts.sum(axis=2, keepdims=True), counts.sum(axis=1, keepdims=True)
    expected = in_bin * in_class / np.maximum(in_bin.sum(axis=1, keepdims=True), 1)
    earlier, later = ((counts - expected) / np.sqrt(expected + 1e-9)).reshape(2, -1)
    bins, classes = (np.count_nonzero(margin.all(axis=0)) for margin in (in_bin, in_class))
    if min(bins, classes) < 2:
        return False
    noise = np.sqrt((bins - 1) * (classes - 1))
    correlation = min(_ONE_SIDED_5_PERCENT / noise, _ENOUGH_CORRELATION)
    bar = max(2 * noise, correlation * np.linalg.norm(earlier) * np.linalg.norm(later))
    return bool(earlier @ later > bar)
