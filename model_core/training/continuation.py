"""Go on learning from an earlier model."""

from dataclasses import dataclass, replace

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.model.layer import Layer
from model_core.model.profile import Profile
from model_core.parts import InMemory
from model_core.solvers.problem import Solution
from model_core.terms.matrix import Block
from model_core.training.learner import Learner, Prior, Task

# A model that knew nothing would have curvature p(1 - p) in each row; a trained one has less.
_TRAINED_CURVATURE = 0.5


@dataclass(frozen=True)
class Base:
    """An earlier model, with its classes at `places` among today's."""

    layer: Layer
    profile: Profile
    places: Indices
    l2: float
    decides_alike: bool
    """Whether the classes and the choice of threshold are unchanged."""

    @property
    def gains_classes(self) -> bool:
        return len(self.places) < len(self.profile.counts)

    def prior(self, task: Task) -> Prior:
        layer, encoding, counts = self.layer, self.layer.encoding, self.profile.counts
        theta = np.column_stack([layer.weights, layer.bias])
        if self.gains_classes:
            if layer.positive is not None:
                # One unit for two classes becomes one for each.
                signs = np.where(np.arange(2) == layer.positive, 1.0, -1.0)
                theta = signs[:, None] * theta / (2 if task.criterion.softmax else 1)
            old, theta = theta, np.zeros((len(counts), theta.shape[1]))
            theta[self.places] = old
        units = task.criterion.units
        rates = counts / counts.sum()
        if task.options.balance != "none":
            rates = np.full(len(counts), 1 / len(self.places))
        squares = encoding.joined("squares")
        spread = np.maximum(rates * (1 - rates), 1 / counts.sum())[units]
        curvature = np.outer(_TRAINED_CURVATURE * spread, np.append(squares, 1))
        curvature[:, :-1] += self.l2
        rows = np.zeros(len(units))
        rows[self.places if len(units) > 1 else [0]] = counts.sum() * self._steepness(task)
        return Prior(theta[:, :-1], theta[:, -1], rows, curvature)

    def _steepness(self, task: Task) -> Floats | float:
        """A rare class's hinge weights can be all but zero, and then a small step changes much."""
        slope = self.layer.calibration.slope
        return np.maximum(slope / 3, 1) ** 2 if task.options.loss == "hinge" else 1.0

    def drift(self, learned: Solution, counts: Indices) -> Floats | float:
        """How far rows of just one of two classes pushed the line, which is no news about it."""
        if len(counts) > 2 or counts.all():
            return 0.0
        between = self.layer.encoding.average
        moved: Floats = (learned.weights - self.layer.weights) @ between
        return moved + learned.bias - self.layer.bias

    def rehearsal(self, seed: int) -> Block:
        """Stand-ins for the earlier rows, without which a new class would win everywhere."""
        each = max(2**22 // (self.layer.encoding.width * len(self.places)), 20)
        return self.profile.synthesize(
            self.layer.encoding, min(each, 1000), np.random.default_rng(seed)
        )


def learn_new_units(learner: Learner, base: Base, sample: Block) -> Prior:
    """Fit the new classes' units against stand-ins for the earlier rows, with the rest fixed."""
    assert learner.prior is not None
    prior, task = learner.prior, learner.task
    block = base.rehearsal(task.options.seed) + sample
    counts = np.bincount(block.labels, minlength=len(task.classes))
    known, fixed = prior.rows > 0, 1e6 * prior.rows.max()
    l2 = learner.l2 * len(sample) / block.row_weights().sum()
    first = replace(learner, prior=replace(prior, rows=known * fixed), l2=l2)
    learned = first.learn(InMemory(block), counts)
    return Prior(learned.weights, learned.bias, np.where(known, prior.rows, fixed), prior.curvature)
