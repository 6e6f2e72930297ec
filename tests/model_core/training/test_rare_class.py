import numpy as np
import pytest

import model_core
from tests.model_core.samples import noisy_rows


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_the_automatic_threshold_serves_the_rarer_class_whichever_is_positive(loss):
    X, y = noisy_rows(8000, lean=4.0, signal=0.7)
    rare, common = (
        model_core.train(X[:4000], y[:4000], loss=loss, positive_label=label) for label in (1, 0)
    )
    untuned = model_core.train(X[:4000], y[:4000], threshold="none")
    f1 = [model.evaluate(X[4000:], y[4000:]).per_class[1].f1 for model in (rare, common, untuned)]
    assert f1[1] == pytest.approx(f1[0], abs=0.01) and f1[1] > f1[2] + 0.1
    assert common.threshold == pytest.approx(1 - rare.threshold, abs=0.02)


@pytest.mark.parametrize("threshold", [0, 0.05, 0.5, 0.9, 1])
def test_an_explanation_takes_the_threshold_of_a_prediction(threshold):
    X, y = noisy_rows(lean=1.5)
    model = model_core.train(X, y)
    explained = model.explain(X, threshold=threshold)
    assert explained.predictions == model.predict(X, threshold=threshold).tolist()
    scores = np.add(explained.base, [sum(row.values()) for row in explained.contributions])
    assert explained.predictions == np.where(scores > 0, 1, 0).tolist()
