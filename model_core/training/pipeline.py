"""Everything that is learned, in order, from the training rows and from nothing else."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from model_core.arrays import Floats, Indices
from model_core.columns.examples import Examples
from model_core.columns.labels import by_class
from model_core.columns.schema import Schema
from model_core.columns.weights import rescaled
from model_core.errors import Notice
from model_core.model.layer import Layer
from model_core.model.scoring import check_cells
from model_core.options import Terms, TrainOptions
from model_core.parts import Parts
from model_core.solvers.problem import Solution
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block
from model_core.terms.summary import Summary
from model_core.training.balance import Balance
from model_core.training.continuation import Base
from model_core.training.crossed import learn_crossed
from model_core.training.decision import Honest, decide, resolve_threshold
from model_core.training.learner import Learner, Step, Task, default_l2
from model_core.training.revision import ONE_CLASS, revise
from model_core.training.text_penalty import (
    fit_text_penalty,
    honest_for_text,
    reported_l2,
    round_text_weights,
)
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


@dataclass(frozen=True)
class _Fitted:
    """Weights, before their calibration and cut."""

    learner: Learner
    blocks: Parts[Block]
    learned: Solution
    terms: Terms
    honest: Honest | None = None
    solved: Parts[Block] | None = None
    """The rows as the solver took them, if that was with their crosses."""
    notices: Sequence[Notice] = ()


Watch = Callable[[float, Encoding, Step | None], None]
"""Told the share of the fit that is done, and the epoch or iteration that has ended, if one has."""


def fit_pipeline(
    task: Task,
    schema: Schema,
    examples: Parts[Examples],
    base: Base | None = None,
    watch: Watch = lambda fraction, encoding, step: None,
) -> Fit:
    given = examples
    if task.rows_per_unit != 1:
        examples = examples.map(partial(rescaled, task.rows_per_unit))
    summary = examples.total(Summary.of)
    counts, masses = summary.classes, summary.masses
    seen = masses + base.profile.counts if base else masses

    encoding, examples, notices = _first_terms(task, schema, examples, summary, base)
    l2 = default_l2(encoding, seen.sum()) if task.options.l2 is None else task.options.l2
    learner = Learner(task, encoding, Balance.plan(task.options, task.classes, seen, encoding), l2)
    if base:
        fitted = _learn_further(learner, base, examples, summary, watch)
    else:
        fitted = _learn_afresh(learner, examples, counts, watch)
    learner, blocks = fitted.learner, fitted.blocks
    learned = round_text_weights(learner.encoding, fitted.learned)

    # From here on the options stand as resolved, so giving them again gives the same model.
    options = _resolved(fitted, seen.sum())
    learner = replace(learner, task=replace(task, options=options))
    threshold = "none" if options.costs else resolve_threshold(learner, learned, seen)
    solved = blocks if fitted.solved is None else fitted.solved
    layer, on_cut = decide(learner, learned, solved, counts, seen, threshold, base, fitted.honest)
    if options.costs:
        layer = layer.at_least_cost(by_class(options.costs, task.classes, "costs"))
    return Fit(
        layer=layer,
        blocks=blocks if examples is given else given.map(learner.encoding.block),
        learned_from=blocks,
        counts=counts,
        masses=masses,
        options=options.model_copy(update={"threshold": "auto" if options.costs else threshold}),
        losses=learned.losses,
        converged=learned.converged,
        notices=[*notices, *fitted.notices, *on_cut],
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
    options, blocks = learner.task.options, examples.map(learner.encoding.block)
    learner, honest = fit_text_penalty(
        learner, blocks, counts, partial(watch, 0, learner.encoding, None)
    )
    terms, done, crossed, plain = options.terms, 0.0, None, learner.encoding
    if plain.cells and _needs_search(options, counts):
        from model_core.training.search.choice import search  # Imports numba.

        found = search(learner, blocks, counts, lambda f: watch(f * _SEARCH_SHARE, plain, None))
        terms, done, crossed = found.terms, _SEARCH_SHARE, found.crossed
        if found.encoding is not plain:
            blocks, honest = examples.map(found.encoding.block), None
        l2 = found.l2 if options.l2 is None else options.l2
        learner = replace(learner, encoding=found.encoding, l2=l2)

    on_step = partial(_on_step, watch, learner.encoding, done)
    if crossed:
        learned, honest = learn_crossed(learner, crossed, blocks, counts, on_step)
    else:
        learned = learner.learn(blocks, counts, on_step)
        honest = honest_for_text(learner, blocks, counts, honest)
    return _Fitted(learner, blocks, learned, terms, honest)


def _learn_further(
    learner: Learner, base: Base, examples: Parts[Examples], summary: Summary, watch: Watch
) -> _Fitted:
    """Go on from the base's weights, under its encoding."""
    encoding, counts, terms = learner.encoding, summary.classes, learner.task.options.terms
    blocks = examples.map(encoding.block)
    if not base.is_rehearsed:
        learned, honest = revise(learner, base, blocks, counts, summary.masses)
        notices = [ONE_CLASS] if (counts > 0).sum() == 1 else []
        return _Fitted(learner, blocks, learned, terms, honest, notices=notices)
    learner = replace(learner, prior=base.prior(learner.task, summary.mass))
    solved = blocks.map(encoding.block_with_crosses) if encoding.crosses else blocks
    learned = learner.learn(solved, counts, partial(_on_step, watch, encoding, 0))
    return _Fitted(learner, blocks, learned, terms, solved=solved)


def _resolved(fitted: _Fitted, rows: float) -> TrainOptions:
    learner, options = fitted.learner, fitted.learner.task.options
    chosen = {
        **fitted.learned.chosen,
        "solver": "sgd" if options.by_sgd else "auto",
        "terms": "linear" if fitted.terms == "auto" else fitted.terms,
        "l2": reported_l2(learner, rows),
    }
    return options.model_copy(update=chosen)


def _needs_search(options: TrainOptions, counts: Indices) -> bool:
    if options.terms in ("additive", "crossed"):
        return True
    has_choice = options.terms == "auto" or (options.tune and options.l2 is None)
    return has_choice and counts.sum() - counts.max() >= _FEWEST_TO_CHOOSE


def _on_step(watch: Watch, encoding: Encoding, done: float, step: Step) -> None:
    watch(done + (1 - done) * step.fraction, encoding, step)
