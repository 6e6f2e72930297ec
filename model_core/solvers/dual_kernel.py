"""One epoch of dual coordinate ascent, compiled.

A row's dual variables are probabilities of the classes, and the weights hold the row in proportion
to how far those are from its label. With one unit there are two: its own class, then the rest.
Its reach is how far it moves its own scores, for each unit by which its duals change.
"""

import math
from typing import Any

import numpy as np

from model_core.compiling import compiled

# A row that would move its own scores by less than this counts as solved.
_LEAST_MOVE = 1e-3


@compiled
def _omega(x: float) -> float:
    """Wright's function: the w for which w + log w = x."""
    if x < -5:
        small = math.exp(x)
        return small - small * small
    soft = x if x > 20 else math.log1p(math.exp(x))
    w = soft * (1 - math.log1p(soft) / (2 + soft))  # Winitzki's estimate, then a Newton step.
    return w * (1 + x - math.log(w)) / (1 + w)


@compiled
def _softmax_step(scores: Any, label: int, old: Any, reach: float, new: Any) -> tuple[float, float]:
    """Solve new = softmax(scores + reach · (old - new)). Gives the row's loss and duality gap."""
    top, total, slope, gap = scores[label], 0.0, 1.0, 0.0
    for score in scores:
        top = max(top, score)
    for score in scores:
        total += math.exp(score - top)
    level = top + math.log(total)
    for k in range(len(new)):
        if old[k] > 1e-9:
            gap += old[k] * (math.log(old[k]) - scores[k] + level)
    shift = math.log(reach) - level
    for _ in range(50):  # Newton's method, on a sum that is convex and rising.
        total, slope = 0.0, 0.0
        for k in range(len(new)):
            new[k] = _omega(scores[k] + reach * old[k] + shift)
            total += new[k]
            slope += new[k] / (1 + new[k])
        if abs(total - reach) < 0.02 * slope:
            break
        shift -= (total - reach) / slope
    for k in range(len(new)):  # The last step is linear, and brings the sum to exactly 1.
        new[k] *= (1 - (total - reach) / slope / (1 + new[k])) / reach
    return level - scores[label], gap


@compiled
def _hinge_step(scores: Any, label: int, old: Any, reach: float, new: Any) -> tuple[float, float]:
    sign = 1 - 2 * label
    new[0] = min(max(old[0] + (scores[0] - sign) / (2 * reach), 0.0), 1.0)
    new[1] = 1 - new[0]
    short = 1 - sign * scores[0]
    return max(short, 0.0), max(short, 0.0) - old[1 - label] * short


@compiled
def _add_scores(indices: Any, values: Any, weights: Any, units: int, scores: Any) -> None:
    if units == 1:
        total = 0.0
        for at in range(len(indices)):
            total += values[at] * weights[np.uint32(indices[at]), 0]
        scores[0] += total
        return
    for at in range(len(indices)):
        value, term = np.float32(values[at]), np.uint32(indices[at])
        for unit in range(units):
            scores[unit] += value * weights[term, unit]


@compiled
def _move(indices: Any, values: Any, step_sizes: Any, steps: Any, weights: Any) -> None:
    if len(steps) == 1:
        step = steps[0]
        for at in range(len(indices)):
            term = np.uint32(indices[at])
            weights[term, 0] += step * values[at] * step_sizes[term]
        return
    for at in range(len(indices)):
        term = np.uint32(indices[at])
        size = np.float32(values[at]) * step_sizes[term]
        for unit in range(len(steps)):
            weights[term, unit] += size * steps[unit]


def _epoch(
    order: Any, rows: Any, hinge: bool, step_sizes: Any, reaches: Any, duals: Any, weights: Any
) -> tuple[float, float]:
    """The sums of the rows' losses and duality gaps. `weights` are terms × units."""
    indptr, indices, values, places, cells, labels, masses = rows
    units, classes = weights.shape[1], duals.shape[1]
    scores, steps = np.zeros(classes, np.float32), np.zeros(units, np.float32)
    new, losses, gaps = np.zeros(classes), 0.0, 0.0
    for row in order:
        own, old = slice(indptr[row], indptr[row + 1]), duals[row]
        if reaches[row] == 0:
            for at in range(own.start, own.stop):
                reaches[row] += values[at] ** 2 * step_sizes[indices[at]]
            for at in range(cells.shape[1]):
                reaches[row] += cells[row, at] ** 2 * step_sizes[places[row, at]]
        scores[:] = 0
        _add_scores(indices[own], values[own], weights, units, scores)
        _add_scores(places[row], cells[row], weights, units, scores)
        reach = masses[row] * reaches[row] * units / classes
        if hinge:
            loss, gap = _hinge_step(scores, labels[row], old, reach, new)
        else:
            loss, gap = _softmax_step(scores, labels[row], old, reach, new)
        losses, most = losses + masses[row] * loss, 0.0
        for unit in range(units):
            steps[unit] = masses[row] * (old[unit] - new[unit])
            most = max(most, abs(old[unit] - new[unit]))
        if most * max(reach, 10) > _LEAST_MOVE:
            gaps += masses[row] * gap
            for k in range(classes):
                old[k] = new[k]
            _move(indices[own], values[own], step_sizes, steps, weights)
            _move(places[row], cells[row], step_sizes, steps, weights)
    return losses, gaps


_ROWS = "Tuple((i8[::1], i4[::1], f8[::1], i4[:, ::1], f4[:, ::1], i8[::1], f8[::1]))"
run_epoch = compiled(
    _epoch, f"UniTuple(f8, 2)(i8[::1], {_ROWS}, b1, f4[::1], f8[::1], f4[:, ::1], f4[:, ::1])"
)
