import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

import model_core
from model_core.columns.examples import Examples, Features
from model_core.errors import InputError
from model_core.options import TrainOptions
from model_core.parts import InMemory
from model_core.training import splits
from tests.model_core.samples import codes, noisy_rows


def test_folds_agree_with_scikit_learn_and_add_up():
    X, y = noisy_rows(3000, classes=3)
    answer = model_core.cross_validate(X, y)
    peer = cross_val_score(
        LogisticRegression(max_iter=2000), X, y, cv=StratifiedKFold(shuffle=True, random_state=0)
    )
    accuracies = [fold.accuracy for fold in answer.folds]
    assert answer.mean["accuracy"] == pytest.approx(peer.mean(), abs=0.01)
    assert answer.mean["accuracy"] == pytest.approx(np.mean(accuracies))
    assert answer.sem["accuracy"] == pytest.approx(np.std(accuracies, ddof=1) / 5**0.5)
    matrices = np.array([fold.confusion_matrix.matrix for fold in answer.folds])
    assert matrices.sum(axis=0).tolist() == answer.pooled.confusion_matrix.matrix
    assert np.abs(matrices.sum(axis=2) - np.bincount(y) / 5).max() < 1


@pytest.mark.parametrize("loss", ["logistic", "hinge", "perceptron"])
def test_a_class_smaller_than_the_folds_is_named(loss):
    answer = model_core.cross_validate(
        np.arange(13.0)[:, None], list("aaaaaabbbbbbc"), folds=3, loss=loss
    )
    assert np.shape(answer.pooled.confusion_matrix.matrix) == (3, 3)
    assert any(w.code == "small_class" and "`c`" in w.message for w in answer.warnings)


def test_repeated_rows_are_never_tested_on():
    X, y = noisy_rows(24)[0], [0] * 20 + [1] * 4
    answer = model_core.cross_validate(X, y, folds=4, balance="oversample")
    assert np.sum(answer.pooled.confusion_matrix.matrix, axis=1).tolist() == [20, 4]


def test_more_folds_than_rows_is_an_error():
    with pytest.raises(InputError, match="folds"):
        model_core.cross_validate([[0], [1], [2], [3]], [0, 0, 1, 1])


def mean_auc_on_noise(options, prepare=lambda X, y: (X, y)):
    tables = (np.random.default_rng(seed).normal(size=(400, 100)) for seed in range(5))
    answers = (
        model_core.cross_validate(*prepare(X, np.arange(400) < 20), **options) for X in tables
    )
    return np.mean([answer.mean["roc_auc"] for answer in answers])


# Chance plus three standard errors of the mean of five tables with 20 positives each.
CHANCE = 0.5 + 3 * 0.09 / 5**0.5


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"balance": "oversample"},
        {"balance": "oversample", "noise": 0.5, "threshold": "f1"},
        {"balance": "weights", "loss": "hinge", "folds": 3},
        {"balance": "oversample", "loss": "perceptron", "min_recall": 0.8},
        {"balance": "oversample", "tune": True, "folds": 2},
    ],
    ids=str,
)
def test_no_options_find_signal_in_noise(options):
    assert mean_auc_on_noise(options) < CHANCE


def test_that_check_catches_oversampling_before_the_split():
    def oversample(X, y):
        rows = np.repeat(np.arange(400), np.where(y, 19, 1))
        return X[rows], y[rows]

    assert mean_auc_on_noise({}, oversample) > 0.9 > CHANCE


def test_repeat_customers_flatter_unless_grouped_or_ordered():
    random = np.random.default_rng(0)
    customer = np.repeat(np.arange(150), 10)
    traits, fate = random.normal(size=(150, 80)), random.random(150) < 0.15
    table = {f"x{i}": traits[customer, i] + random.normal(0, 0.1, 1500) for i in range(80)}
    table |= {"customer": customer, "day": customer + random.random(1500)}

    def precision(**options):
        ignored = [name for name in ("customer", "day") if name not in options.values()]
        answer = model_core.cross_validate(table, fate[customer], ignore=ignored, **options)
        return answer.pooled.average_precision

    assert precision() > 0.8
    assert precision(group="customer") < 0.3
    assert precision(order_by="day") < 0.35
    assert precision(order_by="day", group="customer") < 0.35
    # Inner folds that mixed a customer's rows would see a sure model, and leave it overconfident.
    hinge = model_core.train(table, fate[customer], group="customer", ignore="day", loss="hinge")
    assert hinge.report.metrics.test.log_loss < 0.7
    assert "no_better_than_baseline" in codes(hinge.report)


@pytest.mark.parametrize("seed", range(25))
def test_splits_keep_groups_whole_and_test_on_later_rows(seed):
    random = np.random.default_rng(seed)
    rows, grouped, timed = random.integers(60, 300), seed % 3 != 0, seed % 3 != 1
    groups = random.integers(0, 30, rows).astype(np.uint64) if grouped else None
    order = random.integers(0, 12, rows) * 1.0 if timed else None
    examples = Examples(
        Features(np.zeros((rows, 1))),
        [0, 1, 2],
        labels=random.integers(0, 3, rows),
        groups=groups,
        order=order,
    )
    options = TrainOptions(seed=seed, order_by="time" if timed else None)
    folds = splits.folds(InMemory(examples), 4, options)
    for split in [*folds, splits.hold_out(InMemory(examples), 0.2, options)]:
        _, train, test = split.marked.part
        assert train.any() and test.any() and not (train & test).any()
        assert not grouped or not set(groups[train]) & set(groups[test])
        assert not timed or order[train].max() < order[test].min()
    tested = sum(split.marked.part[2] for split in folds)
    assert tested.max() == 1 and (timed or tested.min() == 1)


@pytest.mark.parametrize("groups", [2, 3, 9, 200])
def test_a_grouped_hold_out_counts_rows(groups):
    X, y = noisy_rows(3600, 1)
    rows = model_core.train(
        {"x": X[:, 0], "site": np.arange(3600) % groups}, y, group="site"
    ).report.rows
    assert rows.test > 0 and abs(rows.test - 720) <= 3600 / groups


def test_intervals_widen_when_a_groups_rows_err_together():
    random, customer, covered = np.random.default_rng(0), np.repeat(np.arange(200), 20), []
    for _ in range(60):
        fate = random.random(200) < 0.5
        x = (2 * fate - 1 + random.normal(size=200))[customer] + random.normal(0, 0.05, 4000)
        report = model_core.train(
            {"x": x, "c": customer}, fate[customer], group="c", refit=False
        ).report
        low, high = report.metrics.test.intervals.accuracy
        covered.append(low <= 0.84 <= high)
    assert np.mean(covered) > 0.85
