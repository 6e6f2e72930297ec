"""The words and character n-grams of a column of text."""

from collections import Counter
from functools import cached_property, partial
from itertools import count
from typing import Literal, Self

import numpy as np
from pydantic import Field

from model_core import reports
from model_core.arrays import Floats
from model_core.columns.examples import Examples, Texts
from model_core.columns.schema import Schema
from model_core.entries import Entries
from model_core.parts import Parts
from model_core.terms.summary import Summary
from model_core.terms.term import Inputs, Source, SparseTerm
from model_core.terms.vocabulary import Sample, Vocabulary
from model_core.threads import in_parallel

# These are shared among a table's columns of text. A weight takes 2 bytes of a model file.
_MOST_WEIGHTS, _MOST_REMEMBERED = 6_000_000, 500_000
_FEWEST_TERMS, _MOST_TERMS = 10_000, 2**18
# Of all the training rows, unless their words alone are more. An entry takes 12 bytes of memory.
_MOST_ENTRIES = 2**25


def _sample(place: int, examples: Examples) -> Sample:
    return Sample(Counter(examples.features.texts[place].tolist())).thinned()


class Text(SparseTerm):
    """A term for each n-gram of `vocabulary`, whose value is its TF-IDF."""

    kind: Literal["text"] = "text"
    column: str
    place: int
    """In `Features.texts`."""
    vocabulary: Vocabulary
    scale: float
    """The usual value of a term, over its IDF."""
    penalty: float = Field(0, ge=0)

    @classmethod
    def fit(cls, schema: Schema, summary: Summary, examples: Parts[Examples]) -> list[Self]:
        terms, columns = [], len(schema.texts)
        for place, column in enumerate(schema.texts):
            sample = examples.total(partial(_sample, place))
            most = min(_MOST_WEIGHTS // len(summary.classes), _MOST_TERMS) // columns
            per_row = _MOST_ENTRIES / (summary.rows * columns)
            vocabulary = Vocabulary.of(sample, max(most, _FEWEST_TERMS // columns), per_row)
            if len(vocabulary.hashes):
                terms.append(cls._of(column, place, vocabulary, sample, examples.held))
        return terms

    @classmethod
    def _of(
        cls, column: str, place: int, vocabulary: Vocabulary, sample: Sample, held: Examples | None
    ) -> Self:
        entries = vocabulary.entries(in_parallel(vocabulary.look_up, sample.postings))
        rows = np.array([sample.rows[text] for text in sample.texts], np.float64)
        sums = entries.to_scipy(len(vocabulary.idf), transposed=True) @ rows
        scale = (sums / vocabulary.idf).sum() / (np.diff(entries.indptr) @ rows)
        mean = (sums / rows.sum()).astype(np.float32)
        term = cls(column=column, place=place, vocabulary=vocabulary, scale=scale, mean=mean)
        if held is not None and not sample.halvings:
            texts, places = held.features.texts[place], dict(zip(sample.texts, count()))
            if len(texts) > len(places):
                entries = entries.take(np.fromiter(map(places.__getitem__, texts), np.intp))
            term._ready.append((texts, entries))
        return term

    @cached_property
    def _ready(self) -> list[tuple[Texts, Entries]]:
        """The training rows as `fit` encoded them, until they are asked for."""
        return []

    @property
    def owners(self) -> list[tuple[str, ...]]:
        return [(self.column,)]

    def encode(self, inputs: Inputs) -> Entries:
        texts = inputs.features.texts[self.place]
        if self._ready and (ready := self._ready.pop())[0] is texts:
            return ready[1]
        return self.vocabulary.encode(texts.tolist())

    @cached_property
    def magnitude(self) -> Floats:
        return self.vocabulary.idf * self.scale

    @property
    def squares(self) -> Floats:
        return self.mean * self.magnitude

    def remembered(self, class_means: Floats) -> Floats:
        """Each class's largest means."""
        if (dropped := self.width - _MOST_REMEMBERED // len(class_means)) > 0:
            least = np.partition(class_means, dropped - 1, axis=1)[:, dropped - 1, None]
            class_means = np.where(class_means > least, class_means, 0)
        return self.rounded(class_means)

    def rounded(self, weights: Floats) -> Floats:
        fits = np.abs(weights).max(initial=0) < 60_000
        return weights.astype(np.float16).astype(np.float64) if fits else weights

    @property
    def own_penalty(self) -> float:
        return self.penalty

    def describe(self) -> list[reports.Term]:
        """None: they are too many, and most have no spelling."""
        return []

    def fits(self, schema: Schema, numbers: list[Source], choices: list[Source]) -> bool:
        hashes, idf = self.vocabulary.hashes, self.vocabulary.idf
        listed = self.width > 0 and hashes.shape == idf.shape == self.mean.shape
        sound = listed and self.scale > 0 and (idf > 0).all() and (np.diff(hashes) > 0).all()
        return bool(sound) and (self.place, self.column) in enumerate(schema.texts)
