"""Shapley values of crosses, with the training rows as the background (interventional SHAP).

A player is a column, or a pair of columns, with all its tests in one cross. A coalition's value
is the mean weight over the training rows, when its tests answer as they do for the explained row.
"""

from functools import cache
from math import factorial

import numpy as np

from model_core.arrays import Floats, Indices, chunk_slices


def coalition_values(weights: Floats, rates: Floats, fixed: int) -> Floats:
    """The value of the tests whose bits are in `fixed`.

    `weights` and `rates` have an axis of two for each test, the last test's first, and the
    crosses on their last axis. In the result, the axes of the other tests have a length of one.
    """
    depth = weights.ndim - 1
    held = tuple(depth - 1 - test for test in range(depth) if fixed >> test & 1)
    free = tuple(axis for axis in range(depth) if axis not in held)
    values: Floats = (weights * rates.sum(held, keepdims=True)).sum(free, keepdims=True)
    return values


def by_test(cells: Floats) -> Floats:
    """Crosses × cells, laid out for `coalition_values`."""
    depth = cells.shape[1].bit_length() - 1
    return np.ascontiguousarray(cells.T).reshape(*[2] * depth, len(cells))


def shapley_tables(weights: Floats, rates: Floats, players: Indices) -> Floats:
    """Crosses × cells × tests. A player's share is at its first test, and its others have 0.

    `weights` and `rates` are crosses × cells. `players` gives each test its player's first test.
    """
    count, cells = weights.shape
    tables = np.empty((count, cells, players.shape[1]))
    for part in chunk_slices(count, cells * cells // 2):
        own, background = by_test(weights[part]), by_test(rates[part])
        values = np.empty((cells, *own.shape))
        for fixed in range(cells):
            values[fixed] = coalition_values(own, background, fixed)
        factors = np.array([_factors(tuple(firsts)) for firsts in players[part].tolist()])
        by_cross = np.ascontiguousarray(values.reshape(cells, cells, -1).T)
        np.matmul(by_cross, factors, out=tables[part])
    return tables


@cache
def _factors(players: tuple[int, ...]) -> Floats:
    """Sets of tests × tests: how much each set's value counts in the share of each player."""
    tests = {p: sum(1 << t for t, first in enumerate(players) if first == p) for p in players}
    factors, count = np.zeros((2 ** len(players), len(players))), len(tests)
    for fixed in range(len(factors)):
        members = [player for player, bits in tests.items() if fixed & bits]
        if sum(tests[member] for member in members) != fixed:
            continue  # It would split a player.
        for player in tests:
            others = len(members) - (player in members)
            chance = factorial(others) * factorial(count - others - 1) / factorial(count)
            factors[fixed, player] = chance if player in members else -chance
    return factors
