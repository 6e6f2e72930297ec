"""Training problems, and one judge of every contender's weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from sklearn.preprocessing import StandardScaler

import model_core
from benchmarks import data
from benchmarks.data import Array

Weights = tuple[Array, Array]
"""Units × columns in the caller's units, and the biases."""


@dataclass(frozen=True)
class Problem:
    X: Array
    y: Array

    def __str__(self) -> str:
        return "{:,} × {}".format(*self.X.shape)

    @cached_property
    def std(self) -> Array:
        return np.asarray(self.X.std(axis=0))

    def warm_up(self) -> "Problem":
        """A few rows of each class, for a call that only loads code."""
        places = np.concatenate([np.flatnonzero(self.y == c)[:40] for c in np.unique(self.y)])
        return Problem(self.X[places], self.y[places])

    def fit_ours(self, **options: Any) -> model_core.Perceptron:
        return model_core.train(self.X, self.y, test_size=0, threshold="none", **options)

    def fit_peer(self, estimator: Any) -> Weights:
        scaler = StandardScaler()
        estimator.fit(scaler.fit_transform(self.X), self.y)
        weights = np.atleast_2d(estimator.coef_) / scaler.scale_
        return weights, np.ravel(estimator.intercept_) - weights @ scaler.mean_

    def weights_of(self, model: model_core.Perceptron) -> Weights:
        parameters = model.parameters()
        weights = np.zeros((len(parameters.bias), self.X.shape[1]))
        places = [model.report.feature_names.index(term.column) for term in parameters.terms]
        weights[:, places] = parameters.weights
        return weights, np.array(parameters.bias)

    def objective(self, fitted: Weights, loss: str, l2: float, softmax: bool = False) -> float:
        """Mean loss + l2/2 · ‖w‖² on standardised columns; for `perceptron`, the error rate."""
        weights, bias = fitted
        scores, units = self.X @ weights.T + bias, np.arange(len(bias)) + (len(bias) == 1)
        if loss == "perceptron":
            chosen = scores.argmax(axis=1) if len(bias) > 1 else scores[:, 0] > 0
            return float(np.mean(chosen != self.y))
        own = self.y[:, None] == units
        if softmax and len(bias) > 1:
            losses = logsumexp(scores, axis=1) - scores[own]
        else:
            margins = np.where(own, scores, -scores)
            losses = np.maximum(0, 1 - margins) if loss == "hinge" else np.logaddexp(0, -margins)
        return float(losses.sum() / len(scores) + l2 / 2 * np.square(weights * self.std).sum())


def _generated(rows: int, columns: int, seed: int, quick: bool, **options: Any) -> Problem:
    if seed:  # Any other seed changes the shape too, so that nothing is tuned to one.
        stretch = np.random.default_rng(seed).uniform(0.75, 1.3)
        rows, columns = round(rows / stretch), round(columns * stretch)
    if quick:
        rows, columns = max(rows // 100, 4000), min(columns, 100)
    return Problem(*data.generated(rows, columns, seed, **options))


def _real(name: str, quick: bool) -> Problem:
    frame, y = data.real_table(name)
    step = 10 if quick else 1
    X = pd.get_dummies(frame[::step]).to_numpy(float)
    return Problem(np.ascontiguousarray(X), y[::step].copy())


SHAPES: dict[str, Callable[[int, bool], Problem]] = {
    "tall": lambda seed, quick: _generated(1_000_000, 32, seed, quick),
    "small (pulsar)": lambda seed, quick: _real("pulsar", quick),
    "wide": lambda seed, quick: _generated(50_000, 500, seed, quick),
    "many classes (letter)": lambda seed, quick: _real("letter", quick),
    "one-hot (adult)": lambda seed, quick: _real("adult", quick),
    "rare, heavy tails": lambda *args: _generated(200_000, 32, *args, rate=0.01, tails=True),
}


@cache
def problem_of(shape: str, seed: int, quick: bool) -> Problem:
    problem = SHAPES[shape](seed, quick)
    _ = problem.std  # Once, before the contenders' processes fork.
    return problem
