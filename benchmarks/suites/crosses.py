"""What the search costs on linear rows, and serving a model with crosses, beside CatBoost."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module

import joblib
import numpy as np
import orjson

import model_core
from benchmarks import data
from benchmarks.environments import add_library
from benchmarks.peers.boosting import CatBoost
from benchmarks.peers.serving import fastapi, peer_server
from benchmarks.rows import Row
from benchmarks.run import Run
from benchmarks.scoring import Sample, as_json, as_peer_json, labels_in
from benchmarks.servers import Request, our_server, scratch
from benchmarks.timing import in_turns, once
from benchmarks.wrk import loads_in_turns


def measure(run: Run) -> None:
    for rows in (20_000, 1_000_000):
        run.case(f"auto less linear, on {rows:,} linear rows", on_linear_rows, rows)
    run.case("/predict", serving)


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
    X, y = data.clustered(rows + 1000, 10, 2, run.seed)
    training, new = Sample("vectors", X[:rows], y[:rows].tolist()), X[rows:]
    theirs = CatBoost(training.rows, training.labels, iterations=run.size(None, 30)).model
    with scratch() as folder, ExitStack() as stack:
        for model in ("vectors", "records"):
            joblib.dump(theirs, folder / f"{model}.joblib")
        ours = stack.enter_context(our_server(folder, one_core=True))
        body = {"model": "vectors", "features": training.features, "labels": training.labels}
        ours.send(Request("/train", orjson.dumps(body | {"terms": "crossed", "test_size": 0})))
        peer = stack.enter_context(peer_server(fastapi, folder, {"PYTHONPATH": library}))
        for count, work in ((1, "1 row"), (1000, "1,000 rows")):
            sample = Sample("vectors", new[:count], [])
            peer.wait_until(partial(peer.send, as_peer_json(sample)))
            entries = [(ours, as_json(sample)), (peer, as_peer_json(sample))]
            labels = [labels_in(server.send(request)) for server, request in entries]
            agree = count == 1 or np.equal(*labels).mean() > 0.75  # They are unlike models.
            own, other = (load.rate for load in loads_in_turns(run, entries, rounds=3))
            row = Row(f"{name}, {work}", "requests/s", own, {"FastAPI + CatBoost": other}, times=3)
            row.fault = "" if agree else "the labels differ"
            yield row
