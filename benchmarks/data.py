"""The rows that the suites share: real tables kept beside the repository, and generated ones."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from benchmarks.environments import ROOT
from benchmarks.rows import NotRun

Array = NDArray[Any]

# Name: file, label column, how pandas reads it.
REAL_TABLES: dict[str, tuple[str, str | int, dict[str, Any]]] = {
    "pulsar": ("pulsar_stars.csv", "target_class", {"skipinitialspace": True}),
    "bank": ("bank.csv", "y", {"sep": ";"}),
    "adult": ("adult.data", 14, {"header": None, "skipinitialspace": True, "na_values": "?"}),
    "Telco": ("Telco-Customer-Churn.csv", "Churn", {"na_values": " ", "index_col": "customerID"}),
    "letter": ("letter-recognition.data", 0, {"header": None}),
    "raisin": ("Raisin_Dataset.xlsx", "Class", {"usecols": range(8), "engine": "calamine"}),
}
WORDS = 50_000
TOWNS = np.array([f"town {number}" for number in range(40)])
PLANS = np.array(["basic", "family", "plus", "student", "trial"])


def real_file(name: str) -> Path:
    path = ROOT.parent / "shared" / "data" / REAL_TABLES[name][0]
    if not path.exists():
        raise NotRun(f"{path.name} is not in ../shared/data")
    return path


def real_table(name: str) -> tuple[pd.DataFrame, Array]:
    """The features, and the labels as indices into the sorted classes."""
    path, (_, target, options) = real_file(name), REAL_TABLES[name]
    frame = (pd.read_excel if path.suffix == ".xlsx" else pd.read_csv)(path, **options)
    labels = np.unique(frame.pop(target).to_numpy(), return_inverse=True)[1]
    return frame.reset_index(drop=True).rename(columns=str), labels


def generated(
    rows: int, columns: int, seed: int, *, rate: float = 0.5, tails: bool = False, part: int = 0
) -> tuple[Array, Array]:
    """Correlated columns in unlike units, and 0/1 labels from a noisy linear rule.

    About `rate` of the labels are 1. Each `part` is more rows from the same rule.
    """
    rule, random = np.random.default_rng(seed), np.random.default_rng([seed, part + 1])
    X = random.standard_t(3, (rows, columns)) if tails else random.normal(size=(rows, columns))
    X += random.normal(size=(rows, 4)) @ rule.normal(0, 0.3, (4, columns))
    score = X @ rule.normal(0, 2 / np.sqrt(columns), columns) + random.logistic(size=rows)
    X += rule.normal(0, 2, columns)
    X *= 10 ** rule.uniform(-1, 2, columns)
    return X, (score > np.quantile(score, 1 - rate)).astype(np.int64)


def numeric_frame(rows: int, columns: int, seed: int) -> tuple[pd.DataFrame, Array]:
    X, y = generated(rows, columns, seed)
    return pd.DataFrame(X.round(4), columns=[f"x{place}" for place in range(columns)]), y


def mixed_frame(
    rows: int, columns: int, seed: int, *, gaps: bool = True
) -> tuple[pd.DataFrame, Array]:
    """Like `numeric_frame`, but the last two columns are categories, and `x0` has gaps."""
    frame, y = numeric_frame(rows, columns - 2, seed)
    random = np.random.default_rng([seed, 0, 1])
    frame["town"] = TOWNS[random.integers(3 * y, 40)]
    frame["plan"] = PLANS[random.integers(y, 5)]
    if gaps:
        frame.loc[random.random(rows) < 0.03, "x0"] = np.nan
    return frame, y


def clustered(rows: int, columns: int, classes: int, seed: int) -> tuple[pd.DataFrame, Array]:
    """Each class has two or more clusters in the first ten columns. The other columns are noise."""
    random = np.random.default_rng(seed)
    X, count = random.normal(size=(rows, columns)), max(2 * classes, 20)
    cluster = random.integers(count, size=rows)
    X[:, :10] += random.normal(size=(count, 10))[cluster, :columns]
    return pd.DataFrame(X.round(4)).add_prefix("x"), cluster % classes


def messages(rows: int, length: int, seed: int) -> tuple[pd.DataFrame, Array]:
    """Of `length` made-up words with Zipf's frequencies. The first three depend on the class."""
    random, letters = np.random.default_rng(seed), list("etaoinshrdlucmfwypvbgk")
    sizes = 2 + random.integers(3, size=WORDS) + np.minimum(np.arange(WORDS) // 60, 4)
    words = np.array(["".join(random.choice(letters, size)) for size in sizes], object)
    y = random.integers(2, size=rows)
    chosen = (WORDS ** random.random((rows, length))).astype(int) - 1
    chosen[:, :3] = 100 + 37 * y[:, None] + 300 ** random.random((rows, 3))
    return pd.DataFrame({"text": list(map(" ".join, words[chosen]))}), y


def to_csv(frame: pd.DataFrame) -> bytes:
    table, sink = pa.Table.from_pandas(frame, preserve_index=False), pa.BufferOutputStream()
    csv.write_csv(table, sink, csv.WriteOptions(quoting_style="none"))
    return bytes(sink.getvalue())


def write_table(path: Path, rows: int, seed: int, *, mixed: bool = False) -> Path:
    """A generated table of 16 features and the label `y`, in the format that `path` ends in."""
    frame, y = (mixed_frame if mixed else numeric_frame)(rows, 16, seed)
    frame["y"] = y
    if path.suffix == ".csv":
        path.write_bytes(to_csv(frame))
    else:
        writers = {
            ".gz": partial(frame.to_csv, index=False),
            ".xlsx": partial(frame.to_excel, index=False),
            ".json": partial(frame.to_json, orient="records"),
            ".parquet": frame.to_parquet,
            ".arrow": frame.to_feather,
        }
        writers[path.suffix](path)
    return path


def write_sized(path: Path, size: float, seed: int, *, mixed: bool = False) -> Path:
    """Such a table of about `size` bytes."""
    row_bytes = write_table(path, 2000, seed, mixed=mixed).stat().st_size / 2000
    return write_table(path, round(size / row_bytes), seed, mixed=mixed)
