"""The tokeniser: texts → hashes of their n-grams. Training and scoring both use it.

Every n-gram is a span of code points, so one rolling hash serves them all. Model files hold these
hashes: a change to them is a change of format.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Hashes, Indices

WORD, PAIR, RUN, WHOLE = range(4)
"""A hash's last two bits: a word, two neighbouring words, a run of characters, or a whole text."""
ROW_BITS = 18
"""A key is a hash followed by the number of its text within a chunk."""
_RUN_LENGTHS = np.array([[1], [2], [4]])
_TAGS = np.arange(4) << ROW_BITS
_HASH_MASK = np.uint64(2**64 - 2 ** (ROW_BITS + 2))
_CHUNK_CHARACTERS = 2**15
_BASE, _MIX = 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93
_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)

_SPACE, _LETTER, _SINGLE = range(3)
# Thai and Lao, Tibetan and Burmese, Khmer, kana and Han put no spaces between their words.
_UNSPACED = ((0xE00, 0x10A0), (0x1780, 0x1800), (0x2E80, 0xA4D0), (0xF900, 0xFB00))


@cache
def _character_kinds() -> NDArray[np.uint8]:
    """By code point. Letters join into words; any other character is a word by itself."""
    categories = map(unicodedata.category, map(chr, range(2**16)))
    kinds = np.array([*(_LETTER if c[0] in "LMN" else _SINGLE for c in categories), _SINGLE], "u1")
    for first, last in _UNSPACED:
        kinds[first:last] = _SINGLE
    kinds[ord(" ")] = _SPACE
    return kinds


@cache
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    """Of the base, and of its inverse times a mixing factor; all modulo 2^64."""
    up, down = (np.full(2**bits, b, np.uint64).cumprod() for b in (_BASE, pow(_BASE, -1, 2**64)))
    return up, down * np.uint64(_MIX)


class Spans(NamedTuple):
    """Where the n-grams of some texts lie: the words, then the pairs, runs and whole texts."""

    text: str
    """The texts, with a space on both sides of each. Runs lie in a second copy, after its end."""
    starts: Indices
    ends: Indices
    keys: Hashes
    words: int
    pairs: int


def spans_of(texts: Sequence[str]) -> Spans:
    """Of one chunk of texts, as `Features.texts` holds them. A split may leave a chunk empty."""
    text = f" {'  '.join(texts)} " if len(texts) else ""
    # Runs see every digit as 0, so that they learn the shapes of prices and phone numbers.
    shaped = text.encode().translate(_DIGITS).decode()
    points, size = np.frombuffer((text + shaped).encode("utf-32-le"), "<u4"), len(text)
    sizes = np.array([len(own) + 2 for own in texts], np.intp)
    text_ends = sizes.cumsum()
    limits = text_ends.repeat(sizes)

    kinds = _character_kinds().take(points[:size], mode="clip")
    apart = (kinds[1:] & kinds[:-1]) != _LETTER
    firsts = np.logical_and(apart, kinds[1:]).nonzero()[0] + 1
    lasts = np.logical_and(apart, kinds[:-1]).nonzero()[0] + 1
    paired = (lasts[1:] < limits.take(firsts[:-1])).nonzero()[0]
    run_starts = [np.arange(size, 2 * size)] * len(_RUN_LENGTHS)
    run_ends = np.minimum(run_starts[0] + _RUN_LENGTHS, limits + size).ravel()
    starts = np.concatenate([firsts, firsts.take(paired), *run_starts, text_ends - sizes])
    ends = np.concatenate([lasts, lasts[1:].take(paired), run_ends, text_ends])

    up, down = _powers(max(len(points).bit_length(), 12))
    sums = np.zeros(len(points) + 1, np.uint64)
    (points * up[: len(points)]).cumsum(out=sums[1:])
    keys = sums.take(ends)
    keys -= sums.take(starts)
    keys *= down.take(starts)
    keys &= _HASH_MASK
    tags = _TAGS.repeat([len(firsts), len(paired), len(run_ends), len(texts)])
    if len(texts) > 1:
        tags += np.tile(np.arange(len(texts)).repeat(sizes), 2).take(starts)
    keys |= tags.view(np.uint64)
    return Spans(text, starts, ends, keys, len(firsts), len(paired))


class Postings(NamedTuple):
    """An inverted index of a chunk: for each n-gram in turn, the texts that have it."""

    hashes: Indices
    """Rising."""
    counts: Indices
    rows: NDArray[np.uint16]
    texts: int


def postings_of(texts: Sequence[str]) -> Postings:
    keys = spans_of(texts).keys
    keys.sort()
    keys = keys.compress(changes(keys))
    hashes = hashes_in(keys)
    firsts = changes(hashes).nonzero()[0]
    counts = np.concatenate([firsts[1:], [len(keys)]]) - firsts
    return Postings(hashes.take(firsts), counts, keys.astype(np.uint16), len(texts))


def hashes_in(keys: Hashes) -> Indices:
    return (keys >> np.uint64(ROW_BITS)).view(np.int64)


def changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each value differs from the one before it."""
    new = np.empty(len(values), bool)
    new[:1] = True
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return new


def chunks_of(texts: Sequence[str]) -> list[Sequence[str]]:
    """Runs of texts whose n-grams fit in the cache."""
    if len(texts) < 2:
        return [texts]
    sizes = np.fromiter(map(len, texts), np.intp, len(texts)) + 2
    firsts = changes((sizes.cumsum() - sizes) // _CHUNK_CHARACTERS).nonzero()[0].tolist()
    return [texts[first:last] for first, last in pairwise([*firsts, len(texts)])]
