"""The `auto` solver: the optimum of the logistic or hinge objective, in few passes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from model_core.arrays import Floats
from model_core.solvers.descent import MOST_STEPS, descend
from model_core.solvers.hinge import solve_hinge
from model_core.solvers.objective import Objective
from model_core.solvers.problem import Problem, Solution, Watcher
from model_core.solvers.start import warm_start

_MANY_WEIGHTS = 100_000
"""With more, and fewer rows, the last digits take most of the time and change no prediction."""


def _unwatched(value: float) -> None:
    pass


def find_optimum(
    problem: Problem,
    start: Floats | None = None,
    watch: Watcher = _unwatched,
    rough: bool = False,
    solver: Callable[..., Solution] | None = None,
    most_steps: int = MOST_STEPS,
) -> Solution:
    """`rough` is close enough to choose between settings, and quicker.

    `solver` takes the place of `solve_hinge` or the logistic one, and has their signature.
    `most_steps` bounds the logistic one.
    """
    logistic = partial(_solve_logistic, most_steps=most_steps)
    solver = solver or (solve_hinge if problem.criterion.name == "hinge" else logistic)
    solve = partial(solver, tolerance=_tolerance(problem, rough), watch=watch)
    if problem.criterion.softmax or len(problem.criterion.units) == 1:
        return _centred(problem, solve(problem, start))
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


def _centred(problem: Problem, solution: Solution) -> Solution:
    """Softmax is the same if all its free biases move together, and rounding moves them."""
    if not problem.criterion.softmax or problem.penalty[:, -1].any():
        return solution
    theta = solution.theta.copy()
    theta[:, -1] -= (theta - problem.anchor)[:, -1].mean()
    return replace(solution, theta=theta)


def _tolerance(problem: Problem, rough: bool) -> float:
    """How far above the optimum to stop, relatively. The last digits are cheap on few rows."""
    cells = problem.rows * problem.penalty.size
    if problem.criterion.name == "hinge":
        return 1e-3 if rough else min(max(cells**3 * 1e-21, 1e-8), 1e-5)
    if problem.penalty.size > max(problem.rows, _MANY_WEIGHTS):
        return 1e-3 if rough else 1e-4
    return 1e-5 if rough else min(max(cells * 2e-14, 1e-13), 1e-7)


def one_unit(problem: Problem, unit: int) -> Problem:
    own = slice(unit, unit + 1)
    criterion = replace(problem.criterion, units=problem.criterion.units[own])
    penalty, anchor = problem.penalty[own], problem.anchor[own]
    return replace(problem, criterion=criterion, penalty=penalty, anchor=anchor)


def _solve_logistic(
    problem: Problem, start: Floats | None, tolerance: float, watch: Watcher, most_steps: int
) -> Solution:
    loss = problem.criterion.smooth()
    theta, hessian = warm_start(problem, loss) if start is None else (start.reshape(-1), None)
    objective = Objective(problem, loss)
    descent = descend(
        objective,
        objective(theta),
        tolerance=tolerance,
        hessian=hessian,
        watch=watch,
        most_steps=most_steps,
    )
    theta, losses = descent.point.theta, descent.values or [descent.point.value]
    return Solution(
        problem.scaling, theta.reshape(problem.penalty.shape), losses, descent.converged
    )
