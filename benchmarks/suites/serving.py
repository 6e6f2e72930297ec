"""Scoring over HTTP: one core serves, and wrk loads it from the other."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx

from benchmarks import scoring
from benchmarks.peers.serving import MLSERVER, PEERS, peer_server
from benchmarks.rows import NotRun, Row
from benchmarks.run import Run
from benchmarks.scoring import Sample, as_json, as_v2
from benchmarks.servers import Request, Server, our_server, scratch, start_ours
from benchmarks.timing import excuse, memory
from benchmarks.wrk import Load, load_for

Form = Callable[[Sample], Request]

# Name: the model, the rows in a request, the target for JSON.
WORK = {
    "1 vector": ("vectors", 1, 5),
    "1 record": ("records", 1, 5),
    "1,000 rows": ("vectors", 1000, 4),
}
JSON_FORMS: dict[str, Form] = {
    "/predict": as_json,
    "/decision_function": partial(as_json, path="/decision_function"),
    "V2 infer": as_v2,
}
BINARY_FORMS: dict[str, Form] = {
    "/predict as npy": scoring.as_npy,
    "/predict as Arrow": scoring.as_arrow,
    "V2 infer as binary": scoring.as_v2_binary,
}
CASES = [(form, work) for work in WORK for form in JSON_FORMS]
CASES += [(form, "1,000 rows") for form in BINARY_FORMS]
FOOTPRINT = "time to ready and resident memory"


def measure(run: Run) -> None:
    wanted = {work for form, work in CASES if run.wants(f"{form}, {work}")}
    if not wanted and not run.wants(FOOTPRINT):
        return
    with scratch() as folder:
        samples = scoring.prepare(folder, run.seed)
        peers = {name: try_peer(run, name, folder, samples, wanted) for name in PEERS if wanted}
        with our_server(folder, one_core=True) as server:
            for form, work in CASES:
                run.case(f"{form}, {work}", throughput, server, samples, form, work, peers)
        run.case(FOOTPRINT, footprint, folder, samples)


def hammer(run: Run, server: Server, samples: dict[str, Sample], form: Form, work: str) -> Load:
    """Check the answers against scikit-learn's, warm the server up, and load it."""
    model, rows, _ = WORK[work]
    for start in range(20 if rows == 1 else 1):
        sample = samples[model].take(start, rows)
        if scoring.labels_in(server.send(form(sample))) != sample.labels:
            raise ValueError("its labels are not scikit-learn's")
    load_for(server, form(sample), run.size(0.5, 0.1))
    server.send(form(sample))  # Waits for the requests that wrk left behind.
    return load_for(server, form(sample), run.size(3, 0.6))


def try_peer(
    run: Run, name: str, folder: Path, samples: dict[str, Sample], wanted: set[str]
) -> dict[str, Load | str]:
    form = as_v2 if name.startswith(MLSERVER) else scoring.as_peer_json
    loads: dict[str, Load | str] = {}
    try:
        with peer_server(name, folder) as server:
            for sample in samples.values():
                server.wait_until(partial(server.send, form(sample.take(0, 1))))
            for work in sorted(wanted):
                load = hammer(run, server, samples, form, work)
                loads[work] = f"not run ({load.fault})" if load.fault else load
    except (NotRun, RuntimeError, ValueError, httpx.TransportError) as error:
        return dict.fromkeys(wanted, excuse(error)) | loads
    return loads


def throughput(
    run: Run,
    name: str,
    server: Server,
    samples: dict[str, Sample],
    form: str,
    work: str,
    peers: dict[str, dict[str, Load | str]],
) -> Iterator[Row]:
    ours = hammer(run, server, samples, (JSON_FORMS | BINARY_FORMS)[form], work)

    def theirs(figure: str) -> dict[str, float | str]:
        loads = {peer: each[work] for peer, each in peers.items()}
        return {p: x if isinstance(x, str) else getattr(x, figure) for p, x in loads.items()}

    times = 10 if form in BINARY_FORMS else WORK[work][2]
    yield Row(name, "requests/s", ours.rate, theirs("rate"), times=times, fault=ours.fault)
    if form in JSON_FORMS:
        yield Row(f"{name}: 99th percentile", "s", ours.p99, theirs("p99"), times=1)


def footprint(run: Run, name: str, folder: Path, samples: dict[str, Sample]) -> Iterator[Row]:
    request = as_v2(samples["vectors"].take(0, 1))

    def gauge(start: Callable[[], AbstractContextManager[Server]]) -> tuple[float, float, float]:
        """The quickest of a few starts, and the memory of all its processes and of the first."""
        times = []
        for _ in range(run.size(2, 0)):
            with start() as server:
                times.append(server.wait_until(partial(server.send, request)))
        with start() as server:
            times.append(server.wait_until(partial(server.send, request)))
            for work in WORK:
                hammer(replace(run, quick=True), server, samples, as_v2, work)
            server.settle()
            return min(times), server.memory(), memory("VmRSS", server.process.pid)

    ready, resident, main = gauge(partial(start_ours, folder, one_core=True))
    peer_ready, peer_resident, _ = gauge(partial(peer_server, MLSERVER, folder))
    yield Row("time to the first prediction", "s", ready, {MLSERVER: peer_ready}, times=2)
    note = f"of all its processes; the serving one alone holds {main:.0f} MiB"
    yield Row("resident memory", "MiB", resident, {MLSERVER: peer_resident}, times=2, note=note)
