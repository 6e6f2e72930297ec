"""Hashes of rows: cheap, the same in every format, and no defence against forgery."""

from dataclasses import dataclass
from functools import cache, partial
from hashlib import shake_128
from zlib import crc32

import numpy as np

from model_core.arrays import Hashes, Indices, chunk_slices
from model_core.columns.examples import Examples, Features
from model_core.parts import Parts
from model_core.threads import in_parallel

_SKETCH = 256
_FEWEST_SKETCHED = 20
_MOST_ASKED = 50_000
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def scramble(values: Hashes) -> Hashes:
    """Let every bit of each value reach every other."""
    mixed = (values ^ (values >> np.uint64(32))) * _GOLDEN
    mixed ^= mixed >> np.uint64(29)
    return mixed


@cache
def _multipliers(count: int) -> Hashes:
    words: Hashes = np.frombuffer(shake_128(b"columns").digest(8 * count), "<u8")
    return words | np.uint64(1)


def _text_hashes(texts: list[str]) -> Hashes:
    return np.array([crc32(text.casefold().encode(errors="replace")) for text in texts], np.uint64)


def row_hashes(features: Features) -> Hashes:
    if features.hashes is not None:
        return features.hashes
    count = features.numbers.shape[1]
    multipliers = _multipliers(count + len(features.categories) + len(features.dates))

    def of_chunk(rows: slice) -> Hashes:
        numbers = features.numbers[rows]
        if not features.complete:
            numbers = np.where(np.isnan(numbers), np.inf, numbers)
        # Round numbers differ only in their high bytes, and a product carries only upwards.
        hashes: Hashes = np.einsum("ij,j->i", numbers.view(">u8"), multipliers[:count])
        return hashes

    hashes = np.concatenate(in_parallel(of_chunk, chunk_slices(len(features), count)))
    for column, multiplier in zip(features.categories, multipliers[count:], strict=False):
        hashes += (_text_hashes([*column.values, ""]) * multiplier)[column.codes]
    for seconds, multiplier in zip(features.dates, multipliers[::-1], strict=False):
        hashes += np.where(np.isnan(seconds), np.inf, seconds).view(">u8") * multiplier
    features.hashes = hashes
    return hashes


def _labelled_hashes(examples: Examples) -> Hashes:
    hashes = _text_hashes([str(label) for label in examples.classes]).take(examples.labels)
    hashes += row_hashes(examples.features)
    return scramble(hashes)


def join_sketches(first: list[int], second: list[int]) -> list[int]:
    return sorted(first + second)[:_SKETCH]


def share_known(sketch: list[int], examples: Parts[Examples]) -> float:
    """About what share of the rows are among those of `sketch`; 0 where that cannot be told."""
    # Rows that mostly repeat each other would be met again in any new table.
    if len(set(sketch)) <= len(sketch) * 0.6 or len(sketch) < _FEWEST_SKETCHED:
        return 0.0
    known, asked = examples.total(partial(_count_known, np.array(sketch, np.uint64))).tolist()
    return known / asked if known >= 3 else 0.0


def _count_known(sketch: Hashes, examples: Examples) -> Indices:
    hashes = _labelled_hashes(examples.take(slice(None, None, len(examples) // _MOST_ASKED + 1)))
    asked = np.unique(hashes[hashes <= sketch[-1]])
    return np.array([np.isin(asked, sketch).sum(), len(asked)])


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """Of labelled rows, in any order; those of parts add up."""

    rows: int
    total: int
    sketch: list[int]
    """The smallest hashes, rising: a random sample of the rows by which to know them again."""

    @classmethod
    def of(cls, examples: Examples) -> "Fingerprint":
        hashes = _labelled_hashes(examples)
        # Nearly always enough, and far fewer to sort.
        low = hashes[hashes <= min(2**64 * 2 * _SKETCH // (len(hashes) + 1), 2**64 - 1)]
        return cls(len(examples), int(hashes.sum()), np.sort(low)[:_SKETCH].tolist())

    def __add__(self, other: "Fingerprint") -> "Fingerprint":
        total = (self.total + other.total) % 2**64
        return Fingerprint(self.rows + other.rows, total, join_sketches(self.sketch, other.sketch))

    def __str__(self) -> str:
        return f"{self.rows}-{self.total:016x}"

    @staticmethod
    def rows_in(text: str) -> str:
        return text.partition("-")[0]
