import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale

import model_core
from model_core import threads
from model_core.solvers import objective as objective_module
from model_core.solvers.losses import Hinge, Logistic, Softmax
from tests.model_core.samples import PLAIN, codes, model_objective, noisy_rows, objective


def sklearn_objective(X, y, l2, weights=None, standard=scale):
    total = len(y) if weights is None else weights.sum()
    peer = LogisticRegression(C=1 / (l2 * total), solver="newton-cholesky", tol=1e-10)
    peer.fit(standard(X), y, sample_weight=weights)
    return objective(peer.decision_function(standard(X)), peer.coef_, y, l2, weights=weights)


@pytest.mark.parametrize(
    ("loss", "units"),
    [
        (Softmax(), 3),
        (Logistic(np.array([-1.0, 1, -1])), 1),
        (Hinge(np.array([1.0, -1, -1]), 3.0), 1),
    ],
)
def test_derivatives_match_differences(loss, units):
    random = np.random.default_rng(0)
    scores, labels = random.normal(0, 2, (units, 50)), random.integers(0, 3, 50)
    slopes = loss.evaluate(scores.copy(), labels)[1]
    for unit, nudge in enumerate(np.eye(units)[:, :, None] * 1e-5):
        above, below = (loss.evaluate(scores + side * nudge, labels) for side in (1, -1))
        np.testing.assert_allclose((above[0] - below[0]) / 2e-5, slopes[unit], atol=1e-8)
        bends = (above[1] - below[1])[unit] / 2e-5
        np.testing.assert_allclose(bends, loss.curvature(slopes)[unit], atol=1e-8)


@pytest.mark.parametrize(
    "shape",
    [
        {"rows": 300},
        {"rows": 60, "columns": 150},
        {"rows": 2000, "classes": 5},
        {"rows": 40_000, "columns": 12, "lean": 5.0},
        {"rows": 9000, "columns": 10, "classes": 12, "signal": 3.0},
    ],
    ids=str,
)
@pytest.mark.parametrize("l2", [1e-5, 0.1])
def test_logistic_reaches_the_optimum(shape, l2):
    X, y = noisy_rows(**shape)
    model = model_core.train(X, y, l2=l2, positive_label=1 if y.max() == 1 else None, **PLAIN)
    reached = model_objective(model, X, y, l2)
    assert reached <= sklearn_objective(X, y, l2) * (1 + 1e-7)
    assert model.report.history[-1].loss == pytest.approx(reached, rel=1e-9)
    assert model.report.converged


