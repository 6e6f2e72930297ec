"""SciPy sparse matrices, from training to a loaded model."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import model_core
from model_core.errors import InputError
from model_core.sklearn import PerceptronClassifier
from tests.model_core.samples import PLAIN, codes


def ordinary(rows=600, columns=30, classes=2):
    random = np.random.default_rng(0)
    X = random.normal(2, 1, (rows, columns)) * (random.random((rows, columns)) < 0.2)
    X[:, 3], X[:, 4] = 0, 7
    return X, random.gumbel(X @ random.normal(size=(columns, classes)) * (X[:, :1] < 9)).argmax(1)


def hashed(rows=3000, width=2**20, seed=0):
    """Ten words a row, from 400 that are spread over the columns."""
    words = np.random.default_rng(0).choice(width, 400, replace=False)
    random = np.random.default_rng(seed)
    picks = random.integers(0, 400, (rows, 10))
    X = sparse.csr_array(
        (np.ones(picks.size), words[picks].ravel(), np.arange(rows + 1) * 10), (rows, width)
    )
    return X, np.where(random.logistic((picks % 2 * 2 - 1).sum(axis=1)) > 0.5, "yes", "no")


@pytest.fixture(scope="module")
def wide():
    return model_core.train(*hashed())


@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "hinge"}, {"epochs": 3}, {"standardize": False}, {"balance": "oversample"}],
    ids=str,
)
@pytest.mark.parametrize("classes", [2, 3])
def test_ordinary_density_gives_the_model_of_the_dense_copy(options, classes):
    X, y = ordinary(classes=classes)
    ours, dense = (
        model_core.train(x, y, terms="linear", **PLAIN | options) for x in (sparse.csr_array(X), X)
    )
    np.testing.assert_allclose(ours.predict_proba(X), dense.predict_proba(X), atol=1e-3)
    assert [t.name for t in ours.parameters().terms] == [t.name for t in dense.parameters().terms]
    assert ours.report.feature_names == dense.report.feature_names


@pytest.mark.parametrize("layout", [sparse.csc_matrix, sparse.coo_array, sparse.lil_array])
def test_any_model_scores_sparse_and_dense_rows_alike(layout):
    X, y = ordinary()
    for model in (model_core.train(X, y, **PLAIN), model_core.train(layout(X), y, **PLAIN)):
        np.testing.assert_allclose(model.decision_function(layout(X)), model.decision_function(X))


@pytest.mark.parametrize("width", [2**20, 2**30])
@pytest.mark.parametrize("loss", ["logistic", "hinge", "perceptron"])
def test_very_wide_rows_train_in_little_memory(width, loss):
    X, y = hashed(width=width)
    before = X.copy()
    model_core.train(X[:50], y[:50], loss=loss)  # Loads the code.
    tracemalloc.start()
    model = model_core.train(X, y, loss=loss)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6
    assert model.evaluate(*hashed(width=width, seed=1)).accuracy > 0.75
    assert (X.indices == before.indices).all()


def test_a_loaded_model_scores_vectors_and_records_of_its_entries(wide, tmp_path):
    wide.save(tmp_path / "wide")
    loaded, X = model_core.load(tmp_path / "wide"), hashed(3, seed=1)[0]
    X.sum_duplicates()
    scores = wide.decision_function(X)
    assert (loaded.decision_function(X) == scores).all()
    np.testing.assert_allclose(loaded.decision_function(X[:1].toarray()), scores[:1])
    records = [{f"c{c + 1}": v for c, v in zip(r.indices, r.data, strict=True)} for r in X]
    np.testing.assert_allclose(loaded.decision_function(records), scores)
    assert (tmp_path / "wide").stat().st_size < 100_000


def test_an_explanation_lists_a_rows_own_entries_and_adds_up(wide):
    X = hashed(20, seed=1)[0]
    explanation = wide.explain(X)
    assert set(explanation.contributions[0]) == {f"c{c + 1}" for c in X.indices[:10]}
    totals = np.add(explanation.base, [sum(row.values()) for row in explanation.contributions])
    np.testing.assert_allclose(totals, wide.decision_function(X))


def test_rows_are_known_again_and_a_model_goes_on_from_new_ones(wide):
    assert "training_rows" in codes(model_core.train(*hashed(), continue_from=wide).report)
    later = model_core.train(*hashed(seed=2), continue_from=wide)
    assert "training_rows" not in codes(later.report)
    test = hashed(seed=1)
    assert later.evaluate(*test).log_loss < wide.evaluate(*test).log_loss


def test_the_estimator_has_a_weight_for_each_column():
    X, y = hashed(width=2**16)
    fitted = PerceptronClassifier().fit(X, y)
    np.testing.assert_allclose(X @ fitted.coef_[0] + fitted.intercept_, fitted.decision_function(X))
    assert (len(fitted.terms_), fitted.terms_[-1]) == (2**16, "c65536")


def test_a_column_seen_once_does_not_get_a_wild_weight():
    X, y = hashed(4000, 500)
    model = model_core.train(sparse.hstack([X, sparse.eye_array(4000)]), y, l2=1e-2, **PLAIN)
    weights = np.abs(model.parameters().weights[0])
    assert weights[-4000:].max() < 5


def test_names_missing_values_and_column_options_work_as_for_dense_rows():
    X, y = ordinary()
    names = [f"w{place}" for place in range(30)]
    named = model_core.train(sparse.csr_array(X), y, feature_names=names, **PLAIN)
    assert set(named.explain({"w0": 1.5, "w9": 2}).contributions[0]) == {"w0", "w9"}
    ignoring = model_core.train(sparse.csr_array(X), y, ignore=["c1"], **PLAIN)
    assert "c1" not in ignoring.report.feature_names
    X[:50, 0] = np.nan
    ours, dense = (model_core.train(x, y, **PLAIN) for x in (sparse.csr_array(X), X))
    assert ours.parameters() == dense.parameters()
    assert np.isfinite(named.decision_function(sparse.csr_array(X))).all()


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        (sparse.csr_array((2, 5)), "column_mismatch"),
        ([1.0, 2.0], "column_mismatch"),
        ({"age": 3}, "column_mismatch"),
        ({"c1": "many"}, "invalid_value"),
        (sparse.csr_array(([np.inf], [5], [0, 1]), (1, 2**20)), "invalid_value"),
        (sparse.csr_array([[1j]]), "invalid_rows"),
    ],
    ids=["narrow", "vector", "unknown name", "text", "infinity", "complex"],
)
def test_rows_that_do_not_fit_are_refused(wide, rows, code):
    with pytest.raises(InputError) as caught:
        wide.predict(rows)
    assert caught.value.code == code
