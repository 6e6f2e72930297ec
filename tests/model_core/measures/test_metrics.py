import numpy as np
import pytest
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve

import model_core
from model_core.errors import InputError
from model_core.measures.counts import Counts
from model_core.measures.intervals import intervals
from model_core.options import EvaluateOptions
from model_core.tables.objects import as_table
from tests.model_core.samples import PLAIN, codes, noisy_rows


@pytest.mark.parametrize("seed", range(12))
def test_metrics_are_scikit_learns_on_random_labels(seed):
    classes, random = 2 + seed % 3, np.random.default_rng(seed)
    X, y = noisy_rows(300, 2, classes, seed, signal=3.0)
    model = model_core.train(X, y, loss=("logistic", "hinge")[seed % 2], **PLAIN)
    # Repeated rows give tied probabilities.
    X = X[random.integers(0, 40 if seed > 5 else 300, 500)]
    y = random.choice(classes, 500, p=random.dirichlet(np.full(classes, 5)))
    ours, said, shares = model.evaluate(X, y), model.predict(X), model.predict_proba(X)
    kind = {"pos_label": model.positive_label} if classes == 2 else {"average": "macro"}
    ranked = [model.positive_label] if classes == 2 else range(classes)
    expected = {
        "accuracy": peer.accuracy_score(y, said),
        "precision": peer.precision_score(y, said, zero_division=0, **kind),
        "recall": peer.recall_score(y, said, **kind),
        "f1": peer.f1_score(y, said, **kind),
        "balanced_accuracy": peer.balanced_accuracy_score(y, said),
        "mcc": peer.matthews_corrcoef(y, said),
        "roc_auc": np.mean([peer.roc_auc_score(y == c, shares[:, c]) for c in ranked]),
        "average_precision": np.mean(
            [peer.average_precision_score(y == c, shares[:, c]) for c in ranked]
        ),
        "log_loss": peer.log_loss(y, shares),
        "baseline_accuracy": np.bincount(y).max() / 500,
    }
    assert {name: getattr(ours, name) for name in expected} == pytest.approx(expected, abs=1e-9)
    assert ours.confusion_matrix.matrix == peer.confusion_matrix(y, said).tolist()
    per_class = [[s.precision, s.recall, s.f1, s.support] for s in ours.per_class]
    theirs = peer.precision_recall_fscore_support(y, said, average=None, zero_division=0)
    np.testing.assert_allclose(per_class, np.transpose(theirs), atol=1e-9)
    for average in ("macro", "weighted"):
        theirs = peer.precision_recall_fscore_support(y, said, average=average, zero_division=0)
        assert list(dict(getattr(ours, average)).values()) == pytest.approx(theirs[:3], abs=1e-9)


def test_each_curve_point_is_what_its_threshold_gives():
    X, y = noisy_rows(5000)
    model = model_core.train(X, y, positive_label=1, **PLAIN)
    (curves,), shares = model.evaluate(X, y, curves=True).curves, model.predict_proba(X)[:, 1]
    said = shares >= np.array(curves.thresholds)[:, None]
    assert 50 < len(said) <= 200
    assert model.threshold in curves.thresholds
    others = set(curves.thresholds) - {model.threshold}
    assert {int(cut * 1000 + 1e-9) / 1000 for cut in others} - {0} <= others
    np.testing.assert_allclose(curves.recall, said[:, y == 1].mean(axis=1))
    np.testing.assert_allclose(curves.false_positive_rate, said[:, y == 0].mean(axis=1))
    np.testing.assert_allclose(curves.precision, (said & (y == 1)).sum(axis=1) / said.sum(axis=1))
    observed, mean = calibration_curve(y, shares, n_bins=10, strategy="uniform")
    np.testing.assert_allclose([curves.observed_rate, curves.mean_probability], [observed, mean])


