"""Runs the app as a server, in one worker process or several."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from service.connections import Connection
from service.logs import BatchedRequestLog, log_config, logger
from service.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

# Longer than a load balancer's usual 60 s, so that it never reuses a connection as it closes.
KEEP_ALIVE_SECONDS = 75
FINAL_ANSWER_SECONDS = 3
"""After the drain, for sending the errors of the work that it stopped."""
OPEN_FILES = 2**16


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or Ctrl-C, then drain. Exits with an error if it cannot start."""
    config = uvicorn.Config(
        partial(_worker_app, settings),
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        root_path=settings.root_path,
        http=partial(Connection, settings.read_seconds),  # type: ignore[arg-type]
        ws="none",
        lifespan="on",
        log_config=log_config(settings.log_level),
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=int(settings.drain_seconds) + FINAL_ANSWER_SECONDS,
        timeout_worker_healthcheck=30,
    )
    _warn_of_access(settings)
    _raise_open_file_limit()
    if settings.workers > 1:
        if settings.model_file:  # Report a bad file once, and not from every worker.
            from service.model_file import store_of_file

            store_of_file(settings.model_file, settings).close()
        _supervise(config)
        return
    # uvicorn raises the signal again after the drain. Exit with 0 then.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    server = uvicorn.Server(config)
    with contextlib.suppress(KeyboardInterrupt):
        server.run()
    if not server.started:
        sys.exit(STARTUP_FAILURE)


class _Supervisor(Multiprocess):
    def terminate_all(self) -> None:
        """Close this copy of the listening socket too, or the kernel would queue new callers."""
        for listener in self.sockets:
            listener.close()
        super().terminate_all()


def _supervise(config: uvicorn.Config) -> None:
    with tempfile.TemporaryDirectory(prefix="perceptron-metrics-") as folder:
        # prometheus_client reads this as each worker imports it.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        supervisor = _Supervisor(config, sockets=[config.bind_socket()])
        supervisor.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        sys.exit(STARTUP_FAILURE)


def _raise_open_file_limit() -> None:
    """Each connection is an open file, and the usual soft limit is only 1,024."""
    with contextlib.suppress(ImportError, ValueError, OSError):  # Windows has no such limit.
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _warn_of_access(settings: Settings) -> None:
    has_rule = settings.api_key or settings.read_key or settings.auth == "off"
    if not has_rule and settings.host not in ("127.0.0.1", "::1", "localhost"):
        logger.warning("Other machines are refused until PERCEPTRON_API_KEY is set.")


def _worker_app(settings: Settings) -> "FastAPI":
    """The app, in a process that is tuned for short requests."""
    gc.disable()  # Imports leave little garbage, so collecting it would only slow the start.
    from threadpoolctl import threadpool_limits

    from service.api.http.metric_files import MetricFiles, shared_folder
    from service.app import create_app

    if settings.workers > 1 and (folder := shared_folder()):
        MetricFiles(folder).watch()
    app = create_app(settings)
    app.state.service.request_log = BatchedRequestLog()
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    gc.enable()
    sys.setswitchinterval(0.0005)  # A busy thread releases the GIL to the event loop sooner.
    threadpool_limits(1)  # BLAS threads would compete with the other workers.
    # Freeing a large block raises glibc's mmap threshold, so bodies reuse the heap's pages.
    bytes(4 * 2**20)
    _start_on_sigterm(threading.Timer(settings.drain_seconds, app.state.service.runner.close, [0]))
    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=_exit_with, args=[supervisor], daemon=True).start()
    return app


def _start_on_sigterm(timer: threading.Timer) -> None:
    """Start `timer` with the drain, so that requests and jobs share one deadline."""
    begin_drain = signal.getsignal(signal.SIGTERM)
    timer.daemon = True

    def on_signal(number: int, frame: FrameType | None) -> None:
        if timer.ident is None:
            timer.start()
        if callable(begin_drain):
            begin_drain(number, frame)

    signal.signal(signal.SIGTERM, on_signal)


def _exit_with(supervisor: multiprocessing.process.BaseProcess) -> None:
    """A worker whose supervisor was killed must not keep the port."""
    supervisor.join()
    os.kill(os.getpid(), signal.SIGTERM)
