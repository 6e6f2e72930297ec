"""Skill and training time on real tables, beside CatBoost and LightGBM."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

import pandas as pd

import model_core
from benchmarks import data, skill
from benchmarks.data import Array
from benchmarks.environments import add_library
from benchmarks.peers.boosting import CatBoost, stopped_lightgbm
from benchmarks.rows import Row
from benchmarks.run import Run

TABLES = (
    *("access", "adult", "bank", "credit", "diamonds", "glass", "hpc_jobs", "ionosphere"),
    *("letter", "machines", "magic", "mammography", "phone_churn", "pulsar", "raisin"),
    *("red_wine", "satellite", "shoppers", "splice", "telco"),
)
OURS, TUNED, CATBOOST, LIGHTGBM = "ours", "ours, tune=true", "CatBoost", "LightGBM"
PEERS = CATBOOST, LIGHTGBM
MOST_BEHIND, TUNED_SKILL = 0.05, 0.572


class Result(NamedTuple):
    skill: float
    seconds: float
    """By the clock, to train on one fold."""


def measure(run: Run) -> None:
    results: list[dict[str, Result]] = []
    for table in TABLES[:: run.size(1, 7)]:
        run.case(f"{table}: skill", on_table, table, results)
    if results:
        for row in overall(results):
            run.add(row)
    run.case("access as whole numbers: ROC AUC", access_as_numbers)
    run.case("pulsar: 5-fold F1", pulsar_folds)
    run.case("pulsar: held-out F1, five seeds", pulsar_seeds, "f1", 0.87, {})
    name, options = "pulsar: balanced accuracy, oversampled, five seeds", {"balance": "oversample"}
    run.case(name, pulsar_seeds, "balanced_accuracy", 0.93, options)


def on_table(run: Run, name: str, table: str, results: list[dict[str, Result]]) -> Iterator[Row]:
    X, y = skill.suite_table(run, "tables", table)
    add_library("catboost")
    for module in ("catboost", "lightgbm", "model_core.training.search.choice"):
        import_module(module)  # Before the clock starts.
    typed = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    found = {
        OURS: result_of(run, X, y, skill.ours),
        TUNED: result_of(run, X, y, partial(model_core.train, test_size=0, tune=True)),
        CATBOOST: result_of(run, X, y, partial(CatBoost, iterations=run.size(None, 30))),
        LIGHTGBM: result_of(run, typed.rename(columns=X.columns.get_loc), y, stopped_lightgbm),
    }
    results.append(found)
    others: dict[str, float | str] = {who: found[who].skill for who in PEERS}
    note = f"{TUNED}: {found[TUNED].skill:.4f}; seconds: "
    note += ", ".join(f"{who} {r.seconds:.2g}" for who, r in found.items())
    least = found[CATBOOST].skill - MOST_BEHIND
    yield Row(name, "score", found[OURS].skill, others, at_least=least, note=note)


def result_of(run: Run, X: pd.DataFrame, y: Array, fit: skill.Fit) -> Result:
    seconds = []

    def clocked(X: pd.DataFrame, y: Array) -> Any:
        start = time.perf_counter()
        model = fit(X, y)
        seconds.append(time.perf_counter() - start)
        return model

    return Result(skill.held_out(run, X, y, clocked).skill, fmean(seconds))


def overall(results: list[dict[str, Result]]) -> Iterator[Row]:
    def means(figure: str, mean: Callable[[list[float]], float]) -> dict[str, float]:
        return {who: mean([getattr(r[who], figure) for r in results]) for who in results[0]}

    skills, seconds = means("skill", fmean), means("seconds", geometric_mean)
    others: dict[str, float | str] = {who: skills[who] for who in PEERS}
    yield Row("mean skill", "score", skills[OURS], others, at_least=skills[CATBOOST])
    target = TUNED_SKILL if len(results) == len(TABLES) else skills[CATBOOST]
    yield Row("mean skill, tune=true", "score", skills[TUNED], at_least=target)
    name, theirs = "training time", {CATBOOST: seconds[CATBOOST]}
    yield Row(name, "s", seconds[OURS], dict(theirs), times=5)
    yield Row(name, "s", seconds[OURS], {f"{LIGHTGBM}, one thread": seconds[LIGHTGBM]})
    yield Row(f"{name}, tune=true", "s", seconds[TUNED], dict(theirs), times=1)


def access_as_numbers(run: Run, name: str) -> Iterator[Row]:
    X, y = skill.suite_table(run, "tables", "access")
    X = X.apply(lambda codes: codes.str.removeprefix("k").astype(int))
    test = model_core.train(X, y, refit=False, seed=run.seed).report.metrics.test
    yield Row(name, "score", test and test.roc_auc, at_least=0.85)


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
