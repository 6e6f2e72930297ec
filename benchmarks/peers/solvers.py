"""The peers' linear solvers, all set to minimise mean loss + l2/2 · ‖w‖²."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.linear_model import LogisticRegression, Perceptron, SGDClassifier
from sklearn.svm import LinearSVC

from benchmarks.environments import add_library

Solver = Callable[[int, float, float], Any]
"""Makes an estimator from the number of rows, `l2` and a tolerance."""

PATIENT = 1_000_000
"""Iterations: the tolerance or the time cap ends a fit first."""


def scikit_learn(rows: int, l2: float, tol: float, *, solver: str) -> Any:
    # liblinear penalises the bias; a larger constant column makes that matter less.
    scaling = 10 if solver == "liblinear" else 1
    options = {"solver": solver, "intercept_scaling": scaling, "random_state": 0}
    return LogisticRegression(C=1 / (l2 * rows), tol=tol, max_iter=PATIENT, **options)


def glum(rows: int, l2: float, tol: float, *, solver: str) -> Any:
    add_library("glum")
    from glum import GeneralizedLinearRegressor

    options = {"family": "binomial", "l1_ratio": 0, "solver": solver, "max_iter": 10_000}
    return GeneralizedLinearRegressor(alpha=l2, gradient_tol=tol, **options)


def snap_ml(rows: int, l2: float, tol: float, *, dual: bool) -> Any:
    add_library("snapml")
    import snapml

    # Snap ML penalises the bias too, which costs its dual solver dearly to offset.
    options = {"fit_intercept": True, "intercept_scaling": 1.0 if dual else 10.0, "n_jobs": 2}
    return snapml.LogisticRegression(
        regularizer=l2 * rows, dual=dual, tol=tol, max_iter=PATIENT, **options
    )


def linear_svc(rows: int, l2: float, tol: float, *, scaling: float) -> Any:
    options = {"loss": "hinge", "intercept_scaling": scaling, "random_state": 0}
    # Its tolerance bounds a margin, not a gradient, so the useful range is higher.
    return LinearSVC(C=1 / (l2 * rows), tol=tol * 30, max_iter=PATIENT, **options)


def by_sgd(loss: str, l2: float, epochs: int, seed: int) -> Any:
    options = {"max_iter": epochs, "tol": None, "random_state": seed, "n_jobs": 2}
    if loss == "perceptron":
        return Perceptron(**options)
    return SGDClassifier({"logistic": "log_loss"}.get(loss, loss), alpha=l2, **options)


SOFTMAX: dict[str, Solver] = {
    f"scikit-learn {solver}": partial(scikit_learn, solver=solver)
    for solver in ("lbfgs", "newton-cg", "newton-cholesky", "sag", "saga")
}
LOGISTIC: dict[str, Solver] = SOFTMAX | {
    "scikit-learn liblinear": partial(scikit_learn, solver="liblinear"),
    "glum irls": partial(glum, solver="irls-ls"),
    "glum lbfgs": partial(glum, solver="lbfgs"),
    "Snap ML dual": partial(snap_ml, dual=True),
    "Snap ML primal": partial(snap_ml, dual=False),
}
HINGE: dict[str, Solver] = {
    "LinearSVC": partial(linear_svc, scaling=1),
    "LinearSVC with intercept_scaling=5": partial(linear_svc, scaling=5),
}
FASTER_ALONE = ("lbfgs", "newton-cg", "newton-cholesky", "irls")
"""Solvers that may do better on one thread, since their thread pools get in each other's way."""
