"""Newton's method for a sum of hinges over a dense matrix.

The corner is rounded as in `Hinge`, and sharpened as the steps allow. Each row also carries its own
estimate of its slope, which keeps the Hessian honest about rows that are crossing the corner (the
primal-dual method of Chan, Golub and Mulet). About 15 steps then do, and more where the classes
are all but separable.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpotrs, dpstrf

from model_core.arrays import Floats, Indices
from model_core.solvers.descent import cholesky
from model_core.solvers.losses import rounded_size

_MOST_STEPS = 200
_SHARPENING = 4
_SHORTEST_STEP = 1e-12


@dataclass(frozen=True)
class Hinges:
    """Σ cost · max(0, wanted - theta·row) + tilt·theta + Σ penalty/2 · theta²."""

    rows: Floats
    """(Terms + 1) × rows, standardised, with the sign of their class."""
    wanted: Floats
    costs: Floats
    tilt: Floats
    penalty: Floats

    def value(self, theta: Floats, shortfalls: Floats, sizes: Floats) -> float:
        """`sizes` are those of the shortfalls, exact or rounded."""
        hinges = self.costs.dot(shortfalls + sizes)
        return float(self.tilt.dot(theta) + (hinges + theta.dot(self.penalty * theta)) / 2)


@dataclass(slots=True)
class Estimate:
    theta: Floats
    shortfalls: Floats
    duals: Floats
    """From -1 for a row that is clear of the margin to 1 for one that falls short."""
    value: float
    gap: float
    """About how far the value is above the least."""
    sure_gap: float
    """The duality gap, with any slope that no hinge has. Beside a sharp corner every step is
    short, so `gap` can be far too small to stop by."""


def newton_steps(hinges: Hinges, theta: Floats, softness: float) -> Iterator[Estimate]:
    """Ever closer estimates, until the caller has enough or rounding hides any gain."""
    terms, count = hinges.rows.shape
    if terms > count + 1 and not hinges.tilt.any():
        return _steps_among_rows(hinges, theta, softness)
    return _steps(hinges, theta, softness)


def _steps_among_rows(hinges: Hinges, theta: Floats, softness: float) -> Iterator[Estimate]:
    """With fewer rows than terms, seek the weights as a sum of rows, which the best ones are."""
    features, firmness = hinges.rows[:-1], hinges.penalty[:-1]
    coordinates, spanning = _in_own_basis(features / np.sqrt(firmness)[:, None])
    corner, size = np.asfortranarray(coordinates[:, spanning]), len(spanning)
    rows = np.vstack([coordinates, hinges.rows[-1]])
    penalty = np.append(np.ones(size), hinges.penalty[-1])
    smaller = replace(hinges, rows=rows, tilt=np.zeros(size + 1), penalty=penalty)
    start = solve_triangular(corner, (theta[:-1] @ features)[spanning], "T", check_finite=False)
    shares = np.zeros(len(hinges.costs))
    for found in _steps(smaller, np.append(start, theta[-1]), softness):
        shares[spanning] = solve_triangular(corner, found.theta[:-1], check_finite=False)
        yield replace(found, theta=np.append(features @ shares / firmness, found.theta[-1]))


def _in_own_basis(vectors: Floats) -> tuple[Floats, Indices]:
    """The columns in an orthonormal basis, and some that span it, whose part is triangular."""
    factor, pivots, rank, _ = dpstrf((vectors.T @ vectors).T, overwrite_a=True)
    return np.triu(factor[:rank])[:, np.argsort(pivots)], pivots[:rank] - 1


def _steps(hinges: Hinges, theta: Floats, softness: float) -> Iterator[Estimate]:
    rows, halves = hinges.rows, hinges.costs / 2
    level, floor = hinges.tilt - rows.dot(halves), hinges.penalty + 1e-30
    shortfalls = hinges.wanted - theta.dot(rows)
    sizes, scaled = rounded_size(shortfalls, softness), np.empty_like(rows)
    signs = duals = shortfalls / sizes
    value = hinges.value(theta, shortfalls, sizes)
    for _ in range(_MOST_STEPS):
        gradient = level + hinges.penalty * theta - rows.dot(halves * signs)
        bends = (1 - duals * signs) / sizes
        np.multiply(rows, np.sqrt(bends * halves), out=scaled)
        hessian = scaled.dot(scaled.T)
        step = dpotrs(cholesky(hessian, 1e-15 * hessian.diagonal() + floor), -gradient)[0]
        moves, expected = step.dot(rows), -float(gradient.dot(step)) / 2

        length = 1.0
        while length > _SHORTEST_STEP:
            tried, reached = theta + step, shortfalls - moves
            sizes = rounded_size(reached, softness)
            lowered = hinges.value(tried, reached, sizes)
            if lowered <= value - 1e-4 * length * expected + 1e-15 * abs(value):
                break
            length, step, moves = length / 2, step / 2, moves / 2
        else:
            return
        # The slopes at which the whole step's gradient would be zero, and the nearest real ones.
        needed = signs - bends * (moves / length)
        possible = _clipped(needed)
        duals = possible if length == 1 else _clipped(signs - bends * moves)
        theta, shortfalls, value = tried, reached, lowered

        exact, signs = np.abs(shortfalls), shortfalls / sizes
        # What the rounding would still cost at its own optimum.
        blur = max(float(halves.dot(exact - shortfalls * signs)), 0)
        beyond = float(halves.dot(np.abs(needed - possible)))
        sure_gap = float(halves.dot(exact - shortfalls * possible)) + beyond + expected
        exact_value = hinges.value(theta, shortfalls, exact)
        yield Estimate(theta, shortfalls, possible, exact_value, blur + expected, sure_gap)
        # Sharpened while the rounded optimum is still far off, the steps would never get there.
        if expected <= blur and beyond <= 100 * blur:
            softness /= _SHARPENING
            sizes = rounded_size(shortfalls, softness)
            signs, value = shortfalls / sizes, hinges.value(theta, shortfalls, sizes)


def _clipped(slopes: Floats) -> Floats:
    return np.minimum(np.maximum(slopes, -1), 1)  # Several times as quick as `np.clip`.
