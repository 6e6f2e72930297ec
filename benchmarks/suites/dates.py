"""Skill on tables with dates, beside skrub and LightGBM; and the test on later rows."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import pandas as pd
from sklearn.pipeline import make_pipeline

import model_core
from benchmarks import skill
from benchmarks.data import Array
from benchmarks.environments import add_library
from benchmarks.peers.boosting import stopped_lightgbm
from benchmarks.rows import Row
from benchmarks.run import Run

DATE_COLUMNS = {"flights": "scheduled", "email": "time"}


def measure(run: Run) -> None:
    rows = [row for name in DATE_COLUMNS for row in run.case(f"{name}: skill", beside_peer, name)]
    if sum(bool(row.peers) for row in rows) == len(DATE_COLUMNS):
        run.add(skill.mean_row("mean skill", rows))
    for name in DATE_COLUMNS:
        run.case(f"{name}: ROC AUC on later rows", on_later_rows, name)


def skrub_and_lightgbm(X: pd.DataFrame, y: Array) -> Any:
    skrub = import_module("skrub")
    vectorizer = skrub.TableVectorizer(datetime=skrub.DatetimeEncoder(add_weekday=True))
    return make_pipeline(vectorizer, stopped_lightgbm(vectorizer.fit_transform(X), y))


def beside_peer(run: Run, name: str, table: str) -> Iterator[Row]:
    X, y = skill.suite_table(run, "dates", table)
    add_library("skrub")
    for library in ("skrub", "lightgbm"):  # Before the clock starts.
        import_module(library)
    peers = {"skrub + LightGBM": skill.held_out(run, X, y, skrub_and_lightgbm)}
    yield skill.skill_row(name, skill.held_out(run, X, y, skill.ours), peers)


def on_later_rows(run: Run, name: str, table: str) -> Iterator[Row]:
    """Under `order_by`, the date's cycles must do no harm."""
    X, y = skill.suite_table(run, "dates", table)
    date = DATE_COLUMNS[table]

    def roc_auc(ignore: list[str]) -> float:
        model = model_core.train(X, y, order_by=date, ignore=ignore, refit=False, seed=run.seed)
        test = model.report.metrics.test
        return (test and test.roc_auc) or 0.0

    without = roc_auc([date])
    yield Row(name, "score", roc_auc([]), {"ours without the date": without}, at_least=without)
