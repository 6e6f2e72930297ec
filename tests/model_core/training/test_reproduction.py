"""The `options` in an answer reproduce its model."""

import numpy as np
import pytest

import model_core
from tests.model_core.samples import noisy_rows

RECIPES = [
    {},
    {"tune": True},
    {"l2": 0.01},
    {"loss": "hinge"},
    {"loss": "perceptron"},
    {"solver": "sgd"},
    {"learning_rate": 0.01},
    {"balance": "oversample", "noise": 0.1},
    {"refit": False},
]


@pytest.mark.parametrize("options", RECIPES, ids=str)
@pytest.mark.parametrize(("rows", "classes"), [(90, 2), (90, 3), (1500, 2)])
def test_a_model_is_trained_again_from_its_options(rows, classes, options):
    X, y = noisy_rows(rows, 8, classes, lean=1.0)
    y = np.where(np.abs(X[:, 1] - X[:, 1].mean()) < 0.3 * X[:, 1].std(), 1, y)
    X[0, 0] = 1e9
    model = model_core.train(X, y, **options)
    again = model_core.train(X, y, **model.report.options.model_dump(mode="json"))
    np.testing.assert_allclose(again.predict_proba(X), model.predict_proba(X), atol=1e-6)
    assert (again.predict(X) == model.predict(X)).all()
    assert again.report.options == model.report.options
