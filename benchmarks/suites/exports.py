"""A crossed model in DuckDB and ONNX Runtime, beside the library."""

from collections.abc import Callable, Iterator
from functools import partial

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa

import model_core
from benchmarks import skill
from benchmarks.data import Array
from benchmarks.forks import apart
from benchmarks.rows import Row, disagreement
from benchmarks.run import Run
from benchmarks.timing import timed

Scorer = Callable[[], Array]
"""Gives the probabilities of rows that are already in the engine's own form."""


def measure(run: Run) -> None:
    for table in ("magic", "adult"):
        run.case(table, in_engines, table)


def in_library(model: model_core.Perceptron, rows: pd.DataFrame) -> Scorer:
    return partial(model.predict_proba, pa.Table.from_pandas(rows))


def in_duckdb(model: model_core.Perceptron, rows: pd.DataFrame) -> Scorer:
    database, sql = duckdb.connect(config={"threads": 2}), model.export("sql")
    database.from_arrow(pa.Table.from_pandas(rows)).create("input")

    def score() -> Array:
        answer = database.execute(sql).to_arrow_table()
        return np.column_stack([answer[f"probability_{label}"] for label in model.classes])

    return score


def in_onnx(model: model_core.Perceptron, rows: pd.DataFrame) -> Scorer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = onnxruntime.InferenceSession(model.export("onnx"), options)
    numbers = {name: rows[[name]].to_numpy(float) for name in model.schema.numeric}
    texts = {name: rows[[name]].fillna("").to_numpy(object) for name in model.schema.categorical}
    return lambda: session.run(None, numbers | texts)[1]


def in_engines(run: Run, name: str, table: str) -> Iterator[Row]:
    X, y = skill.suite_table(run, "tables", table)
    model = apart(partial(model_core.train, X, y, test_size=0, terms="crossed", seed=run.seed))
    crosses = model.layer.encoding.crosses

    def time_in(engine: Callable[..., Scorer], rows: pd.DataFrame) -> tuple[float, Array]:
        return timed(engine(model, rows), run.size(0.5, 0))

    for count in (1, run.size(50_000, 2000)):
        rows = X.sample(count, replace=True, random_state=run.seed, ignore_index=True)
        seconds, ours = apart(time_in, in_library, rows)
        size = f"{crosses.count if crosses else 0:,} crosses, {count:,} row{'s' * (count > 1)}"
        row = Row(f"{name}, {size}", "s", seconds)
        for peer, engine in (("DuckDB", in_duckdb), ("ONNX Runtime", in_onnx)):
            row.peers[peer], theirs = apart(time_in, engine, rows)
            gap = {f"the gap to {peer}": float(np.abs(ours - theirs).max())}
            row.fault = row.fault or disagreement(gap, dict.fromkeys(gap, 0), 1e-6)
        yield row
