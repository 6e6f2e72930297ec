"""F1 over shared folds, beside five scikit-learn pipelines."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV
from sklearn.preprocessing import SplineTransformer
from threadpoolctl import threadpool_limits

import model_core
from benchmarks import data
from benchmarks.peers.pipelines import logistic, on_frames
from benchmarks.rows import Row
from benchmarks.run import Run

Table = tuple[Any, data.Array]
THRESHOLD, SPLINES, BOOSTING = "with a tuned threshold", "that on splines", "gradient boosting"


def _top(table: Table, share: float) -> Table:
    return table[0], table[1] > np.quantile(table[1], 1 - share)


_blobs = partial(datasets.make_classification, n_informative=6, flip_y=0.03)
OTHER_TABLES: dict[str, Callable[[int], Table]] = {
    "breast cancer": lambda seed: datasets.load_breast_cancer(return_X_y=True),
    "wine cultivars": lambda seed: datasets.load_wine(return_X_y=True),
    "digits": lambda seed: datasets.load_digits(return_X_y=True),
    "diabetes, top 30%": lambda seed: _top(datasets.load_diabetes(return_X_y=True), 0.3),
    "rare, heavy tails": lambda seed: data.generated(8000, 12, seed, rate=0.03, tails=True),
    "short and wide": lambda seed: data.generated(400, 120, seed, rate=0.3),
    "categories and gaps": lambda seed: data.mixed_frame(3000, 10, seed),
    "two lopsided classes": lambda seed: _blobs(4000, weights=[0.88], random_state=seed),
    "five classes": lambda seed: _blobs(3000, n_classes=5, random_state=seed),
    "Friedman 1, top 20%": lambda seed: _top(
        datasets.make_friedman1(3000, noise=1, random_state=seed), 0.2
    ),
}


def measure(run: Run) -> None:
    real = {name: partial(data.real_table, name) for name in data.REAL_TABLES}
    others = {name: partial(make, run.seed) for name, make in OTHER_TABLES.items()}
    for group, tables, rival in (("real", real, BOOSTING), ("other", others, SPLINES)):
        tables = dict(list(tables.items())[:: run.size(1, 5)])
        rows = [r for n, load in tables.items() for r in run.case(f"{group}: {n}", folds, load)]
        if len(rows) == 2 * len(tables):
            run.add(mean_of(f"{group}: mean, defaults", rows[0::2], THRESHOLD))
            run.add(mean_of(f"{group}: mean, tune=true", rows[1::2], rival))
    run.case("pulsar: 5-fold F1", pulsar_folds)
    run.case("pulsar: held-out F1, five seeds", pulsar_seeds, "f1", 0.87, {})
    name, options = "pulsar: balanced accuracy, oversampled, five seeds", {"balance": "oversample"}
    run.case(name, pulsar_seeds, "balanced_accuracy", 0.93, options)


def peers(binary: bool, seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those shown beside our defaults, and those beside `tune=true`."""

    def tuned(numbers: Any = None) -> Any:
        model = on_frames(logistic(), numbers)
        return TunedThresholdClassifierCV(model, scoring="f1") if binary else model

    plain = {
        "SGDClassifier": on_frames(SGDClassifier(random_state=seed)),
        "LogisticRegression": on_frames(logistic()),
        THRESHOLD: tuned(),
    }
    return plain, {
        SPLINES: tuned(SplineTransformer(n_knots=8, degree=1, knots="quantile")),
        BOOSTING: on_frames(HistGradientBoostingClassifier(random_state=seed)),
    }


def folds(run: Run, name: str, load: Callable[[], Table]) -> Iterator[Row]:
    X, labels = load()
    X, y = pd.DataFrame(X).rename(columns=str), np.unique(labels, return_inverse=True)[1]
    if run.quick:
        some = (pd.Series(y).groupby(y).cumcount() < 300 / (y.max() + 1) ** 1.2) & (y < 3)
        X, y = X[some].iloc[:, :12], y[some]
    binary = y.max() == 1
    y = 1 - y if binary and y.mean() > 0.5 else y  # The rarer class is the positive one.
    splits = list(StratifiedKFold(3, shuffle=True, random_state=run.seed).split(X, y))

    def f1(fit: Callable[..., Any]) -> float:
        average = "binary" if binary else "macro"
        return fmean(
            f1_score(y[test], fit(X.iloc[train], y[train]).predict(X.iloc[test]), average=average)
            for train, test in splits
        )

    for tune, models in zip((False, True), peers(binary, run.seed), strict=True):
        row = Row(f"{name}, {'tune=true' if tune else 'defaults'}", "score")
        row.ours = f1(partial(model_core.train, tune=tune, seed=run.seed))
        with threadpool_limits(1):  # Quicker on tables of this size.
            row.peers = {peer: f1(model.fit) for peer, model in models.items()}
        yield row


def mean_of(name: str, rows: list[Row], rival: str) -> Row:
    means = {peer: fmean(float(row.peers[peer]) for row in rows) for peer in rows[0].peers}
    ours, note = fmean(row.ours or 0 for row in rows), f"the target is the peer “{rival}”"
    return Row(name, "score", ours, dict(means), at_least=means[rival], note=note)


def pulsar_folds(run: Run, name: str) -> Iterator[Row]:
    answer = model_core.cross_validate(*data.real_table("pulsar"), folds=5, seed=run.seed)
    yield Row(name, "score", answer.mean["f1"], at_least=0.88)


def pulsar_seeds(
    run: Run, name: str, metric: str, target: float, options: dict[str, Any]
) -> Iterator[Row]:
    X, y = data.real_table("pulsar")
    models = [model_core.train(X, y, seed=run.seed + step, **options) for step in range(5)]
    figure = fmean(getattr(model.report.metrics.test, metric) for model in models)
    yield Row(name, "score", figure, at_least=target)
