"""How time and memory grow with ten times the input, and shapes that are hard on linear fits."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import model_core
import model_core.library  # Imported once, before the contenders' processes fork.
from benchmarks import data
from benchmarks.data import Array
from benchmarks.forks import apart
from benchmarks.memory import added_memory
from benchmarks.peers.pipelines import logistic, on_numbers
from benchmarks.rows import Row
from benchmarks.run import Run
from benchmarks.servers import scratch
from benchmarks.timing import timed
from model_core.options import Limits, TrainOptions
from model_core.sources import open_source
from model_core.training.train import train_model

Table = tuple[pd.DataFrame, Array]
MOST_GROWTH = 12
LEAST_MIB = 2
"""Less added memory than this is the allocator's noise, and counts as this much."""


def with_categories(rows: int, categories: int, seed: int) -> Table:
    """Six numbers, and three columns of that many categories, each with an effect of its own."""
    frame, y = data.numeric_frame(rows, 6, seed)
    random, score = np.random.default_rng(seed), 2.0 * y - 1
    for name in ("a", "b", "c"):
        codes = random.integers(categories, size=rows)
        frame[name] = np.char.add(name, codes.astype(str))
        score += random.normal(size=categories)[codes]
    return frame, (score > 0).astype(int)


# Name: the rows, the smaller size, and the table for those.
AXES: dict[str, tuple[int, int, Callable[[int, int, int], Table]]] = {
    "rows": (1, 12_000, lambda _, rows, seed: data.clustered(rows, 15, 2, seed)),
    "columns": (6000, 30, lambda rows, columns, seed: data.clustered(rows, columns, 2, seed)),
    "classes": (8000, 6, lambda rows, classes, seed: data.clustered(rows, 15, classes, seed)),
    "categories": (30_000, 150, with_categories),
    "words a text": (4000, 25, data.messages),
}


def measure(run: Run) -> None:
    for axis, (_, size, _) in AXES.items():
        run.case(f"{size:,} to {10 * size:,} {axis}", growth, axis)
    run.case("logistic, 10,000 × 10, 100 classes", hard_shape, "logistic", 10_000, 10, 100)
    for loss in ("logistic", "hinge"):
        run.case(f"{loss}, 3,000 × 1,000", hard_shape, loss, 3000, 1000, 2)
    run.case("2,000 streamed rows, in 50 files over one", many_files)


def cost(call: Callable[[], object]) -> tuple[float, float]:
    """The processor's seconds, and the added MiB."""
    start = time.process_time()
    memory = added_memory(call)
    return time.process_time() - start, max(memory, LEAST_MIB)


def costs(X: pd.DataFrame, y: Array) -> dict[str, float]:
    model_core.train(X.iloc[:600, :20], y[:600] % 2)  # Loads the code before the clock starts.
    trained: list[model_core.Perceptron] = []
    training = cost(lambda: trained.append(model_core.train(X, y)))
    scoring = np.median([cost(partial(trained[0].predict, X)) for _ in range(3)], axis=0)
    names = ("train time", "train memory", "predict time", "predict memory")
    return dict(zip(names, (*training, *scoring), strict=True))


def growth(run: Run, name: str, axis: str) -> Iterator[Row]:
    rows, size, make = AXES[axis]
    rows, size = run.size((rows, size), (600, 400 if axis == "rows" else 4))
    small, large = (apart(costs, *make(rows, each, run.seed)) for each in (size, 10 * size))
    for figure in small:
        shown = Row("", "s" if figure.endswith("time") else "MiB").show
        note = f"{shown(small[figure])} to {shown(large[figure])}"
        times = large[figure] / small[figure]
        yield Row(f"{name}: {figure}", "times", times, at_most=MOST_GROWTH, note=note)


def hard_shape(
    run: Run, name: str, loss: str, rows: int, columns: int, classes: int
) -> Iterator[Row]:
    """Our linear call holds rows out, calibrates on folds and refits. The peer does the same, and
    then makes only one default fit."""
    rows, columns, classes = run.size((rows, columns, classes), (600, 10, min(classes, 5)))
    if classes > 2:
        frame, y = data.clustered(2 * rows, columns, classes, run.seed)
        X = np.ascontiguousarray(frame)
    else:
        X, y = data.generated(2 * rows, columns, run.seed)

    def race(fit: Callable[[Array, Array], Any], threads: int | None = None) -> tuple[float, float]:
        threadpool_limits(threads)
        seconds, model = timed(partial(fit, X[:rows], y[:rows]), run.size(0.5, 0))
        return seconds, np.mean(model.predict(X[rows:]) == y[rows:])

    peer = on_numbers(logistic() if loss == "logistic" else LinearSVC(loss="hinge"))
    seconds, ours = apart(race, partial(model_core.train, terms="linear", loss=loss))
    for work, fit, times in (
        ("the same steps", partial(same_steps, peer), 2),
        ("one fit", peer.fit, 1),
    ):
        peer_seconds, theirs = min(apart(race, fit, threads) for threads in (1, 2))
        row = Row(
            f"{name}, beside {work}", "s", seconds, {"scikit-learn": peer_seconds}, times=times
        )
        row.note = f"accuracy on unseen rows: {ours:.3f} to {theirs:.3f}"
        row.fault = "" if ours >= theirs - 0.03 else "our model is worse"
        yield row


def same_steps(estimator: Any, X: Array, y: Array) -> Any:
    model = CalibratedClassifierCV(estimator, method="temperature", cv=5, ensemble=False)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    log_loss(y_test, model.fit(X_train, y_train).predict_proba(X_test), labels=model.classes_)
    return model.fit(X, y)


def many_files(run: Run, name: str) -> Iterator[Row]:
    frame, y = data.mixed_frame(2000, 8, run.seed)
    table, options = frame.assign(y=y), TrainOptions(target="y")

    def train(folder: Path) -> int:
        with open_source("*.csv", root=str(folder), options=options, limits=Limits()) as source:
            counts = train_model(source, options).report.rows
        return counts.train + counts.test

    def race(files: int) -> tuple[float, int]:
        with scratch() as folder:
            for part, places in enumerate(np.array_split(np.arange(len(table)), files)):
                (folder / f"{part:02}.csv").write_bytes(data.to_csv(table.iloc[places]))
            return timed(partial(train, folder), run.size(1, 0))

    (one, _), (many, rows) = (apart(race, files) for files in (1, run.size(50, 3)))
    fault, note = "" if rows == len(table) else "rows were lost", f"{one:.2g} to {many:.2g} s"
    yield Row(name, "times", many / one, at_most=2, fault=fault, note=note)
