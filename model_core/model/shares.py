"""Each row's shares of its score, by column, kept as arrays until an answer is written."""

from itertools import pairwise

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.entries import Entries

Strongest = tuple[Indices, Indices, Floats]
"""Rows, places in `names` and shares; by row, and then strongest first."""


# Not dataclasses, which orjson would write field by field.
class DenseShares:
    """`values` are rows × `names`."""

    def __init__(self, names: list[str], values: Floats) -> None:
        self.names, self.values = names, values

    def tolist(self) -> list[dict[str, float]]:
        return [dict(zip(self.names, row, strict=True)) for row in self.values.tolist()]

    def strongest(self, signs: Floats, top: int) -> Strongest:
        """Of each row, up to `top` shares that have the row's sign."""
        against = self.values * -signs[:, None]
        order = against.argsort(axis=1, kind="stable")[:, :top]
        rows, ranks = np.nonzero(np.take_along_axis(against, order, axis=1) < 0)
        places = order[rows, ranks]
        return rows, places, self.values[rows, places]


class SparseShares:
    """A name and a value for each of `entries`."""

    def __init__(self, names: list[str], values: Floats, entries: Entries) -> None:
        self.names, self.values, self.entries = names, values, entries

    def tolist(self) -> list[dict[str, float]]:
        pairs = list(zip(self.names, self.values.tolist(), strict=True))
        return [dict(pairs[a:b]) for a, b in pairwise(self.entries.indptr.tolist())]

    def strongest(self, signs: Floats, top: int) -> Strongest:
        rows = self.entries.row_numbers()
        against = self.values * -signs[rows]
        order = np.lexsort((against, rows))
        ranks = np.arange(len(rows)) - self.entries.indptr[rows]
        places = order[(ranks < top) & (against[order] < 0)]
        return rows[places], places, self.values[places]


Shares = DenseShares | SparseShares
