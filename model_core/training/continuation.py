"""Go on learning from an earlier model, by rehearsal.

The earlier rows are gone, so rows are synthesized from each class's profile and given the earlier
model's probabilities as soft labels. Alone, their optimum is that model. Beside a new batch they
weigh as the earlier rows would, so a batch that lacks a class does not make the model forget it.
"""

from dataclasses import dataclass

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.model.layer import Layer
from model_core.model.profile import Profile
from model_core.terms.kinds.segments import ClippedCopies
from model_core.terms.matrix import Block
from model_core.terms.term import Term
from model_core.training.learner import Prior, Task

_REHEARSED_ROWS, _REHEARSED_CELLS = 4000, 2**22
_MOST_SOFT_LABELS = 8
# A diagonal prior holds what the rehearsal may miss, such as a rare category. This is its share of
# the curvature p(1 - p) that each earlier row would have under a model that knew nothing.
_DIAGONAL = 0.05
_FROZEN = 1e4


@dataclass(frozen=True)
class Base:
    """An earlier model, with its classes at `places` among today's."""

    layer: Layer
    profile: Profile
    places: Indices
    threshold: object
    """How its threshold was chosen, if that choice still stands."""

    @property
    def gains_classes(self) -> bool:
        return len(self.places) < len(self.profile.counts)

    @property
    def is_rehearsed(self) -> bool:
        """A searched model is revised without a rehearsal, unless a new class needs one."""
        return self.gains_classes or not any(map(_is_searched, self.layer.encoding.terms))

    def prior(self, task: Task, rows: float) -> Prior:
        """For a batch of that many rows, each counted for its weight."""
        earlier, exact = self.profile.counts.sum(), task.has_calibrated_loss
        # Under any other loss the rehearsal's optimum only resembles the earlier model. So it
        # weighs no more than the batch, and the weights go part of the way to the joint optimum.
        rehearsed = earlier if exact or self.gains_classes else min(earlier, rows)
        theta = self._theta(task, calibrated=task.is_calibrated_as_trained)
        return Prior(
            weights=theta[:, :-1],
            bias=theta[:, -1],
            rehearsal=self._rehearsal(task.options.seed),
            rehearsed_share=rehearsed / earlier,
            penalty=self._curvature(task) * rehearsed / (rehearsed + rows),
            step=(rehearsed + rows) / (earlier + rows),
        )

    def _theta(self, task: Task, calibrated: bool) -> Floats:
        layer = self.layer
        theta = np.column_stack([layer.weights, layer.bias])
        if calibrated:
            theta *= layer.calibration.slope[:, None]
            theta[:, -1] += layer.calibration.intercept
        if not self.gains_classes:
            return theta
        if layer.positive is not None:
            # One unit for two classes becomes one for each.
            signs = np.where(np.arange(2) == layer.positive, 1.0, -1.0)
            theta = signs[:, None] * theta / (2 if task.criterion.softmax else 1)
        wider = np.zeros((len(task.classes), theta.shape[1]))
        wider[self.places] = theta
        return wider

    def _curvature(self, task: Task) -> Floats:
        """Units × (terms + 1); none for a new class."""
        rates, encoding = self.profile.counts / self.profile.counts.sum(), self.layer.encoding
        if task.options.balance != "none":
            rates = (rates > 0) / len(self.places)
        squares = [term.squares * _DIAGONAL for term in encoding.terms]
        variances = (rates * (1 - rates))[task.criterion.units]
        diagonal = np.concatenate([*squares, [0]])
        diagonal[self.profile.correlated_terms(encoding)] = 0
        curvature = np.outer(variances, diagonal)
        for term, span in encoding.placed():
            if _is_searched(term):  # They would learn to tell the rehearsal from the batch.
                curvature[:, span] = _FROZEN
        return curvature

    def _rehearsal(self, seed: int) -> Block:
        layer, counts, crosses = self.layer, self.profile.counts, self.layer.encoding.crosses
        rows = min(
            _REHEARSED_ROWS,
            _REHEARSED_CELLS // (layer.encoding.cells + (crosses.count if crosses else 1)),
        )
        # Fresh rows for each batch, so that their errors do not add up over many.
        random = np.random.default_rng([seed, int(counts.sum())])
        block = self.profile.synthesize(layer.encoding, max(rows // len(self.places), 20), random)
        shares = layer.probabilities(layer.scores(block.matrix))
        least = np.sort(shares, axis=0)[-min(_MOST_SOFT_LABELS, len(shares))]
        shares[shares < np.maximum(least, 1e-6)] = 0
        shares /= shares.sum(axis=0)
        block.matrix = layer.encoding.with_crosses(block.matrix)
        copied, labels = np.nonzero(shares.T)
        copies = block.take(copied).weighted(shares[labels, copied])
        copies.labels = self.places[labels]
        return copies


def _is_searched(term: Term) -> bool:
    return term.derived and not isinstance(term, ClippedCopies)
