"""Seeded rows, and sums done by hand, for the library's tests."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp

SHARED = Path(__file__).parents[3] / "shared" / "data"
PLAIN = {"test_size": 0, "threshold": "none"}


def shared_frame(name, **options):
    import pandas as pd

    if not (SHARED / name).exists():
        pytest.skip(f"{name} is not beside the checkout")
    return pd.read_csv(SHARED / name, **options)


def noisy_rows(rows=600, columns=5, classes=2, seed=0, lean=0.0, signal=1.0):
    """Columns of unlike scales, with labels drawn from a softmax model. `lean` favours class 0."""
    random = np.random.default_rng(seed)
    standard = random.normal(size=(rows, columns))
    logits = standard @ random.normal(size=(columns, classes)) * signal * 2 / np.sqrt(columns)
    logits[:, 0] += lean
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    return standard * random.uniform(0.1, 50, columns) + random.normal(0, 20, columns), labels


def objective(scores, standard_weights, labels, l2, loss="logistic", weights=None):
    """Mean loss + l2/2 · ‖w‖², for classes 0, 1, ..."""
    if scores.ndim == 2 and loss == "logistic":
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(labels)), labels]
    else:
        members = labels[:, None] == (np.arange(scores.shape[1]) if scores.ndim == 2 else 1)
        margins = np.where(members, 1, -1) * scores.reshape(len(labels), -1)
        each = np.maximum(1 - margins, 0) if loss == "hinge" else np.logaddexp(0, -margins)
        losses = each.sum(axis=1)
    return np.average(losses, weights=weights) + l2 / 2 * np.sum(np.square(standard_weights))


def model_objective(model, X, y, l2, loss="logistic", weights=None):
    standard = np.array(model.parameters().weights) * X.std(axis=0)
    return objective(model.decision_function(X), standard, y, l2, loss, weights)


def codes(answer):
    return {warning.code for warning in answer.warnings}
