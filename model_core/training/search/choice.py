"""Which terms a model gets: those asked for, or the simplest that held-out rows do not reject."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from model_core.arrays import Indices
from model_core.options import Terms, TrainOptions
from model_core.parts import Parts
from model_core.terms.encoding import Encoding
from model_core.terms.matrix import Block
from model_core.terms.sampling import draw_sample
from model_core.training.crossed import Crossed
from model_core.training.learner import Learner, Task
from model_core.training.search.additive import add_additive_terms
from model_core.training.search.bagging import Bagging
from model_core.training.search.effort import Effort
from model_core.training.search.ensemble import cross
from model_core.training.search.refinement import refine
from model_core.training.splits import Fold, inner_folds

_MOST_ROWS, _MOST_CELLS = 250_000, 2**25
# On a table several times this large, a first look at this much says whether to search at all.
_SCOUTED_ROWS, _SCOUTED_CELLS = 20_000, 2**20
# Unless they are asked for, segments add at most this many cells to the rows' matrix.
_SEGMENT_CELLS = 2**24
_FEWEST_HELD_OUT = 20


@dataclass(frozen=True)
class Found:
    terms: Terms
    encoding: Encoding
    l2: float
    crossed: Crossed | None = None


def search(
    learner: Learner, blocks: Parts[Block], counts: Indices, tell: Callable[[float], None]
) -> Found:
    """`blocks` are the training rows under the learner's encoding."""
    options, rows = learner.task.options, int(counts.sum())
    cells = max(learner.encoding.cells, len(counts))
    look = partial(_search_sample, learner, blocks, counts)
    scouted = int(np.clip(_SCOUTED_CELLS // cells, 2000, _SCOUTED_ROWS))
    if options.terms == "auto" and not options.tune and rows > 2.5 * scouted:
        found = look(scouted, True, lambda done: tell(done / 10))
        if found.terms == "linear":
            return found
    size = min(_MOST_ROWS, _MOST_CELLS // cells)
    found = look(size, False, lambda done: tell(0.1 + 0.9 * done))
    if found.crossed and rows > size:
        return replace(found, crossed=refine(found.crossed, learner.encoding, blocks, rows))
    return found


def _search_sample(
    learner: Learner,
    blocks: Parts[Block],
    counts: Indices,
    size: int,
    scouts: bool,
    tell: Callable[[float], None],
) -> Found:
    task, encoding, rows = learner.task, learner.encoding, int(counts.sum())
    options, classes, asked = task.options, len(counts), task.options.terms
    sample = _evenly_weighted(draw_sample(blocks, counts, size, options.seed))
    drawn = np.bincount(sample.labels, minlength=classes)
    effort = Effort.plan(drawn, encoding.width, options.tune, task.limits.max_cells)
    if scouts:
        effort = replace(effort, bags=2, folds=4, crosses=min(effort.crosses, 150))
    bags = inner_folds(sample, effort.folds, effort.bags, options)
    if sum(len(bag.test) for bag in bags) < _FEWEST_HELD_OUT:
        if asked in ("auto", "linear"):
            return Found("linear", encoding, learner.l2)
        bags = [Fold(np.arange(len(sample)), np.arange(0))]
    bagging = Bagging(_under_log_loss(learner), sample, bags, rows, lambda: tell(0))

    found, losses = list[Found](), []
    if asked in ("auto", "linear"):
        fit = bagging.best(encoding, sample)
        found, losses = [Found("linear", encoding, fit.learner.l2)], [fit.losses]
    if asked == "linear":
        return found[0]
    held = len(sample) if blocks.held is None else rows
    room = task.limits.max_cells // held - encoding.cells
    room = room if asked == "additive" else min(room, max(_SEGMENT_CELLS // held, 24))
    additive, sample = add_additive_terms(encoding, sample, classes, room, task.directions)
    if additive.width > encoding.width or not found:
        fit = bagging.best(additive, sample)
    found, losses = [*found, Found("additive", additive, fit.learner.l2)], [*losses, fit.losses]
    tell(0.3)
    if asked == "additive":
        return found[-1]
    if model := cross(bagging, fit, effort, lambda done: tell(0.3 + 0.7 * done)):
        found.append(Found("crossed", model.encoding, fit.learner.l2, model))
        losses.append(bagging.held_out.blend(model.honest_scores - bagging.held_out.prior)[1])
    return found[bagging.held_out.simplest(losses) if asked == "auto" else -1]


def _evenly_weighted(sample: Block) -> Block:
    """Scaled so that a row of the lightest class weighs 1, as penalties and gains assume."""
    if sample.weights is None:
        return sample
    rows, masses = np.bincount(sample.labels), np.bincount(sample.labels, sample.weights)
    lightest = (masses / np.maximum(rows, 1))[masses > 0].min()
    return replace(sample, weights=sample.weights / lightest)


def _under_log_loss(learner: Learner) -> Learner:
    """Terms are sought under the plain log loss, whatever then learns their weights."""
    task = learner.task
    kept = task.options.model_dump(include={"l2", "standardize", "tune", "order_by", "seed"})
    kept["l2"] = None if task.options.loss == "perceptron" else kept["l2"]
    options = TrainOptions(multiclass="softmax", **kept)
    directions = {name: sign if task.positive else -sign for name, sign in task.directions.items()}
    plain = Task(
        task.classes, None if task.positive is None else 1, options, task.limits, directions
    )
    return replace(learner, task=plain)
