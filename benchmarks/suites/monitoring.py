"""What drift and late labels cost: counting, recording, the monitor, and /drift."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import psutil

import model_core
from benchmarks import data, scoring
from benchmarks.environments import ROOT, python_of
from benchmarks.rows import Row
from benchmarks.run import Run
from benchmarks.scoring import Sample
from benchmarks.servers import Request, Server, checked, our_server, scratch
from benchmarks.timing import timed
from benchmarks.wrk import load_for
from model_core.options import PredictOptions
from model_core.tables.objects import as_table
from service.monitoring.feedback import Feedback, save_feedback
from service.monitoring.traffic import FLUSH_SECONDS, Traffic
from service.records import Loaded, ModelFile
from service.store import Store
from service.store.decisions import Decided, Recording

DAYS = 50


def measure(run: Run) -> None:
    serving = {"live counting": counting, "recorded one-row requests on one core": recording}
    if any(map(run.wants, serving)):
        with scratch() as folder:
            samples = {k: v.take(0, 1) for k, v in scoring.prepare(folder, run.seed).items()}
            for name, case in serving.items():
                run.case(name, case, folder, samples)
    run.case("the monitor over 5,000,000 decisions", monitor)
    run.case("/drift on 100,000 rows of 20 columns", drift)


def counting(run: Run, name: str, folder: Path, samples: dict[str, Sample]) -> Iterator[Row]:
    vector = samples["vectors"].features[0]
    tensor = {"name": "features", "datatype": "FP64", "shape": [1, len(vector)], "data": vector}
    requests = {
        "one vector": scoring.as_json(samples["vectors"]),
        "one record": scoring.as_json(samples["records"]),
        "one V2 tensor": Request("/v2/models/vectors/infer", orjson.dumps({"inputs": [tensor]})),
    }
    with ExitStack() as stack:
        servers = [
            stack.enter_context(our_server(folder, one_core=True, count_traffic=counts))
            for counts in (True, False)
        ]
        for form, request in requests.items():
            # Both at once on one core, as the machine's speed drifts by more than the gap.
            with ThreadPoolExecutor(2) as pool:
                on, off = pool.map(partial(_per_request, request, run.size(10, 4)), servers)
            note = f"{on:.1f} µs of the server's processor time a request, and {off:.1f} µs without"
            yield Row(f"{name}: added to {form}", "%", 100 * (on / off - 1), at_most=5, note=note)


def _per_request(request: Request, seconds: float, server: Server) -> float:
    """Processor time in µs under steady traffic, with that of the thread that counts."""
    load_for(server, request, 2 * FLUSH_SECONDS)
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    load = load_for(server, request, seconds)
    if load.fault:
        raise RuntimeError(load.fault)
    return 1e6 * (sum(process.cpu_times()[:2]) - before) / load.requests


def recording(run: Run, name: str, folder: Path, samples: dict[str, Sample]) -> Iterator[Row]:
    row = samples["records"].features[0] | {"id": "customer-17"}
    path = "/predict?model=records&record=true&id_column=id"
    request = Request(path, orjson.dumps({"features": row}))
    with our_server(folder, one_core=True) as server:
        loads = [load_for(server, request, seconds) for seconds in (0.5, run.size(5, 1))]
        found = checked(server.http.get("/models/records/monitor")).json()["versions"][0]
    lost = sum(load.requests for load in loads) > found["traffic"]["recorded"]
    fault = "an answered request was not recorded" if lost else loads[1].fault
    note = f"on SQLite, from 16 connections; the 99th percentile is {loads[1].p99 * 1e3:.0f} ms"
    yield Row(name, "requests/s", loads[1].rate, at_least=2000, fault=fault, note=note)


def monitor(run: Run, name: str) -> Iterator[Row]:
    daily = run.size(5_000_000, 100_000) // DAYS
    X, y = data.generated(daily + 2000, 20, run.seed)
    model = model_core.train(X[daily:], y[daily:], terms="linear")
    scored, step = model.score(as_table(X[:daily]), PredictOptions()), 20
    chosen, chances = scored.indices().tolist(), scored.probabilities()[:, model.layer.positive]
    with scratch() as folder:
        with Store(folder / "perceptron-data") as store:
            store.models.add("default", ModelFile.of(model))
            traffic = Traffic(store, DAYS)
            for day in range(DAYS):
                ids, when = (
                    [f"{day:02}-{row:06}" for row in range(daily)],
                    time.time() - 86400 * day,
                )
                rows = list(map(Decided, ids, chosen, chances.tolist()))
                store.decisions.add([Recording("default", 1, when, rows)])
                labels = dict(zip(ids[::step], y[:daily:step].tolist(), strict=True))
                save_feedback(store, "default", Feedback(labels, []))
            traffic.add(Loaded("default", 1, model), daily, [], scored.features)
            traffic.close()
            with store.database.write() as connection:  # Every day has today's traffic.
                today = "SELECT traffic FROM perceptron_days WHERE traffic IS NOT NULL"
                connection.exec_driver_sql(f"UPDATE perceptron_days SET traffic = ({today})")
        with our_server(folder) as server:
            seconds, answer = timed(lambda: checked(server.http.get("/models/default/monitor")), 2)
            lookup = timed(lambda: server.http.get("/models/default/decisions?id=07-000123"), 0.3)
    found, accuracy = answer.json()["versions"][0], np.mean((y[:daily] == chosen)[::step])
    right = found["traffic"]["recorded"] == daily * DAYS and lookup[1].json()["total"] == 1
    fault = "" if right and np.isclose(found["metrics"]["accuracy"], accuracy) else "a sum is wrong"
    note = f"{DAYS} days, 1 in {step} labelled; looking up an id takes {lookup[0] * 1e3:.0f} ms"
    yield Row(name, "s", seconds, at_most=1, fault=fault, note=note)


def drift(run: Run, name: str) -> Iterator[Row]:
    rows, trained = run.size(100_000, 5000), 5000
    frame, y = data.mixed_frame(trained + rows, 20, run.seed, gaps=False)
    current, shifted = frame[trained:].copy(), frame.select_dtypes("number").columns[0]
    current[shifted] += current[shifted].std()
    with scratch() as folder, our_server(folder) as server:
        files = [folder / f"{each}.parquet" for each in ("reference", "current", "training")]
        tables = frame[:trained], current, frame[:trained].assign(y=y[:trained])
        for file, table in zip(files, tables, strict=True):
            table.to_parquet(file, index=False)
        server.upload("/train", files[2], target="y")
        seconds, answer = timed(partial(server.upload, "/drift", files[1]), 1)
        script = ROOT / "benchmarks" / "peers" / "drift.py"
        command = [python_of("evidently"), "-I", script, *files[:2], str(run.size(3, 1))]
        env = os.environ | {"DO_NOT_TRACK": "1"}
        theirs = json.loads(subprocess.check_output(command, env=env, cwd=folder))
    ours = [column["name"] for column in answer["columns"] if column["drifted"]]
    fault = "" if ours == [shifted] and shifted in theirs["drifted"] else "the shift was not found"
    yield Row(name, "s", seconds, {"Evidently": theirs["seconds"]}, times=5, fault=fault)
