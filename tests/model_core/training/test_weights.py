"""Rows that count for more."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from model_core import InputError, adjust, compare, cross_validate, train
from model_core.options import Limits, TrainOptions
from model_core.sklearn import PerceptronClassifier
from model_core.sources import open_source
from model_core.training.train import train_model

pytestmark = pytest.mark.filterwarnings("ignore::model_core.PerceptronWarning")
PLAIN = {"target": "y", "terms": "linear", "test_size": 0}


def table(rows=300, classes=2, seed=0, whole=True):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows)).round(2)
    kind = random.choice([*"pqr"], rows)
    y = np.digitize(a + (kind == "p") + random.logistic(size=rows), [1.5, 3][: classes - 1])
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D")
    w = random.integers(0, 4, rows) if whole else random.lognormal(size=rows)
    b = np.where(random.random(rows) < 0.1, np.nan, b)
    return pd.DataFrame({"a": a, "b": b, "kind": kind, "day": day, "y": y, "w": w})


def repeated(frame):
    return frame.loc[frame.index.repeat(frame.w)].drop(columns="w").reset_index(drop=True)


@pytest.mark.parametrize(
    ("classes", "options"),
    [(2, {}), (3, {}), (2, {"balance": "weights"}), (2, {"costs": {"1": 4}}), (2, {"l2": 0.01})],
)
def test_whole_weights_equal_repeated_rows(classes, options):
    frame = table(classes=classes)
    frame.loc[3, ["a", "w"]] = 1e6, 2
    weighted = train(frame, weight="w", **PLAIN, **options)
    plain = train(repeated(frame), **PLAIN, **options)
    assert weighted.predict_proba(frame) == pytest.approx(plain.predict_proba(frame), abs=1e-5)
    assert weighted.threshold == pytest.approx(plain.threshold, abs=0.02)
    ours, theirs = weighted.evaluate(frame, weight="w"), weighted.evaluate(repeated(frame))
    assert ours.confusion_matrix == theirs.confusion_matrix
    assert ours.confusion_matrix == weighted.report.metrics.train.confusion_matrix


def test_the_fit_is_scikit_learns_and_does_not_depend_on_the_weights_unit():
    frame = table(whole=False)[["a", "b", "y", "w"]].fillna(0)
    X, w = frame[["a", "b"]], frame.w
    scaled = StandardScaler().fit(X, sample_weight=w).transform(X)
    theirs = LogisticRegression(C=1 / (0.02 * w.sum()), tol=1e-10).fit(scaled, frame.y, w)
    ours = train(frame, weight="w", l2=0.02, **PLAIN).predict_proba(X)
    assert ours == pytest.approx(theirs.predict_proba(scaled), abs=1e-6)
    small, large = (train(frame.assign(w=w * unit), weight="w", **PLAIN) for unit in (1e-6, 1e5))
    assert small.predict_proba(X) == pytest.approx(large.predict_proba(X), abs=1e-6)


def test_the_metrics_are_scikit_learns_and_the_intervals_rest_on_the_effective_rows():
    model, other = (train(table(seed=seed), ignore="w", **PLAIN) for seed in (0, 2))
    frame = table(seed=1, whole=False)
    y, w, said, shares = frame.y, frame.w, model.predict(frame), model.predict_proba(frame)[:, 1]
    found = model.evaluate(frame, weight="w", curves=True, costs={"1": 3})
    for name in ("accuracy", "precision", "recall", "f1", "balanced_accuracy"):
        score = getattr(reference, f"{name}_score")(y, said, sample_weight=w)
        assert getattr(found, name) == pytest.approx(score)
    for name in ("roc_auc_score", "average_precision_score", "log_loss"):
        score = getattr(reference, name)(y, shares, sample_weight=w)
        assert getattr(found, name.removesuffix("_score")) == pytest.approx(score)
    assert found.cost == pytest.approx(np.average((y != said) * (1 + 2 * y), weights=w))
    assert (found.rows, found.effective_rows) == (300, round(w.sum() ** 2 / (w @ w)))
    z = NormalDist().inv_cdf(0.975)
    for name, own in (("accuracy", w), ("recall", w[y == 1]), ("precision", w[said == 1])):
        rows, share = own.sum() ** 2 / (own @ own), getattr(found, name)
        ends = np.sort(np.roots([1 + z * z / rows, -2 * share - z * z / rows, share**2]))
        assert getattr(found.intervals, name) == pytest.approx(ends)
    both = compare(model, other, frame, weight="w")
    gap = (said == y).astype(float) - (other.predict(frame) == y)
    mean, (low, high) = np.average(gap, weights=w), both.difference["accuracy"].interval
    assert both.difference["accuracy"].value == pytest.approx(mean)
    assert (high - low) / 2 / z == pytest.approx(
        np.linalg.norm(w * (gap - mean)) / w.sum(), rel=0.1
    )


def test_folds_batches_and_adjustments_are_weighted():
    frame = table(whole=False)
    pooled = cross_validate(frame, weight="w", **PLAIN).pooled
    assert np.sum(pooled.confusion_matrix.matrix) == pytest.approx(frame.w.sum())
    model = train(frame, weight="w", **PLAIN)
    adjusted = adjust(model, threshold=0.4)
    right = np.average(adjusted.predict(frame) == frame.y, weights=frame.w)
    assert adjusted.report.metrics.train.accuracy == pytest.approx(right)
    base, batch = train(table(), ignore="w", **PLAIN), table(seed=3)
    weighted = train(batch, weight="w", continue_from=base, test_size=0)
    plain = train(repeated(batch), continue_from=base, test_size=0)
    assert weighted.predict_proba(frame) == pytest.approx(plain.predict_proba(frame), abs=1e-4)


def test_streamed_rows_give_the_same_model(tmp_path, monkeypatch):
    monkeypatch.setattr("model_core.sources.shards.SHARD_BYTES", 0)
    frame, options = table(2000, whole=False), TrainOptions(weight="w", l2=0.01, **PLAIN)
    for start in (0, 1000):
        frame[start : start + 1000].to_parquet(tmp_path / f"{start}.parquet")
    with open_source("*.parquet", root=str(tmp_path), options=options, limits=Limits()) as source:
        streamed = train_model(source, options)
    held = train(frame, weight="w", l2=0.01, **PLAIN)
    assert streamed.predict_proba(frame) == pytest.approx(held.predict_proba(frame), abs=1e-4)
    ours, theirs = streamed.report.metrics.train, held.report.metrics.train
    assert ours.effective_rows == theirs.effective_rows
    assert ours.roc_auc == pytest.approx(theirs.roc_auc, abs=1e-3)


@pytest.mark.parametrize("options", [{"terms": "crossed"}, {"loss": "hinge"}, {"epochs": 20}])
def test_heavy_rows_win_under_every_solver(options):
    X = np.random.default_rng(0).normal(size=(800, 2))
    heavy = np.arange(800) % 4 == 0
    y = (X[:, 0] > 0) == heavy
    model = PerceptronClassifier(**options).fit(X, y, np.where(heavy, 30.5, 1))
    assert model.score(X[heavy], y[heavy]) > 0.9


def test_a_sparse_matrix_takes_weights():
    X = sparse.random(200, 8, density=0.4, random_state=0, format="csr")
    y, w = np.arange(200) % 2, np.arange(200) % 3
    rows, model = np.arange(200).repeat(w), PerceptronClassifier(l2=0.01)
    assert model.fit(X, y, w).coef_ == pytest.approx(model.fit(X[rows], y[rows]).coef_, abs=1e-6)


@pytest.mark.parametrize("wrong", [-1, np.nan, np.inf, 1e200])
def test_a_wrong_weight_is_refused_with_its_row(wrong):
    frame = table(whole=False)
    frame.loc[6, "w"] = wrong
    with pytest.raises(InputError, match="Row 7"):
        train(frame, weight="w", **PLAIN)


def test_rows_that_all_weigh_nothing_are_refused():
    frame, model = table(), train(table(), weight="w", **PLAIN)
    for weights in (0, frame.y):
        with pytest.raises(InputError, match="weight above 0"):
            train(frame.assign(w=weights), weight="w", **PLAIN)
    with pytest.raises(InputError, match="weight"):
        model.evaluate(frame.assign(w=0), weight="w")


def test_test_rows_that_weigh_as_much_as_a_class_has_rows_are_not_the_whole_class():
    frame = table(200).assign(w=5, y=np.arange(200) % 2)
    report = train(frame, target="y", weight="w", terms="linear").report
    assert "small_class" not in [warning.code for warning in report.warnings]


@pytest.mark.parametrize("l2", [None, 1e-3])
def test_text_is_penalised_alike_under_sample_weight_and_a_weight_column(l2):
    random = np.random.default_rng(0)
    y, weights = random.integers(2, size=200), np.arange(200) % 9 + 1.0
    words = random.integers(50, size=(200, 8)) + 15 * y[:, None]
    X = pd.DataFrame({"note": [" ".join(f"w{word}" for word in row) for row in words]})
    beside = PerceptronClassifier(text=["note"], l2=l2).fit(X, y, sample_weight=weights)
    named = train(X.assign(w=weights), y, text="note", weight="w", l2=l2, test_size=0)
    assert beside.decision_function(X) == pytest.approx(named.decision_function(X))
