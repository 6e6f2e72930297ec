"""The program of a child process: runs the functions that its parent sends, one at a time.

A message is a pickle after its length: a task one way, and a kind and a value the other.
"""

import gc
import importlib
import logging.config
import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from service.logs import log_config

NICENESS = 10
PROGRESS_SECONDS = 0.05
LENGTH_BYTES = 8


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(LENGTH_BYTES))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes | None:
    """The next message, or None if the other process has gone."""
    length = int.from_bytes(pipe.read(LENGTH_BYTES))
    message = pipe.read(length)
    return message if 0 < len(message) == length else None


def without_progress(function: Callable[..., Any], arguments: tuple[Any, ...], _: object) -> Any:
    """Makes a task of a function that reports no progress."""
    return function(*arguments)


class Worker:
    def __init__(self) -> None:
        # The pipes move aside, so that what a task prints cannot be taken for a message.
        self._requests = os.fdopen(os.dup(0), "rb")
        self._answers = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._sending = threading.Lock()
        self._reported = ("", 0.0)

    def serve(self, preload: list[str]) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        for module in preload:
            # The task that needs a broken module reports it.
            with suppress(Exception):
                importlib.import_module(module)
        gc.set_threshold(100_000)  # A parsed body is many objects, and none is garbage.
        self._send(pickle.dumps(("ready", None)))
        modules = 0
        while True:
            if len(sys.modules) > modules:  # Or every collection would search them again.
                modules = len(sys.modules)
                gc.freeze()
            self._send(self._run(self._tasks.get()))
            gc.collect()

    def _listen(self) -> None:
        while (task := receive(self._requests)) is not None:
            self._tasks.put(task)
            del task
        os._exit(0)  # The parent has gone, even if by `kill -9`.

    def _run(self, task: bytes) -> bytes:
        from model_core.errors import PerceptronError
        from service.errors import ServiceError

        self._reported = ("", 0.0)
        try:
            return pickle.dumps(("value", pickle.loads(task)(self._progress)))
        except PerceptronError as error:
            return pickle.dumps(("error", ServiceError.of(error)))
        except ServiceError as error:
            return pickle.dumps(("error", error))
        except MemoryError:
            return pickle.dumps(("out_of_memory", None))
        except Exception as error:
            # Not the error's message, which may quote the caller's rows.
            frames = "".join(traceback.format_tb(error.__traceback__))
            return pickle.dumps(("crash", (type(error).__name__, frames)))

    def _progress(self, step: Any) -> None:
        stage, moment = self._reported
        if step.stage != stage or time.monotonic() > moment + PROGRESS_SECONDS:
            self._reported = (step.stage, time.monotonic())
            self._send(pickle.dumps(("progress", step)))

    def _send(self, message: bytes) -> None:
        try:
            with self._sending:
                send(self._answers, message)
        except OSError:
            os._exit(0)


def give_way() -> None:
    """Leave the processor and the memory to the server, and leave stopping to it too."""
    # These reach a whole process group, whose server may still want its jobs finished.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(AttributeError, OSError):
        os.nice(NICENESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


if __name__ == "__main__":
    give_way()
    # Standard error is the server's log: JSON lines, with no warning that may quote a cell.
    logging.config.dictConfig(log_config("warning"))
    warnings.simplefilter("ignore")
    Worker().serve(sys.argv[1:])
