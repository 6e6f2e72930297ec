"""Sums of crosses along a column, against scoring the rows at every point."""

import numpy as np
import pytest

from model_core.terms.column_crosses import ColumnCrosses
from model_core.terms.kinds.crosses import Crosses
from model_core.terms.operands import Pair, Value
from model_core.terms.term import Inputs, Source

A, B = (Source(place, name, (name,)) for place, name in enumerate("ab"))
MONOTONE = [
    Value(sources=(A,)),
    Value(sources=(B,)),
    Pair(kind="sum", sources=(B, A), constant=-2),
    Pair(kind="product", sources=(A, B)),
    Pair(kind="ratio", sources=(A, B), constant=0.1),
    Pair(kind="ratio", sources=(B, A), constant=0.1),
]


def crosses_of_a(operands, units, random):
    tested = random.integers(len(operands), size=(30, 6))
    cuts = random.normal(size=tested.shape).round(1)  # Some are equal, and some are at a point.
    whole = Crosses(operands=operands, tested=tested, cuts=cuts, mean=np.zeros(30 * 64))
    return ColumnCrosses.of(whole, random.normal(size=(units, whole.width)), "a")


def at(a, b):
    return Inputs(None, np.c_[np.full_like(b, a), b], np.empty((len(b), 0), np.int32))


@pytest.mark.parametrize("units", [1, 3])
@pytest.mark.parametrize("count", [1, 2, 41, 255, 300])
def test_running_sums_are_the_scores_at_each_point(units, count):
    random = np.random.default_rng(count)
    own, b = crosses_of_a(MONOTONE, units, random), random.normal(size=20).round(1)
    points = np.linspace(-2, 2, count).round(2)
    expected = [own.crosses.scores(at(a, b), own.table).T for a in points]
    sums = own.sums_along(at(points[0], b), {0: points}, count)
    np.testing.assert_allclose(sums, expected, atol=1e-12)


def test_an_operand_that_turns_has_no_running_sums():
    random, points = np.random.default_rng(0), np.linspace(-2, 2, 9)
    own = crosses_of_a([*MONOTONE, Pair(kind="product", sources=(A, A))], 1, random)
    assert own.sums_along(at(-2, random.normal(size=20)), {0: points}, 9) is None
