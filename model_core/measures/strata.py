"""How a column's rows are divided into segments: numbers in bins, and rare values pooled."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.examples import ByColumn
from model_core.columns.values import plain
from model_core.reports import Value
from model_core.spelling.dates import DAY
from model_core.spelling.words import spell

_BINS = 5
_MOST_UNBINNED = 12
_MOST_VALUES = 60
_FEWEST_ROWS = 10
# What is kept of streamed rows, so that their memory is flat.
_MOST_COUNTED = 2**16
_TRUTHS = {"true": True, "false": False}


@dataclass
class Census:
    """The rows of each value of a column. Those of parts add up."""

    name: str
    dated: bool
    texts: Counter[str]
    numbers: Floats
    """Rising."""
    counts: Floats

    @classmethod
    def of(cls, column: ByColumn) -> Self:
        counts = np.bincount(column.codes + 1, minlength=len(column.values) + 1)[1:]
        values, counts = column.values[counts > 0], counts[counts > 0]
        if values.dtype.hasobject:
            texts = Counter(dict(zip(values, counts.tolist(), strict=True)))
            return cls(column.name, False, texts, np.empty(0), np.empty(0))
        return cls(column.name, column.dated, Counter(), values, counts.astype(np.float64))

    def __add__(self, other: Self) -> "Census":
        numbers, places = np.unique(np.append(self.numbers, other.numbers), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, other.counts)).astype(np.float64)
        if len(numbers) > _MOST_COUNTED:  # Neighbours are merged, and the ends stay.
            firsts = np.unique(np.linspace(0, len(numbers) - 1, _MOST_COUNTED).astype(np.intp))
            numbers, counts = numbers[firsts], np.add.reduceat(counts, firsts)
        texts = Counter(dict((self.texts + other.texts).most_common(_MOST_COUNTED)))
        return Census(self.name, self.dated or other.dated, texts, numbers, counts)


@dataclass
class Strata:
    """One column's segments. The last is for missing values."""

    headings: list[dict[str, Any]]
    """The fields of each `Segment` that say which it is."""
    edges: Floats | None = None
    """Between the bins, for a column that has them."""
    places: dict[str, int] = field(default_factory=dict)
    """By `_key`. Any other value is in the segment before the last."""
    case_sensitive: bool = False

    @classmethod
    def of(cls, census: Census, case_sensitive: bool) -> Self:
        missing = {"column": census.name, "value": None}
        if not census.texts and len(census.numbers) > (0 if census.dated else _MOST_UNBINNED):
            edges = _edges(census)
            return cls([*_bins(census, edges), missing], edges[1:-1])
        counts: Counter[str] = Counter()
        shown: dict[str, Value] = {}
        numbers = zip(plain(census.numbers), census.counts.astype(int).tolist(), strict=True)
        for value, rows in [*sorted(census.texts.items(), key=lambda c: (-c[1], c[0])), *numbers]:
            counts[key := _key(value, case_sensitive)] += rows
            shown.setdefault(key, _TRUTHS.get(value, value))
        kept = {key for key, rows in counts.most_common(_MOST_VALUES) if rows >= _FEWEST_ROWS}
        keys = [key for key in shown if key in kept or len(kept) == len(shown) - 1]
        values = [*map(shown.get, keys), "(other)"]
        headings = [{"column": census.name, "value": value} for value in values]
        places = {key: place for place, key in enumerate(keys)}
        return cls([*headings, missing], None, places, case_sensitive)

    def assign(self, column: ByColumn) -> Indices:
        """Each row's segment."""
        last = len(self.headings) - 1
        if self.edges is not None:
            places: Any = self.edges.searchsorted(column.values.astype(np.float64), "right")
        else:
            keys = (_key(value, self.case_sensitive) for value in column.values.tolist())
            places = np.fromiter((self.places.get(key, last - 1) for key in keys), np.intp)
        return np.asarray(np.append(places, last)[column.codes])


def _key(value: Any, case_sensitive: bool) -> str:
    return spell(value) if case_sensitive else spell(value).casefold()


def _edges(census: Census) -> Floats:
    """Of bins with about as many rows each, in few digits. Equal numbers stay together."""
    numbers, through = census.numbers, np.cumsum(census.counts)
    lasts = through.searchsorted(through[-1] * np.arange(1, _BINS) / _BINS)
    starts = np.unique(numbers[np.append(0, np.minimum(lasts + 1, len(numbers) - 1))])
    if census.dated:
        unit = DAY if numbers[-1] - numbers[0] > 2 * _BINS * DAY else 1
        return np.append(np.unique(starts // unit) * unit, np.ceil(numbers[-1] / unit) * unit)
    scale = 10.0 ** np.clip(2 - np.floor(np.log10(np.diff(starts).min())), 0, 300)
    # Rounding first keeps 0.29 · 100 from falling to 28.
    lows, high = np.round(starts * scale, 6), np.round(numbers[-1] * scale, 6)
    return np.asarray(np.append(np.floor(lows), np.ceil(high)) / scale)


def _bins(census: Census, edges: Floats) -> list[dict[str, Any]]:
    if census.dated:
        ends = np.datetime_as_string(edges.astype("M8[s]"), "s" if (edges % DAY).any() else "D")
    else:
        ends = np.array([f"{edge:.15g}" for edge in edges])
    count = len(edges) - 1
    return [
        {
            "column": census.name,
            "value": f"[{ends[at]}, {ends[at + 1]}{']' if at == count - 1 else ')'}",
            "range": None if census.dated else (edges[at], edges[at + 1]),
        }
        for at in range(count)
    ]
