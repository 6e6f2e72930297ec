"""Load from wrk: one request, over and over, on 16 connections."""

import json
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.rows import NotRun
from benchmarks.run import Run
from benchmarks.servers import AUTHORIZATION, Request, Server, on_core, scratch
from benchmarks.timing import in_turns

SCRIPT = Path(__file__).with_name("wrk.lua")


@dataclass
class Load:
    requests: int
    seconds: float
    p99: float
    slowest: float
    errors: int

    @property
    def rate(self) -> float:
        return self.requests / self.seconds

    @property
    def fault(self) -> str:
        if self.errors:
            return f"{self.errors:,} requests failed"
        return "" if self.requests else "no request was answered"


def load_during(server: Server, request: Request, work: Callable[[], object]) -> Load:
    if not shutil.which("wrk"):
        raise NotRun("wrk is not installed")
    headers = [f"--header={k}: {v}" for k, v in (request.headers | AUTHORIZATION).items()]
    options = ["--threads=1", "--connections=16", "--duration=1h", "--timeout=20s", *headers]
    with scratch() as folder:
        (folder / "body").write_bytes(request.body)
        command = [*on_core(-1), "wrk", *options, f"--script={SCRIPT}", server.url + request.path]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as wrk:
            try:
                work()
            finally:
                wrk.send_signal(signal.SIGINT)
            return Load(**json.loads(wrk.communicate()[0].splitlines()[-1]))


def load_for(server: Server, request: Request, seconds: float) -> Load:
    return load_during(server, request, lambda: time.sleep(seconds))


def steady_load(run: Run, server: Server, request: Request) -> Load:
    """After a warm-up. A failed request is an error."""
    for seconds in (run.size(0.3, 0.1), run.size(1.5, 0.4)):
        load = load_for(server, request, seconds)
        server.send(request)  # Waits for the requests that wrk left behind.
    if load.fault:
        raise RuntimeError(load.fault)
    return load


def loads_in_turns(run: Run, entries: Sequence[tuple[Server, Request]], rounds: int) -> list[Load]:
    """Each entry's load of median rate. The other servers are paused meanwhile."""

    def turn(loaded: Server, request: Request) -> tuple[float, Load]:
        with ExitStack() as pauses:
            for idle, _ in entries:
                if idle is not loaded:
                    pauses.enter_context(idle.paused())
            load = steady_load(run, loaded, request)
        return load.rate, load

    turns = [partial(turn, *entry) for entry in entries]
    return [load for _, load in in_turns(turns, run.size(rounds, 1))]
