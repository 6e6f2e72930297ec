from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import model_core
from model_core.solvers import hinge, interior_point
from model_core.sources.stream import Stream
from tests.model_core.samples import PLAIN, model_objective, noisy_rows, objective

# Too faint to move the loss from that of no penalty.
FAINT = 1e-9


def least_loss(X, y, weights=None):
    """With no penalty, the optimum is a linear program's; this solves its dual."""
    signed = np.column_stack([X, np.ones(len(y))]) * (2 * y - 1)[:, None]
    signed, kinds = np.unique(signed, axis=0, return_inverse=True)
    masses = np.bincount(kinds, weights)
    bounds = np.column_stack([0 * masses, masses])
    rows, zeros = sparse.csr_array(signed.T), np.zeros(signed.shape[1])
    return -linprog(-np.ones(len(masses)), A_eq=rows, b_eq=zeros, bounds=bounds).fun / masses.sum()


def awkward_rows(kind, seed, rows=6000):
    random = np.random.default_rng(seed)
    X = {
        "heavy tails": lambda: random.standard_t(1.5, (rows, 5)),
        "ties": lambda: random.integers(0, 3, (rows, 4)) * 1.0,
        "rare columns": lambda: (random.random((rows, 5)) < [0.5, 0.1, 0.01, 2e-3, 2e-3]) * 1.0,
        "twin columns": lambda: np.tile(random.normal(size=(rows, 3)), 2),
    }[kind]()
    scores = np.tanh(X) @ random.normal(size=X.shape[1]) + random.normal(size=rows) / 2
    return X, (scores > np.quantile(scores, [0.5, 0.97][seed % 2])).astype(int)


@pytest.fixture(params=["Cholesky", "conjugate gradients", "streamed", "streamed, never folded"])
def any_way(request, monkeypatch):
    if request.param == "conjugate gradients":
        monkeypatch.setattr(interior_point, "_MOST_DENSE_CELLS", 0)
    if request.param.startswith("streamed"):

        def solve(problem, *arguments, **options):
            block = problem.blocks.held
            halves = [block.take(slice(start, None, 2)) for start in (0, 1)]
            stream = Stream(lambda function: [list(map(function, halves))])
            return hinge.solve_hinge(replace(problem, blocks=stream), *arguments, **options)

        monkeypatch.setattr("model_core.solvers.optimum.solve_hinge", solve)
    if request.param.endswith("never folded"):
        monkeypatch.setattr("model_core.solvers.active_set._MOST_STREAMED_CELLS", 0)


@pytest.mark.parametrize(
    "shape", [{}, {"lean": 4.0}, {"rows": 40, "columns": 60}, {"rows": 5000}], ids=str
)
@pytest.mark.parametrize("l2", [1e-3, 0.1])
def test_it_is_no_worse_than_libsvm(any_way, shape, l2):
    X, y = noisy_rows(**shape)
    peer = SVC(kernel="linear", C=1 / (l2 * len(y))).fit(scale(X), y)
    theirs = objective(peer.decision_function(scale(X)), peer.coef_, y, l2, "hinge")
    model = model_core.train(X, y, loss="hinge", l2=l2, positive_label=1, **PLAIN)
    reached = model_objective(model, X, y, l2, "hinge")
    assert reached <= theirs * (1 + 1e-7)
    assert model.report.converged
    losses = [epoch.loss for epoch in model.report.history]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] == pytest.approx(reached, rel=1e-9)


@pytest.mark.parametrize(("rows", "columns"), [(60, 100), (300, 5)])
@pytest.mark.parametrize("rate", [0.3, 0.05])
@pytest.mark.parametrize("l2", [0.01, 1, 30])
def test_it_goes_on_while_the_bias_has_far_to_go(any_way, rows, columns, rate, l2):
    random = np.random.default_rng(rows)
    X = random.normal(size=(rows, columns))
    scores = X @ random.normal(size=columns) / columns**0.5 + random.normal(size=rows) / 5
    y = (scores > np.quantile(scores, 1 - rate)) * 1
    peer = SVC(kernel="linear", C=1 / (l2 * rows), tol=1e-6).fit(scale(X), y)
    theirs = objective(peer.decision_function(scale(X)), peer.coef_, y, l2, "hinge")
    model = model_core.train(X, y, loss="hinge", l2=l2, positive_label=1, **PLAIN)
    assert model_objective(model, X, y, l2, "hinge") <= theirs * (1 + 1e-5)
    assert model.report.converged


