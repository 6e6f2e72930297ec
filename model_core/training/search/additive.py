"""The terms of an additive model: segments of numbers, and whole numbers read as codes."""

from collections.abc import Container
from dataclasses import replace
from itertools import pairwise

import numpy as np

from model_core.arrays import Floats
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.codes import NumberCodes
from model_core.terms.kinds.segments import Segments
from model_core.terms.matrix import Block
from model_core.terms.term import Source, Term
from model_core.training.search.binning import Lanes, best_gains, quantile_cuts, residual_lanes

_SEGMENTS, _MOST_SEGMENTED = 6, 40
_MOST_CODED, _MOST_CODES, _FEWEST_ROWS = 20, 5000, 3
# These choices see the rows that later judge them, so they take evidence that noise does not give.
_SURE_GAIN, _SURE_DEVIATIONS = 25, 5


def add_additive_terms(
    encoding: Encoding, sample: Block, classes: int, room: int, monotone: Container[str]
) -> tuple[Encoding, Block]:
    """With the further terms, which take at most `room` more cells a row.

    A `monotone` column is never read as codes.
    """
    inputs, sources = encoding.inputs_of(sample.matrix), encoding.plain_sources
    columns, weights = inputs.numbers.T[[s.place for s in sources]], sample.row_weights()
    rates = np.bincount(sample.labels, weights, classes) / weights.sum()
    lanes = residual_lanes(rates[:, None].repeat(len(sample), 1), sample.labels, weights)

    pairs = zip(sources, columns, strict=True)
    found = (
        _codes(source, values, lanes) for source, values in pairs if source.name not in monotone
    )
    terms: list[Term] = [codes for codes in found if codes]
    del terms[max(min(_MOST_CODED, room), 0) :]
    most = max(min(_MOST_SEGMENTED, (room - len(terms)) // _SEGMENTS), 0)
    segmented = np.arange(len(sources))
    if len(sources) > most:
        gains = best_gains(columns, lanes)
        segmented = np.sort(np.argsort(-gains)[: min(most, int((gains > _SURE_GAIN).sum()))])
    ranges = [(sources[place], *ends) for place in segmented for ends in _ranges(columns[place])]
    if ranges:
        terms.append(Segments.of(ranges, inputs.numbers))
    if not terms:
        return encoding, sample
    wider = encoding.with_terms(*terms)
    return wider, replace(sample, matrix=wider.extend(encoding, sample.matrix))


def _ranges(values: Floats) -> list[tuple[float, float]]:
    knots = quantile_cuts(values, _SEGMENTS).tolist()
    return list(pairwise([values.min(), *knots, values.max()])) if len(knots) > 1 else []


def _codes(source: Source, values: Floats, lanes: Lanes) -> NumberCodes | None:
    """Codes are whole numbers whose class rates differ as much between neighbours as overall."""
    if np.count_nonzero(values[:100] % 1) > 50:  # The others may be imputed.
        return None
    distinct, which, rows = np.unique(values, return_inverse=True, return_counts=True)
    kept = (rows >= _FEWEST_ROWS) & (distinct % 1 == 0)
    if kept.sum() < 5 or rows[kept].sum() < len(values) / 2:
        return None
    variance, residual = (np.bincount(which, lanes[:, lane])[kept] for lane in (0, 1))
    variance += 1e-9
    overall = np.mean(residual**2 / variance) - 1
    jumps = np.diff(residual / variance) ** 2 / (1 / variance[1:] + 1 / variance[:-1])
    # Under noise each jump has a mean of 1, and a spread that is wider with few rows of a class.
    error = np.sqrt((3 + np.mean(1 / variance)) / len(jumps))
    excess = jumps.mean() - 1
    # A trend with slight jumps is served better by cuts.
    if excess < max(_SURE_DEVIATIONS * error, (0.2 if excess > 3 else 0.6) * overall):
        return None
    listed = np.sort(np.argsort(-rows * kept, kind="stable")[: min(kept.sum(), _MOST_CODES)])
    mean = np.append(rows[listed], len(values) - rows[listed].sum()) / len(values)
    return NumberCodes(source=source, values=distinct[listed], mean=mean)
