"""Skill: 1 - held-out log loss / the log loss of answering the training rows' class rates.

It is 0 for those rates and 1 for perfect answers. It needs no threshold, so tuning one cannot win.
"""

import time
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

import model_core
from benchmarks.data import Array
from benchmarks.environments import ROOT
from benchmarks.rows import NotRun, Row
from benchmarks.run import Run

Fit = Callable[[pd.DataFrame, Array], Any]
"""Gives a model that has `predict_proba`."""

MOST_BEHIND = 0.03
_ROWS_FOR_ONE_FOLD = 5000
_QUICK_ROWS = 600
_FLOOR = 1e-6


class Skill(NamedTuple):
    skill: float
    accuracy: float
    seconds: float
    """Of the processor, for one fold with its predictions."""


def suite_table(run: Run, folder: str, name: str) -> tuple[pd.DataFrame, Array]:
    """The features, and the labels as indices into the sorted classes."""
    path = ROOT.parent / "shared" / "data" / "suite" / folder / f"{name}.parquet"
    if not path.exists():
        raise NotRun(f"{path.name} is not in ../shared/data/suite/{folder}")
    frame = pd.read_parquet(path)
    if run.quick:  # The three commonest classes, so that each is in every fold.
        frame = frame[frame["label"].isin(frame["label"].value_counts().index[:3])]
        frame = frame.sample(min(_QUICK_ROWS, len(frame)), random_state=run.seed)
    labels = np.unique(frame.pop("label").to_numpy(), return_inverse=True)[1]
    return frame.reset_index(drop=True), labels


def ours(X: pd.DataFrame, y: Array) -> Any:
    return model_core.train(X, y, test_size=0)


def held_out(run: Run, X: pd.DataFrame, y: Array, fit: Fit) -> Skill:
    """Pooled over three stratified folds; a large table uses only the first."""
    folds = list(StratifiedKFold(3, shuffle=True, random_state=run.seed).split(X, y))
    folds = folds[:1] if len(y) > _ROWS_FOR_ONE_FOLD else folds
    loss, baseline, hits, start = 0.0, 0.0, [], time.process_time()
    for train, test in folds:
        with threadpool_limits(1):
            probabilities = fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
        rates = np.bincount(y[train]) / len(train)
        loss -= np.log(probabilities[np.arange(len(test)), y[test]].clip(_FLOOR)).sum()
        baseline -= np.log(rates[y[test]].clip(_FLOOR)).sum()
        hits += (probabilities.argmax(axis=1) == y[test]).tolist()
    return Skill(1 - loss / baseline, fmean(hits), (time.process_time() - start) / len(folds))


def skill_row(name: str, own: Skill, peers: Mapping[str, Skill]) -> Row:
    """Its target is to be close behind the best peer, at worst."""
    skills: dict[str, float | str] = {peer: found.skill for peer, found in peers.items()}
    target = max(found.skill for found in peers.values()) - MOST_BEHIND
    seconds = ", ".join(f"{who} {s.seconds:.2g}" for who, s in {"ours": own, **peers}.items())
    return Row(name, "score", own.skill, skills, at_least=target, note=f"seconds: {seconds}")


def mean_row(name: str, rows: list[Row]) -> Row:
    """Its target is the best peer's mean."""
    means = {peer: fmean(float(row.peers[peer]) for row in rows) for peer in rows[0].peers}
    own = fmean(row.ours or 0 for row in rows)
    return Row(name, "score", own, dict(means), at_least=max(means.values()))