@pytest.mark.parametrize("kind", ["heavy tails", "ties", "rare columns", "twin columns"])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("l2", [0, FAINT])
def test_awkward_rows_reach_the_linear_programs_optimum(kind, seed, l2):
    X, y = awkward_rows(kind, seed)
    model = model_core.train(X, y, loss="hinge", l2=l2, seed=seed, **PLAIN)
    assert model_objective(model, X, y, 0, "hinge") == pytest.approx(least_loss(X, y), rel=1e-6)


@pytest.mark.parametrize(("seed", "rate"), [(407, 0.2), (767, 0.2), (725, 0.5), (1, 0.05)])
def test_more_rows_on_the_margin_than_a_sample_holds(any_way, seed, rate):
    random = np.random.default_rng(seed)
    X = random.integers(0, 2, (30_000, 8)) * 1.0
    scores = X @ random.normal(size=8) + random.normal(size=len(X)) * 0.7
    y = (scores > np.quantile(scores, 1 - rate)) * 1
    model = model_core.train(X, y, loss="hinge", **PLAIN)
    assert model_objective(model, X, y, 0, "hinge") == pytest.approx(least_loss(X, y), rel=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_yes_or_no_columns_that_rule_a_class_out(any_way, seed):
    """The loss is flat along such a column, however far its weight goes."""
    random = np.random.default_rng(seed)
    X = (random.random((3000, 5)) < random.uniform(0.01, 0.5, 5)) * 1.0
    scores = X @ random.normal(size=5) + random.normal(size=len(X)) * 0.3
    y = (scores > np.quantile(scores, 0.95)) * 1
    model = model_core.train(X, y, loss="hinge", l2=FAINT, **PLAIN)
    assert model_objective(model, X, y, 0, "hinge") == pytest.approx(least_loss(X, y), rel=1e-5)


@pytest.mark.parametrize("l2", [0, FAINT])
def test_categories_and_class_weights_reach_it_too(l2):
    X, y = noisy_rows(6000, 2, lean=2.0)
    kinds = np.array(["red", "green", "blue", "grey"])[(y + np.arange(len(y)) % 3) % 4]
    rows, weights = {"a": X[:, 0], "b": X[:, 1], "kind": kinds}, np.where(y == 1, 7.0, 1.0)
    model = model_core.train(rows, y, loss="hinge", l2=l2, class_weights={1: 7}, **PLAIN)
    reached = objective(model.decision_function(rows), 0, y, 0, "hinge", weights)
    encoded = np.hstack([X, pd.get_dummies(kinds).to_numpy(float)])
    assert reached == pytest.approx(least_loss(encoded, y, weights), rel=1e-6)


@pytest.mark.parametrize("l2", [0, FAINT])
def test_each_unit_of_many_classes_reaches_its_own_optimum(l2):
    X, y = noisy_rows(5000, 4, 5)
    model = model_core.train(X, y, loss="hinge", l2=l2, **PLAIN)
    least = sum(least_loss(X, (y == label) * 1) for label in range(5))
    assert model_objective(model, X, y, 0, "hinge") == pytest.approx(least, rel=1e-6)


def test_a_rare_class_that_nothing_predicts_gets_no_weights():
    """Every common row then lies on the margin, and each rare one costs 2."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(20_000, 5)), (random.random(20_000) < 0.02) * 1
    model = model_core.train(X, y, loss="hinge", l2=1e-3, **PLAIN)
    assert model_objective(model, X, y, 1e-3, "hinge") == pytest.approx(2 * y.mean(), rel=1e-5)


@pytest.mark.parametrize("rows", [1000, 3000, 5000, 60_000])
def test_an_optimum_with_no_weights_still_ranks_the_rows(rows):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 5))
    y = (random.logistic(0.5 * X[:, 0] - 3.5) > 0) * 1
    model = model_core.train(X, y, loss="hinge", l2=1e-3, **PLAIN)
    assert model_objective(model, X, y, 1e-3, "hinge") == pytest.approx(2 * y.mean(), rel=1e-5)
    assert model.report.converged
    assert roc_auc_score(y, model.decision_function(X)) > roc_auc_score(y, X[:, 0]) - 0.02


@pytest.mark.parametrize("rows", [50, 8000])
def test_separable_rows_with_no_penalty_cost_nothing(rows):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    y = (X @ [1, -2, 0.5] > 0.3) * 1
    model = model_core.train(X, y, loss="hinge", l2=0, **PLAIN)
    assert model_objective(model, X, y, 0, "hinge") < 1e-10
    assert model.report.converged


def test_of_the_many_lines_that_separate_few_rows_it_finds_a_wide_one():
    """The line that puts every row on the margin costs nothing either, but predicts badly."""
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 4000)
    X = random.normal(size=(4000, 100)) + np.outer(2 * y - 1, np.full(100, 0.22))
    model = model_core.train(X[:90], y[:90], loss="hinge", l2=0, **PLAIN)
    through_all = RidgeClassifier(1e-9).fit(X[:90], y[:90]).score(X[90:], y[90:])
    assert np.mean(model.predict(X[90:]) == y[90:]) > through_all + 0.05


@pytest.mark.parametrize("distinct", [1, 7, 30])
def test_few_wide_rows_may_repeat(distinct):
    random = np.random.default_rng(distinct)
    X, y = np.resize(random.normal(size=(distinct, 80)), (30, 80)), np.arange(30) % 2
    X[0, 0] += 1
    peer = SVC(kernel="linear", C=1 / (0.01 * 30), tol=1e-9).fit(scale(X), y)
    theirs = objective(peer.decision_function(scale(X)), peer.coef_, y, 0.01, "hinge")
    model = model_core.train(X, y, loss="hinge", l2=0.01, **PLAIN)
    assert model.report.history[-1].loss == pytest.approx(theirs, rel=1e-5)


def test_sparse_rows_reach_libsvms_optimum_by_conjugate_gradients(monkeypatch):
    """As many rows lie on the margin as there are terms, which makes the system ill-conditioned."""
    monkeypatch.setattr(interior_point, "_MOST_DENSE_CELLS", 0)
    monkeypatch.setattr(interior_point, "_MOST_CG_STEPS", 150)
    random = np.random.default_rng(0)
    X = (random.random((600, 80)) < 0.1) * 1.0
    y = (random.logistic(X @ random.normal(size=80)) > 0) * 1
    peer = SVC(kernel="linear", C=1 / (1e-3 * 600)).fit(scale(X), y)
    theirs = objective(peer.decision_function(scale(X)), peer.coef_, y, 1e-3, "hinge")
    model = model_core.train(sparse.csr_array(X), y, loss="hinge", l2=1e-3, **PLAIN)
    assert model.report.converged
    assert model_objective(model, X, y, 1e-3, "hinge") <= theirs * (1 + 1e-7)


def test_a_search_that_is_cut_short_does_not_claim_the_optimum(monkeypatch):
    monkeypatch.setattr(hinge, "_MOST_STAGES", 1)
    assert not model_core.train(*noisy_rows(6000), loss="hinge", **PLAIN).report.converged


def test_few_rows_of_many_correlated_columns_reach_libsvms_optimum(any_way):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 150)) + random.normal(size=(60, 5)) @ random.normal(size=(5, 150))
    y = (X[:, :10].sum(axis=1) + 3 * random.normal(size=60) > 0) * 1
    peer = SVC(kernel="linear", C=1 / (0.01 * 60), tol=1e-9).fit(scale(X), y)
    theirs = objective(peer.decision_function(scale(X)), peer.coef_, y, 0.01, "hinge")
    model = model_core.train(X, y, loss="hinge", l2=0.01, **PLAIN)
    assert model_objective(model, X, y, 0.01, "hinge") <= theirs * (1 + 1e-5)
