"""Everything that is learned, in order, from the training rows and from nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from model_core.arrays import Indices
from model_core.columns.examples import Examples
from model_core.columns.schema import Schema
from model_core.errors import Notice
from model_core.model.layer import Layer
from model_core.model.scoring import check_cells
from model_core.options import TrainOptions
from model_core.parts import Parts
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block
from model_core.terms.summary import Summary
from model_core.training.balance import Balance
from model_core.training.continuation import Base
from model_core.training.decision import decide, resolve_threshold
from model_core.training.learner import Learner, Step, Task, default_l2
from model_core.training.tuning import tune
from model_core.training.wild_batches import bound_wild_cells
from model_core.training.wild_values import add_clipped_terms

# With fewer, the best of many settings is luck.
_FEWEST_TO_TUNE = 30
_TUNING_SHARE = 0.8


@dataclass(frozen=True)
class Fit:
    layer: Layer
    blocks: Parts[Block]
    """The training rows, encoded and not balanced."""
    learned_from: Parts[Block]
    """The same, but for any wild cells that were replaced."""
    counts: Indices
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
    options, summary = task.options, summary or examples.total(Summary.of)
    counts, rows = summary.classes, summary.rows
    encoding = base.layer.encoding if base else Encoding.fit(schema, summary, examples)
    held = rows if examples.held is not None else 0
    check_cells(held, encoding, len(counts), task.limits)

    given, notices = examples, list[Notice]()
    if options.standardize:
        if base:
            known = base.profile.counts > 0
            examples, notices = bound_wild_cells(encoding.numbers, known, examples, rows)
        else:
            room = task.limits.max_cells // max(held, 1) - encoding.cells
            encoding, notices = add_clipped_terms(encoding, summary, room)

    seen = counts + base.profile.counts.astype(np.intp) if base else counts
    l2 = default_l2(encoding, int(seen.sum())) if options.l2 is None else options.l2
    balance = Balance.plan(options, task.classes, seen, encoding)
    learner, done = (
        Learner(task, encoding, balance, l2, base.prior(task, rows) if base else None),
        0.0,
    )
    if options.tune and examples.held is not None and rows >= _FEWEST_TO_TUNE:
        learner = tune(learner, examples.held, lambda f: watch(f * _TUNING_SHARE, encoding, None))
        encoding, done = learner.encoding, _TUNING_SHARE

    blocks = examples.map(encoding.block)
    on_step = partial(_on_step, watch, encoding, done)
    solved = blocks.map(partial(_with_crosses, encoding)) if encoding.crosses else blocks
    learned = learner.learn(solved, counts, on_step)

    # From here on the options stand as resolved, so giving them again gives the same model.
    settled: dict[str, object] = {
        **learned.chosen,
        "solver": "sgd" if options.by_sgd else "auto",
        "l2": learner.l2,
    }
    settled["temper"] = options.l2 is None if options.temper is None else options.temper
    options = options.model_copy(update=settled)
    learner = replace(learner, task=replace(task, options=options))
    threshold = resolve_threshold(learner, learned, seen)
    layer, on_threshold = decide(learner, learned, solved, counts, threshold, base)
    notices += on_threshold
    options = options.model_copy(update={"threshold": threshold})
    as_given = blocks if examples is given else given.map(encoding.block)
    return Fit(layer, as_given, blocks, counts, options, learned.losses, learned.converged, notices)


def _with_crosses(encoding: Encoding, block: Block) -> Block:
    return Block(encoding.with_crosses(block.matrix), **block.carried())


def _on_step(watch: Watch, encoding: Encoding, done: float, step: Step) -> None:
    watch(done + (1 - done) * step.fraction, encoding, step)
