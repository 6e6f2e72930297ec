"""Each bag's additive fit and crosses, averaged into one layer of weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from model_core.arrays import Floats
from model_core.solvers.problem import Solution
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.crosses import Crosses
from model_core.terms.matrix import Block
from model_core.terms.operands import Operand
from model_core.terms.term import DenseTerm
from model_core.threads import in_parallel
from model_core.training.crossed import Crossed
from model_core.training.search.bagging import BaggedFit, Bagging
from model_core.training.search.boosting import ROUND, Boosted, boost
from model_core.training.search.candidates import Candidates
from model_core.training.search.effort import Effort
from model_core.training.search.rates import WIDE
from model_core.training.splits import Fold

# Boosting starts from this share of the additive scores, which leaves it room to disagree.
_START = 0.3
# An average of bags overfits later than one bag does.
_OVERRUN = 1.1
_COUNTED_ROWS = 20_000


@dataclass(frozen=True)
class _Member:
    boosted: Boosted
    narrow: Floats
    wide: Floats
    """The additive fit in two parts, as units × (terms + 1). Both leave the prior out."""


def cross(
    bagging: Bagging, additive: BaggedFit, effort: Effort, tell: Callable[[float], None]
) -> Crossed | None:
    """There is no result where no column varies."""
    encoding, sample, held_out = additive.learner.encoding, additive.sample, bagging.held_out
    task, options, prior = bagging.learner.task, bagging.learner.task.options, held_out.prior
    candidates = Candidates(encoding, sample, len(task.classes), task.directions)

    def grow(bags: list[Fold], fits: list[Solution], length: int | None, at: int) -> _Member | None:
        narrow, wide = _split(encoding, fits[at], prior)
        narrow *= min(additive.slope, 1)  # A fit to many columns may be mostly noise.
        scores = _scores(sample, narrow)[:, bags[at].rows]
        random = np.random.default_rng([options.seed, at])
        starts = (prior + scores, prior + _START * scores)
        on_round = lambda done: tell((at + done) / len(bags))  # noqa: E731
        boosted = boost(candidates, sample, bags[at], *starts, effort, length, random, on_round)
        return _Member(boosted, narrow, wide) if boosted else None

    def grow_all(bags: list[Fold], fits: list[Solution], length: int | None) -> list[_Member]:
        grown = in_parallel(partial(grow, bags, fits, length), range(len(bags)))
        return [member for member in grown if member] if all(grown) else []

    length = None if len(held_out.rows) else effort.crosses
    members = grow_all(bagging.bags, additive.fits, length)
    if not members:
        return None
    longest = max(len(member.boosted.losses) for member in members)
    curves = [member.boosted.losses for member in members]
    curve = np.sum([np.pad(own, (0, longest - len(own)), "edge") for own in curves], axis=0)
    length = length or min(round(_OVERRUN * (int(curve.argmin()) + 1)), effort.crosses)

    boosted, wide = [], []
    for bag, member in zip(bagging.bags, members, strict=True):
        tested = sample.take(bag.test)
        added = member.boosted.held_out_scores(length)
        boosted.append(_START * _scores(tested, member.narrow) + added)
        wide.append(_scores(tested, member.wide))
    parts, factors = (np.hstack(boosted), np.hstack(wide)), np.array([1.0, 0.0])
    if parts[1].any():
        factors = held_out.blend(*parts)[0]

    if options.order_by is not None:
        # Every bag held out the latest rows, which matter most. So fit again with them.
        whole = [Fold(np.arange(len(sample)), np.arange(0))] * len(members)
        fits = bagging.fit(additive.learner, sample, whole[:1]) * len(whole)
        members = grow_all(whole, fits, length) or members
    shares = factors * [_START, 1] / len(members)
    theta = np.sum([shares[0] * m.narrow + shares[1] * m.wide for m in members], axis=0)
    crosses, steps = _merge([member.boosted for member in members], length, encoding, sample)
    mass = max(float(held_out.rows.row_weights().sum()), 1e-9)
    return Crossed(
        encoding.with_terms(crosses),
        np.hstack([theta[:, :-1], steps * (factors[0] / len(members))]),
        theta[:, -1] + prior[:, 0],
        held_out.rows,
        prior + factors[0] * parts[0] + factors[1] * parts[1],
        (curve[:length][::-ROUND][::-1] / mass).tolist(),
    )


def _scores(rows: Block, theta: Floats) -> Floats:
    return rows.matrix.scores(theta[:, :-1], theta[:, -1])


def _split(encoding: Encoding, fit: Solution, prior: Floats) -> tuple[Floats, Floats]:
    """Wide categories and text fit their own training rows too well to boost from, so their part
    is set aside, and blended in on held-out rows."""
    wide = np.zeros((len(fit.bias), encoding.width + 1))
    for term, span in encoding.placed():
        if not isinstance(term, DenseTerm) and np.count_nonzero(term.mean) > WIDE:
            wide[:, span] = fit.weights[:, span]
    wide[:, -1] = -wide[:, :-1] @ encoding.average
    return np.column_stack([fit.weights, fit.bias - prior[:, 0]]) - wide, wide


def _merge(
    bags: list[Boosted], length: int, encoding: Encoding, sample: Block
) -> tuple[Crosses, Floats]:
    """The first crosses of every bag as one term, and their steps as units × cells."""
    operands: dict[int, tuple[int, Operand]] = {}  # By identity: bags share many.
    tested, cuts = [], []
    for bag in bags:
        numbers, lasts = bag.tests[:length].reshape(-1, 2).T
        used, which = np.unique(numbers, return_inverse=True)
        own = [bag.held_out.operands[number] for number in used]
        places = [operands.setdefault(id(one), (len(operands), one))[0] for one in own]
        starts = np.cumsum([0, *map(len, bag.held_out.cuts)])
        tested.append(np.take(places, which))
        cuts.append(np.concatenate(bag.held_out.cuts)[starts[numbers] + lasts])
    steps = np.concatenate([bag.steps[:length] for bag in bags])
    count, cells, units = steps.shape
    fields = {
        "operands": [operand for _, operand in operands.values()],
        "tested": np.concatenate(tested).reshape(count, -1),
        "cuts": np.concatenate(cuts).reshape(count, -1),
    }
    uncounted = Crosses.model_validate(fields | {"mean": np.zeros(count * cells)})
    crosses = Crosses.model_validate(fields | {"mean": _cell_rates(uncounted, encoding, sample)})
    return crosses, steps.reshape(-1, units).T


def _cell_rates(crosses: Crosses, encoding: Encoding, sample: Block) -> Floats:
    """The share of the rows in each cell, rounded so that each cross's add up to exactly 1."""
    rows = sample.take(slice(None, None, len(sample) // _COUNTED_ROWS + 1))
    cells = crosses.encode(encoding.inputs_of(rows.matrix))
    masses = np.array([np.bincount(own, rows.weights, crosses.cells) for own in cells], np.float64)
    reach = np.round(masses.cumsum(axis=1) / masses.sum(axis=1, keepdims=True) * 2**24)
    return np.asarray(np.diff(reach, prepend=0).ravel() / 2**24)
