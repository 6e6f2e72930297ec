"""Scoring over HTTP: one core serves, and wrk loads it from the other."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx

from benchmarks import scoring
from benchmarks.memory import memory
from benchmarks.peers.serving import MLSERVER, PEERS, peer_server
from benchmarks.rows import NotRun, Row, excuse
from benchmarks.run import Run
from benchmarks.scoring import Sample, as_json, as_v2
from benchmarks.servers import Request, Server, our_server, scratch, start_ours
from benchmarks.wrk import Load, load_for, loads_in_turns, steady_load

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
            for work in filter(wanted.__contains__, WORK):
                theirs = {name: loads[work] for name, loads in peers.items()}
                forms = [f for f, w in CASES if w == work and run.wants(f"{f}, {w}")]
                # One case for the rounds that its rows share, named so that `--only` takes it.
                run.case(f"{forms[0]}, {work}", final, server, folder, samples, work, forms, theirs)
        run.case(FOOTPRINT, footprint, folder, samples)


def request_for(server: Server, samples: dict[str, Sample], form: Form, work: str) -> Request:
    """The request to load a server with, once its answers have matched scikit-learn's."""
    model, rows, _ = WORK[work]
    for start in range(20 if rows == 1 else 1):
        sample = samples[model].take(start, rows)
        if scoring.labels_in(server.send(form(sample))) != sample.labels:
            raise ValueError("its labels are not scikit-learn's")
    return form(sample)


def form_of(peer: str) -> Form:
    return as_v2 if peer.startswith(MLSERVER) else scoring.as_peer_json


@contextmanager
def ready_peer(name: str, folder: Path, samples: dict[str, Sample]) -> Iterator[Server]:
    with peer_server(PEERS[name], folder) as server:
        for sample in samples.values():
            server.wait_until(partial(server.send, form_of(name)(sample.take(0, 1))))
        yield server


def try_peer(
    run: Run, name: str, folder: Path, samples: dict[str, Sample], wanted: set[str]
) -> dict[str, Load | str]:
    loads: dict[str, Load | str] = {}
    try:
        with ready_peer(name, folder, samples) as server:
            for work in sorted(wanted):
                request = request_for(server, samples, form_of(name), work)
                loads[work] = steady_load(run, server, request)
    except (NotRun, RuntimeError, ValueError, httpx.TransportError) as error:
        return dict.fromkeys(wanted, excuse(error)) | loads
    return loads


def final(
    run: Run,
    name: str,
    server: Server,
    folder: Path,
    samples: dict[str, Sample],
    work: str,
    forms: list[str],
    peers: dict[str, Load | str],
) -> Iterator[Row]:
    """Load each of our `forms` and the two fastest peers, in turns."""
    rates = {peer: load.rate for peer, load in peers.items() if isinstance(load, Load)}
    finalists = sorted(rates, key=rates.__getitem__)[-2:]
    with ExitStack() as stack:
        servers = [stack.enter_context(ready_peer(peer, folder, samples)) for peer in finalists]
        entries = [(server, (JSON_FORMS | BINARY_FORMS)[form]) for form in forms]
        entries += zip(servers, map(form_of, finalists), strict=True)
        requests = [(each, request_for(each, samples, form, work)) for each, form in entries]
        loads = loads_in_turns(run, requests, rounds=3)
    peers = peers | dict(zip(finalists, loads[len(forms) :], strict=True))

    def theirs(figure: str) -> dict[str, float | str]:
        return {p: x if isinstance(x, str) else getattr(x, figure) for p, x in peers.items()}

    for form, ours in zip(forms, loads, strict=False):
        name, times = f"{form}, {work}", 10 if form in BINARY_FORMS else WORK[work][2]
        yield Row(name, "requests/s", ours.rate, theirs("rate"), times=times)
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
                load_for(server, request_for(server, samples, as_v2, work), 0.7)
            server.settle()
            return min(times), server.memory(), memory("VmRSS", server.process.pid)

    ready, resident, main = gauge(partial(start_ours, folder, one_core=True))
    peer_ready, peer_resident, _ = gauge(partial(peer_server, PEERS[MLSERVER], folder))
    yield Row("time to the first prediction", "s", ready, {MLSERVER: peer_ready}, times=2)
    note = f"of all its processes; the serving one alone holds {main:.0f} MiB"
    yield Row("resident memory", "MiB", resident, {MLSERVER: peer_resident}, times=2, note=note)
