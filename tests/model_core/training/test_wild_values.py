import numpy as np
import pytest
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression

import model_core
from model_core.options import Limits
from model_core.sklearn import PerceptronClassifier
from tests.model_core.samples import codes, noisy_rows, shared_frame


def people(rows, seed=0):
    """The first column, an age, says the most."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    y = (X @ [4, 1.5, 1] + random.logistic(size=rows) > 0) * 1
    X[:, 0] = np.round(45 + 12 * X[:, 0])
    return X, y


def spoiled(X, y, value):
    """With that age in a row of the class that it speaks against."""
    X = X.copy()
    X[np.flatnonzero(y == (value < 0))[0], 0] = value
    return X


def scattered(X, value, share):
    X = X.copy()
    X[: round(share * len(X)), 0] = value
    return X


def accuracy(model):
    X, y = people(4000, seed=99)
    return (model.predict(X) == y).mean()


def as_if_clean(X, y):
    return pytest.approx(accuracy(LogisticRegression(max_iter=1000).fit(X, y)), abs=0.02)


@pytest.mark.parametrize("rows", [200, 20_000])
@pytest.mark.parametrize("value", [1e6, -1e12, 1e100])
def test_one_cell_does_not_hide_its_column(rows, value):
    X, y = people(rows)
    model = model_core.train(spoiled(X, y, value), y)
    assert accuracy(model) == as_if_clean(X, y)
    (warning,) = model.report.warnings
    assert warning.code == "wild_values"
    assert "`c1`" in warning.message and "`c2`" not in warning.message


@pytest.mark.parametrize(("code", "share"), [(999, 0.01), (-9999, 0.1), (999, 0.6)])
def test_nor_does_a_code_however_many_rows_hold_it(code, share):
    X, y = people(3000)
    assert accuracy(model_core.train(scattered(X, code, share), y)) == as_if_clean(X, y)


def test_nor_do_wild_values_of_every_size():
    X, y = people(3000)
    X[:, 0] += np.random.default_rng(0).random(len(y))
    wild = scattered(X, np.geomspace(150, 1e9, 90), 0.03)
    assert accuracy(model_core.train(wild, y)) == as_if_clean(X, y)


@pytest.mark.parametrize("unknown", [[9], [98, 99], [97, 98, 99], [999, 1e6], [-99, -98]], ids=str)
def test_nor_do_a_surveys_codes_among_yes_and_no(unknown):
    X, y = people(3000)
    X[:, 0] = X[:, 0] > 45
    model = model_core.train(scattered(X, np.resize(unknown, 150), 0.05), y)
    assert model.parameters().terms[3].segment == (0, 1)
    assert (model.predict(X) == LogisticRegression().fit(X, y).predict(X)).mean() > 0.98


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "hinge"},
        {"loss": "perceptron"},
        {"solver": "sgd"},
        {"tune": True},
        {"balance": "oversample", "noise": 0.1},
        {"balance": "oversample", "noise": 0.1, "tune": True},
    ],
    ids=str,
)
def test_every_way_of_training_copes(options):
    X, y = people(1000)
    model = model_core.train(spoiled(X, y, 1e9), y, **options)
    assert accuracy(model) == as_if_clean(X, y)
    names = [term.name for term in model.parameters().terms]
    assert len(set(names)) == len(names)


def test_folds_cope_and_warn():
    X, y = people(1000)
    folds = model_core.cross_validate(spoiled(X, y, 1e9), y)
    clean = model_core.cross_validate(X, y)
    assert codes(folds) == {"wild_values"}
    assert folds.pooled.accuracy == pytest.approx(clean.pooled.accuracy, abs=0.01)


def test_the_saved_terms_and_weights_give_the_scores_by_hand(tmp_path):
    X, y = people(500)
    X = spoiled(X, y, 1e6)
    model_core.train(X, y).save(tmp_path / "model.joblib")
    model = model_core.load(tmp_path / "model.joblib")
    found = model.parameters()
    terms = np.column_stack([X, X[:, 0].clip(*found.terms[3].segment)])
    assert model.decision_function(X) == pytest.approx(terms @ found.weights[0] + found.bias[0])


def test_the_estimator_has_one_weight_a_column_and_selectors_can_use_it():
    X, y = people(500)
    wild = spoiled(X, y, 1e6)
    fitted, usual = PerceptronClassifier().fit(wild, y), wild[wild[:, 0] < 1e6]
    by_hand = usual @ fitted.coef_[0] + fitted.intercept_
    assert fitted.decision_function(usual) == pytest.approx(by_hand)
    assert RFE(PerceptronClassifier(), n_features_to_select=2).fit(wild, y).support_.sum() == 2


@pytest.mark.parametrize("l2", [0, 1e-6, 0.01])
def test_the_guard_holds_with_any_l2(l2):
    X, y = people(500)
    clean, wild = (model_core.train(rows, y, l2=l2) for rows in (X, spoiled(X, y, 1e6)))
    assert "wild_values" in codes(wild.report)
    assert accuracy(wild) == pytest.approx(accuracy(clean), abs=0.02)


def test_unstandardised_terms_stay_plain():
    X, y = people(500)
    model = model_core.train(spoiled(X, y, 1e6), y, terms="linear", standardize=False)
    assert len(model.parameters().terms) == 3


def test_added_terms_stay_within_the_limit_on_cells():
    X, y = people(500)
    X[0] = 1e6
    model = model_core.train(X, y, terms="linear", limits=Limits(max_cells=500 * 4))
    assert len(model.parameters().terms) == 4


def test_a_missing_value_counts_as_the_mean_of_the_usual_ones():
    X, y = people(500)
    wild = spoiled(X, y, 1e6)
    usual = wild[wild[:, 0] < 1e6, 0].mean()
    missing, given = model_core.train(wild, y).decision_function([[None, 0, 0], [usual, 0, 0]])
    assert missing == pytest.approx(given)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rows", [300, 5000])
def test_skewed_counted_sparse_and_constant_columns_are_not_wild(rows, seed):
    random = np.random.default_rng(seed)
    columns = [
        random.exponential(size=rows),
        random.lognormal(size=rows),
        random.poisson(0.5, rows),
        random.random(rows) < 0.005,
        random.exponential(size=rows) * (random.random(rows) < 0.1),
        random.normal(size=rows) + 20 * (random.random(rows) < 0.5),
        1.7e12 + 1000 * np.arange(rows),
        np.full(rows, 0.7),
    ]
    X, y = noisy_rows(rows, seed=seed)
    assert "wild_values" not in codes(model_core.train(np.column_stack([X, *columns]), y).report)


def test_a_real_table_scores_as_its_clean_self():
    frame = shared_frame("bank.csv", sep=";")
    clean = model_core.train(frame, target="y", terms="linear")
    model = model_core.train(
        frame.assign(duration=frame.duration.mask(frame.index == 7, 10**9)),
        target="y",
        terms="linear",
    )
    assert "wild_values" in codes(model.report) - codes(clean.report)
    assert model.evaluate(frame).roc_auc == pytest.approx(clean.evaluate(frame).roc_auc, abs=0.005)


@pytest.mark.parametrize("rows", [8, 200, 5000])
@pytest.mark.parametrize("value", [1e5, -1e12])
def test_a_wild_cell_in_further_rows_does_not_undo_a_model(rows, value):
    base, (X, y) = model_core.train(*people(1000)), people(rows, seed=2)
    X = spoiled(X, y, value)
    model = model_core.train(X, y, continue_from=base, test_size=0)
    assert accuracy(model) == pytest.approx(accuracy(base), abs=0.01)
    assert "wild_values" in codes(model.report)
    # The figures are of the rows as they were sent.
    assert model.report.metrics.train.accuracy == pytest.approx((model.predict(X) == y).mean())


def test_a_column_that_has_moved_in_further_rows_is_learned_as_it_is():
    base, (X, y) = model_core.train(*people(1000)), people(200, seed=2)
    X[:, 0] += 1000
    assert "wild_values" not in codes(model_core.train(X, y, continue_from=base).report)


@pytest.mark.parametrize(("rows", "new"), [(1, 1), (1000, 50)])
def test_a_new_class_may_be_known_by_its_far_values(rows, new):
    base, (X, y) = model_core.train(*people(1000)), people(rows, seed=2)
    X[:new, 0], y[:new] = X[:new, 0] + 500, 2
    model = model_core.train(X, y, continue_from=base)
    assert "wild_values" not in codes(model.report) and (model.predict(X[:new]) == 2).all()


@pytest.mark.parametrize("label", [0, 1])
def test_far_values_are_bounded_whatever_their_labels(label):
    base, (X, y) = model_core.train(*people(1000)), people(200, seed=2)
    rows, column = np.flatnonzero(y == label)[:10], base.report.columns[0]
    models = []
    for value in (2000, column.mean + 3 * column.std):
        X[rows, 0] = value
        models.append(model_core.train(X, y, continue_from=base, test_size=0))
    assert ["wild_values" in codes(model.report) for model in models] == [True, False]
    np.testing.assert_allclose(models[0].layer.weights, models[1].layer.weights)


@pytest.mark.parametrize("label", [0, 1])
def test_a_rare_flag_is_not_wild_in_further_rows(label):
    X, y = people(5000)
    base = model_core.train(np.column_stack([X, np.arange(len(y)) < 2]), y)
    model = model_core.train([[45, 0, 0, 1]], [label], continue_from=base)
    assert "wild_values" not in codes(model.report)
