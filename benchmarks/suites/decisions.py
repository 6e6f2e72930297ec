"""Reasons, flips and segments: the rows that the suite `evaluation` adds for decisions."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

import model_core
from benchmarks import data
from benchmarks.environments import add_library
from benchmarks.rows import Row, disagreement
from benchmarks.run import Run
from benchmarks.timing import apart, timed

TOP, COLUMNS = 4, 16


def add_cases(run: Run) -> None:
    for rows in (1, 10_000):
        size = f"{rows:,} × {COLUMNS}"
        for terms in ("linear", "crossed"):
            run.case(f"top={TOP} and flips, {terms}, {size}", reasons_and_flips, terms, rows)
        run.case(f"evaluate by two columns, {size}", segments, rows)


def _model_and_rows(run: Run, terms: str, rows: int) -> tuple[model_core.Perceptron, Any, Any]:
    trained = run.size(4000, 500)
    X, y = data.generated(trained + run.size(rows, min(rows, 300)), COLUMNS, run.seed)
    y = y ^ (X[:, 0] > np.quantile(X[:, 0], 0.8))  # So that crosses have something to learn.
    model = apart(partial(model_core.train, X[:trained], y[:trained], terms=terms, test_size=0))
    return model, X[trained:], y[trained:]


def reasons_and_flips(run: Run, name: str, terms: str, rows: int) -> Iterator[Row]:
    model, X, _ = _model_and_rows(run, terms, rows)
    size, budget = name.partition("flips, ")[2], run.size(0.5, 0)
    seconds, answer = apart(timed, partial(model.explain, X, top=TOP), budget)
    sign = 1 if answer.predictions[0] == model.positive_label else -1
    strongest = sorted((sign * share for share in answer.contributions[0].values()), reverse=True)
    same = [sign * r.share for r in answer.reasons[0]] == [s for s in strongest[:TOP] if s > 0]
    yield Row(
        f"explain with top={TOP}, {size}", "s", seconds, fault="" if same else "wrong reasons"
    )

    seconds, answer = apart(timed, partial(model.explain, X, flips=True), budget)
    flips = [(row, flip) for row, own in enumerate(answer.flips) for flip in own]
    changed = X[[row for row, _ in flips]]
    for values, (_, flip) in zip(changed, flips, strict=True):
        values[model.report.feature_names.index(flip.column)] = flip.to
    labels = model.predict(changed) if flips else []
    holds = all(
        label != answer.predictions[row] for label, (row, _) in zip(labels, flips, strict=True)
    )
    fault = "" if holds else "a flip does not change its prediction"
    yield Row(
        f"explain with flips, {size}", "s", seconds, fault=fault, note=f"{len(flips):,} flips"
    )


def segments(run: Run, name: str, rows: int) -> Iterator[Row]:
    """fairlearn gives four figures a segment, and no intervals. We give all of ours."""
    add_library("fairlearn")
    from fairlearn.metrics import MetricFrame, selection_rate

    warnings.simplefilter("ignore")
    model, X, y = _model_and_rows(run, "linear", rows)
    random = np.random.default_rng(run.seed)
    frame = pd.DataFrame(X, columns=model.report.feature_names)
    frame["sex"], frame["region"] = (random.choice(list(v), len(y)) for v in ("FM", "ABCDEFGH"))
    figures = {n: getattr(metrics, f"{n}_score") for n in ("accuracy", "precision", "recall")}
    figures["predicted_positive"] = selection_rate

    def peer() -> dict[str, Any]:
        found = partial(MetricFrame, metrics=figures, y_true=y, y_pred=model.predict(X))
        return {by: found(sensitive_features=frame[by]).by_group for by in ("sex", "region")}

    call = partial(model.evaluate, frame, y, by=["sex", "region"])
    seconds, ours = apart(timed, call, run.size(0.5, 0))
    peer_seconds, theirs = apart(timed, peer, run.size(0.5, 0))
    faults = (
        disagreement(dict(s.metrics) | dict(s), dict(theirs[s.column].loc[s.value]), 1e-9)
        for s in ours.segments
    )
    peers: dict[str, Any] = {"fairlearn MetricFrame": peer_seconds}
    yield Row(name, "s", seconds, peers, times=2, fault=next(filter(None, faults), ""))
