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

from service.logs import BatchedRequestLog, log_config, logger
from service.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

# Longer than a load balancer's usual 60 s, so that it never reuses a connection as it closes.
KEEP_ALIVE_SECONDS = 75
LAST_WORDS_SECONDS = 3


def serve(settings: Settings) -> None:
    """Serve until SIGTERM or Ctrl-C, then drain. Exits with an error if it cannot start."""
    config = uvicorn.Config(
        partial(_worker_app, settings),
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        root_path=settings.root_path,
        http="service.connections:Connection",
        ws="none",
        lifespan="on",
        log_config=log_config(settings.log_level),
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=int(settings.drain_seconds) + LAST_WORDS_SECONDS,
        timeout_worker_healthcheck=30,
    )
    _warn_of_access(settings)
    if settings.workers > 1:
        _supervise(config)
        return
    # Having drained, uvicorn raises the signal again.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    server = uvicorn.Server(config)
    with contextlib.suppress(KeyboardInterrupt):
        server.run()
    if not server.started:
        sys.exit(STARTUP_FAILURE)


def _supervise(config: uvicorn.Config) -> None:
    with tempfile.TemporaryDirectory(prefix="perceptron-metrics-") as folder:
        # prometheus_client reads this as each worker imports it.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        supervisor = Multiprocess(config, sockets=[config.bind_socket()])
        supervisor.run()
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        sys.exit(STARTUP_FAILURE)


def _warn_of_access(settings: Settings) -> None:
    has_rule = settings.api_key or settings.read_key or settings.auth == "off"
    if not has_rule and settings.host not in ("127.0.0.1", "::1", "localhost"):
        logger.warning("Other machines are refused until PERCEPTRON_API_KEY is set.")


def _worker_app(settings: Settings) -> "FastAPI":
    """The app, in a process that is tuned for short requests."""
    gc.disable()  # Imports make no garbage, so looking for it would only slow the start.
    from threadpoolctl import threadpool_limits

    from service.app import create_app

    app = create_app(settings)
    app.state.service.request_log = BatchedRequestLog()
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    gc.enable()
    # A busy thread gives way to the event loop quickly, and BLAS takes no other worker's core.
    sys.setswitchinterval(0.0005)
    threadpool_limits(1)
    # Having freed a block this large, glibc keeps smaller ones, and each body gets used pages.
    bytes(4 * 2**20)
    _end_jobs_in_time(threading.Timer(settings.drain_seconds, app.state.service.runner.close, [0]))
    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=[supervisor], daemon=True).start()
    return app


def _end_jobs_in_time(timer: threading.Timer) -> None:
    """Start `timer` with the drain, so that requests and jobs share one deadline."""
    begin_drain = signal.getsignal(signal.SIGTERM)
    timer.daemon = True

    def on_signal(number: int, frame: FrameType | None) -> None:
        if timer.ident is None:
            timer.start()
        if callable(begin_drain):
            begin_drain(number, frame)

    signal.signal(signal.SIGTERM, on_signal)


def _stop_after(supervisor: multiprocessing.process.BaseProcess) -> None:
    """A worker whose supervisor was killed must not keep the port."""
    supervisor.join()
    os.kill(os.getpid(), signal.SIGTERM)
