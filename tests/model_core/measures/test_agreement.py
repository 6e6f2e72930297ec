"""Two models compared by their decisions alone."""

from collections import Counter

import numpy as np
import pytest

import model_core

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 2))
Y = np.array(["a", "b", "c"])[np.digitize(X.sum(axis=1) + RANDOM.normal(size=300), [-1, 1])]
RECORDS = [{"u": u, "v": v} for u, v in X.tolist()]
LABELLED = [row | {"y": label} for row, label in zip(RECORDS, Y.tolist(), strict=True)]


@pytest.fixture(scope="module")
def models():
    without_a = [row for row in LABELLED if row["y"] != "a"]
    return model_core.train(LABELLED, target="y"), model_core.train(without_a, target="y")


@pytest.mark.parametrize("rows", [X, RECORDS, [row | {"y": None} for row in RECORDS], LABELLED])
def test_changes_are_those_between_the_two_predictions(models, rows):
    after, before = (model.predict(X).tolist() for model in models)
    expected = Counter(pair for pair in zip(before, after, strict=True) if pair[0] != pair[1])
    found = model_core.compare(*models, rows)
    assert {(each.baseline, each.prediction): each.rows for each in found.changes} == expected
    assert found.changes[0].rows == max(expected.values())
    assert (found.rows, found.agreement) == (300, np.mean(np.equal(before, after)))
    assert (found.metrics is None) == (found.difference == {}) == (rows is not LABELLED)


def test_a_target_that_is_named_must_be_there(models):
    with pytest.raises(model_core.InputError, match="target"):
        model_core.compare(*models, RECORDS, target="y")
