"""A real Dask cluster, and dask-ml's logistic regression on it."""

import contextlib
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import dask.dataframe
import numpy as np
from distributed import Client

from benchmarks.environments import add_library
from benchmarks.forks import apart
from benchmarks.peers.solvers import Solver
from benchmarks.problems import Weights
from benchmarks.rows import NotRun
from benchmarks.servers import free_port, launched

WORKERS = 2


@contextlib.contextmanager
def cluster(folder: Path) -> Iterator[str]:
    """The address of a scheduler that has two worker processes of one thread."""
    port, env = free_port(), {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with contextlib.suppress(NotRun):  # The race reports it.
        env["PYTHONPATH"] = add_library("dask-ml")
    address, program = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = [*program, "scheduler", "--port", str(port), *local]
    worker = [*program, "worker", address, "--nthreads=1", "--memory-limit=0", "--no-nanny", *local]
    with contextlib.ExitStack() as stack:
        stack.enter_context(launched(scheduler, port, folder, env))
        for _ in range(WORKERS):
            stack.enter_context(launched(worker, free_port(), folder, env))
        apart(lambda: client_of(address).wait_for_workers(WORKERS, timeout=90))
        yield address


@cache
def client_of(address: str) -> Any:
    return Client(address, timeout=90)


def dask_ml(rows: int, l2: float, tol: float, *, solver: str) -> Any:
    add_library("dask-ml")
    from dask_ml.linear_model import LogisticRegression

    # lbfgs bounds the gradient of the summed loss, and newton the size of its last step.
    scaled = tol * {"lbfgs": rows, "newton": 30}.get(solver, 1)
    options = {"normalize": False} | ({"reltol": tol} if solver == "admm" else {})
    return LogisticRegression(C=1 / (l2 * rows), solver=solver, tol=scaled, solver_kwargs=options)


def fit_on_cluster(estimator: Any, files: list[Path], address: str) -> Weights:
    """Read the files once, and keep the standardised rows in the workers' memory."""
    client_of(address)
    table = dask.dataframe.read_parquet(files).persist()
    X = table.drop(columns="y").to_dask_array(lengths=True)
    y = table["y"].to_dask_array(lengths=X.chunks[0])
    mean, std = dask.compute(X.mean(axis=0), X.std(axis=0))
    estimator.fit(*dask.persist((X - mean) / std, y))
    weights = np.atleast_2d(estimator.coef_) / std
    return weights, estimator.intercept_ - weights @ mean


SOLVERS: dict[str, Solver] = {
    f"dask-ml ({solver})": partial(dask_ml, solver=solver) for solver in ("lbfgs", "newton", "admm")
}
