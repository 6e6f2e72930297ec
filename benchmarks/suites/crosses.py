"""What the search costs as tables grow, and serving a model with crosses, beside CatBoost."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path

import joblib
import numpy as np
import orjson
import pandas as pd

import model_core
from benchmarks import data
from benchmarks.data import Array
from benchmarks.environments import add_library
from benchmarks.peers.boosting import CatBoost
from benchmarks.peers.serving import fastapi
from benchmarks.rows import Row
from benchmarks.run import Run
from benchmarks.scoring import Sample, as_json, as_peer_json
from benchmarks.servers import Request, Server, free_port, launched, on_core, our_server, scratch
from benchmarks.timing import in_turns, once, timed
from benchmarks.wrk import load_for

# Each of CatBoost's trees costs about the same, so a tenth of them shows how its time grows.
GROWTH_TREES = 100


def measure(run: Run) -> None:
    run.case("training time, from 5 to 100 classes", growth, (20, 5), (20, run.size(100, 8)))
    run.case("training time, from 20 to 1,000 columns", growth, (20, 2), (run.size(1000, 40), 2))
    for rows in (20_000, 1_000_000):
        run.case(f"auto less linear, on {rows:,} linear rows", on_linear_rows, rows)
    run.case("/predict and /explain", serving)


def interacting(rows: int, columns: int, classes: int, seed: int) -> tuple[pd.DataFrame, Array]:
    """Each class has two clusters in the first ten columns. The other columns are noise."""
    random = np.random.default_rng(seed)
    X, count = random.normal(size=(rows, columns)), max(2 * classes, 20)
    cluster = random.integers(count, size=rows)
    X[:, :10] += random.normal(size=(count, 10))[cluster]
    return pd.DataFrame(X.round(4)).add_prefix("x"), cluster % classes


def growth(run: Run, name: str, *shapes: tuple[int, int]) -> Iterator[Row]:
    add_library("catboost")
    for module in ("catboost", "model_core.training.search.choice"):
        import_module(module)  # Before the clock starts.
    tables = [interacting(run.size(10_000, 600), *shape, run.seed) for shape in shapes]
    fits = (partial(model_core.train, test_size=0), partial(CatBoost, iterations=GROWTH_TREES))
    ours, theirs = ([once(partial(fit, *table))[0] for table in tables] for fit in fits)
    note = f"ours {ours[0]:.2g} to {ours[1]:.2g} s; CatBoost {theirs[0]:.2g} to {theirs[1]:.2g} s"
    peers: dict[str, float | str] = {"CatBoost": theirs[1] / theirs[0]}
    yield Row(name, "times", ours[1] / ours[0], peers, times=1, note=note)


def on_linear_rows(run: Run, name: str, rows: int) -> Iterator[Row]:
    import_module("model_core.training.search.choice")
    train = partial(model_core.train, *data.generated(run.size(rows, 3000), 20, run.seed))
    turns = [partial(once, partial(train, terms=terms)) for terms in ("linear", "auto")]
    (linear, _), (auto, model) = in_turns(turns, run.size(3, 1))
    fault = "" if model.report.options.terms == "linear" else "`auto` did not pick `linear`"
    yield Row(name, "s", auto - linear, at_most=2, fault=fault, note=f"linear: {linear:.2g} s")


def serving(run: Run, name: str) -> Iterator[Row]:
    """One core serves, and wrk loads it from the other."""
    library, rows = add_library("catboost"), run.size(10_000, 1000)
    X, y = interacting(rows + 1000, 10, 2, run.seed)
    training, new = Sample("vectors", X[:rows], y[:rows].tolist()), X[rows:]
    theirs = CatBoost(training.rows, training.labels, iterations=run.size(None, 30)).model
    with scratch() as folder, ExitStack() as stack:
        for model in ("vectors", "records"):
            joblib.dump(theirs, folder / f"{model}.joblib")
        ours = stack.enter_context(our_server(folder, one_core=True))
        body = {"model": "vectors", "features": training.features, "labels": training.labels}
        ours.send(Request("/train", orjson.dumps(body | {"terms": "crossed", "test_size": 0})))
        peer = catboost_server(stack, folder, library)
        for count, work in ((1, "1 row"), (1000, "1,000 rows")):
            sample = Sample("vectors", new[:count], [])
            peer.wait_until(partial(peer.send, as_peer_json(sample)))
            loads = ((ours, as_json(sample)), (peer, as_peer_json(sample)))
            turns = [partial(rate, run, *load) for load in loads]
            (own, _), (other, _) = in_turns(turns, run.size(3, 1))
            yield Row(
                f"/predict, {work}", "requests/s", own, {"FastAPI + CatBoost": other}, times=3
            )

            pool = import_module("catboost").Pool(sample.rows)
            shap = partial(theirs.get_feature_importance, pool, type="ShapValues", thread_count=1)
            calls = (partial(ours.send, as_json(sample, "/explain")), shap)
            own, other = (timed(call, run.size(1, 0))[0] for call in calls)
            yield Row(f"/explain, {work}", "s", own, {"CatBoost's SHAP, no HTTP": other}, times=2)


def catboost_server(stack: ExitStack, folder: Path, library: str) -> Server:
    port = free_port()
    command = [*on_core(0), *fastapi(folder, port)]
    return stack.enter_context(launched(command, port, folder, {"PYTHONPATH": library}))


def rate(run: Run, server: Server, request: Request) -> tuple[float, None]:
    server.send(request)
    load = load_for(server, request, run.size(1.5, 0.4))
    server.send(request)  # Waits for the requests that wrk left behind.
    if load.fault:
        raise RuntimeError(load.fault)
    return load.rate, None
