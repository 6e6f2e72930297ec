"""Keep some weights of one unit to a sign, around any solver.

This is Lawson and Hanson's active-set method. A weight is held at zero by scaling its term to
nothing, which every solver already allows for in a constant column.
"""

from dataclasses import replace

import numpy as np

from model_core.arrays import Floats, Mask
from model_core.solvers.objective import Objective
from model_core.solvers.problem import Problem, Solution, Solver

_MOST_RELEASES = 30


def solve_with_signs(
    solve: Solver, problem: Problem, start: Floats | None, signs: Floats, releases: bool
) -> Solution:
    """`signs` has 1, -1 or 0 for each term.

    With `releases`, a held weight is freed again where the log loss would gain by it.
    """
    signs = np.append(signs, 0)
    held, feasible, tried = np.zeros(len(signs), bool), np.zeros(len(signs)), set[bytes]()
    while True:
        solution = solve(_holding(problem, held), start)
        theta = np.where(held, 0, solution.theta[0])
        start = theta[None]
        if (wrong := theta * signs < 0).any():
            # Go from the last feasible point towards this one, and hold what reaches zero first.
            reach = np.full(len(signs), np.inf)
            reach[wrong] = np.abs(feasible[wrong] / (feasible[wrong] - theta[wrong]))
            feasible += reach.min() * (theta - feasible)
            held = held | (reach == reach.min())
            feasible[held] = 0
            continue
        found = replace(solution, scaling=problem.scaling, theta=start)
        if not (releases and held.any()) or held.tobytes() in tried or len(tried) > _MOST_RELEASES:
            return found
        tried.add(held.tobytes())
        pulled = held & (Objective(problem, problem.criterion.smooth())(theta).gradient * signs < 0)
        if not pulled.any():
            return found
        held, feasible = held & ~pulled, theta.copy()


def _holding(problem: Problem, held: Mask) -> Problem:
    scaling = replace(problem.scaling, factor=np.where(held[:-1], 0, problem.scaling.factor))
    return replace(problem, scaling=scaling, anchor=np.where(held, 0, problem.anchor))
