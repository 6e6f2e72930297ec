"""Summarizing the training rows, so that later rows can be checked for drift."""

import numpy as np

from model_core.arrays import Floats
from model_core.columns.dataset import Dataset
from model_core.columns.examples import Examples, Features
from model_core.columns.samples import sample_features
from model_core.model.contents import Contents
from model_core.model.distributions import (
    EDGES,
    MOST_CATEGORIES,
    Binning,
    Distributions,
    category_terms,
    count_probabilities,
    measurements,
    row_cost,
)
from model_core.model.layer import Layer
from model_core.parts import Parts
from model_core.terms.encoding import Encoding

_SAMPLE_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 2**15, 500, 5000
# A bin of fewer rows would give them away, and its share would be mostly noise.
_BIN_ROWS = 5


def score_histogram(layer: Layer, examples: Parts[Examples], rows: int) -> Floats:
    return _scores(layer, _sample(layer, examples, rows))


def summarize(
    layer: Layer,
    dataset: Dataset,
    held_out_scores: Floats | None,
    base: Contents | None,
) -> Distributions | None:
    """A model that goes on from `base` keeps its bins, and has no summary if that has none."""
    earlier = base.distributions if base else None
    if base and not earlier:
        return None
    rows = int(dataset.counts.sum())
    sample = _sample(layer, dataset.parts, rows)
    binning = earlier.binning if earlier else _binning(layer.encoding, sample)
    counts = binning.count(layer.encoding, sample, np.ones(len(sample)))
    scores, size = _scores(layer, sample), float(len(sample))
    if base and earlier:
        share = rows / (rows + float(base.profile.counts.sum()))
        old, new = (1 - share) / earlier.rows, share / size
        size, held_out_scores = 1 / (old * (1 - share) + new * share), None
        counts = size * (old * earlier.counts + new * counts)
        scores = size * (old * earlier.fitted_scores + new * scores)
    return Distributions(
        binning=binning,
        counts=counts,
        fitted_scores=scores,
        held_out_scores=held_out_scores,
        rows=size,
    )


def _sample(layer: Layer, examples: Parts[Examples], rows: int) -> Features:
    size = _SAMPLE_CELLS // max(row_cost(layer.encoding), layer.classes)
    return sample_features(examples, rows, min(max(size, _FEWEST_SAMPLED), _MOST_SAMPLED), 0)


@np.errstate(all="ignore")
def _scores(layer: Layer, sample: Features) -> Floats:
    probabilities = layer.probabilities(layer.scores(layer.encoding.encode(sample)))
    return count_probabilities(layer, probabilities, np.ones(len(sample)))


def _binning(encoding: Encoding, sample: Features) -> Binning:
    kept = [
        np.count_nonzero(term.mean[: len(term.values)] * len(sample) > _BIN_ROWS - 0.5)
        for term in category_terms(encoding)
    ]
    limited = np.minimum(np.array(kept, np.intp), MOST_CATEGORIES)
    return Binning(edges=_edges(measurements(sample)), kept=limited)


@np.errstate(all="ignore")
def _edges(numbers: Floats) -> Floats:
    """Each column's least value, deciles and greatest value, rounded so that they are no cells."""
    ordered = np.array(numbers.T, order="C")
    ordered.sort()  # NaN comes last.
    present = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]
    bins = np.clip(present // _BIN_ROWS, 1, EDGES - 1)
    places = np.minimum(np.arange(EDGES), bins) * (present - 1).clip(0) // bins
    quantiles = np.nan_to_num(np.take_along_axis(ordered, places, axis=1))

    # Round to a power of ten that is well below the distance to the nearest other quantile.
    gaps = np.abs(quantiles[:, :, None] - quantiles[:, None, :])
    nearest = np.where(gaps > 0, gaps, np.inf).min(axis=2)
    nearest = np.where(np.isinf(nearest), np.abs(quantiles) + (quantiles == 0), nearest)
    power = np.floor(np.log10(np.maximum(nearest, 1e-11 * np.abs(quantiles)) / 4)).clip(-300, 300)
    up, down = 10 ** np.maximum(-power, 0), 10 ** np.maximum(power, 0)
    steps = np.ceil(quantiles * up / down)

    # The lowest edge lies below its value. So does the first of a run of equal quantiles, which
    # gives a common value a bin of its own.
    repeats = quantiles[:, 1:] == quantiles[:, :-1]
    steps[:, 0] -= 1
    steps[:, 1:-1] -= repeats[:, 1:] & ~repeats[:, :-1]
    return np.sort(np.nan_to_num(steps * down / up))
