"""Everything that is learned, in order, from the training rows and from nothing else."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Examples
from model_core.columns.schema import Schema
from model_core.columns.weights import rescaled
from model_core.errors import Notice
from model_core.model.layer import Layer
from model_core.model.scoring import check_cells
from model_core.options import TrainOptions
from model_core.parts import Parts
from model_core.solvers.problem import Solution
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block
from model_core.terms.summary import Summary
from model_core.training.continuation import Base
from model_core.training.crossed import learn_crossed
from model_core.training.decision import Honest, decide, resolve_threshold
from model_core.training.learner import Learner, Task, Watch, default_l2, portion
from model_core.training.revision import ONE_CLASS, revise
from model_core.training.text_penalty import fit_text_penalty, honest_for_text, reported_l2
from model_core.training.wild_batches import bound_wild_cells
from model_core.training.wild_values import add_clipped_terms

# With fewer rows outside the largest class, the best of several models is luck.
_FEWEST_TO_CHOOSE = 20
_SEARCH_SHARE = 0.8


@dataclass(frozen=True)
class Fit:
    layer: Layer
    blocks: Parts[Block]
    """The training rows, encoded and not balanced."""
    learned_from: Parts[Block]
    """The same, but for any wild cells that were replaced."""
    counts: Indices
    masses: Floats
    """The rows of each class, each counted for its weight."""
    options: TrainOptions
    """As resolved."""
    losses: list[float]
    converged: bool
    notices: list[Notice]


class _Fitted(NamedTuple):
    """Weights, before their calibration and cut."""

    learner: Learner
    blocks: Parts[Block]
    learned: Solution
    honest: Honest | None = None


def fit_pipeline(
    task: Task, schema: Schema, examples: Parts[Examples], base: Base | None, watch: Watch
) -> Fit:
    given = examples
    if task.rows_per_unit != 1:
        examples = examples.map(partial(rescaled, task.rows_per_unit))
    summary = examples.total(Summary.of)
    counts, masses = summary.classes, summary.masses
    seen = masses + base.profile.counts if base else masses

    encoding, examples, notices = _first_terms(task, schema, examples, summary, base)
    l2 = default_l2(encoding, seen.sum()) if task.options.l2 is None else task.options.l2
    learner = Learner(task, encoding, seen, l2)
    if base:
        learner, blocks, learned, honest = _learn_further(learner, base, examples, summary, watch)
        notices += [] if base.is_rehearsed or np.count_nonzero(counts) > 1 else [ONE_CLASS]
    else:
        learner, blocks, learned, honest = _learn_afresh(learner, examples, counts, watch)
    learned = _rounded(learner.encoding, learned)
    learner = _resolved(learner, learned)
    layer, on_cut = decide(learner, learned, blocks, counts, base, honest)
    return Fit(
        layer=layer,
        blocks=blocks if examples is given else given.map(learner.encoding.block),
        learned_from=blocks,
        counts=counts,
        masses=masses,
        options=learner.task.options,
        losses=learned.losses,
        converged=learned.converged,
        notices=notices + on_cut,
    )


def _first_terms(
    task: Task, schema: Schema, examples: Parts[Examples], summary: Summary, base: Base | None
) -> tuple[Encoding, Parts[Examples], list[Notice]]:
    """The encoding before any search, and the rows. Between them they guard against wild cells."""
    encoding = base.layer.encoding if base else Encoding.fit(schema, summary, examples)
    held = summary.rows if examples.held is not None else 0
    check_cells(held, encoding, len(summary.classes), task.limits)
    if not task.options.standardize:
        return encoding, examples, []
    if base:
        known = base.profile.counts > 0
        return encoding, *bound_wild_cells(encoding.numbers, known, examples, summary.rows)
    room = task.limits.max_cells // max(held, 1) - encoding.cells
    encoding, notices = add_clipped_terms(encoding, summary, room)
    return encoding, examples, notices


def _learn_afresh(
    learner: Learner, examples: Parts[Examples], counts: Indices, watch: Watch
) -> _Fitted:
    """Choose the penalty on any text, search for more terms, and learn the weights."""
    blocks = examples.map(learner.encoding.block)
    learner, honest = fit_text_penalty(learner, blocks, counts, partial(watch, 0, None))
    if learner.encoding.cells and _needs_search(learner.task.options, counts):
        from model_core.training.search.choice import search  # Imports numba.

        searching, watch = portion(watch, 0, _SEARCH_SHARE), portion(watch, _SEARCH_SHARE, 1)
        found = search(learner, blocks, counts, lambda done: searching(done, None))
        if found.encoding is not learner.encoding:
            blocks, honest = examples.map(found.encoding.block), None
        l2 = found.l2 if learner.task.options.l2 is None else learner.l2
        learner = replace(learner.with_options(terms=found.terms), encoding=found.encoding, l2=l2)
        if crossed := found.crossed:
            return _Fitted(learner, blocks, *learn_crossed(learner, crossed, blocks, counts, watch))
    learned = learner.learn(blocks, counts, watch)
    return _Fitted(learner, blocks, learned, honest_for_text(learner, blocks, counts, honest))


def _learn_further(
    learner: Learner, base: Base, examples: Parts[Examples], summary: Summary, watch: Watch
) -> _Fitted:
    """Go on from the base's weights, under its encoding."""
    encoding, counts = learner.encoding, summary.classes
    blocks = examples.map(encoding.block)
    if not base.is_rehearsed:
        return _Fitted(learner, blocks, *revise(learner, base, blocks, counts, summary.masses))
    learner = replace(learner, prior=base.prior(learner.task, summary.mass))
    solved = blocks.map(encoding.block_with_crosses) if encoding.crosses else blocks
    return _Fitted(learner, blocks, learner.learn(solved, counts, watch))


def _rounded(encoding: Encoding, learned: Solution) -> Solution:
    pieces = [term.rounded(learned.theta[:, span]) for term, span in encoding.placed()]
    return replace(learned, theta=np.hstack([*pieces, learned.theta[:, -1:]]))


def _resolved(learner: Learner, learned: Solution) -> Learner:
    """With the options that, given again, give the same model."""
    options = learner.task.options
    return learner.with_options(
        **learned.chosen,
        solver="sgd" if options.by_sgd else "auto",
        terms="linear" if options.terms == "auto" else options.terms,
        l2=reported_l2(learner),
        threshold=resolve_threshold(learner, learned),
    )


def _needs_search(options: TrainOptions, counts: Indices) -> bool:
    if options.terms in ("additive", "crossed"):
        return True
    has_choice = options.terms == "auto" or (options.tune and options.l2 is None)
    return has_choice and counts.sum() - counts.max() >= _FEWEST_TO_CHOOSE
