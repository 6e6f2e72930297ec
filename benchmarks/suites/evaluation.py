"""Cross-validating and evaluating linear models, beside scikit-learn."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.model_selection import StratifiedKFold, cross_validate
from threadpoolctl import threadpool_limits

import model_core
import model_core.library  # Imported once, before the contenders' processes fork.
from benchmarks import data
from benchmarks.forks import apart
from benchmarks.peers.pipelines import figures, logistic, on_frames, on_numbers
from benchmarks.rows import Row, disagreement
from benchmarks.run import Run
from benchmarks.timing import timed

L2, FOLDS = 1e-4, 5


def measure(run: Run) -> None:
    for table in ("200,000 × 32", "pulsar", "adult"):
        run.case(f"cross-validate, {table}", cross_validation, table)
    run.case("evaluate, 1,000,000 × 32", evaluation)


def cross_validation(run: Run, name: str, table: str) -> Iterator[Row]:
    real, budget = table in data.REAL_TABLES, run.size(1, 0)
    X, y = data.real_table(table) if real else data.generated(run.size(200_000, 9000), 32, run.seed)
    X, y = (X[:9000], y[:9000]) if run.quick else (X, y)
    X = np.ascontiguousarray(X) if table == "pulsar" else X
    options: dict[str, Any] = {"folds": FOLDS, "l2": L2, "threshold": "none", "seed": run.seed}
    seconds, ours = apart(timed, partial(model_core.cross_validate, X, y, **options), budget)
    row = Row(name, "s", seconds, times=3)

    def peer(solver: str, jobs: int) -> tuple[float, dict[str, Any]]:
        estimator = logistic(C=1 / (L2 * len(y) * (1 - 1 / FOLDS)), solver=solver)
        model = on_frames(estimator) if table == "adult" else on_numbers(estimator)
        splits = StratifiedKFold(FOLDS, shuffle=True, random_state=run.seed)
        threadpool_limits(1)
        os.environ["PYTHONWARNINGS"] = "ignore"  # joblib's helper reports each folder it clears.
        call = partial(cross_validate, model, X, y, cv=splits, scoring=figures, n_jobs=jobs)
        answer = timed(call, budget)
        get_reusable_executor().shutdown()
        return answer

    for solver, jobs in run.size(
        [("lbfgs", 1), ("lbfgs", 2), ("newton-cholesky", 2)], [("lbfgs", 2)]
    ):
        row.peers[f"scikit-learn {solver}, n_jobs={jobs}"], scores = apart(peer, solver, jobs)
        # The two sides draw their own folds, so the means agree only to sampling error.
        theirs = {key[5:]: each.mean() for key, each in scores.items() if key.startswith("test_")}
        row.fault = row.fault or disagreement(ours.mean, theirs, run.size(0.01, 0.02))
    yield row


def twins(X: data.Array, y: data.Array) -> tuple[model_core.Perceptron, Any]:
    """Our model, and scikit-learn's with the same weights and so with no need of a scaler."""
    ours = apart(partial(model_core.train, X, y, l2=1e-3, test_size=0, threshold="none"))
    theirs, parameters = logistic(), ours.parameters()
    theirs.coef_, theirs.intercept_ = np.array(parameters.weights), np.array(parameters.bias)
    theirs.classes_ = np.array(ours.classes)
    return ours, theirs


def evaluation(run: Run, name: str) -> Iterator[Row]:
    X, y = data.generated(run.size(1_000_000, 20_000), 32, run.seed)
    model, twin = twins(X[:5000], y[:5000])
    seconds, ours = apart(timed, partial(model.evaluate, X, y), run.size(1, 0))
    peer_seconds, theirs = apart(timed, partial(figures, twin, X, y), run.size(2, 0))
    fault = disagreement(ours.model_dump(), theirs, 1e-9)
    yield Row(name, "s", seconds, {"scikit-learn": peer_seconds}, times=10, fault=fault)
