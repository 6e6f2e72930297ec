"""Each row's shares of its score, by column, kept as arrays until an answer is written."""

from itertools import pairwise

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.entries import Entries
from model_core.model.layer import Layer
from model_core.terms.kinds.sparse_numbers import SparseNumbers
from model_core.terms.matrix import Matrix

_FILLED_ROWS = 256

Strongest = tuple[Indices, Indices, Floats]
"""Rows, places in `names` and shares; by row, and then strongest first."""


# Not dataclasses, which orjson would write field by field.
class DenseShares:
    """`values` are rows × `names`."""

    def __init__(self, names: list[str], values: Floats) -> None:
        self.names, self.values = names, values

    def tolist(self) -> list[dict[str, float]]:
        """Copies of one dict, filled by column, take half the time of a new dict for each row."""
        blank = dict.fromkeys(self.names, 0.0)
        records = [blank.copy() for _ in range(len(self.values))]
        for first in range(0, len(records), _FILLED_ROWS):
            rows = slice(first, first + _FILLED_ROWS)
            some = records[rows]
            for name, column in zip(self.names, self.values[rows].T.tolist(), strict=True):
                for record, share in zip(some, column, strict=True):
                    record[name] = share
        return records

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


def column_shares(layer: Layer, matrix: Matrix, chosen: Indices) -> tuple[Floats, Shares]:
    """Each row's base, and its columns' shares: how far each moves the score from average.

    A sparse matrix has too many columns for that, so its entries move the score from a row of 0s.
    """
    encoding, (weights, bias, _, _) = layer.encoding, layer.folded
    units = layer.units_of(chosen)
    if (sparse := encoding.of_kind(SparseNumbers)) and (entries := matrix.entries) is not None:
        products = weights[units[entries.row_numbers()], entries.indices] * entries.values
        return bias[units], SparseShares(sparse[0][0].names(entries.indices), products, entries)
    base, shares = bias + weights @ encoding.average, encoding.column_shares(matrix, weights, units)
    return base[units], DenseShares(encoding.columns, shares)
