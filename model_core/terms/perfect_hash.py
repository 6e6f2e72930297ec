"""A sparse table as a formula of a few reads, by hash and displace.

SQL engines share no map type. A CASE of many thousand branches is slow to plan and to run, and a
join would reorder the rows.
"""

from collections import defaultdict
from math import isqrt

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.terms.formula import Formula, take, where

_SLOTS_PER_KEY = 1.2
_TRIES = 1000
_STRIDE = 1_000_003


def sparse_take(keys: Indices, values: Floats, key: Formula) -> Formula:
    """The value of `key` among distinct `keys` from 0 up, or 0 if it is not among them."""
    # Above the square root, the keys of one bucket have different quotients below the size.
    size = max(int(_SLOTS_PER_KEY * len(keys)), isqrt(int(keys.max()))) + 1
    while (shifts := _displace(keys, size)) is None:
        size += size // 4 + 1
    slots = (keys // size + shifts[keys % size]) % size
    buckets, table = np.zeros((2, size))
    buckets[slots], table[slots] = keys % size, values
    quotient = np.floor(key / size)
    bucket = key - quotient * size
    slot = (quotient + take(shifts.astype(np.float64), bucket)) % size
    # A slot and a bucket fix the quotient only up to a multiple of the size.
    return where(take(buckets, slot) == bucket, where(quotient < size, take(table, slot), 0), 0)


def _displace(keys: Indices, size: int) -> Indices | None:
    """A shift for each bucket that gives each key a slot of its own, if one is found."""
    buckets = defaultdict(list)
    for key in keys.tolist():
        buckets[key % size].append(key // size)
    shifts, shift = np.zeros(size, np.intp), 0
    taken: set[int] = set()
    for bucket, quotients in sorted(buckets.items(), key=lambda item: -len(item[1])):
        for _ in range(_TRIES):
            shift = (shift + _STRIDE) % size
            slots = [(quotient + shift) % size for quotient in quotients]
            if taken.isdisjoint(slots):
                break
        else:
            return None
        taken.update(slots)
        shifts[bucket] = shift
    return shifts
