"""Compare and blend models by their log loss on the same held-out rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from model_core.arrays import Floats
from model_core.columns.examples import Labelled
from model_core.measures.intervals import clusters_of, runs_in_time, variance_of_sum
from model_core.solvers.losses import softmax

# A gain counts if it is this many standard errors, and this share of the class rates' loss.
# Crosses need less against segments: one bag is measured, and their average is better.
_DEVIATIONS, _LEAST_SKILL = (1.3, 0.6), 0.002
_DEVIATIONS_FROM_CHANCE, _DEVIATIONS_IN_TIME = 3, 2


def _logits(scores: Floats) -> Floats:
    """One unit is for the class numbered 1."""
    return np.vstack([np.zeros_like(scores), scores]) if len(scores) == 1 else scores.copy()


def probabilities_of(scores: Floats) -> Floats:
    """Classes × rows."""
    return softmax(_logits(scores))


@dataclass(frozen=True)
class HeldOut:
    """Rows that each model scored without having seen them. Scores are units × rows."""

    rows: Labelled
    prior: Floats
    """The scores that give the class rates, as a column."""

    @cached_property
    def _own(self) -> tuple[np.ndarray, np.ndarray]:
        return self.rows.labels, np.arange(len(self.rows))

    def _losses(self, probabilities: Floats) -> Floats:
        return np.asarray(-np.log(probabilities[self._own] + 1e-6) * self.rows.row_weights())

    def blend(self, *parts: Floats) -> tuple[Floats, Floats]:
        """The best factors, none negative, for adding `parts` to the prior; and each row's loss."""
        logits, weights = np.array([_logits(part) for part in parts]), self.rows.row_weights()

        def at(factors: Floats) -> tuple[Floats, Floats]:
            probabilities = softmax(_logits(self.prior) + np.tensordot(factors, logits, 1))
            return probabilities, self._losses(probabilities)

        factors = np.full(len(parts), 0.8)
        probabilities, losses = at(factors)
        for _ in range(10):  # Newton's method, with steps halved until they gain.
            centred = logits - (logits * probabilities).sum(axis=1, keepdims=True)
            flat = centred.reshape(len(parts), -1)
            hessian = (centred * (probabilities * weights)).reshape(flat.shape) @ flat.T
            step = np.linalg.solve(hessian + np.eye(len(parts)), centred[:, *self._own] @ weights)
            while np.abs(step).max() > 0.01:
                tried = np.maximum(factors + step, 0)
                if (found := at(tried))[1].sum() < losses.sum():
                    break
                step /= 2
            else:
                break
            factors, (probabilities, losses) = tried, found
        return factors, losses

    def total_loss(self, scores: Floats) -> float:
        return float(self._losses(probabilities_of(scores)).sum())

    def simplest(self, losses: list[Floats]) -> int:
        """The first of these models that the rows do not show to be worse than a later one."""
        chance = self._losses(probabilities_of(self.prior.repeat(len(self.rows), axis=1)))
        least = _LEAST_SKILL * chance.sum()
        real = [self._gains(chance - own, _DEVIATIONS_FROM_CHANCE, least) for own in losses]
        return next(
            place
            for place, own in enumerate(losses)
            if not any(
                real[later] and self._gains(own - losses[later], _DEVIATIONS[place], least)
                for later in range(place + 1, len(losses))
            )
        )

    def _gains(self, differences: Floats, deviations: float, least: float) -> bool:
        """Whether these rows' gains add up to more than chance would give, and than `least`."""
        clusters = clusters_of(self.rows.groups, None)
        sums = differences if clusters is None else np.bincount(clusters, differences)
        margins = [least, deviations * sums.std() * np.sqrt(len(sums))]
        if self.rows.order is not None:
            variance = variance_of_sum(differences, None, runs_in_time(self.rows.order))
            margins.append(min(deviations, _DEVIATIONS_IN_TIME) * np.sqrt(variance))
        return bool(differences.sum() > max(margins))
