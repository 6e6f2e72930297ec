"""From encoded training rows to weights: balance them, state the problem, and solve it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.model.scoring import check_cells
from model_core.options import Label, Limits, TrainOptions
from model_core.parts import InMemory, Parts
from model_core.solvers.descent import MOST_STEPS
from model_core.solvers.losses import Criterion
from model_core.solvers.optimum import find_optimum
from model_core.solvers.problem import Problem, Scaling, Solution
from model_core.solvers.signs import solve_with_signs
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.text import Text
from model_core.terms.matrix import Block
from model_core.training.balance import Balance
from model_core.training.directions import Directions, term_signs


@dataclass(frozen=True)
class Task:
    """What is the same for every fit of one call."""

    classes: Sequence[Label]
    positive: int | None
    options: TrainOptions
    limits: Limits
    directions: Directions = field(default_factory=dict)
    weighted: bool = False
    """Whether the caller gave the rows weights."""
    rows_per_unit: float = 1.0
    """The rows that a weight of 1 counts for."""

    @cached_property
    def criterion(self) -> Criterion:
        size, single = len(self.classes), self.positive is not None
        units = np.array([self.positive]) if single else np.arange(size)
        softmax = not single and self.options.multiclass == "softmax"
        return Criterion(self.options.loss, softmax, units, size)

    @property
    def has_calibrated_loss(self) -> bool:
        """Whether the weights are the optimum of the log loss of all the classes."""
        optimal = self.options.loss == "logistic" and not self.options.by_sgd
        return optimal and (self.positive is not None or self.criterion.softmax)

    @property
    def is_calibrated_as_trained(self) -> bool:
        return self.has_calibrated_loss and not self.options.balances


@dataclass(frozen=True)
class Prior:
    """Weights learned from earlier rows, to stay near."""

    weights: Floats
    bias: Floats
    rehearsal: Block | None
    """Synthesized rows that stand for the earlier ones."""
    rehearsed_share: float
    """The share of their weight that a fit gives them."""
    penalty: Floats
    """On the distance of each standardised weight and bias from these."""
    step: float
    """The share of the way from these weights to a fit's that is taken."""


@dataclass(frozen=True)
class Step:
    """An epoch or iteration that has just ended. Only an epoch has weights to show."""

    number: int
    loss: float
    weights: tuple[Encoding, Floats, Floats] | None = None


Watch = Callable[[float, Step | None], None]
"""Told the share of the work that is done, and the step that has just ended, if one has."""


def portion(watch: Watch, start: float, end: float) -> Watch:
    """For the part of the work that lies between these shares."""
    return lambda done, step: watch(start + (end - start) * done, step)


def default_l2(encoding: Encoding, rows: float) -> float:
    """A Gaussian prior on the weights, narrower when there are more terms to be misled by."""
    width = sum(term.width for term in encoding.terms if term.own_penalty is None)
    return float(np.sqrt(width) / 16 / rows)


def scaling_of(encoding: Encoding) -> Scaling:
    centre, spread, rarity = map(encoding.joined, ("centre", "spread", "rarity"))
    return Scaling(centre, 1 / np.where(spread > 1e-150, spread, np.inf), rarity)


