"""Dual coordinate ascent, against scikit-learn on the same terms."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import model_core
from model_core.columns.schema import read_features
from model_core.options import ReadOptions
from model_core.tables.objects import as_table
from model_core.terms.kinds.text import Text
from model_core.training.learner import scaling_of
from tests.model_core.messages import TOPICS, messages


def fitted(rows, **options):
    """A model's raw scores, and its terms scaled so that each has a penalty of 1."""
    model = model_core.train(rows, target="y", test_size=0, terms="linear", **options)
    encoding, layer = model.layer.encoding, model.layer
    matrix = encoding.encode(read_features(as_table(rows), model.schema, ReadOptions())[0])
    scaling, penalties = scaling_of(encoding), np.full(encoding.width, model.report.options.l2)
    ((term, span),) = encoding.of_kind(Text)
    penalties[span] = term.penalty / len(rows)
    terms = matrix.dense(scaling.centre)[:, :-1] * scaling.factor / np.sqrt(penalties * len(rows))
    # A rotation changes no score, and leaves the peer fewer columns.
    return matrix.scores(layer.weights, layer.bias).T, np.linalg.qr(terms.T, "r").T


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("beside", [False, True])
def test_the_logistic_optimum(classes, beside):
    rows = messages(300, topics=list(TOPICS)[:classes], stray=0.4)
    random = np.random.default_rng(1)
    if beside:
        rows["spend"] = 500 + 40 * (random.normal(size=300) + (rows.y == "billing"))
        rows["plan"] = np.where(random.random(300) < 0.3, rows.y, random.choice(list("abc"), 300))
    scores, terms = fitted(rows, balance="weights")
    counts = rows.y.map(rows.y.value_counts())
    peer = LogisticRegression(solver="newton-cg", tol=1e-7)
    expected = peer.fit(terms, rows.y, len(rows) / classes / counts).decision_function(terms)
    assert np.abs(scores.squeeze() - expected).mean() < 0.03 * expected.std()


def test_the_hinge_optimum():
    rows = messages(300, topics=list(TOPICS)[:2], stray=0.4)
    scores, terms = fitted(rows, loss="hinge", l2=0.003)
    expected = SVC(kernel="linear").fit(terms, rows.y).decision_function(terms)
    assert np.abs(scores.squeeze() - expected).mean() < 0.1 * expected.std()
