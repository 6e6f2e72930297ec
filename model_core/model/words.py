"""Text in the caller's terms: the words behind a row's score, and those that speak for a class."""

from collections.abc import Iterator, Sequence

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Features
from model_core.model.layer import Layer
from model_core.options import Label
from model_core.reports import TellingWords, Word
from model_core.terms.kinds.text import Text

_MOST_WORDS = 10


def row_words(layer: Layer, features: Features, chosen: Indices) -> list[list[Word]] | None:
    """For each row, the words that move the score of its chosen class most."""
    texts = layer.encoding.of_kind(Text)
    if not texts:
        return None

    def of_row(row: int, unit: int) -> list[Word]:
        found = [
            (-abs(weight), term.column, word, weight)
            for term, span in texts
            for word, weight in term.vocabulary.word_shares(
                features.texts[term.place][row], layer.folded.weights[unit, span]
            ).items()
        ]
        strongest = sorted(found)[:_MOST_WORDS]
        return [Word(column=c, word=word, weight=w) for _, c, word, w in strongest if w]

    units = chosen if layer.positive is None else np.zeros_like(chosen)
    return [of_row(row, unit) for row, unit in enumerate(units.tolist())]


def telling_words(layer: Layer, classes: Sequence[Label]) -> Iterator[TellingWords]:
    for term, span in layer.encoding.of_kind(Text):
        words = term.vocabulary.words
        strengths = _strengths(term, layer.folded.weights[:, span])
        if layer.positive is not None:
            strengths = strengths * np.where(np.arange(2) == layer.positive, 1, -1)[:, None]
        for label, own in zip(classes, strengths, strict=True):
            top = np.argsort(-own, kind="stable")[:_MOST_WORDS].tolist()
            yield TellingWords(
                column=term.column, label=label, words=[words[at] for at in top if own[at] > 0]
            )


def _strengths(term: Text, weights: Floats) -> Floats:
    """Units × words: the score of each word by itself, counting for more if it is common."""
    vocabulary = term.vocabulary
    if not vocabulary.words:
        return weights[:, :0]
    commonness = 1 + vocabulary.idf.max() - vocabulary.idf[vocabulary.word_terms]
    scores = vocabulary.encode(vocabulary.words).scores(weights)
    return np.asarray(scores * np.sqrt(commonness))