@dataclass(frozen=True)
class Learner:
    task: Task
    encoding: Encoding
    seen: Floats
    """The weight of each class's rows, with those of any earlier model."""
    l2: float
    prior: Prior | None = None

    @cached_property
    def balance(self) -> Balance:
        return Balance.plan(self.task.options, self.task.classes, self.seen, self.encoding)

    def with_options(self, **changes: Any) -> "Learner":
        options = self.task.options.model_copy(update=changes)
        return replace(self, task=replace(self.task, options=options))

    def learn(
        self,
        blocks: Parts[Block],
        counts: Indices,
        watch: Watch = lambda done, step: None,
        start: Floats | None = None,
        rough: bool = False,
        most_steps: int = MOST_STEPS,
    ) -> Solution:
        """Within the columns' directions, and as far from a prior as its step allows."""
        problem, by_sgd = self._state_problem(blocks, counts), self.task.options.by_sgd
        iterations = count(1)

        def on_iteration(loss: float) -> None:
            number = next(iterations)
            watch(number / (number + 5), Step(number, loss))

        def solve(problem: Problem, start: Floats | None) -> Solution:
            if by_sgd:
                return self._run_epochs(problem, watch)
            if not self.encoding.of_kind(Text):
                return find_optimum(problem, start, on_iteration, rough, most_steps=most_steps)
            from model_core.solvers.dual import find_dual_optimum  # Imports numba.

            return find_dual_optimum(problem, on_iteration, rough)

        if self.task.directions:
            signs = term_signs(self.encoding, self.task.directions)
            solution = solve_with_signs(solve, problem, start, signs, releases=not by_sgd)
        else:
            solution = solve(problem, start)
        if self.prior is None:
            return solution
        theta = problem.anchor + self.prior.step * (solution.theta - problem.anchor)
        return replace(solution, theta=theta)

    def learn_roughly(
        self, block: Block, start: Floats | None, most_steps: int = MOST_STEPS
    ) -> Solution:
        """A quick fit to part of the training rows, from the `theta` of a like fit."""
        counts = np.bincount(block.labels, minlength=len(self.task.classes))
        return self.learn(InMemory(block), counts, start=start, rough=True, most_steps=most_steps)

    def _state_problem(self, blocks: Parts[Block], counts: Indices) -> Problem:
        options, criterion, encoding = self.task.options, self.task.criterion, self.encoding
        prior, seen, held = self.prior, float(counts.sum()), blocks.held
        weighted = self.task.weighted if held is None else held.weights is not None
        own = [(t.own_penalty, span) for t, span in encoding.placed() if t.own_penalty is not None]
        if self.task.weighted and own:
            seen = float(blocks.total(partial(_class_masses, len(counts))).sum())
        if prior and (rehearsal := prior.rehearsal):
            seen += prior.rehearsed_share * rehearsal.row_weights().sum()
            blocks = blocks.plus(rehearsal.weighted(np.full(len(rehearsal), prior.rehearsed_share)))
            counts = counts + np.bincount(rehearsal.labels, minlength=len(counts))
        if self.balance.copies:
            counts = np.round(counts * self.balance.repeats).astype(np.intp)
            check_cells(int(counts.sum()), encoding, len(counts), self.task.limits)
        blocks = blocks.map(partial(self.balance.apply, encoding))
        masses = counts.astype(np.float64)
        if prior or weighted or not self.balance.even:
            masses = blocks.total(partial(_class_masses, len(counts)))

        scaling, rows, units = scaling_of(encoding), int(counts.sum()), criterion.units
        penalty = np.zeros((len(units), encoding.width + 1))
        penalty[:, :-1] = self.l2
        for summed, span in own:
            penalty[:, span] = summed / seen
        if not options.standardize and options.by_sgd:
            scaling = Scaling(-encoding.origin, np.ones(encoding.width), scaling.rarity)
        elif not options.standardize:
            # The optimum is still sought on scaled terms; only the penalty is on the raw weights.
            penalty[:, :-1] *= np.where(scaling.factor > 0, scaling.factor.clip(max=1e100), 1) ** 2
        # The bias is free, unless a unit has rows on one side only and it would run away.
        penalty[(counts[units] == 0) | (counts[units] == rows), -1] = 0.01 / rows
        anchor = np.zeros(penalty.shape)  # Unlike `zeros_like`, this takes no memory until written.
        if prior:
            anchor = scaling.to_theta(prior.weights, prior.bias)
            penalty += 0 if options.by_sgd else prior.penalty
        return Problem(blocks, counts, masses, scaling, criterion, penalty, anchor, options.seed)

    def _run_epochs(self, problem: Problem, watch: Watch) -> Solution:
        from model_core.solvers.sgd import Schedule, run_sgd  # Imports numba.

        assert problem.blocks.held is not None
        block, to_weights, epochs = problem.blocks.held, problem.scaling.to_weights, count(1)
        schedule = Schedule.choose(self.task.options, problem, block)

        def on_epoch(theta: Floats, loss: float) -> None:
            number = next(epochs)
            step = Step(number, loss, (self.encoding, *to_weights(theta)))
            watch(min(number / schedule.epochs, 1), step)

        solution = run_sgd(problem, block, schedule, on_epoch)
        chosen = {"batch_size": schedule.batch_size, "learning_rate": schedule.learning_rate}
        return replace(
            solution, chosen={**chosen, "decay": schedule.decays, "epochs": len(solution.losses)}
        )


def _class_masses(classes: int, block: Block) -> Floats:
    return np.bincount(block.labels, block.row_weights(), classes).astype(np.float64)
