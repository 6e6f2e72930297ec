"""Fits to each bag of a sample, with their scores for the rows that they did not see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from model_core.arrays import Floats
from model_core.columns.examples import Labelled
from model_core.solvers.problem import Solution
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block
from model_core.threads import in_parallel
from model_core.training.learner import Learner, default_l2
from model_core.training.search.comparison import HeldOut
from model_core.training.search.effort import Bag

# The multiples of the default `l2` that `tune` tries, firmest first.
_STRENGTHS = (300, 100, 30, 10, 3, 1, 0.3, 0.1, 0.03)
# With fewer cells, threads would only take turns at the interpreter.
_THREADED_CELLS = 100_000


@dataclass(frozen=True)
class Trial:
    """A ridge fit to each bag, under one encoding and penalty."""

    learner: Learner
    sample: Block
    fits: list[Solution]
    losses: Floats
    """Of each held-out row."""


@dataclass(frozen=True)
class Trials:
    learner: Learner
    """Unbalanced, with the class numbered 1 as the positive one."""
    sample: Block
    bags: list[Bag]
    rows: int
    """Of which `sample` is drawn."""
    tell: Callable[[], None]
    """Called after each fit, so that a training can be cancelled."""

    @cached_property
    def held_out(self) -> HeldOut:
        sample, classes = self.sample, len(self.learner.task.classes)
        logits = np.log(np.bincount(sample.labels, sample.row_weights(), classes) + 0.5)
        prior = np.diff(logits) if classes == 2 else logits - logits.mean()
        tested = np.concatenate([bag.test for bag in self.bags])
        return HeldOut(Labelled(**sample.carried(tested)), prior[:, None])

    def best(self, encoding: Encoding, sample: Block) -> Trial:
        """Of `sample` under `encoding`: with the given or default `l2`, or that `tune` finds."""
        options = self.learner.task.options
        usual = default_l2(encoding, self.rows) if options.l2 is None else options.l2
        tunes = options.tune and options.l2 is None and len(self.held_out.rows)
        best, least = None, np.inf
        for strength in _STRENGTHS if tunes else (1,):
            learner = replace(self.learner, encoding=encoding, l2=usual * strength)
            fits = self.fit(learner, sample, self.bags, best[1] if best else None)
            tested = zip((sample.matrix.take(bag.test) for bag in self.bags), fits, strict=True)
            scores = np.hstack([rows.scores(fit.weights, fit.bias) for rows, fit in tested])
            loss = self.held_out.total_loss(scores)
            if loss > 1.02 * least:
                break
            if best is None or loss < least:
                best, least = (learner, fits, scores), loss
        assert best is not None
        return Trial(best[0], sample, best[1], self.held_out.losses(best[2]))

    def fit(
        self, learner: Learner, sample: Block, bags: list[Bag], starts: list[Solution] | None = None
    ) -> list[Solution]:
        def fit_bag(number: int) -> Solution:
            train = sample.take(bags[number].train)
            # The same prior weighs more against fewer rows.
            own = replace(learner, l2=learner.l2 * self.rows / len(train))
            fit = own.learn_roughly(train, starts[number].theta if starts else None)
            self.tell()
            return fit

        cells = len(sample) * sample.matrix.row_cost(len(self.held_out.prior))
        numbers = range(len(bags))
        return (
            in_parallel(fit_bag, numbers) if cells > _THREADED_CELLS else [*map(fit_bag, numbers)]
        )
