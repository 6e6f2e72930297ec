"""Each feature through each interface, one call at a time, beside a peer doing the same job."""

import contextlib
import itertools
import os
import subprocess
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import orjson
import pandas as pd
from pydantic_core import to_jsonable_python
from scipy.special import logit

import model_core
from benchmarks import callers, data
from benchmarks.callers import Call, Interface
from benchmarks.environments import ROOT, add_library
from benchmarks.features import EXPLAINED, FEATURES, ON_MODELS, SCORED, Feature
from benchmarks.peers.boosting import CatBoost
from benchmarks.peers.jobs import TARGET, Answer
from benchmarks.peers.pipelines import logistic, on_frames, on_numbers
from benchmarks.peers.serving import fastapi, mlserver, peer_server
from benchmarks.rows import MOST_SLOWER, Row
from benchmarks.run import Run
from benchmarks.servers import KEY, PERCEPTRON, checked, our_server, scratch
from benchmarks.timing import once, timed
from service.client import Client

COLUMNS, TRAINING_ROWS, L2 = 13, 4000, 1e-4


def measure(run: Run) -> None:
    warnings.simplefilter("ignore")
    run.case("perceptron --help", help_text)
    every_feature(run)
    print("\n  The seconds that a user loses: ours, less half of the peer's")
    for row in sorted(run.rows, key=lambda row: -row.seconds_lost):
        if row.seconds_lost > 0:
            flag = f"  slower by over {row.show(MOST_SLOWER)}" * row.far_slower
            print(f"  {row.seconds_lost:8.4f}  {row.name:<58} {row.shown_ratio:>7}{flag}")


def help_text(run: Run, name: str) -> Iterator[Row]:
    seconds, text = timed(partial(subprocess.check_output, [PERCEPTRON, "--help"]), run.size(1, 0))
    yield Row(name, "s", seconds, at_most=0.3, fault="" if b"train" in text else "it is no help")


def every_feature(run: Run) -> None:
    table = make_table(TRAINING_ROWS + SCORED[1], run.seed)
    with scratch() as folder, contextlib.chdir(folder), contextlib.ExitStack() as stack:
        path = os.pathsep.join([str(ROOT), add_library("catboost")])
        environment = {"PYTHONPATH": path, "PYTHONWARNINGS": "ignore"}
        models, new = train_ours(table[:TRAINING_ROWS]), table[TRAINING_ROWS:]
        train_theirs(run, table[:TRAINING_ROWS])
        # Unlike models may differ on a row near the boundary, so the one-row input is clear of it.
        sure = np.min([model.predict_proba(new)[:, 1] for model in models.values()], axis=0)
        first = np.abs(sure - 0.7).argmin()
        new = pd.concat([new[first:], new[:first]], ignore_index=True)
        interfaces = open_interfaces(run, stack, folder, environment, models, new)
        for feature, interface in itertools.product(FEATURES, interfaces):
            for size in feature.sizes[: run.size(2, 1)] if interface.has(feature) else ():
                title = f"{feature.name} / {interface.name} / {size:,} row{'s' * (size > 1)}"
                run.case(title, on_rows, feature, interface, new[:size])
        for work, interface in itertools.product(ON_MODELS, interfaces):
            for model in ("linear", "default")[: run.size(2, 1)]:
                if call := interface.on_model(model).get(work):
                    title = f"{work} / {interface.name} / {model} model"
                    run.case(title, on_model, interface, call)


def make_table(rows: int, seed: int) -> pd.DataFrame:
    """Numbers and two categories. The label is partly linear, and partly of two columns' signs."""
    frame, y = data.mixed_frame(rows, COLUMNS, seed + 100, gaps=False)
    above = frame[["x1", "x2"]] > frame[["x1", "x2"]].median()
    kept = (above["x1"] == above["x2"]) | (np.random.default_rng(seed).random(rows) < 0.45)
    return frame.assign(**{TARGET: y * kept})


