"""Which n-grams a column of text gets terms for, and their TF-IDF values in a row."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from zlib import crc32

import numpy as np

from model_core.arrays import Codes, Floats, Indices, Mask, chunk_slices
from model_core.entries import Entries
from model_core.saved_fields import Array, IndexArray, Saved
from model_core.spelling.prose import is_letters
from model_core.terms import ngrams
from model_core.terms.ngrams import ROW_BITS, RUN, WHOLE, Postings
from model_core.threads import in_parallel

# An n-gram needs two different texts, so that repeating a message does not put its words in a file.
_FEWEST_TEXTS = 2
_FEWEST_TO_SPELL = 3
# A text with this many rows gets one term for the whole of it.
_FEWEST_REPEATS = 5
_SAMPLE_CHARACTERS = 2**23
_SPELLED_CHUNKS, _LONGEST_SPELLING = 24, 30
_LONGEST_UNSPACED, _LONGEST_SHOWN = 4, 100
# Added to a row's squared length, so that a lone n-gram does not weigh as much as a sentence.
_SLACK = 32.0


@dataclass(frozen=True)
class Sample:
    """Different texts with their rows, drawn by hash: the same however the rows are split."""

    rows: Counter[str]
    halvings: int = 0

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(self.rows + other.rows, max(self.halvings, other.halvings)).thinned()

    def thinned(self) -> "Sample":
        sizes = np.fromiter(map(len, self.rows), np.intp, len(self.rows)) + 2
        if not self.halvings and sizes.sum() <= _SAMPLE_CHARACTERS:
            return self
        luck, halvings = np.fromiter(map(_luck, self.rows), np.intp, len(sizes)), self.halvings
        while sizes[kept := luck < 2**32 >> halvings].sum() > _SAMPLE_CHARACTERS:
            halvings += 1
        pairs = zip(self.rows.items(), kept.tolist(), strict=True)
        return Sample(Counter(dict(item for item, keep in pairs if keep)), halvings)

    @cached_property
    def texts(self) -> list[str]:
        """In the order in which they first came."""
        return list(self.rows)

    @cached_property
    def postings(self) -> list[Postings]:
        return in_parallel(ngrams.postings_of, ngrams.chunks_of(self.texts))

    def frequencies(self) -> tuple[Indices, Indices]:
        """The rising hashes of the n-grams that may be kept, and how many texts have each."""
        keys = [
            p.hashes.view(np.uint64) << ROW_BITS | p.counts.view(np.uint64) for p in self.postings
        ]
        repeated = [text for text in self.texts if self.rows[text] >= _FEWEST_REPEATS]
        for chunk in ngrams.chunks_of(repeated) if repeated else ():
            whole = ngrams.spans_of(chunk).keys[-len(chunk) :] >> ROW_BITS << ROW_BITS
            keys.append(whole | np.array([min(self.rows[text], 2**16) for text in chunk], "u8"))
        joined = np.concatenate(keys)
        joined.sort()
        hashes = ngrams.hashes_in(joined)
        firsts = np.flatnonzero(ngrams.changes(hashes))
        counts = np.add.reduceat(joined.view(np.int64) & (2**ROW_BITS - 1), firsts)
        shared = counts >= _FEWEST_TEXTS
        return hashes[firsts[shared]], np.minimum(counts[shared], len(self.rows))


def _luck(text: str) -> int:
    return crc32(text.encode())


class Vocabulary(Saved):
    hashes: IndexArray
    """Rising."""
    idf: Array
    words: list[str]
    """Words of several different texts. No other n-gram is spelled out."""

    @classmethod
    def of(cls, sample: Sample, most: int, most_per_row: float) -> Self:
        """At most that many n-grams. Past that many a row, the commonest runs are left out."""
        hashes, counts = sample.frequencies()
        kinds, texts = hashes & 3, len(sample.rows)
        runs = np.flatnonzero(kinds == RUN)
        runs = runs[counts[runs].argsort(kind="stable")]
        room = most_per_row * texts - counts[kinds < RUN].sum()
        counts[runs[counts[runs].cumsum() > room]] = 0
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])
        hashes, counts = hashes[kept], counts[kept]
        idf = 1 + np.log((1 + texts) / (1 + np.where(hashes & 3 == WHOLE, 1, counts)))
        words = _spell(hashes[counts >= _FEWEST_TO_SPELL], sample.texts)
        return cls(hashes=hashes, idf=idf.astype(np.float16), words=words)

    def find(self, hashes: Indices) -> tuple[Indices, Mask]:
        """The term of each hash, and whether it has one."""
        terms = self.hashes.searchsorted(hashes)
        return terms, self.hashes.take(terms, mode="clip") == hashes

    @cached_property
    def word_terms(self) -> Indices:
        """The term of each of `words`: a word's own, or that of a pair of characters."""
        terms = []
        for chunk in ngrams.chunks_of(self.words):
            spans = ngrams.spans_of(chunk)
            count = spans.words + spans.pairs
            whole = np.zeros(len(chunk), np.uint64)
            whole[spans.keys[:count].astype(np.uint16)] = spans.keys[:count]  # A pair comes last.
            terms.append(self.find(ngrams.hashes_in(whole))[0])
        return np.minimum(np.concatenate(terms), len(self.hashes) - 1, dtype=np.intp)

    @cached_property
    def _is_run(self) -> Indices:
        return np.asarray(self.hashes & 3 == RUN, np.intp)

    def encode(self, texts: Sequence[str]) -> Entries:
        if len(texts) == 1:  # The same, in fewer calls.
            hashes = ngrams.hashes_in(ngrams.spans_of(texts).keys)
            hashes.sort()
            terms, known = self.find(hashes)
            terms = terms[known & ngrams.changes(hashes)]
            values = self._values(terms, self._is_run.take(terms))
            return Entries(np.array([0, len(terms)]), terms.astype(np.int32), values)
        chunks = ngrams.chunks_of(texts)
        return self.entries(in_parallel(lambda own: self.look_up(ngrams.postings_of(own)), chunks))

    def look_up(self, postings: Postings) -> tuple[Indices, Codes]:
        """How many terms each text has, and those terms."""
        terms, known = self.find(postings.hashes)
        cells = postings.rows.astype(np.int64) << 32
        cells |= terms.repeat(postings.counts)
        cells = cells.compress(known.repeat(postings.counts))
        cells.sort()
        return np.diff(cells.searchsorted(np.arange(postings.texts + 1) << 32)), cells.astype("i4")

    def entries(self, chunks: list[tuple[Indices, Codes]]) -> Entries:
        """From `look_up` of each chunk. The values are written in place, to spare a copy."""
        lengths, terms = map(np.concatenate, zip(*chunks, strict=True))
        entries = Entries(np.append(0, lengths.cumsum()), terms, np.empty(len(terms)))
        chunks.clear()
        for rows in chunk_slices(len(lengths), 8 * len(terms) // max(len(lengths), 1)):
            part = entries.take(rows)
            own = part.indices.astype(np.intp)
            part.values[:] = self._values(own, 2 * part.row_numbers() + self._is_run.take(own))
        return entries

    def word_shares(self, text: str, weights: Floats) -> dict[str, float]:
        """A text's score by word: each n-gram's part goes to the words that it covers."""
        spans = ngrams.spans_of([text])
        terms, known = self.find(ngrams.hashes_in(spans.keys))
        own, cells = np.unique(terms[known], return_inverse=True)
        size, values = len(spans.text), self._values(own, self._is_run.take(own))
        starts = spans.starts[known] % size
        ends = starts + (spans.ends - spans.starts)[known]
        filled = np.frombuffer(spans.text.encode("utf-32-le"), "<u4") != ord(" ")
        before = np.append(0, filled.cumsum())
        parts = (values * weights[own])[cells] / np.bincount(cells)[cells]
        parts /= np.maximum(before[ends] - before[starts], 1)
        steps = np.bincount(starts, parts, size + 1) - np.bincount(ends, parts, size + 1)
        sums = np.append(0, (steps.cumsum()[:-1] * filled).cumsum())
        firsts, lasts = spans.starts[: spans.words], spans.ends[: spans.words]
        return _by_word(spans.text, firsts, lasts, sums[lasts] - sums[firsts])

    def _values(self, terms: Indices, groups: Indices) -> Floats:
        """A row's words and its runs are two groups, each scaled to a length of about 1."""
        values: Floats = self.idf.take(terms)
        values /= np.sqrt(np.bincount(groups, values * values) + _SLACK).take(groups)
        return values


def _spell(hashes: Indices, texts: Sequence[str]) -> list[str]:
    """Those that are words of letters, or two letters of a script that has no spaces."""
    words, wanted = list[str](), np.ones(len(hashes), bool)
    chunks = ngrams.chunks_of(texts) if len(hashes) else []
    for chunk in chunks[:: len(chunks) // _SPELLED_CHUNKS + 1]:
        spans = ngrams.spans_of(chunk)
        short = spans.ends[: spans.words + spans.pairs] - spans.starts[: spans.words + spans.pairs]
        short[: spans.words] += 2 - _LONGEST_SPELLING
        places = np.flatnonzero(short <= 2)
        own, firsts = np.unique(ngrams.hashes_in(spans.keys[places]), return_index=True)
        terms = hashes.searchsorted(own).clip(max=len(hashes) - 1)
        new = (hashes[terms] == own) & wanted[terms]
        wanted[terms[new]], places = False, places[firsts[new]]
        ends = zip(spans.starts[places].tolist(), spans.ends[places].tolist(), strict=True)
        words += filter(is_letters, (spans.text[start:end] for start, end in ends))
    return sorted(words)


def _by_word(text: str, starts: Indices, ends: Indices, shares: Floats) -> dict[str, float]:
    """In a script with no spaces, a few neighbouring letters that pull the same way are a word."""
    runs: list[tuple[int, int, float]] = []
    for start, end, share in zip(starts.tolist(), ends.tolist(), shares.tolist(), strict=True):
        first, last, total = runs[-1] if runs else (0, 0, 0.0)
        short = last == start and end - first <= _LONGEST_UNSPACED
        if short and total * share > 0 and is_letters(text[first:end]):
            runs[-1] = first, end, total + share
        else:
            runs.append((start, end, share))
    words: dict[str, float] = defaultdict(float)
    for start, end, share in runs:
        words[text[start:end][:_LONGEST_SHOWN]] += share
    return words