def test_rows_of_one_class_keep_the_whole_matrix():
    model = model_core.train([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    metrics = model.evaluate([[0], [0.5], [1]], ["no"] * 3)
    assert metrics.confusion_matrix.matrix == [[3, 0], [0, 0]]
    assert (metrics.roc_auc, metrics.average_precision, metrics.f1) == (None, None, 0)


def test_a_label_that_the_model_lacks_counts_as_wrong():
    model = model_core.train([[0], [1], [2], [3]], ["a", "a", "b", "b"])
    answer = model.measure(as_table([[0], [0], [3], [3]], list("aabz")), EvaluateOptions())
    assert (answer.metrics.accuracy, answer.metrics.log_loss) == (0.75, None)
    assert answer.metrics.macro.f1 == answer.metrics.f1 == pytest.approx(5 / 9)
    assert answer.metrics.confusion_matrix.labels == ["a", "b", "z"]
    assert codes(answer) == {"unseen_label"}
    with pytest.raises(InputError, match=r"`x`, `y`.*`a`, `b`"):
        model.evaluate([[0], [3]], ["x", "y"])


def test_the_training_rows_are_known_in_any_order():
    X, y = noisy_rows(100)
    model = model_core.train(X, y)
    assert codes(model.measure(as_table(X[::-1].tolist(), y[::-1]), EvaluateOptions())) == {
        "training_rows"
    }
    assert codes(model.measure(as_table(X[:30], y[:30]), EvaluateOptions())) == {"training_rows"}
    assert not codes(model.measure(as_table(X + 1e-9, y), EvaluateOptions()))
    assert model.evaluate(X, y.astype(str)) == model.evaluate(X, y)


@pytest.mark.parametrize(
    ("cells", "rows", "positive"),
    [
        ([[0.89, 0.02], [0.02, 0.07]], 300, 1),
        ([[0.97, 0.005], [0.01, 0.015]], 2000, 1),
        ([[0.4, 0.1], [0.15, 0.35]], 60, 0),
        ([[0.5, 0.05, 0.02], [0.06, 0.2, 0.03], [0.02, 0.03, 0.09]], 200, None),
        (np.eye(10) * 0.07 + 0.003, 1000, None),
    ],
)
def test_intervals_cover_the_truth_about_95_times_in_100(cells, rows, positive):
    cells = np.array(cells)
    truth = Counts.of(cells).headline(positive)
    drawn = (
        np.random.default_rng(0).multinomial(rows, cells.ravel(), 1500).reshape(-1, *cells.shape)
    )
    found = [dict(intervals(matrix, positive)) for matrix in drawn]
    for name in found[0]:
        assert 0.925 < np.mean([f[name][0] <= truth[name] <= f[name][1] for f in found]) < 0.975


def twin_models():
    """Each reads one of two columns that are equally good."""
    rows = np.array([[-1.5, -1.5], [-0.5, -0.5], [0.2, 0.2], [0.5, 0.5], [1.5, 1.5]])
    columns, labels = {"a": rows[:, 0], "b": rows[:, 1]}, [0, 1, 0, 1, 1]
    return [model_core.train(columns, labels, ignore=name) for name in "ab"]


def test_equally_good_models_are_called_different_about_5_times_in_100():
    models, random, called = twin_models(), np.random.default_rng(0), []
    for _ in range(400):
        y = (random.random(400) < 0.3).astype(int)
        X = {name: 1.5 * y - 0.9 + random.normal(size=400) for name in "ab"}
        difference = model_core.compare(*models, X, y).difference
        called.append(
            {name: not d.interval[0] <= 0 <= d.interval[1] for name, d in difference.items()}
        )
    assert len(called[0]) == 9
    for name in called[0]:
        assert 0.02 <= np.mean([each[name] for each in called]) <= 0.085, name


def test_a_better_model_is_called_better():
    X, y = noisy_rows(3000, 6, 3)
    good = model_core.train(X[:1000], y[:1000])
    poor = model_core.train(X[:1000], y[:1000], l2=30.0)
    answer = model_core.compare(good, poor, X[1000:], y[1000:])
    assert answer.metrics == good.evaluate(X[1000:], y[1000:])
    assert answer.difference["f1"].value == pytest.approx(
        answer.metrics.f1 - answer.baseline_metrics.f1
    )
    assert answer.difference["f1"].interval[0] > 0 > answer.difference["log_loss"].interval[1]
    same = model_core.compare(good, good, X[1000:], y[1000:]).difference
    assert {d.interval for d in same.values()} == {(0, 0)}
