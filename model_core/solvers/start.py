"""Where a descent starts: at the optimum of a sample of the rows, or else at the class rates."""

from dataclasses import replace

import numpy as np

from model_core.arrays import Floats
from model_core.parts import InMemory
from model_core.solvers.descent import Hessian, descend
from model_core.solvers.losses import SmoothLoss
from model_core.solvers.objective import Objective
from model_core.solvers.problem import Problem
from model_core.terms.sampling import draw_sample

_SAMPLE_CELLS = 2**22


def sample_size(problem: Problem) -> int:
    """0 if the rows are too few for a sample to help."""
    units, terms = problem.penalty.shape
    size = min(problem.rows // 8, 30_000, _SAMPLE_CELLS // terms)
    return size if size >= max(500, 8 * terms, 40 * units) else 0


def warm_start(
    problem: Problem, loss: SmoothLoss, start: Floats | None = None
) -> tuple[Floats, Hessian | None]:
    """A flat `theta`, which is `start` if that is given, and any sample's Hessian there."""
    (units, terms), size = problem.penalty.shape, sample_size(problem)
    if start is not None or not size:
        return (class_rates(problem) if start is None else start).reshape(-1), None
    sample = draw_sample(problem.blocks, problem.counts, size, problem.seed)
    classes = len(problem.counts)
    smaller = replace(
        problem,
        blocks=InMemory(sample),
        counts=np.bincount(sample.labels, minlength=classes),
        masses=np.bincount(sample.labels, sample.weights, classes).astype(np.float64),
        # Add L2, so that the sample does not overfit.
        penalty=problem.penalty + np.append(np.full(terms - 1, 0.3 / size), 0),
    )
    theta, hessian = warm_start(smaller, loss)
    point = descend(Objective(smaller, loss), theta, 0.1 * terms / size, hessian).point
    hessian = point.hessian()
    return point.theta, _raise_flat_terms(hessian, problem) if units == 1 else hessian


def _raise_flat_terms(hessian: Hessian, problem: Problem) -> Hessian:
    """Raise near-zero Hessian diagonals, to bound the first steps.

    They arise where the sample lacks a rare value, or fits the few that it has perfectly.
    """
    blocks = hessian.blocks
    diagonal = np.einsum("ii->i", blocks[0]) if len(blocks) == 1 else blocks[:, 0, 0]
    # A standardised column usually has about the curvature of the bias.
    usual, scaling = diagonal[-1], problem.scaling
    flat = (diagonal[:-1] < usual / 10) & (scaling.factor > 0) & (scaling.rarity == 0)
    diagonal[:-1][flat] = usual / 2
    return hessian._replace(guessed=bool(flat.any()))


def class_rates(problem: Problem) -> Floats:
    theta = problem.anchor.copy()
    rates = np.clip(problem.masses[problem.criterion.units] / problem.mass, 1e-9, 1 - 1e-9)
    logits = np.log(rates if problem.criterion.softmax else rates / (1 - rates))
    theta[:, -1] = np.clip(logits, -1, 1) if problem.criterion.name == "hinge" else logits
    if problem.criterion.softmax:
        theta[:, -1] -= logits.mean()
    return theta
