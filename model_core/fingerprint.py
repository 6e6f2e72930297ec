"""Hashes of rows: cheap, the same in every format, and no defence against forgery."""

from dataclasses import dataclass
from functools import cache
from hashlib import shake_128
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from model_core.examples import Examples, Features
from model_core.matrix import chunk_slices
from model_core.threads import in_parallel

Hashes = NDArray[np.uint64]
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def scramble(values: Hashes) -> Hashes:
    """Let every bit of each value reach every other."""
    mixed = (values ^ (values >> np.uint64(32))) * _GOLDEN
    mixed ^= mixed >> np.uint64(29)
    return mixed


@cache
def _multipliers(count: int) -> Hashes:
    return np.frombuffer(shake_128(b"columns").digest(8 * count), "<u8") | np.uint64(1)


def _text_hashes(texts: list[str]) -> Hashes:
    return np.array([crc32(text.casefold().encode(errors="replace")) for text in texts], np.uint64)


def row_hashes(features: Features) -> Hashes:
    count = features.numbers.shape[1]
    multipliers = _multipliers(count + len(features.categories))

    def of_chunk(rows: slice) -> Hashes:
        numbers = features.numbers[rows]
        if not features.complete:
            numbers = np.where(np.isnan(numbers), np.inf, numbers)
        # Round numbers differ only in their high bytes, and a product carries only upwards.
        hashes: Hashes = np.einsum("ij,j->i", numbers.view(">u8"), multipliers[:count])
        return hashes

    hashes = np.concatenate(in_parallel(of_chunk, chunk_slices(len(features), count)))
    for column, multiplier in zip(features.categories, multipliers[count:], strict=True):
        hashes += (_text_hashes([*column.values, ""]) * multiplier)[column.codes]
    return hashes


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """Of labelled rows, in any order; those of parts add up."""

    rows: int
    total: int

    @classmethod
    def of(cls, examples: Examples) -> "Fingerprint":
        hashes = row_hashes(examples.features)
        hashes += _text_hashes([str(label) for label in examples.classes]).take(examples.labels)
        return cls(len(examples), int(scramble(hashes).sum()))

    def __add__(self, other: "Fingerprint") -> "Fingerprint":
        return Fingerprint(self.rows + other.rows, (self.total + other.total) % 2**64)

    def __str__(self) -> str:
        return f"{self.rows}-{self.total:016x}"

    @staticmethod
    def rows_in(text: str) -> str:
        return text.partition("-")[0]
