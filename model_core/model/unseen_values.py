"""Warnings about categories and missing values that training never saw."""

import numpy as np

from model_core.columns.examples import Features
from model_core.columns.schema import Schema
from model_core.errors import Notice
from model_core.spelling.words import abridge, listing, quote
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Matrix

_MOST_COLUMNS = 8


def unseen_values(
    encoding: Encoding, schema: Schema, features: Features, matrix: Matrix
) -> list[Notice]:
    gaps, new = [], []
    if not features.complete:
        missing = np.flatnonzero(np.isnan(features.numbers).any(axis=0)).tolist()
        gaps = [schema.numeric[column] for column in sorted({*missing} - {*encoding.gaps})]
    other = matrix.term_indices == encoding.others
    for place in np.flatnonzero(other.any(axis=0)).tolist() if np.count_nonzero(other) else ():
        vocabulary, column = encoding.vocabularies[place], features.categories[place]
        name, codes = schema.categorical[place], np.unique(column.codes).tolist()
        if codes[0] < 0 and not vocabulary.saw_missing:
            gaps.append(name)
        values = (column.values[code] for code in codes if code >= 0)
        if unseen := listing((value for value in values if vocabulary.is_new(value)), 3):
            new.append(f"{quote(name)} ({unseen})")
    notices = []
    if gaps:
        message = f"Training saw no missing value in {listing(gaps)}; they were imputed."
        notices.append(Notice(code="unseen_missing", message=message))
    if new:
        columns = abridge(new, _MOST_COLUMNS)
        message = f"Categories that training never saw count as rare ones: {columns}."
        notices.append(Notice(code="unseen_category", message=message))
    return notices
