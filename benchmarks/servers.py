"""Real server processes, ours and the peers', on this machine's loopback address."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import httpx
import psutil

from benchmarks.memory import MIB, memory, reset_peak

T = TypeVar("T")
KEY = "benchmark-key"
AUTHORIZATION = {"Authorization": f"Bearer {KEY}"}
PERCEPTRON = str(Path(sys.executable).with_name("perceptron"))
START_SECONDS = 60


@dataclass
class Request:
    path: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    url: str
    http: httpx.Client
    log: Path
    started: float

    def send(self, request: Request) -> httpx.Response:
        return checked(self.http.post(request.path, content=request.body, headers=request.headers))

    def upload(self, route: str, file: Path, **options: Any) -> Any:
        with file.open("rb") as body:
            chunks = iter(lambda: body.read(MIB), b"")
            size = {"Content-Length": str(file.stat().st_size)}
            response = self.http.post(route, content=chunks, params=options, headers=size)
        return checked(response).json()

    def wait_until(self, answers: Callable[[], object]) -> float:
        """The seconds from the start until `answers` raised no error."""
        refusal = ""
        while self.process.poll() is None and time.perf_counter() < self.started + START_SECONDS:
            try:
                answers()
                return time.perf_counter() - self.started
            except (httpx.TransportError, RuntimeError) as error:
                refusal = str(error)
            time.sleep(0.01)
        last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"the server never answered: {refusal}; {last_words}")

    def settle(self) -> None:
        """Wait until its processes are idle: a job process imports for a while after the start."""
        used, before = 0.0, -1.0
        while abs(used - before) > 0.025:
            time.sleep(0.25)
            used, before = sum(self.each(lambda process: sum(process.cpu_times()[:2]))), used

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Some servers poll while idle, and would take time from another on the same core."""
        self.each(psutil.Process.suspend)
        try:
            yield
        finally:
            self.each(psutil.Process.resume)

    def memory(self) -> float:
        """In MiB, summed over all its processes."""
        return sum(self.each(lambda process: memory("VmRSS", process.pid)))

    def peak_during(self, work: Callable[[], T]) -> tuple[list[float], T]:
        """Each process's peak in MiB, watched throughout, since a job's may end with it."""
        self.each(lambda process: reset_peak(process.pid))
        peaks: dict[int, float] = {}

        def look() -> None:
            for pid, peak in self.each(lambda p: (p.pid, memory("VmHWM", p.pid))):
                peaks[pid] = max(peak, peaks.get(pid, 0))

        with ThreadPoolExecutor(1) as pool:
            working = pool.submit(work)
            while wait([working], 0.03).not_done:
                look()
        look()
        return list(peaks.values()), working.result()

    def each(self, call: Callable[[psutil.Process], T]) -> list[T]:
        """`call` on the server and all that it started, less those that end meanwhile."""
        if self.process.poll() is not None:
            return []
        parent, answers = psutil.Process(self.process.pid), []
        for process in (parent, *parent.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
                answers.append(call(process))
        return answers


def checked(response: httpx.Response) -> httpx.Response:
    if not response.is_success:
        raise RuntimeError(f"{response.url.path}: {response.status_code} {response.text[:300]}")
    return response


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def on_core(place: int) -> list[str]:
    """The start of a command that keeps to our first (0) or last (-1) core."""
    return ["taskset", "--cpu-list", str(sorted(os.sched_getaffinity(0))[place])]


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="perceptron-bench-") as folder:
        yield Path(folder)


@contextlib.contextmanager
def launched(command: list[str], port: int, folder: Path, env: dict[str, str]) -> Iterator[Server]:
    """Start `command` in `folder`, and in the end kill it with all that it started."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PERCEPTRON_")}
    url, log = f"http://127.0.0.1:{port}", folder / f"{port}.log"
    http = httpx.Client(base_url=url, headers=AUTHORIZATION, timeout=1200, trust_env=False)
    with http, log.open("wb") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=inherited | {"TMPDIR": str(folder)} | env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        server = Server(process, url, http, log, started)
        try:
            yield server
        finally:
            server.each(psutil.Process.kill)  # Some leave its process group.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def start_ours(folder: Path, one_core: bool, **settings: object) -> AbstractContextManager[Server]:
    """The service as shipped, with a key set and its store in `folder`."""
    port = free_port()
    env = {f"PERCEPTRON_{k.upper()}": str(v) for k, v in (settings | {"api_key": KEY}).items()}
    command = [*on_core(0) * one_core, PERCEPTRON, "serve", "--port", str(port)]
    return launched(command, port, folder, env)


@contextlib.contextmanager
def our_server(folder: Path, *, one_core: bool = False, **settings: object) -> Iterator[Server]:
    """The service, once it is ready and at rest."""
    with start_ours(folder, one_core, **settings) as server:
        server.wait_until(lambda: checked(server.http.get("/ready")))
        server.settle()
        yield server
