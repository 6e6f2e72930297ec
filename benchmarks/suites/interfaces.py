"""The other ways in: the library, the client, tritonclient and the command line."""

import io
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
import tritonclient.http as triton

import model_core
from benchmarks import data, scoring
from benchmarks.environments import ROOT
from benchmarks.peers.pipelines import logistic, on_frames, on_numbers
from benchmarks.peers.serving import FASTAPI, MLSERVER, peer_server
from benchmarks.rows import Row, disagreement
from benchmarks.run import Run
from benchmarks.scoring import Sample
from benchmarks.servers import AUTHORIZATION, KEY, PERCEPTRON, Request, our_server, scratch
from benchmarks.timing import apart, in_turns, timed
from service.client import Client

SCRIPT = [sys.executable, "-m", "benchmarks.peers.from_file"]
LINEAR = ("--target", "y", "--terms", "linear")


def measure(run: Run) -> None:
    for kind, rows in (("array", 1), ("array", 1_000_000), ("frame", 1), ("frame", 100_000)):
        run.case(f"library predict, {kind} of {rows:,} × 8", library, kind, rows)
    run.case("client predict", client)
    run.case("tritonclient infer", protocol)
    run.case("perceptron --help", help_text)
    run.case("perceptron train and predict", commands)


def versus(
    run: Run, name: str, ours: Callable[[], Any], peer: str, theirs: Callable[[], Any]
) -> Row:
    """Both calls give labels. Two fits may differ on the few rows at the very boundary."""
    budget = run.size(0.7, 0)
    turns = [partial(timed, call, budget / run.rounds) for call in (ours, theirs)]
    (seconds, labels), (peer_seconds, expected) = in_turns(turns, run.rounds)
    same = len(labels) == len(expected) and np.mean(np.equal(labels, expected)) >= 0.99
    return Row(name, "s", seconds, {peer: peer_seconds}, fault="" if same else "the labels differ")


def library(run: Run, name: str, kind: str, rows: int) -> Iterator[Row]:
    rows, count = run.size(rows, min(rows, 5000)), scoring.TRAINING_ROWS
    make, pipeline = (
        (data.generated, on_numbers) if kind == "array" else (data.mixed_frame, on_frames)
    )
    X, y = make(count + rows, 8, run.seed)

    def both() -> Row:
        ours = model_core.train(X[:count], y[:count], l2=scoring.L2)
        theirs = pipeline(logistic(C=1 / (scoring.L2 * count))).fit(X[:count], y[:count])
        calls = [partial(model.predict, X[count:]) for model in (ours, theirs)]
        return versus(run, name, calls[0], "scikit-learn", calls[1])

    yield apart(both)


def samples_of(run: Run, folder: Path) -> list[Sample]:
    most = run.size(100_000, 2000)
    sample = scoring.prepare(folder, run.seed, 2 * most)["vectors"]
    return [sample.take(0, rows) for rows in (1, 1000, most)]


def client(run: Run, name: str) -> Iterator[Row]:
    with scratch() as folder:
        samples = samples_of(run, folder)
        with our_server(folder, one_core=True) as server, peer_server(FASTAPI, folder) as peer:
            peer.wait_until(partial(peer.send, scoring.as_peer_json(samples[0])))
            connection = Client(server.url, api_key=KEY)

            def ours(X: data.Array) -> Any:
                return connection.predict(X, model="vectors").predictions

            def theirs(X: data.Array) -> Any:
                body = orjson.dumps({"features": X}, option=orjson.OPT_SERIALIZE_NUMPY)
                return peer.send(Request("/vectors", body)).json()["predictions"]

            for X in (np.ascontiguousarray(sample.rows) for sample in samples):
                calls = partial(ours, X), f"httpx to {FASTAPI}", partial(theirs, X)
                yield versus(run, f"{name}, {len(X):,} × 8", *calls)


def protocol(run: Run, name: str) -> Iterator[Row]:
    def infer(connection: Any, X: data.Array, binary: bool) -> Any:
        rows = triton.InferInput("features", X.shape, "FP64").set_data_from_numpy(X, binary)
        outputs = [triton.InferRequestedOutput("predict", binary)]
        headers = AUTHORIZATION | {"Content-Type": "application/json"}
        answer = connection.infer("vectors", [rows], outputs=outputs, headers=headers)
        return answer.as_numpy("predict").ravel()

    with scratch() as folder:
        samples = samples_of(run, folder)
        with our_server(folder, one_core=True) as server, peer_server(MLSERVER, folder) as peer:
            peer.wait_until(partial(peer.send, scoring.as_v2(samples[0])))
            ours, theirs = (
                triton.InferenceServerClient(each.url.removeprefix("http://"))
                for each in (server, peer)
            )
            for X in (np.ascontiguousarray(sample.rows) for sample in samples):
                rival = f"{MLSERVER}, which takes only JSON", partial(infer, theirs, X, False)
                yield versus(run, f"{name}, {len(X):,} × 8", partial(infer, ours, X, True), *rival)


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def help_text(run: Run, name: str) -> Iterator[Row]:
    seconds, text = timed(partial(output_of, PERCEPTRON, "--help"), run.size(1.5, 0))
    yield Row(name, "s", seconds, at_most=0.3, fault="" if "train" in text else "it is no help")


def commands(run: Run, name: str) -> Iterator[Row]:
    rows, peer = run.size(20_000, 10_000), "a pandas + scikit-learn script"
    with scratch() as folder:
        file = data.write_table(folder / "rows.csv", rows, run.seed, mixed=True)
        store, saved = ("--store", folder / "store"), folder / "model.joblib"
        train = partial(output_of, PERCEPTRON, "train", file, *LINEAR, "--json", *store)
        seconds, answer = timed(train, 0)
        peer_seconds, auc = timed(partial(output_of, *SCRIPT, "train", file, "y", saved), 0)
        fault = disagreement(orjson.loads(answer)["metrics"]["test"], {"roc_auc": float(auc)}, 0.03)
        size = f"{rows:,} mixed rows"
        yield Row(f"perceptron train, {size}", "s", seconds, {peer: peer_seconds}, fault=fault)

        def labels(*command: object) -> Any:
            return pd.read_csv(io.StringIO(output_of(*command)))["y"].to_numpy()

        ours = partial(labels, PERCEPTRON, "predict", file, *store)
        theirs = partial(labels, *SCRIPT, "predict", file, saved)
        yield versus(run, f"perceptron predict, {size}", ours, peer, theirs)
