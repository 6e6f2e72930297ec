"""Minimise a smooth convex function.

Each direction is L-BFGS's, built on a factored Hessian that is renewed when progress slows and
the steps since have paid for it. Where Hessians are cheap this is Newton's method; where they are
expensive or only diagonal, it is quasi-Newton.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy
from scipy.linalg.lapack import dpotrf, dpotrs

from model_core.arrays import Floats

_MEMORY, _MEMORY_CELLS = 20, 2**21
MOST_STEPS = 1000
# A step that leaves more than this share of the expected gain is slow.
_SLOW = 0.2


class Hessian(NamedTuple):
    blocks: Floats
    """Square blocks along the diagonal, stacked. They may be an estimate."""
    patience: float = 0
    """The steps to take with it before another is worth its cost."""
    centred: int = 0
    """A number of units whose steps add up to zero. Softmax's do, which blocks alone would miss."""
    guessed: bool = False
    """Whether it is good for steps, but not for judging that no more are needed."""


@dataclass(slots=True)
class Point:
    theta: Floats
    value: float
    gradient: Floats
    hessian: Callable[[], Hessian]


class _Curvature:
    """Divides by a Hessian with `damping` added to its diagonal."""

    def __init__(self, hessian: Hessian, damping: float) -> None:
        blocks, self.centred = hessian.blocks, hessian.centred
        diagonal = np.einsum("kii->ki", blocks)
        # A flat direction, such as all the softmax biases together, has no gradient either.
        floor = 1e-12 * diagonal + (1e-16 * diagonal.max() + 1e-30 + damping)
        self.damping, self.diagonal = damping, diagonal + floor
        self.factors = [] if blocks.shape[1] == 1 else list(map(cholesky, blocks, floor))

    def divide(self, vector: Floats) -> Floats:
        if self.factors:
            pieces = zip(self.factors, vector.reshape(self.diagonal.shape), strict=True)
            vector = np.concatenate([dpotrs(factor, piece)[0] for factor, piece in pieces])
        else:
            vector = vector / self.diagonal.reshape(-1)
        if self.centred:
            units = vector.reshape(self.centred, -1)
            units -= units.mean(axis=0)
        return vector


def cholesky(block: Floats, floor: Floats) -> Floats:
    """The factor for LAPACK's `dpotrs`, with `floor` on the diagonal; more, if it needs more."""
    for _ in range(12):
        raised = block.copy()
        raised.reshape(-1)[:: len(block) + 1] += floor
        factor, failed = dpotrf(raised.T, clean=False, overwrite_a=True)
        if not failed:
            return np.asarray(factor)
        floor = floor * 100
    return np.eye(len(block))


class Descent(NamedTuple):
    point: Point
    values: list[float]
    converged: bool
    hessian: Hessian
    """The last one used."""


