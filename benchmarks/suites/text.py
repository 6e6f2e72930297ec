"""Text: skill and speed beside TF-IDF and fastText, one message over HTTP, and a million rows."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import joblib
import numpy as np
import orjson
import pandas as pd

import model_core
from benchmarks import data, skill
from benchmarks.environments import add_library
from benchmarks.forks import apart
from benchmarks.memory import memory, reset_peak
from benchmarks.peers.serving import fastapi, peer_server
from benchmarks.peers.text import FastText, TfIdf
from benchmarks.rows import Row
from benchmarks.run import Run
from benchmarks.servers import Request, our_server, scratch
from benchmarks.wrk import loads_in_turns

TABLES = ("sms", "banking", "takeaway", "films")
TF_IDF, FAST_TEXT = "TF-IDF + scikit-learn", "fastText"


def measure(run: Run) -> None:
    rows = [row for name in TABLES for row in run.case(name, beside_peers)]
    skills, times = ([row for row in rows if row.name.endswith(end)] for end in ("skill", "time"))
    if len(skills) == len(TABLES):
        run.add(skill.mean_row("mean skill", skills))
        ours = geometric_mean(row.ours or 0 for row in times)
        for peer, target in ((TF_IDF, 5), (FAST_TEXT, None)):
            theirs = geometric_mean(float(row.peers[peer]) for row in times)
            run.add(Row("processor time", "s", ours, {peer: theirs}, times=target))
    run.case("/predict, 1 message", one_message)
    run.case("1,000,000 messages", many_messages)


def beside_peers(run: Run, name: str) -> Iterator[Row]:
    X, y = skill.suite_table(run, "text", name)
    add_library("fasttext")
    skill.ours(X[:100], np.arange(100) % 2)  # Loads the solver before the clock starts.
    own, tf_idf, fast = (
        skill.held_out(run, X, y, fit) for fit in (skill.ours, TfIdf.fit, FastText.fit)
    )
    yield skill.skill_row(f"{name}: skill", own, {TF_IDF: tf_idf, FAST_TEXT: fast})
    accuracies: dict[str, float | str] = {TF_IDF: tf_idf.accuracy, FAST_TEXT: fast.accuracy}
    yield Row(f"{name}: accuracy", "score", own.accuracy, accuracies, at_least=fast.accuracy)
    seconds: dict[str, float | str] = {TF_IDF: tf_idf.seconds, FAST_TEXT: fast.seconds}
    yield Row(f"{name}: processor time", "s", own.seconds, seconds)


def one_message(run: Run, name: str) -> Iterator[Row]:
    X, y = skill.suite_table(run, "text", "sms")
    usual = (X["text"].str.len() - X["text"].str.len().median()).abs().argmin()
    request = Request("/predict", orjson.dumps({"features": [{"text": X["text"][usual]}]}))

    with scratch() as folder, our_server(folder, one_core=True) as ours:
        body = {"features": X.to_dict("records"), "labels": y.tolist()}
        ours.send(Request("/train", orjson.dumps(body)))
        joblib.dump(TfIdf.fit(X, y).pipeline, folder / "text.joblib")
        with peer_server(partial(fastapi, module="text_app"), folder) as peer:
            peer.wait_until(partial(peer.send, request))
            if any(s.send(request).json()["predictions"] != [y[usual]] for s in (ours, peer)):
                raise RuntimeError("the message got the wrong label")
            loads = loads_in_turns(run, [(ours, request), (peer, request)], rounds=3)
    own, theirs = (load.rate for load in loads)
    yield Row(name, "requests/s", own, {f"FastAPI + {TF_IDF}": theirs}, times=5)


def write_messages(path: Path, rows: int, seed: int) -> None:
    frame, y = data.messages(rows, 14, seed)
    frame.assign(y=y).to_parquet(path)


def train_on(path: Path) -> tuple[float, float]:
    """Under default options: the processor's seconds, and the whole process's peak memory."""
    frame = pd.read_parquet(path)
    model_core.train(frame[:200], target="y")
    reset_peak()
    start = time.process_time()
    model_core.train(frame, target="y")
    return time.process_time() - start, memory("VmHWM")


def many_messages(run: Run, name: str) -> Iterator[Row]:
    most, found = run.size(1_000_000, 10_000), []
    with scratch() as folder:
        for rows in (most // 10, most):
            apart(write_messages, folder / "rows.parquet", rows, run.seed)
            found.append(apart(train_on, folder / "rows.parquet"))
    (tenth, _), (seconds, peak) = found
    yield Row(f"{name}: peak memory", "MiB", peak, at_most=2e9 / 2**20)
    note = f"a tenth of the rows takes {tenth:.3g} s"
    yield Row(f"{name}: processor time", "s", seconds, at_most=12 * tenth, note=note)
