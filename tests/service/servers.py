"""Real server processes for tests.

with running(tmp_path, workers=2, api_key="secret") as server:
    server.client.post("/train", json=...)
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import pytest

ROOT = Path(__file__).parents[2]
IRIS = ROOT / "examples" / "iris.csv"
SERVE = "from service.server import serve; from service.settings import Settings; serve(Settings())"


def shared_data(name):
    """The path of a real table that is kept beside the repository; skips the test without it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"{name} is not in ../shared/data")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    """Poll until `condition()` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.03)
    return found


class Server:
    """A server whose store, temporary files and log are under `folder`.

    Keyword arguments are settings. It can be stopped or killed, and started again.
    """

    def __init__(self, folder, *, env=None, **settings):
        self.folder = Path(folder)
        self.temp = self.folder / "temp"
        self.temp.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "server.log"
        self.settings = {"store": self.folder / "store", "port": free_port(), **settings}
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self.env = env or {}
        self.process = None
        self.client = self.connect(settings.get("api_key"))

    def connect(self, key=None):
        """A client with connections of its own."""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def start(self):
        env = {name: v for name, v in os.environ.items() if not name.startswith("PERCEPTRON_")}
        env |= {f"PERCEPTRON_{name.upper()}": str(v) for name, v in self.settings.items()}
        env |= {"TMPDIR": str(self.temp), **self.env}
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", SERVE],
                cwd=ROOT,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            wait_for(self._is_ready)
        except BaseException:
            self.kill()
            raise
        return self

    def _is_ready(self):
        assert self.process.poll() is None, f"the server stopped:\n{self.log.read_text()}"
        with contextlib.suppress(httpx.TransportError):
            return self.client.get("/ready").status_code == 200

    def stop(self):
        """Send SIGTERM, and wait for the server to drain."""
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        """`kill -9` the server and all that it started."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def processes(self):
        """The server, its workers and their children."""
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def log_lines(self):
        """The JSON lines that the server has written so far."""
        whole_lines = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines if line.startswith("{")]


@contextlib.contextmanager
def running(folder, **settings):
    server = Server(folder, **settings).start()
    try:
        yield server
    finally:
        server.client.close()
        server.stop()
