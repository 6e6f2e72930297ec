"""Text in the caller's terms: the words behind a row's score, and those that speak for a class."""

from typing import Any

import numpy as np

from model_core.arrays import Indices
from model_core.columns.examples import Features
from model_core.model.layer import Layer
from model_core.terms.kinds.text import Text

_MOST_WORDS = 10


def row_words(layer: Layer, features: Features, chosen: Indices) -> list[list[dict[str, Any]]]:
    """For each row, the fields of each `Word` that moves its score most."""
    texts, weights = layer.encoding.of_kind(Text), layer.folded.weights

    def of_row(row: int, unit: int) -> list[dict[str, Any]]:
        found = []
        for term, span in texts:
            shares = term.vocabulary.word_shares(
                features.texts[term.place][row], weights[unit, span]
            )
            found += [(-abs(share), term.column, word, share) for word, share in shares.items()]
        strongest = sorted(found)[:_MOST_WORDS]
        return [{"column": c, "word": word, "weight": w} for _, c, word, w in strongest if w]

    return [of_row(row, unit) for row, unit in enumerate(layer.units_of(chosen).tolist())]


def telling_words(layer: Layer) -> dict[str, list[list[str]]]:
    """By column, for each class: the words that score most for it alone, favouring common ones."""
    found = {}
    for term, span in layer.encoding.of_kind(Text):
        vocabulary, words = term.vocabulary, term.vocabulary.words
        if not words:
            continue
        commonness = 1 + vocabulary.idf.max() - vocabulary.idf[vocabulary.word_terms]
        scores = vocabulary.encode(words).scores(layer.folded.weights[:, span])
        scores *= np.sqrt(commonness)
        if layer.positive is not None:
            scores = scores * np.where(np.arange(2) == layer.positive, 1, -1)[:, None]
        tops = [np.argsort(-own)[: min(_MOST_WORDS, np.count_nonzero(own > 0))] for own in scores]
        found[term.column] = [[words[place] for place in top.tolist()] for top in tops]
    return found
