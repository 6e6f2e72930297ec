"""Each of our features as a user of pandas, NumPy, scikit-learn or boosting would write it.

A job takes a model's name and rows, and answers under our field names. The models are files in the
current folder. Jobs import what they need themselves, so that the command starts quickly:

python -m benchmarks.peers.jobs JOB MODEL FILE
"""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import orjson
import pandas as pd
from threadpoolctl import ThreadpoolController

Answer = dict[str, Any]
TARGET, BY, TOP, FOLDS = "y", "plan", 3, 5


@cache
def saved(name: str) -> Any:
    return joblib.load(f"{name}.joblib")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _split(rows: pd.DataFrame, target: str | int = TARGET) -> tuple[pd.DataFrame, Any]:
    return rows.drop(columns=target), pd.factorize(rows[target], sort=True)[0]


def _learner(model: str, X: pd.DataFrame) -> tuple[Any, Any]:
    """The estimator for a kind of model, and the rows as it takes them fastest."""
    from benchmarks.peers.pipelines import logistic, on_frames, on_numbers

    texts = X.select_dtypes(exclude="number").columns
    if model == "default":
        from benchmarks.peers.boosting import LightGBM

        return LightGBM(threads=2), X.astype(dict.fromkeys(texts, "category"))
    if texts.empty and not X.isna().any(axis=None):
        return on_numbers(logistic()), X.to_numpy()
    return on_frames(logistic()), X.rename(columns=str)


def train(model: str, rows: pd.DataFrame, target: str | int = TARGET) -> Answer:
    """Hold rows out, fit, measure both sides, refit on all and save."""
    from sklearn.model_selection import train_test_split

    from benchmarks.peers.pipelines import figures

    X, y = _split(rows, target)
    estimator, X = _learner(model, X)
    split = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
    X_train, X_test, y_train, y_test = split
    with _thread_pools().limit(limits=1, user_api="blas"):  # lbfgs is quicker so.
        estimator.fit(X_train, y_train)
        sides = figures(estimator, X_train, y_train), figures(estimator, X_test, y_test)
        joblib.dump(estimator.fit(X, y), "trained.joblib")
    return {"metrics": dict(zip(("train", "test"), sides, strict=True))}


def cross_validate(model: str, rows: pd.DataFrame) -> Answer:
    from sklearn.model_selection import StratifiedKFold

    from benchmarks.peers.pipelines import figures

    X, y = _split(rows)
    folds = []
    for fitted, held in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(X, y):
        estimator, typed = _learner(model, X)
        with _thread_pools().limit(limits=1, user_api="blas"):
            estimator.fit(typed.take(fitted, axis=0), y[fitted])
            folds.append(figures(estimator, typed.take(held, axis=0), y[held]))
    return {"mean": pd.DataFrame(folds).mean().to_dict()}


def _as_fitted(model: str, rows: Any) -> Any:
    return np.asarray(rows) if model == "vectors" else rows


def predict(model: str, rows: Any) -> Answer:
    return {"predictions": saved(model).predict(_as_fitted(model, rows))}


def decision_function(model: str, rows: Any) -> Answer:
    return {"scores": saved(model).decision_function(_as_fitted(model, rows))}


def evaluate(model: str, rows: pd.DataFrame) -> Answer:
    from benchmarks.peers.pipelines import figures

    return {"metrics": figures(saved(model), *_split(rows))}


def evaluate_by(model: str, rows: pd.DataFrame) -> Answer:
    from benchmarks.peers.pipelines import figures_of

    X, y = _split(rows)
    probability = saved(model).predict_proba(X)[:, 1]
    segments = [
        {"value": value, "metrics": figures_of(probability[own], y[own])}
        for value, own in X.groupby(BY).indices.items()
    ]
    return {"metrics": figures_of(probability, y), "segments": segments}


def compare(model: str, rows: pd.DataFrame) -> Answer:
    """Without the intervals that we give."""
    from benchmarks.peers.pipelines import figures_of

    X, y = _split(rows)
    new, old = (saved(name).predict_proba(X)[:, 1] for name in (model, f"{model}-baseline"))
    after, before = figures_of(new, y), figures_of(old, y)
    difference = {name: {"value": after[name] - before[name]} for name in after}
    return {"agreement": np.mean((new > 0.5) == (old > 0.5)), "difference": difference}


def _shares(model: str, rows: Any) -> tuple[Any, Any, list[str]]:
    """Each row's label, each column's share of its score, and the columns' names."""
    fitted = saved(model)
    if model == "default":
        from catboost import Pool

        pool = Pool(rows, cat_features=fitted.get_cat_feature_indices())
        shap = fitted.get_feature_importance(pool, type="ShapValues")
        return (shap.sum(axis=1) > 0).astype(int), shap[:, :-1], list(rows)
    if model == "vectors":
        terms = (np.asarray(rows) - fitted[0].mean_) / fitted[0].scale_
    else:
        terms = fitted[0].transform(rows)
    mean, first_terms, names = saved(f"{model}-terms")
    weights, bias = fitted[-1].coef_[0], fitted[-1].intercept_
    shares = np.add.reduceat((terms - mean) * weights, first_terms, axis=1)
    return (terms @ weights + bias > 0).astype(int), shares, names


def explain(model: str, rows: Any) -> Answer:
    labels, shares, names = _shares(model, rows)
    records = [dict(zip(names, row, strict=True)) for row in shares.tolist()]
    return {"predictions": labels, "contributions": records}


def explain_top(model: str, rows: pd.DataFrame) -> Answer:
    labels, shares, names = _shares(model, rows)
    support = np.where(labels[:, None] == 1, shares, -shares)
    strongest = np.argsort(-support, axis=1)[:, :TOP].tolist()
    shares, cells = shares.tolist(), rows.to_numpy().tolist()
    reasons = [
        [{"column": names[c], "value": own[c], "share": row[c]} for c in top if favour[c] > 0]
        for top, row, own, favour in zip(strongest, shares, cells, support.tolist(), strict=True)
    ]
    records = [dict(zip(names, row, strict=True)) for row in shares]
    return {"predictions": labels, "contributions": records, "reasons": reasons}


def drift(model: str, rows: pd.DataFrame) -> Answer:
    """Each column's population stability index, over the training rows' deciles or categories."""
    columns = []
    for name, (edges, training) in saved("histograms").items():
        bins = rows[name] if edges is None else pd.Series(np.searchsorted(edges, rows[name]))
        live = bins.value_counts(normalize=True).reindex(training.index).fillna(1e-4)
        psi = float(((live - training) * np.log(live / training)).sum())
        columns.append({"name": name, "psi": psi, "drifted": psi >= 0.1})
    return {"columns": columns}


def inspect(model: str, rows: pd.DataFrame) -> Answer:
    columns = [
        {"name": name, "kind": str(c.dtype), "missing": c.isna().sum(), "distinct": c.nunique()}
        for name, c in rows.items()
    ]
    return {"columns": columns, "sample": rows.sample(10).to_numpy().tolist()}


def to_json(answer: Answer) -> bytes:
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)


def read(path: Path, **options: Any) -> pd.DataFrame:
    readers = {".parquet": pd.read_parquet, ".arrow": pd.read_feather, ".json": pd.read_json}
    if path.suffix == ".xlsx":
        return pd.read_excel(path, engine="calamine")
    return readers[path.suffix](path) if path.suffix in readers else pd.read_csv(path, **options)


if __name__ == "__main__":
    job, model, file = sys.argv[1:]
    sys.stdout.buffer.write(to_json(globals()[job](model, read(Path(file), engine="pyarrow"))))
