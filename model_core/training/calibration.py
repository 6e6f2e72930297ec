"""Fit the map from scores to probabilities that match the true class rates."""

from functools import partial

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.model.layer import Calibration
from model_core.solvers.descent import Hessian, Point, descend
from model_core.solvers.losses import Criterion, SmoothLoss, Softmax

# Per standard deviation of the score. A flat or falling map would undo the threshold's meaning.
_LEAST_SLOPE = 1e-3
# Keep the map finite where the rows are separable or a class has none; worth far less than a row.
_RIDGE = 0.02


def calibrate(
    scores: Floats, labels: Indices, weights: Floats, positive: int | None
) -> Calibration:
    """One line for each unit, by maximum likelihood. `scores` are units × rows."""
    units = len(scores)
    centre, spread = scores.mean(axis=1), scores.std(axis=1)
    spread = np.where(spread > 1e-12 * np.abs(centre) + 1e-100, spread, 1)
    standard = (scores - centre[:, None]) / spread[:, None]
    loss = _log_loss(positive)
    anchor = np.repeat([1.0, 0.0], units)
    # A start at the class rates saves a third of the steps where a class is rare.
    masses = np.bincount(labels, weights, max(units, 2)) + _RIDGE
    rates = masses[slice(None) if positive is None else [positive]] / masses.sum()
    start = np.append(np.full(units, 2.0), np.log(rates / (1 - rates)))
    fit = partial(_fit_lines, loss, standard, labels, weights, anchor)
    lines = fit(np.full(2 * units, _RIDGE), start)
    if (flat := lines[:units] < _LEAST_SLOPE).any():
        anchor[:units][flat] = _LEAST_SLOPE
        ridge = np.append(np.where(flat, 1e6 * weights.sum(), _RIDGE), np.full(units, _RIDGE))
        lines = fit(ridge, anchor)
    slope = np.maximum(lines[:units], _LEAST_SLOPE) / spread
    return Calibration(slope=slope, intercept=lines[units:] - slope * centre)


def temper(scores: Floats, labels: Indices, weights: Floats, positive: int | None) -> Calibration:
    """One slope for all units and no intercept: less sure of itself, but of the same classes."""
    loss, low, high = _log_loss(positive), _LEAST_SLOPE, 1.0
    for _ in range(12):
        slope = float(np.sqrt(low * high))
        rising = ((loss.evaluate(scores * slope, labels)[1] * scores) @ weights).sum() > 0
        low, high = (low, slope) if rising else (slope, high)
    return Calibration(slope=np.full(len(scores), high), intercept=np.zeros(len(scores)))


def _log_loss(positive: int | None) -> SmoothLoss:
    units = np.array([] if positive is None else [positive])
    return Criterion("logistic", positive is None, units, 2).smooth()


def _fit_lines(
    loss: SmoothLoss,
    scores: Floats,
    labels: Indices,
    weights: Floats,
    anchor: Floats,
    ridge: Floats,
    start: Floats,
) -> Floats:
    """The slopes, then the intercepts."""
    units, weighted, roots = len(scores), scores * weights, np.sqrt(weights)

    def evaluate(lines: Floats) -> Point:
        logits = scores * lines[:units, None]
        logits += lines[units:, None]
        values, slopes = loss.evaluate(logits, labels)
        gradient = np.concatenate([np.vecdot(slopes, weighted), slopes @ weights])
        offset = lines - anchor

        def hessian() -> Hessian:
            whole = np.zeros((2 * units, 2 * units))
            if isinstance(loss, Softmax):
                both = np.empty((2 * units, len(labels)))
                np.multiply(loss.probabilities(slopes, labels), roots, out=both[units:])
                np.multiply(both[units:], scores, out=both[:units])
                whole -= both @ both.T
            second = loss.curvature(slopes)
            plain, mixed = second @ weights, np.vecdot(second, weighted)
            second *= scores
            np.fill_diagonal(whole, np.concatenate([np.vecdot(second, weighted), plain]) + ridge)
            np.fill_diagonal(whole[units:], mixed)
            np.fill_diagonal(whole[:, units:], mixed)
            return Hessian(whole[None], units // 10)

        value = float(values @ weights + ridge @ offset**2 / 2)
        return Point(lines, value, gradient + ridge * offset, hessian)

    return descend(evaluate, start, tolerance=1e-5).point.theta
