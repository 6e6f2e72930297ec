"""The `auto` solver: the optimum of the logistic or hinge objective, in few passes."""

from dataclasses import replace
from functools import partial

import numpy as np

from model_core.arrays import Floats
from model_core.solvers.descent import MOST_STEPS, descend
from model_core.solvers.hinge import solve_hinge
from model_core.solvers.objective import Objective
from model_core.solvers.problem import Problem, Solution, Solver, Watcher
from model_core.solvers.start import warm_start

_MANY_WEIGHTS = 100_000
"""With more, and fewer rows, the last digits take most of the time and change no prediction."""


def find_optimum(
    problem: Problem,
    start: Floats | None = None,
    watch: Watcher = lambda value: None,
    rough: bool = False,
    most_steps: int = MOST_STEPS,
) -> Solution:
    """`rough` is close enough to choose between settings. `most_steps` bounds a logistic fit."""
    is_hinge = problem.criterion.name == "hinge"
    solve = solve_hinge if is_hinge else partial(_solve_logistic, most_steps=most_steps)
    tolerance = _tolerance(problem, rough)
    return solve_units(partial(solve, tolerance=tolerance, watch=watch), problem, start)


def solve_units(solve: Solver, problem: Problem, start: Floats | None) -> Solution:
    """All the units together under softmax, and else each by itself."""
    if problem.criterion.softmax:
        solution = solve(problem, start)
        if problem.penalty[:, -1].any():
            return solution
        # Softmax is the same if all its free biases move together, and rounding moves them.
        theta = solution.theta.copy()
        theta[:, -1] -= (theta - problem.anchor)[:, -1].mean()
        return replace(solution, theta=theta)
    solutions = [
        solve(problem.of_unit(unit), None if start is None else start[[unit]])
        for unit in range(len(problem.criterion.units))
    ]
    if len(solutions) == 1:
        return solutions[0]
    longest = max(len(solution.losses) for solution in solutions)
    losses = sum(np.pad(s.losses, (0, longest - len(s.losses)), "edge") for s in solutions)
    theta = np.concatenate([solution.theta for solution in solutions])
    converged = all(solution.converged for solution in solutions)
    return Solution(problem.scaling, theta, np.asarray(losses).tolist(), converged)


def _tolerance(problem: Problem, rough: bool) -> float:
    """How far above the optimum to stop, relatively. The last digits are cheap on few rows."""
    weights, is_hinge = problem.penalty.size, problem.criterion.name == "hinge"
    if rough:  # Far below the objective's sampling noise, which grows with weights / rows.
        return 1e-3 * (1 if is_hinge else min(max(weights / problem.rows, 0.01), 1))
    if weights > max(problem.rows, _MANY_WEIGHTS):
        return 1e-4
    cells = problem.rows * weights
    if is_hinge:
        return min(max(cells**3 * 1e-21, 1e-8), 1e-5)
    return min(max(cells * 2e-14, 1e-13), 1e-7)


def _solve_logistic(
    problem: Problem, start: Floats | None, tolerance: float, watch: Watcher, most_steps: int
) -> Solution:
    loss = problem.criterion.smooth()
    theta, hessian = warm_start(problem, loss, start)
    point, losses, converged, _ = descend(
        Objective(problem, loss), theta, tolerance, hessian, watch, most_steps=most_steps
    )
    theta = point.theta.reshape(problem.penalty.shape)
    return Solution(problem.scaling, theta, losses or [point.value], converged)
