"""The `auto` solver: the optimum of the logistic or hinge objective, in few passes."""

from dataclasses import replace

import numpy as np

from model_core.arrays import Floats
from model_core.parts import InMemory
from model_core.solvers.descent import Descent, Hessian, descend
from model_core.solvers.margin import Margins
from model_core.solvers.objective import Objective
from model_core.solvers.problem import Problem, Solution, Watcher
from model_core.terms.sampling import draw_sample

_FIRST_SOFTNESS = 0.15
_SHARPENING = 4
_SAMPLE_CELLS = 2**22


def _unwatched(value: float) -> None:
    pass


def find_optimum(
    problem: Problem, start: Floats | None = None, watch: Watcher = _unwatched, rough: bool = False
) -> Solution:
    """`rough` is close enough to choose between settings, and quicker."""
    tolerance, is_hinge = _tolerance(problem, rough), problem.criterion.name == "hinge"
    margins = Margins.of(problem) if is_hinge else None

    def solve(unit: Problem, start: Floats | None) -> Solution:
        if margins:
            solution = margins.solve(unit, start, tolerance, watch)
            if solution.converged:
                return solution
            start = solution.theta
        return (_sharpen if is_hinge else _solve_smooth)(unit, start, tolerance, watch)

    if problem.criterion.softmax or len(problem.criterion.units) == 1:
        return solve(problem, start)
    solutions = [
        solve(one_unit(problem, unit), None if start is None else start[[unit]])
        for unit in range(len(problem.criterion.units))
    ]
    longest = max(len(solution.losses) for solution in solutions)
    losses = sum(np.pad(s.losses, (0, longest - len(s.losses)), "edge") for s in solutions)
    theta = np.concatenate([solution.theta for solution in solutions])
    return Solution(
        problem.scaling, theta, np.asarray(losses).tolist(), all(s.converged for s in solutions)
    )


def _tolerance(problem: Problem, rough: bool) -> float:
    """How far above the optimum to stop, relatively. The last digits are cheap on few rows."""
    cells = problem.rows * problem.penalty.size
    if problem.criterion.name == "hinge":
        return 1e-3 if rough else min(max(cells**3 * 1e-21, 1e-10), 1e-5)
    return 1e-5 if rough else min(max(cells * 2e-14, 1e-13), 1e-7)


def one_unit(problem: Problem, unit: int) -> Problem:
    own = slice(unit, unit + 1)
    criterion = replace(problem.criterion, units=problem.criterion.units[own])
    penalty, anchor = problem.penalty[own], problem.anchor[own]
    return replace(problem, criterion=criterion, penalty=penalty, anchor=anchor)


def _solve_smooth(
    problem: Problem, start: Floats | None, tolerance: float, watch: Watcher
) -> Solution:
    descent = _descend(problem, start, tolerance, watch)
    theta = descent.point.theta.reshape(problem.penalty.shape)
    return Solution(
        problem.scaling, theta, descent.values or [descent.point.value], descent.converged
    )


def _descend(problem: Problem, start: Floats | None, tolerance: float, watch: Watcher) -> Descent:
    objective = Objective(problem, _FIRST_SOFTNESS)
    hessian = None
    if start is None:
        start, hessian = _warm_up(problem)
    first = objective(start.reshape(-1))
    return descend(objective, first, tolerance=tolerance, hessian=hessian, watch=watch)


def _warm_up(problem: Problem) -> tuple[Floats, Hessian | None]:
    """Where to start: at a sample's optimum, with its Hessian, or else at the class rates."""
    units, terms = problem.penalty.shape
    size = min(problem.rows // 8, 30_000, _SAMPLE_CELLS // terms)
    if size < max(500, 8 * terms, 40 * units):
        return _class_rates(problem), None
    sample = draw_sample(problem.blocks, problem.counts, size, problem.seed)
    classes = len(problem.counts)
    smaller = replace(
        problem,
        blocks=InMemory(sample),
        counts=np.bincount(sample.labels, minlength=classes),
        masses=np.bincount(sample.labels, sample.weights, classes).astype(np.float64),
        # Fewer rows need a firmer hand, or they fit their own noise.
        penalty=problem.penalty + np.append(np.full(terms - 1, 0.3 / size), 0),
    )
    descent = _descend(smaller, None, 0.1 * terms / size, _unwatched)
    hessian = descent.point.hessian()
    return descent.point.theta, _firmed(hessian, problem) if units == 1 else hessian


def _firmed(hessian: Hessian, problem: Problem) -> Hessian:
    """Bend the columns that a sample found all but flat, or the first steps along them are wild.

    That happens where it lacks a rare value, or fits the few that it has perfectly.
    """
    blocks = hessian.blocks
    diagonal = np.einsum("ii->i", blocks[0]) if len(blocks) == 1 else blocks[:, 0, 0]
    # A standardised column usually bends about as much as the bias does.
    usual, scaling = diagonal[-1], problem.scaling
    flat = (diagonal[:-1] < usual / 10) & (scaling.factor > 0) & (scaling.rarity == 0)
    diagonal[:-1][flat] = usual / 2
    return hessian._replace(guessed=bool(flat.any()))


def _class_rates(problem: Problem) -> Floats:
    theta = problem.anchor.copy()
    rates = np.clip(problem.masses[problem.criterion.units] / problem.mass, 1e-9, 1 - 1e-9)
    logits = np.log(rates if problem.criterion.softmax else rates / (1 - rates))
    theta[:, -1] = np.clip(logits, -1, 1) if problem.criterion.name == "hinge" else logits
    if problem.criterion.softmax:
        theta[:, -1] -= logits.mean()
    return theta


def _sharpen(problem: Problem, start: Floats | None, tolerance: float, watch: Watcher) -> Solution:
    """Follow the rounded hinge's optimum as its corner sharpens, until that gains nothing.

    It needs only sums over the rows, so it serves those that are streamed or have many terms.
    """
    exact = Objective(problem)
    descent = _descend(problem, start, 1e-3, _unwatched)
    theta = previous = best = descent.point.theta
    losses = [exact(theta).value]
    softness, gain = _FIRST_SOFTNESS, np.inf
    # A diagonal Hessian takes a narrow valley for its floor. The penalty bounds what is left to
    # gain, and in practice by a wide margin.
    firm = problem.penalty[:, :-1]
    least = 10 * np.append(firm, firm.max()) if exact.side == 1 and firm.all() else None
    # Each stage gains several times what all the later ones would.
    while gain > (_SHARPENING - 1) * tolerance * losses[-1] + 1e-13 and softness > 1e-11:
        softness /= _SHARPENING
        objective = Objective(problem, softness)
        # Near its end the path is a straight line in the softness. Along a flat valley it is not.
        guess = objective(theta + (theta - previous) / _SHARPENING)
        guess = guess if guess.value <= descent.point.value else objective(theta)
        blur = (descent.point.value - losses[-1]) / max(losses[-1], 1e-12) / _SHARPENING**2
        close = max(min(0.01 * blur, 1e-3), tolerance / 10)
        descent = descend(objective, guess, tolerance=close, least_curvature=least)
        previous, theta = theta, descent.point.theta
        value = exact(theta).value
        gain = max(abs(losses[-1] - value), (descent.point.value - value) / 5)
        best = theta if value <= losses[-1] else best
        losses.append(min(value, losses[-1]))
        watch(losses[-1])
    return Solution(problem.scaling, best.reshape(problem.penalty.shape), losses, descent.converged)