@pytest.mark.parametrize("largest", [20, 2])
def test_shapes_too_wide_for_a_whole_hessian_reach_it_too(monkeypatch, largest):
    monkeypatch.setattr(objective_module, "LARGEST_HESSIAN", largest)
    X, y = noisy_rows(1500, 12, 4)
    X[:, 1] += X[:, 0] * 5
    reached = model_objective(model_core.train(X, y, l2=1e-4, **PLAIN), X, y, 1e-4)
    assert reached <= sklearn_objective(X, y, 1e-4) * (1 + 1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_heavy_tails_and_rare_columns_do_not_mislead_the_sampled_hessian(seed):
    random = np.random.default_rng(seed)
    X = np.hstack([random.standard_t(1.5, (60_000, 6)), random.random((60_000, 6)) < 2e-4])
    y = (X @ random.normal(size=12) + random.logistic(size=len(X)) > 25).astype(int)
    model = model_core.train(X, y, l2=1e-6, **PLAIN)
    assert model_objective(model, X, y, 1e-6) <= sklearn_objective(X, y, 1e-6) * (1 + 1e-6)


def test_categories_give_the_fit_of_one_hot_columns():
    X, y = noisy_rows(3000, 2, 3)
    kinds = np.array(["red", "green", "blue", "grey"])[(y + np.arange(len(y)) % 3) % 4]
    model = model_core.train({"a": X[:, 0], "b": X[:, 1], "kind": kinds}, y, l2=0.01, **PLAIN)
    encoded = np.hstack([scale(X), pd.get_dummies(kinds).to_numpy(float)])
    peer = LogisticRegression(C=1 / 30, tol=1e-10, solver="newton-cholesky").fit(encoded, y)
    ours = model.predict_proba({"a": X[:, 0], "b": X[:, 1], "kind": kinds})
    np.testing.assert_allclose(ours, peer.predict_proba(encoded), atol=1e-4)


def test_class_weights_and_raw_penalties_are_scikit_learns():
    X, y = noisy_rows()
    weights = np.where(y == 1, 5.0, 1.0)
    model = model_core.train(X, y, l2=0.05, class_weights={1: 5}, standardize=False, **PLAIN)
    ours = objective(
        model.decision_function(X), model.parameters().weights, y, 0.05, weights=weights
    )
    assert ours == pytest.approx(sklearn_objective(X, y, 0.05, weights, np.asarray), rel=1e-8)


def test_one_against_the_rest_is_scikit_learns():
    X, y = noisy_rows(classes=4)
    peer = OneVsRestClassifier(LogisticRegression(C=1 / 6, tol=1e-10)).fit(scale(X), y)
    model = model_core.train(X, y, l2=0.01, multiclass="ovr", **PLAIN)
    np.testing.assert_allclose(
        model.decision_function(X), peer.decision_function(scale(X)), atol=1e-4
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_perceptron_ends_with_no_errors_on_separable_rows(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(400, 2 + seed))
    y = X @ random.normal(size=X.shape[1]) > 0.4 * seed
    model = model_core.train(X, y, loss="perceptron")
    assert model.report.converged
    assert (model.predict(X) == y).all()
    assert model.report.metrics.train.accuracy == 1


@pytest.mark.parametrize(
    ("loss", "classes"), [("logistic", 2), ("logistic", 3), ("hinge", 2), ("hinge", 3)]
)
def test_whole_batches_are_plain_gradient_descent(loss, classes):
    X, y = noisy_rows(200, 3, classes)
    steps = {"epochs": 7, "batch_size": 200, "learning_rate": 1e-4, "l2": 3.0, "standardize": False}
    model = model_core.train(X, y, loss=loss, **steps, **PLAIN)
    members = y[:, None] == (np.arange(classes) if classes > 2 else [1])
    weights, bias = np.zeros((members.shape[1], 3)), np.zeros(members.shape[1])
    for _ in range(7):
        scores, signs = X @ weights.T + bias, np.where(members, 1, -1)
        if loss == "hinge":
            slopes = -signs * (signs * scores < 1)
        elif classes == 2:
            slopes = 1 / (1 + np.exp(-scores)) - members
        else:
            slopes = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True) - members
        weights -= 1e-4 * (slopes.T @ X / 200 + 3 * weights)
        bias -= 1e-4 * slopes.mean(axis=0)
    np.testing.assert_allclose(model.parameters().weights, weights, rtol=1e-9)
    np.testing.assert_allclose(model.parameters().bias, bias, rtol=1e-9, atol=1e-15)
    assert [entry.epoch for entry in model.report.history] == list(range(1, 8))


def test_an_unfinished_perceptron_has_its_average_weights():
    X, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 1])
    model = model_core.train(X, y, loss="perceptron", epochs=1, batch_size=4, standardize=False)
    np.testing.assert_allclose(model.parameters().weights, [[0.5, 0.5]])
    assert "not_converged" in codes(model.report)


@pytest.mark.parametrize(("loss", "classes"), [("logistic", 2), ("logistic", 4), ("hinge", 2)])
@pytest.mark.parametrize("batch_size", [None, 16])
def test_sgd_with_chosen_steps_ends_near_the_optimum(loss, classes, batch_size):
    X, y = noisy_rows(5000, 8, classes)
    options = {"loss": loss, "l2": 1e-3, **PLAIN}
    best = model_core.train(X, y, **options).report.history[-1].loss
    report = model_core.train(X, y, solver="sgd", batch_size=batch_size, **options).report
    assert best * (1 - 1e-6) <= report.history[-1].loss <= best * 1.005
    assert report.converged


def test_each_epoch_reports_on_the_held_out_rows():
    report = model_core.train(*noisy_rows(), epochs=4, threshold="none", refit=False).report
    last, test = report.history[-1], report.metrics.test
    assert (len(report.history), report.options.solver) == (4, "sgd")
    assert (last.accuracy, last.precision, last.recall, last.f1) == pytest.approx(
        (test.accuracy, test.precision, test.recall, test.f1)
    )


@pytest.mark.parametrize("options", [{}, {"epochs": 2}, {"loss": "hinge", "balance": "oversample"}])
def test_the_seed_fixes_the_model_on_any_number_of_cores(monkeypatch, options):
    X, y = noisy_rows(70_000, 12, lean=2.0)
    first = model_core.train(X, y, seed=3, **options)
    assert model_core.train(X, y, seed=4, **options).report.metrics != first.report.metrics
    monkeypatch.setattr(threads, "CORES", 1)
    assert model_core.train(X, y, seed=3, **options).parameters() == first.parameters()
