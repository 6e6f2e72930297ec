"""Each loss's value and derivatives. Scores and slopes are units × rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.options import Loss

# exp overflows just past 709.
_EXP_LIMIT = 700.0


def sigmoid(scores: Floats) -> Floats:
    odds_against = np.maximum(scores, -_EXP_LIMIT)
    np.exp(np.negative(odds_against, out=odds_against), out=odds_against)
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


def softmax(scores: Floats) -> Floats:
    shares: Floats = scores - scores.max(axis=0)
    _normalise(shares)
    return shares


def _normalise(lowered: Floats) -> Floats:
    """Turn scores whose largest is 0 into probabilities, in place, and give the divisor."""
    np.exp(lowered, out=lowered)
    total: Floats = lowered.sum(axis=0)
    lowered *= 1 / total
    return total


class SmoothLoss(ABC):
    @abstractmethod
    def evaluate(self, scores: Floats, labels: Indices) -> tuple[Floats, Floats]:
        """Each row's loss, and its slope by each score. May write over `scores`."""

    def curvature(self, slopes: Floats) -> Floats:
        """The second derivative by each score where it has these slopes: here, of a log loss."""
        miss = np.abs(slopes)
        miss *= 1 - miss
        return miss


class Softmax(SmoothLoss):
    """Cross-entropy over one unit for each class."""

    def evaluate(self, scores: Floats, labels: Indices) -> tuple[Floats, Floats]:
        scores = np.ascontiguousarray(scores)
        own = _own_cells(labels)
        scores -= scores.max(axis=0)
        own_scores = scores.take(own)
        values = np.log(_normalise(scores)) - own_scores
        scores.reshape(-1)[own] -= 1
        return values, scores

    def probabilities(self, slopes: Floats, labels: Indices) -> Floats:
        """The second derivative by two different scores is minus their probabilities' product."""
        shares = slopes.copy()
        shares.reshape(-1)[_own_cells(labels)] += 1
        return shares


def _own_cells(labels: Indices) -> Indices:
    return labels * len(labels) + np.arange(len(labels))


def _softplus(scores: Floats) -> tuple[Floats, Floats]:
    """log(1 + odds), and the odds."""
    odds = np.minimum(scores, _EXP_LIMIT)
    np.exp(odds, out=odds)
    values = np.log1p(odds)
    return np.maximum(values, scores, out=values), odds


@dataclass(frozen=True)
class Logistic(SmoothLoss):
    """log(1 + exp(-margin)) of one unit."""

    signs: Floats
    """For each class, 1 if the unit is for it, else -1."""

    def evaluate(self, scores: Floats, labels: Indices) -> tuple[Floats, Floats]:
        against = (-self.signs).take(labels)
        scores *= against
        values, odds = _softplus(scores)
        odds /= np.add(odds, 1, out=scores)
        odds *= against
        return values[0], odds


@dataclass(frozen=True)
class Hinge(SmoothLoss):
    """max(0, 1 - margin) of one unit, with a parabola of this `width` in place of its corner."""

    signs: Floats
    width: float

    def evaluate(self, scores: Floats, labels: Indices) -> tuple[Floats, Floats]:
        against = (-self.signs).take(labels)
        scores *= against / self.width
        scores += 1 / self.width + 0.5
        slopes = scores.clip(0, 1)
        scores -= slopes / 2
        scores *= slopes * self.width
        return scores[0], slopes * against

    def curvature(self, slopes: Floats) -> Floats:
        return (super().curvature(slopes) > 0) / self.width


@dataclass(frozen=True)
class Criterion:
    """A loss, laid over the units of a layer."""

    name: Loss
    softmax: bool
    units: Indices
    """The class that each unit is for."""
    classes: int

    def smooth(self) -> SmoothLoss:
        """The logistic loss of one unit, or under softmax of them all."""
        return Softmax() if self.softmax else Logistic(self.signs())

    def signs(self) -> Floats:
        """For each class, 1 if the first unit is for it, else -1."""
        return np.where(np.arange(self.classes) == self.units[0], 1.0, -1.0)

    def row_losses(self, scores: Floats, labels: Indices) -> Floats:
        """Summed over the units. May write over `scores`."""
        if self.softmax:
            return Softmax().evaluate(scores, labels)[0]
        # Turned around where a row is the unit's own, every score is one that should be low.
        if len(scores) == 1:
            scores *= (-self.signs()).take(labels)
        else:
            scores = np.ascontiguousarray(scores)
            scores.reshape(-1)[_own_cells(labels)] *= -1
        if self.name == "logistic":
            values = _softplus(scores)[0]
        else:
            scores += 1 if self.name == "hinge" else 0  # The perceptron wants no margin.
            values = np.maximum(scores, 0, out=scores)
        return np.asarray(values.sum(axis=0)) if len(values) > 1 else values[0]
