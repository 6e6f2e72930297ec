"""Which rows trained a model: a bottom-k sketch, large enough to recognise single rows by."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Mask
from model_core.columns.examples import Features
from model_core.columns.fingerprint import row_hashes, scramble

Keys = NDArray[np.uint32]

MOST_KEPT = 2**17
_LEAST_DISTINCT = 0.6
# A smaller share of matches is put down to colliding keys.
_LEAST_OVERLAP = 0.01


def row_keys(features: Features) -> Keys:
    """Labels are left out: choosing rows by their labels would bias what is measured on them."""
    return (scramble(row_hashes(features)) >> np.uint64(32)).astype(np.uint32)


@dataclass(frozen=True)
class KnownRows:
    """The smallest keys, rising, with repeats. Those of parts add up."""

    keys: Keys

    @classmethod
    def of(cls, keys: Keys) -> Self:
        smallest = np.partition(keys, MOST_KEPT)[:MOST_KEPT] if len(keys) > MOST_KEPT else keys
        return cls(np.sort(smallest))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(np.frombuffer(data, "<u4"))

    def to_bytes(self) -> bytes:
        return self.keys.astype("<u4").tobytes()

    def __add__(self, other: Self) -> Self:
        return self.of(np.concatenate([self.keys, other.keys]))

    @property
    def identifies_rows(self) -> bool:
        """False for rows that mostly repeat each other, which any new table would hold again."""
        return int(np.count_nonzero(np.diff(self.keys))) + 1 > _LEAST_DISTINCT * len(self.keys)

    def fresh(self, keys: Keys) -> Mask:
        """Which rows are surely not known. Of a model with many, only a sample can be told."""
        known = np.isin(keys, self.keys)
        if len(self.keys) == MOST_KEPT:
            in_sample = keys <= self.keys[-1]
            if known.sum() > _LEAST_OVERLAP * in_sample.sum():
                known |= ~in_sample
        return ~known
