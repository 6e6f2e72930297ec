from itertools import product

import numpy as np
import pytest
from scipy.signal import lfilter

import model_core
from model_core.measures.counts import Counts
from model_core.measures.intervals import intervals

MACRO = ("precision", "recall", "f1")


def population(classes, accuracy, alike, random):
    """The shares of a confusion matrix. Unlike classes differ in size, recall and confusions."""
    sizes, recalls, errors = np.ones(classes), np.full(classes, accuracy), 1 - np.eye(classes)
    if not alike:
        sizes = np.arange(1, classes + 1) ** -0.7
        recalls = random.beta(6 * accuracy, 6 * (1 - accuracy), classes)
        errors *= random.gamma(0.3, size=errors.shape) + 1e-9
    errors *= ((1 - recalls) / errors.sum(axis=1))[:, None]
    return (errors + np.diag(recalls)) * (sizes / sizes.sum())[:, None]


def coverage(cells, rows, draws, random):
    truth = Counts.of(cells).headline(None)
    drawn = random.multinomial(rows, cells.ravel(), draws).reshape(-1, *cells.shape)
    found = [dict(intervals(matrix.astype(float), None)) for matrix in drawn]
    return [np.mean([f[name][0] <= truth[name] <= f[name][1] for f in found]) for name in MACRO]


@pytest.mark.parametrize("classes", [3, 10, 40])
@pytest.mark.parametrize("rows_a_class", [2, 5, 20])
def test_macro_intervals_cover_the_truth_about_95_times_in_100(classes, rows_a_class):
    random = np.random.default_rng(0)
    covered = [
        coverage(population(classes, accuracy, alike, random), classes * rows_a_class, 200, random)
        for accuracy, alike in product([0.4, 0.75, 0.95], [True, False])
    ]
    assert np.min(covered) >= 0.88
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.025)


def test_a_class_that_is_never_predicted_does_not_spoil_them():
    cells = np.array([[0.45, 0.05, 0], [0.05, 0.35, 0], [0.06, 0.04, 0]])
    assert min(coverage(cells, 200, 500, np.random.default_rng(0))) >= 0.93


def test_an_interval_holds_its_figure_whatever_the_counts():
    random = np.random.default_rng(0)
    for _ in range(500):
        classes = random.integers(2, 7)
        confusion = random.poisson(random.choice([0.1, 1, 50], (classes, classes))).astype(float)
        confusion[0, random.integers(2)] += 1
        confusion *= random.choice([1, 0.3])  # Rows in groups are worth less than one each.
        figures = Counts.of(confusion).headline(None)
        for name, (low, high) in intervals(confusion, None):
            assert 0 <= low <= figures[name] + 1e-12 and figures[name] - 1e-12 <= high <= 1


def test_under_order_by_intervals_allow_for_neighbours_that_err_together():
    def covers(seed):
        noise = np.random.default_rng(seed).standard_normal((2, 5000))
        seen, hidden = lfilter([1], [1, -0.9], noise)  # The best rule is right 3 times in 4.
        table, y = {"x": seen, "t": np.arange(5000)}, seen + hidden > 0
        model = model_core.train(table, y, terms="linear", order_by="t", refit=False)
        low, high = model.report.metrics.test.intervals.accuracy
        return low <= 0.75 <= high

    assert np.mean([covers(seed) for seed in range(60)]) >= 0.85
