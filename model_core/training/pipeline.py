"""Everything that is learned, in order, from the training rows and from nothing else."""

from collections.abc import Callable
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
from model_core.options import TrainOptions
from model_core.parts import Parts
from model_core.terms.encoding import Encoding
from model_core.terms.kinds.text import Text
from model_core.terms.matrix import Block
from model_core.terms.summary import Summary
from model_core.training.balance import Balance
from model_core.training.continuation import Base
from model_core.training.crossed import learn_crossed
from model_core.training.decision import decide, resolve_threshold
from model_core.training.learner import Learner, Step, Task, default_l2
from model_core.training.revision import ONE_CLASS, revise
from model_core.training.text_penalty import fit_text_penalty, honest_for_text, round_text_weights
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


Watch = Callable[[float, Encoding, Step | None], None]
"""Told the share of the fit that is done, and the epoch or iteration that has ended, if one has."""


def fit_pipeline(
    task: Task,
    schema: Schema,
    examples: Parts[Examples],
    base: Base | None = None,
    watch: Watch = lambda fraction, encoding, step: None,
    summary: Summary | None = None,
) -> Fit:
    """`summary` is that of `examples`, if the caller has it."""
    options, given, notices = task.options, examples, list[Notice]()
    if task.rows_per_unit != 1:
        examples, summary = examples.map(partial(rescaled, task.rows_per_unit)), None
    summary = summary or examples.total(Summary.of)
    counts, masses, rows = summary.classes, summary.masses, summary.rows
    encoding = base.layer.encoding if base else Encoding.fit(schema, summary, examples)
    held = rows if examples.held is not None else 0
    check_cells(held, encoding, len(counts), task.limits)

    if options.standardize:
        if base:
            known = base.profile.counts > 0
            examples, notices = bound_wild_cells(encoding.numbers, known, examples, rows)
        else:
            room = task.limits.max_cells // max(held, 1) - encoding.cells
            encoding, notices = add_clipped_terms(encoding, summary, room)

    seen = masses + base.profile.counts if base else masses
    l2 = default_l2(encoding, seen.sum()) if options.l2 is None else options.l2
    balance = Balance.plan(options, task.classes, seen, encoding)
    learner = Learner(
        task,
        encoding,
        balance,
        l2,
        base.prior(task, summary.mass) if base and base.is_rehearsed else None,
    )
    blocks, terms, done, crossed = examples.map(encoding.block), options.terms, 0.0, None
    has_text, honest = bool(encoding.of_kind(Text)), None
    if has_text and not base:
        learner, honest = fit_text_penalty(
            learner, blocks, counts, partial(watch, 0, encoding, None)
        )
        encoding = learner.encoding
    if not base and encoding.cells and _needs_search(options, counts):
        from model_core.training.search.choice import search  # Imports numba.

        found = search(learner, blocks, counts, lambda f: watch(f * _SEARCH_SHARE, encoding, None))
        terms, done, crossed = found.terms, _SEARCH_SHARE, found.crossed
        if found.encoding is not encoding:
            encoding = found.encoding
            blocks, honest = examples.map(encoding.block), None
        learner = replace(learner, encoding=encoding, l2=found.l2 if options.l2 is None else l2)

    on_step = partial(_on_step, watch, encoding, done)
    solved = blocks
    if crossed:
        learned, honest = learn_crossed(learner, crossed, blocks, counts, on_step)
    elif base and not base.is_rehearsed:
        learned, honest = revise(learner, base, blocks, counts, masses)
        notices += [ONE_CLASS] if (counts > 0).sum() == 1 else []
    else:
        solved = blocks.map(partial(_with_crosses, encoding)) if encoding.crosses else blocks
        learned = learner.learn(solved, counts, on_step)
    learned = round_text_weights(encoding, learned) if has_text else learned

    # From here on the options stand as resolved, so giving them again gives the same model.
    settled: dict[str, object] = {
        **learned.chosen,
        "solver": "sgd" if options.by_sgd else "auto",
        "terms": "linear" if terms == "auto" else terms,
        "l2": learner.l2,
    }
    if has_text and not encoding.cells and options.l2 is None:
        settled["l2"] = encoding.of_kind(Text)[0][0].penalty / seen.sum()
    settled["temper"] = options.l2 is None if options.temper is None else options.temper
    options = options.model_copy(update=settled)
    learner = replace(learner, task=replace(task, options=options))
    if has_text and not (base or crossed):
        honest = honest_for_text(learner, blocks, counts, honest)
    threshold = "none" if options.costs else resolve_threshold(learner, learned, seen)
    layer, on_threshold = decide(learner, learned, solved, counts, seen, threshold, base, honest)
    if options.costs:
        layer, threshold = (
            layer.at_least_cost(by_class(options.costs, task.classes, "costs")),
            "auto",
        )
    notices += on_threshold
    options = options.model_copy(update={"threshold": threshold})
    as_given = blocks if examples is given else given.map(encoding.block)
    losses, converged = learned.losses, learned.converged
    return Fit(layer, as_given, blocks, counts, masses, options, losses, converged, notices)


def _needs_search(options: TrainOptions, counts: Indices) -> bool:
    if options.terms in ("additive", "crossed"):
        return True
    has_choice = options.terms == "auto" or (options.tune and options.l2 is None)
    return has_choice and counts.sum() - counts.max() >= _FEWEST_TO_CHOOSE


def _with_crosses(encoding: Encoding, block: Block) -> Block:
    return Block(encoding.with_crosses(block.matrix), **block.carried())


def _on_step(watch: Watch, encoding: Encoding, done: float, step: Step) -> None:
    watch(done + (1 - done) * step.fraction, encoding, step)
