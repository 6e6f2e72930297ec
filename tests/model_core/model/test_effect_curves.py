"""The points along a column's effect curve."""

import numpy as np
import pytest

import model_core


@pytest.mark.parametrize("terms", ["linear", "additive"])
@pytest.mark.parametrize("share", [0.04, 0.5, 0.96])
def test_a_column_of_two_values_has_a_point_for_each(share, terms):
    random = np.random.default_rng(0)
    flag, other = random.random(1000) < share, random.normal(size=1000)
    labels = random.logistic(size=1000) < 3 * (flag - share) + other
    model = model_core.train({"flag": flag * 1.0, "other": other}, labels, terms=terms)
    effect = next(each for each in model.effects().columns if each.column == "flag")
    assert effect.values == [0, 1]
    low, high = model.decision_function({"flag": [0, 1], "other": [0, 0]})
    assert np.diff(effect.curves[0]) == pytest.approx([high - low], rel=1e-4)
