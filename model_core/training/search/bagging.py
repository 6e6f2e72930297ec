"""Fits to each bag of a sample, with their scores for the rows that they did not see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from model_core.arrays import Floats
from model_core.solvers.problem import Solution
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block
from model_core.threads import in_parallel
from model_core.training.learner import Learner, default_l2, scaling_of
from model_core.training.search.held_out import HeldOut
from model_core.training.splits import Fold, tested_rows

_MOST_TUNING_STEPS = 5
# Of the solver. With many classes or categories its last digits would cost more than the crosses.
_COLD_STEPS, _WARM_STEPS = 40, 10
_THREADED_CELLS = 100_000


@dataclass(frozen=True)
class BaggedFit:
    """A ridge fit to each bag, under one encoding and penalty."""

    learner: Learner
    sample: Block
    fits: list[Solution]
    losses: Floats
    """Of each held-out row, once the scores are scaled by `slope`: a model is not to win by being
    less sure of itself, which calibration would mend."""
    slope: float


@dataclass(frozen=True)
class Bagging:
    learner: Learner
    """Unbalanced, with the class numbered 1 as the positive one."""
    sample: Block
    bags: list[Fold]
    rows: int
    """Of which `sample` is drawn."""
    tell: Callable[[], None]
    """Called after each fit, so that a training can be cancelled."""

    @cached_property
    def held_out(self) -> HeldOut:
        sample, classes = self.sample, len(self.learner.task.classes)
        logits = np.log(np.bincount(sample.labels, sample.row_weights(), classes) + 0.5)
        prior = np.diff(logits) if classes == 2 else logits - logits.mean()
        return HeldOut(tested_rows(sample, self.bags), prior[:, None])

    @cached_property
    def _usual(self) -> list[Solution]:
        """Linear fits under the default penalty. Every other starts from them, so that it comes
        out the same whichever were tried before it."""
        return self.fit(replace(self.learner, l2=self._usual_l2), self.sample, self.bags)

    @property
    def _usual_l2(self) -> float:
        return default_l2(self.learner.encoding, self.rows)

    def best(self, encoding: Encoding, sample: Block) -> BaggedFit:
        """Of `sample` under `encoding`: with the given or default `l2`, or what `tune` finds."""
        options, plain = self.learner.task.options, self.learner.encoding
        scaling = scaling_of(encoding)
        starts = [scaling.to_theta(encoding.widen(plain, f.weights), f.bias) for f in self._usual]

        @cache
        def attempt(l2: float) -> tuple[float, list[Solution], Floats]:
            learner, fits = replace(self.learner, encoding=encoding, l2=l2), self._usual
            if encoding is not plain or l2 != self._usual_l2:
                fits = self.fit(learner, sample, self.bags, starts)
            tested = zip((sample.matrix.take(bag.test) for bag in self.bags), fits, strict=True)
            scores = np.hstack([rows.scores(fit.weights, fit.bias) for rows, fit in tested])
            return self.held_out.total_loss(scores), fits, scores

        l2 = default_l2(encoding, self.rows) if options.l2 is None else options.l2
        for factor in (4, 1 / 4) if options.tune and options.l2 is None else ():
            for _ in range(_MOST_TUNING_STEPS):
                if attempt(l2 * factor)[0] >= (1 - 1e-3) * attempt(l2)[0]:
                    break
                l2 *= factor
        _, fits, scores = attempt(l2)
        learner = replace(self.learner, encoding=encoding, l2=l2)
        (slope,), losses = self.held_out.blend(scores - self.held_out.prior)
        return BaggedFit(learner, sample, fits, losses, slope)

    def fit(
        self, learner: Learner, sample: Block, bags: list[Fold], starts: list[Floats] | None = None
    ) -> list[Solution]:
        def fit_bag(number: int) -> Solution:
            train = sample.take(bags[number].train)
            # The same prior weighs more against fewer rows.
            own = replace(learner, l2=learner.l2 * self.rows / len(train))
            start, steps = (starts[number], _WARM_STEPS) if starts else (None, _COLD_STEPS)
            fit = own.learn_roughly(train, start, steps)
            self.tell()
            return fit

        cells = len(sample) * sample.matrix.row_cost(len(self.held_out.prior))
        return in_parallel(fit_bag, range(len(bags)), cells >= _THREADED_CELLS)