def train_ours(table: pd.DataFrame) -> dict[str, model_core.Perceptron]:
    train = partial(model_core.train, target=TARGET, test_size=0, threshold="none")
    linear = partial(train, l2=L2, terms="linear")
    models = {
        "linear-baseline": linear(table[: TRAINING_ROWS // 2]),
        "linear": linear(table),
        "vectors": linear(table.select_dtypes("number")),
        "default": train(table),
    }
    for name, model in models.items():
        model.save(f"{name}.ours")
    return models


def train_theirs(run: Run, table: pd.DataFrame) -> None:
    """Leave in the current folder the files that `peers/jobs.py` reads."""
    X, y = table.drop(columns=TARGET), table[TARGET].to_numpy()
    numbers, half = X.select_dtypes("number"), TRAINING_ROWS // 2
    saved = {
        "linear-baseline": on_frames(logistic(C=1 / (L2 * half))).fit(X[:half], y[:half]),
        "linear": on_frames(logistic(C=1 / (L2 * len(y)))).fit(X, y),
        "vectors": on_numbers(logistic(C=1 / (L2 * len(y)))).fit(numbers.to_numpy(), y),
        "default": CatBoost(X, y, iterations=run.size(None, 50)).model,
    }
    for name, rows, fitted in (("linear", X, X), ("vectors", numbers, numbers.to_numpy())):
        widths = [1 if column in numbers else rows[column].nunique() for column in rows]
        mean = saved[name][0].transform(fitted).mean(axis=0)
        saved[f"{name}-terms"] = mean, np.cumsum([0, *widths[:-1]]), list(rows)
    saved["histograms"] = {}
    for name, column in X.items():
        edges = np.quantile(column, np.arange(1, 10) / 10) if name in numbers else None
        bins = column if edges is None else pd.Series(np.searchsorted(edges, column))
        saved["histograms"][name] = edges, bins.value_counts(normalize=True)
    for name, value in saved.items():
        joblib.dump(value, f"{name}.joblib")


def open_interfaces(
    run: Run,
    stack: contextlib.ExitStack,
    folder: Path,
    environment: dict[str, str],
    models: dict[str, model_core.Perceptron],
    new: pd.DataFrame,
) -> list[Interface]:
    served = partial(mlserver, models=("vectors", "linear", "default"))
    peer, protocol_peer = (
        stack.enter_context(peer_server(command, folder, environment, one_core=False))
        for command in (partial(fastapi, module="jobs_app"), served)
    )
    server = stack.enter_context(our_server(folder))
    client = stack.enter_context(Client(server.url, KEY))
    for name in models:  # The baseline becomes version 1 of `linear`.
        client.models.upload(name.removesuffix("-baseline"), f"{name}.ours", promote=True)
    decided = new[: run.size(EXPLAINED[1], 1)].drop(columns=TARGET).reset_index(names="id")
    client.predict(decided, model="linear", record=True, id_column="id")
    peer.wait_until(lambda: checked(peer.http.get("/openapi.json")))
    protocol_peer.wait_until(lambda: checked(protocol_peer.http.get("/v2/health/ready")))
    protocol_peer.settle()
    return [
        callers.Http(server, peer),
        callers.Protocol(server, protocol_peer),
        callers.PythonClient(client, peer),
        callers.CommandLine(environment),
        callers.Library(models),
    ]


def inputs_of(feature: Feature, table: pd.DataFrame) -> list[pd.DataFrame]:
    """What the calls take, in turn."""
    if feature.endpoint == "feedback":  # Each call corrects every label of the last.
        labels = table[[TARGET]]
        return [each.reset_index(names="id") for each in (labels, 1 - labels)]
    rows = table if feature.labelled else table.drop(columns=TARGET)
    if feature.endpoint == "drift":
        return [rows.assign(x3=rows["x3"] + rows["x3"].std())]
    if "record" in feature.options:
        return [rows.reset_index(names="id")]
    return [rows.select_dtypes("number") if feature.model == "vectors" else rows]


def clock(run: Run, interface: Interface, call: Call, *, loaded: bool) -> tuple[float, Any]:
    """A command starts afresh each time, so one call is as good as the next."""
    if run.quick or isinstance(interface, callers.CommandLine):
        return once(call)
    return timed(call, 0.08, loaded=loaded)


def on_model(run: Run, name: str, interface: Interface, call: Call) -> Iterator[Row]:
    yield Row(name, "s", clock(run, interface, call, loaded=False)[0])


def on_rows(
    run: Run, name: str, feature: Feature, interface: Interface, table: pd.DataFrame
) -> Iterator[Row]:
    inputs = inputs_of(feature, table)
    calls = [interface.ours(feature, rows) for rows in inputs]
    if len(calls) > 1:
        calls[-1]()
    turns, loaded = itertools.cycle(calls), len(table) > feature.sizes[0]
    seconds, answer = clock(run, interface, lambda: next(turns)(), loaded=loaded)
    row, ours = Row(name, "s", seconds), np.array(feature.gist(plain(answer)), float)
    if feature.job:
        peer, call = interface.theirs(feature, inputs[0])
        row.peers[peer], answer = clock(run, interface, call, loaded=loaded)
        lead = ours - np.array(feature.gist(plain(answer)), float)
        gap = -lead if feature.trains else np.abs(lead).mean()  # Our model may be the better one.
        row.times = 2
        row.fault = "" if gap <= feature.tolerance else f"the answers differ by {gap:.3g}"
    elif not ours.any():
        row.fault = "the answer is empty"
    yield row


def plain(answer: Any) -> Answer:
    """Any interface's answer, as the HTTP API's in plain lists and dicts."""
    if not isinstance(answer, bytes):
        return to_jsonable_python(answer, fallback=lambda array: array.tolist())
    answer = orjson.loads(answer)
    if "outputs" not in answer:
        return answer
    output = answer["outputs"][0]
    values = logit(output["data"][1::2]) if output["name"] == "predict_proba" else output["data"]
    return {"predictions" if output["name"] == "predict" else "scores": values}