def descend(
    evaluate: Callable[[Floats], Point],
    start: Floats,
    tolerance: float,
    hessian: Hessian | None = None,
    watch: Callable[[float], None] | None = None,
    gap: Callable[[Point], float] | None = None,
    negligible: float = 0,
    most_steps: int = MOST_STEPS,
) -> Descent:
    """Step until the gain still expected is `negligible`, or under `tolerance` × the value.

    That gain is an estimate. `gap` is a bound on it, which must then be as small.
    """
    point, age = evaluate(start), 0 if hessian is None else 1
    hessian = hessian or point.hessian()
    pairs: deque[tuple[Floats, Floats, float]] = deque(
        maxlen=min(max(_MEMORY_CELLS // len(point.theta), 2), _MEMORY)
    )
    curvature, values = None, list[float]()
    expected, length, caution = np.inf, 1.0, 0.0
    for _ in range(most_steps):
        # Where a rare value is all but separable the Hessian vanishes, and a plain Newton step
        # is huge. Once one has overshot, this bounds the next by 1 / caution.
        damping = caution * math.sqrt(point.gradient @ point.gradient)
        if curvature is None or not curvature.damping / 10 <= damping <= 2 * curvature.damping:
            curvature = _Curvature(hessian, damping)
        direction = _direction(point.gradient, pairs, curvature)
        before, expected = expected, -float(point.gradient @ direction) / 2
        enough = max(tolerance * point.value, negligible) + 1e-14
        slow = length < 1 or (expected > _SLOW * before and expected > enough)
        if (slow and age > hessian.patience) or (hessian.guessed and expected <= enough):
            hessian, age = point.hessian(), 0
            curvature = _Curvature(hessian, damping)
            if curvature.factors:  # A diagonal does not replace what the steps have shown.
                pairs.clear()
            direction = _direction(point.gradient, pairs, curvature)
            expected = -float(point.gradient @ direction) / 2
        if expected <= enough and (gap is None or gap(point) <= enough):
            return Descent(point, values, True, hessian)
        reached, length = _search_line(evaluate, point, direction)
        if reached is point:
            if age == 0:
                # Rounding hides any further gain.
                return Descent(point, values, expected <= 1e-6 * point.value + 1e-10, hessian)
            hessian, curvature, age, length = point.hessian(), None, 0, 1.0
            pairs.clear()
            continue
        caution = caution / 3 if length >= 1 else min(max(caution * 4, 0.5), 10)
        step, change = reached.theta - point.theta, reached.gradient - point.gradient
        if (product := float(step @ change)) > 0:
            pairs.append((step, change, 1 / product))
        point, age = reached, age + 1
        values.append(point.value)
        if watch:
            watch(point.value)
    return Descent(point, values, False, hessian)


def _direction(
    gradient: Floats, pairs: deque[tuple[Floats, Floats, float]], curvature: _Curvature
) -> Floats:
    direction, shares = -gradient, []
    for step, change, inverse in reversed(pairs):
        shares.append(inverse * float(step @ direction))
        direction = daxpy(change, direction, a=-shares[-1])
    direction = curvature.divide(direction)
    if pairs and len(curvature.diagonal) > 1:
        # A Hessian with parts left out has the right shape at best, so take its size from a step.
        _, change, inverse = pairs[-1]
        direction /= inverse * float(change @ curvature.divide(change))
    for (step, change, inverse), share in zip(pairs, reversed(shares), strict=True):
        direction = daxpy(step, direction, a=share - inverse * float(change @ direction))
    return direction


def _search_line(
    evaluate: Callable[[Floats], Point], point: Point, direction: Floats
) -> tuple[Point, float]:
    """A lower point along `direction` where the slope has eased, or `point` if there is none."""
    first_slope = float(point.gradient @ direction)
    low, low_slope, best = 0.0, first_slope, point
    high, high_slope, high_value = np.inf, np.nan, np.nan
    length = 1.0
    for _ in range(40):
        trial = evaluate(daxpy(direction, point.theta.copy(), a=length))
        slope = float(trial.gradient @ direction)
        lower = trial.value < min(point.value + 1e-4 * length * first_slope, best.value)
        # Near the optimum, rounding hides a gain from the value but not from the slope.
        level = trial.value <= point.value * (1 + 1e-14) and abs(slope) < -0.1 * first_slope
        if level or (lower and slope >= 0.8 * first_slope):
            return trial, length
        if lower:
            low, low_slope, best = length, slope, trial
        else:
            high, high_slope, high_value = length, slope, trial.value
        if high == np.inf:
            length *= 4
            continue
        span = high - low
        if -low_slope * span < 1e-15 * abs(point.value):
            break
        # Where the two ends' tangents meet: right for a parabola, and for a corner too.
        bend = (high_slope - low_slope) * span
        meet = (best.value - high_value + high_slope * span) / bend if bend > 0 else 0.0
        length = low + span * (min(max(meet, 1e-3), 0.6) if np.isfinite(meet) else 1e-3)
    return best, low
