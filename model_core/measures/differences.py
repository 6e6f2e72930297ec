"""95% intervals for how two models differ on the same rows."""

import numpy as np
from numpy.typing import NDArray

from model_core.arrays import Floats, Indices
from model_core.measures.counts import Counts
from model_core.measures.intervals import Z, variance_of_sum
from model_core.reports import Difference

Calls = tuple[Indices, int | None]
"""A model's predictions, and its positive class."""

_RESAMPLES = 2000
_MOST_DRAWS = 2 * 10**7


def count_differences(
    truth: Indices,
    first: Calls,
    second: Calls,
    classes: int,
    weights: Floats | None,
    costs: Floats | None,
    are_counts: bool = False,
) -> dict[str, Difference]:
    """By the bootstrap. Rows with the same three labels are alike, so their counts are drawn.

    With `are_counts`, each of `weights` is a number of such rows.
    """
    from scipy.sparse import csr_array

    triples = (truth * classes + first[0]) * classes + second[0]
    if weights is None:
        kinds, masses = np.unique(triples, return_counts=True)
    else:
        kinds, places = np.unique(triples, return_inverse=True)
        masses = np.bincount(places, weights)
    squares = masses if weights is None or are_counts else np.bincount(places, weights**2)
    rows = masses * (masses / squares)  # Kish's effective number.
    truths, firsts, seconds = np.unravel_index(kinds, (classes,) * 3)
    resamples = int(np.clip(_MOST_DRAWS // len(kinds), 200, _RESAMPLES))
    drawn = np.random.default_rng(0).multinomial(round(rows.sum()), rows / rows.sum(), resamples)
    drawn = np.vstack([masses, drawn * (squares / masses)])

    def by_class(labels: Indices, counted: NDArray[np.bool_] | bool = True) -> Floats:
        cells = (np.ones(len(kinds)) * counted, (np.arange(len(kinds)), labels))
        return np.asarray(drawn @ csr_array(cells, shape=(len(kinds), classes)))

    ours, theirs = (
        Counts(by_class(truths, calls == truths), by_class(truths), by_class(calls)).headline(
            positive, costs
        )
        for calls, positive in ((firsts, first[1]), (seconds, second[1]))
    )
    gaps = {name: ours[name] - theirs[name] for name in ours}
    return {name: _around(gap[0], gap[1:].std()) for name, gap in gaps.items()}


def paired_difference(value: float, influences: Floats, weights: Floats | None) -> Difference:
    """From how far each row pulls the difference, scaled as the terms of a mean are."""
    mass = len(influences) if weights is None else weights.sum()
    return _around(value, np.sqrt(variance_of_sum(influences, weights)) / mass)


def _around(value: float, error: float) -> Difference:
    return Difference(value=value, interval=(value - Z * error, value + Z * error))


def ranking_influences(
    probabilities: Floats, members: NDArray[np.bool_], weights: Floats
) -> Floats:
    """Each row's pull on ROC AUC (DeLong's), and on average precision."""
    _, levels = np.unique(-probabilities, return_inverse=True)
    gains, costs = np.bincount(levels, members * weights), np.bincount(levels, ~members * weights)
    hits, alarms = np.cumsum(gains), np.cumsum(costs)
    positives, negatives, calls = hits[-1], alarms[-1], hits + alarms
    beats, loses_to = 1 - (alarms - costs / 2) / negatives, (hits - gains / 2) / positives
    auc, precision = gains @ beats / positives, hits / calls
    on_auc = np.where(
        members, (beats - auc)[levels] / positives, (loses_to - auc)[levels] / negatives
    )
    # A row also changes the precision at every threshold below its own.
    lifts, drags = (np.cumsum((gains * side / calls**2)[::-1])[::-1] for side in (alarms, hits))
    own = precision - gains @ precision / positives + lifts
    on_precision = np.where(members, own[levels], -drags[levels]) / positives
    return np.array([on_auc, on_precision], np.float64) * float(weights.sum())
