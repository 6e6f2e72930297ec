"""Hashes of rows: cheap, the same in every format, and no defence against forgery."""

from dataclasses import dataclass
from functools import cache
from hashlib import shake_128
from typing import Annotated
from zlib import crc32

import numpy as np
from pydantic import Field

from model_core.arrays import Floats, Hashes, chunk_slices
from model_core.columns.examples import Examples, Features
from model_core.entries import Entries
from model_core.parts import Parts
from model_core.saved_fields import Saved
from model_core.threads import in_parallel

Hash = Annotated[int, Field(ge=0, lt=2**64)]
_SKETCH = 256
_FEWEST_SKETCHED = 20
_MOST_ASKED = 50_000
GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def scramble(values: Hashes) -> Hashes:
    """Let every bit of each value reach every other."""
    mixed = (values ^ (values >> np.uint64(32))) * GOLDEN
    mixed ^= mixed >> np.uint64(29)
    return mixed


@cache
def _multipliers(count: int) -> Hashes:
    words: Hashes = np.frombuffer(shake_128(b"columns").digest(8 * count), "<u8")
    return words | np.uint64(1)


def text_hashes(texts: list[str]) -> Hashes:
    return np.array([crc32(text.casefold().encode(errors="replace")) for text in texts], np.uint64)


def row_hashes(features: Features) -> Hashes:
    if features.hashes is not None:
        return features.hashes
    count = features.numbers.shape[1]
    multipliers = _multipliers(count + len(features.categories) + len(features.dates))

    def of_chunk(rows: slice) -> Hashes:
        numbers = features.numbers_at(rows)
        if not features.complete:
            numbers = np.where(np.isnan(numbers), np.inf, numbers)
        # Round numbers differ only in their high bytes, and a product carries only upwards.
        swapped = numbers.view(">u8").astype(np.uint64)
        hashes: Hashes = np.einsum("ij,j->i", swapped, multipliers[:count])
        return hashes

    hashes = np.concatenate(in_parallel(of_chunk, chunk_slices(len(features), count)))
    for column, multiplier in zip(features.categories, multipliers[count:], strict=False):
        hashes += (text_hashes([*column.values, ""]) * multiplier)[column.codes]
    for seconds, multiplier in zip(features.dates, multipliers[::-1], strict=False):
        hashes += np.where(np.isnan(seconds), np.inf, seconds).view(">u8") * multiplier
    for texts in features.texts:
        hashes = scramble(hashes + text_hashes(texts.tolist()))
    if (entries := features.sparse) is not None:
        runs = chunk_slices(len(entries), len(entries.values) // max(len(entries), 1))
        hashes += np.concatenate([_entry_hashes(entries.take(rows)) for rows in runs])
    features.hashes = hashes
    return hashes


def _entry_hashes(entries: Entries) -> Hashes:
    multipliers = scramble(entries.indices.astype(np.uint64) + GOLDEN) | np.uint64(1)
    totals = np.cumsum(np.append(np.uint64(0), entries.values.view(">u8") * multipliers))
    return np.asarray(np.diff(totals[entries.indptr]))


def _labelled_hashes(examples: Examples) -> Hashes:
    hashes = text_hashes([str(label) for label in examples.classes]).take(examples.labels)
    hashes += row_hashes(examples.features)
    return scramble(hashes)


def _smallest(hashes: Hashes) -> list[int]:
    # Nearly always enough, and far fewer to sort.
    low = hashes[hashes <= min(2**64 * 2 * _SKETCH // (len(hashes) + 1), 2**64 - 1)]
    return list(np.sort(low)[:_SKETCH].tolist())


class Sketch(Saved):
    """The smallest hashes of some rows, rising: a random sample by which to know them again."""

    plain: list[Hash]
    identified: list[Hash] = Field(default_factory=list)
    """Of the rows with their `identities`, where they had those."""

    def __add__(self, other: "Sketch") -> "Sketch":
        plain, identified = self.plain + other.plain, self.identified + other.identified
        return Sketch(plain=sorted(plain)[:_SKETCH], identified=sorted(identified)[:_SKETCH])

    def share_known(self, examples: Parts[Examples]) -> float:
        """About what share of the rows are among the sketched ones; 0 if that cannot be told."""
        known, by_chance, asked = examples.total(self._count_known).tolist()
        surplus = known - by_chance
        return surplus / (asked - by_chance) if surplus >= 3 + 3 * np.sqrt(by_chance) else 0.0

    def _count_known(self, examples: Examples) -> Floats:
        examples = examples.take(slice(None, None, len(examples) // _MOST_ASKED + 1))
        hashes, sketch = _labelled_hashes(examples), np.array(self.plain, np.uint64)
        if examples.identities is not None and self.identified:
            hashes = scramble(hashes + examples.identities)
            sketch = np.array(self.identified, np.uint64)
        if len(sketch) < _FEWEST_SKETCHED:
            return np.zeros(3)
        # Good and Turing: a fresh row repeats a sketched one as often as those repeat each other.
        counts = np.unique(sketch, return_counts=True)[1]
        chance = counts[counts > 1].sum() / len(sketch)
        asked = hashes[hashes <= sketch[-1]] if chance < 0.6 else hashes[:0]
        return np.array([np.isin(asked, sketch).sum(), chance * len(asked), len(asked)])


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """Of labelled rows, in any order; those of parts add up."""

    rows: int
    total: int
    sketch: Sketch

    @classmethod
    def of(cls, examples: Examples) -> "Fingerprint":
        hashes = _labelled_hashes(examples)
        identities = examples.identities
        identified = [] if identities is None else _smallest(scramble(hashes + identities))
        sketch = Sketch(plain=_smallest(hashes), identified=identified)
        return cls(len(examples), int(hashes.sum()), sketch)

    def __add__(self, other: "Fingerprint") -> "Fingerprint":
        total = (self.total + other.total) % 2**64
        return Fingerprint(self.rows + other.rows, total, self.sketch + other.sketch)

    def __str__(self) -> str:
        return f"{self.rows}-{self.total:016x}"

    @staticmethod
    def rows_in(text: str) -> str:
        return text.partition("-")[0]
