"""pandas + scikit-learn doing what a default /train does. It is also a command:

python -m benchmarks.peers.from_file train FILE TARGET MODEL
python -m benchmarks.peers.from_file predict FILE MODEL
"""

import sys
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.peers.pipelines import figures, logistic, on_frames, on_numbers

READERS = {
    ".parquet": pd.read_parquet,
    ".arrow": pd.read_feather,
    ".json": pd.read_json,
    ".xlsx": lambda path: pd.read_excel(path, engine="calamine"),
}


def read(path: Path, **options: Any) -> pd.DataFrame:
    return READERS[path.suffix](path) if path.suffix in READERS else pd.read_csv(path, **options)


def train(frame: pd.DataFrame, target: str | int, saved: Path) -> dict[str, float]:
    """Hold rows out, fit, measure both sides, refit on all and save. Gives the test figures."""
    X, y = frame, pd.factorize(frame.pop(target), sort=True)[0]
    if X.select_dtypes(exclude="number").columns.empty and not X.isna().any(axis=None):
        X, model = X.to_numpy(), on_numbers(logistic())
    else:
        X, model = X.rename(columns=str), on_frames(logistic())
    split = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
    X_train, X_test, y_train, y_test = split
    model.fit(X_train, y_train)
    figures(model, X_train, y_train)
    test = figures(model, X_test, y_test)
    joblib.dump(model.fit(X, y), saved)
    return test


if __name__ == "__main__":
    command, file, *rest = sys.argv[1:]
    if command == "train":
        print(train(read(Path(file)), rest[0], Path(rest[1]))["roc_auc"])
    else:
        rows = read(Path(file))
        pd.Series(joblib.load(rest[0]).predict(rows), name="y").to_csv(sys.stdout, index=False)
