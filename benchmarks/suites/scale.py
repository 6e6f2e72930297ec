"""Parquet files too large for memory: streamed by the service, and on a Dask cluster."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from pyarrow import parquet
from threadpoolctl import threadpool_limits

import model_core
from benchmarks import data
from benchmarks.forks import apart
from benchmarks.peers import on_dask, solvers
from benchmarks.problems import Problem, Weights
from benchmarks.race import CLOSE_ENOUGH, Race
from benchmarks.rows import NotRun, Row
from benchmarks.run import Run
from benchmarks.servers import Request, checked, our_server, scratch
from benchmarks.timing import once
from model_core.options import Limits, TrainOptions
from model_core.sources import open_source
from model_core.training.train import train_model

COLUMNS, L2 = 32, 1e-4
REFEREE = solvers.LOGISTIC["scikit-learn newton-cholesky"]


def measure(run: Run) -> None:
    run.case("streamed, 30,000,000 × 32", streamed)
    for parts in run.size((8, 32), (8,)):
        run.case(f"Dask, {parts * 250_000:,} × 32", on_cluster, parts)


def write_parts(folder: Path, parts: int, rows: int, seed: int) -> None:
    def write(part: int) -> None:
        X, y = data.generated(rows, COLUMNS, seed, part=part)
        table = pa.table([*np.asfortranarray(X).T, y], [*(f"x{c}" for c in range(COLUMNS)), "y"])
        parquet.write_table(table, folder / f"part-{part:03}.parquet", use_dictionary=False)

    if shutil.disk_usage(folder).free < (needed := parts * rows * (COLUMNS + 2) * 8):
        raise NotRun(f"it needs {needed / 1e9:.0f} GB in the temporary folder")
    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        list(pool.map(write, range(parts)))


def streamed(run: Run, name: str) -> Iterator[Row]:
    parts, rows = run.size((120, 250_000), (4, 20_000))
    with scratch() as folder, our_server(folder, data_root=folder) as server:
        apart(write_parts, folder, parts, rows, run.seed)
        options = {"source": "part-*.parquet", "target": "y", "l2": L2, "test_size": 0}
        train = partial(server.send, Request("/train", orjson.dumps(options)))
        peaks, (seconds, answer) = server.peak_during(partial(once, train))
        model = checked(server.http.get("/models/default/versions/live")).json()

    # On rows that neither has seen, a fit to all the parts must match or beat one to the first.
    first, unseen = (Problem(*data.generated(rows, COLUMNS, run.seed, part=p)) for p in (0, parts))
    fits = (
        (np.array(model["weights"]), np.array(model["bias"])),
        apart(first.fit_peer, REFEREE(rows, L2, 1e-6)),
    )
    ours, theirs = (unseen.objective(fit, "logistic", L2) for fit in fits)
    fault = "" if ours <= theirs * (1 + CLOSE_ENOUGH) else "it is worse than a fit to one file"
    fault = fault if sum(answer.json()["rows"].values()) == parts * rows else "rows were lost"
    note = "the sum of each server process's peak"
    yield Row(f"{name}: peak memory", "MiB", sum(peaks), at_most=1024, fault=fault, note=note)
    yield Row(f"{name}: time", "s", seconds)


@dataclass(frozen=True)
class InFiles(Problem):
    """Each fit starts from the files; the rows in memory serve the referee and the judge."""

    folder: Path
    pattern: str
    address: str

    def warm_up(self) -> Problem:
        return replace(self, pattern="few/part-*.parquet")

    def fit_ours(self, **options: Any) -> model_core.Perceptron:
        parsed = TrainOptions(target="y", test_size=0, threshold="none", **options)
        where = {"root": str(self.folder), "scheduler": self.address}
        with open_source(self.pattern, options=parsed, limits=Limits(), **where) as source:
            return train_model(source, parsed)

    def fit_peer(self, estimator: Any) -> Weights:
        if not type(estimator).__module__.startswith("dask_ml"):
            return super().fit_peer(estimator)
        files = sorted(self.folder.glob(self.pattern))
        return on_dask.fit_on_cluster(estimator, files, self.address)


def on_cluster(run: Run, name: str, files: int) -> Iterator[Row]:
    parts, rows = run.size((files, 250_000), (2, 10_000))
    with scratch() as folder, on_dask.cluster(folder) as address:
        (folder / "few").mkdir()
        apart(write_parts, folder / "few", 2, 1000, run.seed)
        apart(write_parts, folder, parts, rows, run.seed)
        each = [data.generated(rows, COLUMNS, run.seed, part=part) for part in range(parts)]
        X, y = map(np.concatenate, zip(*each, strict=True))
        problem = InFiles(X, y, folder, "part-*.parquet", address)
        race = Race(problem, "logistic", L2, budget=run.size(0.5, 0), cap=60, rounds=run.size(3, 1))
        yield race.run(Row(name, "s", times=2), on_dask.SOLVERS, REFEREE, 1e-7)
