"""What a solver is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.parts import Parts
from model_core.solvers.losses import Criterion
from model_core.terms.matrix import Block


@dataclass(frozen=True)
class Scaling:
    """Standardised term = (term - centre) · factor.

    The rows are never rescaled: the weights are. Solvers work on `theta`, units × (terms + 1),
    the standardised terms' weights followed by the bias.
    """

    centre: Floats
    factor: Floats
    rarity: Floats
    """One over the share of rows that have each category; 0 for a numeric term."""

    def to_weights(self, theta: Floats) -> tuple[Floats, Floats]:
        weights = theta[:, :-1] * self.factor
        return weights, theta[:, -1] - weights @ self.centre

    def standardise(self, sums: Floats) -> Floats:
        """Turn sums of rows, with their count last, into those of standardised rows, in place."""
        sums[:, :-1] -= sums[:, -1:] * self.centre
        sums[:, :-1] *= self.factor
        return sums

    def to_theta(self, weights: Floats, bias: Floats) -> Floats:
        scaled = np.divide(weights, self.factor, np.zeros_like(weights), where=self.factor > 0)
        return np.column_stack([scaled, bias + weights @ self.centre])


@dataclass(frozen=True)
class Problem:
    """Minimise the weighted mean loss + Σ penalty/2 · (theta - anchor)²."""

    blocks: Parts[Block]
    counts: Indices
    """The rows of each class."""
    masses: Floats
    """The weight of each class's rows."""
    scaling: Scaling
    criterion: Criterion
    penalty: Floats
    anchor: Floats
    seed: int

    @cached_property
    def rows(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def mass(self) -> float:
        return float(self.masses.sum())

    def of_unit(self, unit: int) -> "Problem":
        own = slice(unit, unit + 1)
        criterion = replace(self.criterion, units=self.criterion.units[own])
        return replace(
            self, criterion=criterion, penalty=self.penalty[own], anchor=self.anchor[own]
        )


@dataclass(frozen=True)
class Solution:
    scaling: Scaling
    theta: Floats
    losses: list[float]
    """The objective after each iteration or epoch."""
    converged: bool
    chosen: dict[str, float] = field(default_factory=dict)
    """The options that SGD settled."""

    @cached_property
    def weights(self) -> Floats:
        return self.scaling.to_weights(self.theta)[0]

    @cached_property
    def bias(self) -> Floats:
        return self.scaling.to_weights(self.theta)[1]


Watcher = Callable[[float], None]
"""Told the objective after each iteration."""

Solver = Callable[[Problem, Floats | None], Solution]
"""Given a problem, and perhaps a `theta` to start from."""
