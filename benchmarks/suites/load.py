"""Latency while heavy work runs, and memory over many requests and many models."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import orjson

from benchmarks import data, scoring
from benchmarks.rows import Row
from benchmarks.run import Run
from benchmarks.scoring import Sample
from benchmarks.servers import Request, Server, our_server, scratch
from benchmarks.wrk import load_during, load_for

FLAT = 5
"""MiB: what a heap may drift by. A leak of 8 bytes a request would be more."""


def measure(run: Run) -> None:
    cases: dict[str, Callable[..., Iterator[Row]]] = {
        "99th percentile, nothing else running": partial(latency, chore=rest),
        "99th percentile during a large training": partial(latency, chore=large_training),
        "99th percentile during a 100 MB CSV upload": partial(latency, chore=csv_upload),
        "99th percentile during a 100 MB JSON upload": partial(latency, chore=json_upload),
        "memory growth over 1,000,000 requests": many_requests,
        "memory with 1,000 models": many_models,
    }
    if not any(map(run.wants, cases)):
        return
    with scratch() as folder:
        sample = scoring.prepare(folder, run.seed)["vectors"].take(0, 1)
        for name, case in cases.items():
            run.case(name, case, folder, sample)


Chore = Callable[[Run, Server, Path], Callable[[], object]]


def rest(run: Run, server: Server, folder: Path) -> Callable[[], object]:
    return partial(time.sleep, 0.2)


def large_training(run: Run, server: Server, folder: Path) -> Callable[[], object]:
    file = data.write_table(folder / "large.parquet", run.size(1_000_000, 20_000), run.seed)
    return partial(server.upload, "/train", file, target="y", model="large", terms="crossed")


def csv_upload(run: Run, server: Server, folder: Path) -> Callable[[], object]:
    file = data.write_sized(folder / "large.csv", run.size(100e6, 3e6), run.seed)
    return partial(server.upload, "/train", file, target="y", model="large")


def json_upload(run: Run, server: Server, folder: Path) -> Callable[[], object]:
    X, file = data.generated(run.size(660_000, 20_000), 8, run.seed)[0], folder / "large.json"
    file.write_bytes(orjson.dumps({"features": X}, option=orjson.OPT_SERIALIZE_NUMPY))
    return partial(server.upload, "/predict", file, model="vectors")


def latency(run: Run, name: str, folder: Path, sample: Sample, chore: Chore) -> Iterator[Row]:
    with our_server(folder) as server:
        request, work = scoring.as_json(sample), chore(run, server, folder)
        load_for(server, request, run.size(1, 0.2))

        def keep_working() -> None:
            end = time.perf_counter() + run.size(4, 0.5)
            while time.perf_counter() < end:
                work()

        load = load_during(server, request, keep_working)
        right = scoring.labels_in(server.send(request)) == sample.labels
    note = f"{load.rate:,.0f} requests/s; the slowest took {load.slowest * 1e3:.0f} ms"
    fault = load.fault if right else "the label is not scikit-learn's"
    yield Row(name, "s", load.p99, at_most=0.025, fault=fault, note=note)


def many_requests(run: Run, name: str, folder: Path, sample: Sample) -> Iterator[Row]:
    request, sent, fault = scoring.as_json(sample), 0, ""
    with our_server(folder) as server:
        load_for(server, request, run.size(2, 1))
        before = server.memory()
        while sent < run.size(1_000_000, 2000) and not fault:
            load = load_for(server, request, run.size(3, 0.5))
            sent, fault = sent + load.requests, load.fault
        after = server.memory()
    note = f"{before:.0f} MiB before and {after:.0f} MiB after {sent:,} requests"
    yield Row(name, "MiB", after - before, at_most=FLAT, fault=fault, note=note)


def many_models(run: Run, name: str, folder: Path, sample: Sample) -> Iterator[Row]:
    names = [f"model-{number}" for number in range(run.size(1000, 20))]
    with our_server(folder) as server:
        for number, model in enumerate(names):
            X, y = data.generated(60, 8, run.seed + number)
            body = {"model": model, "features": X.tolist(), "labels": y.tolist(), "test_size": 0}
            body["terms"] = "linear"
            server.send(Request("/train", orjson.dumps(body)))

        def memory_after(rounds: int) -> float:
            for model in names * rounds:
                body = {"model": model, "features": sample.features}
                server.send(Request("/predict", orjson.dumps(body)))
            return server.memory()

        before, loaded, later = memory_after(0), memory_after(1), memory_after(10)
    note = "the target is the default size of the model cache"
    yield Row(f"{name}: to load them", "MiB", loaded - before, at_most=256, note=note)
    yield Row(f"{name}: growth over ten more rounds", "MiB", later - loaded, at_most=FLAT)
