"""One child process, as its parent sees it."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import IO, Any

import psutil

from model_core.reports import Progress
from model_core.threads import CORES
from service.errors import ServiceError, job_failed
from service.jobs.memory import MemoryCap
from service.jobs.worker import receive, send
from service.logs import logger
from service.records import Running

CHECK_SECONDS = 0.02


@dataclass(eq=False)
class Work:
    """A task for a child, and how it is going."""

    task: Callable[[Callable[[Progress], None]], Any]
    running: Running | None = None
    stopped: ServiceError | None = None
    woken: threading.Event = field(default_factory=threading.Event)
    """Set when its turn has come, or it is stopped."""

    def await_turn(self) -> None:
        self.woken.wait()
        if self.stopped:
            raise self.stopped

    def stop(self, error: ServiceError) -> None:
        """End the work with `error`, from any thread."""
        self.stopped = self.stopped or copy(error)
        self.woken.set()


@dataclass(frozen=True)
class Budget:
    memory: MemoryCap
    seconds: float


class Child:
    """A fresh interpreter, which unlike `multiprocessing` never runs the parent's `__main__`."""

    def __init__(self, preload: Sequence[str]) -> None:
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "service.jobs.worker", *preload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # BLAS and Arrow size their thread pools by this, and know no CPU quota.
            env={"OMP_NUM_THREADS": str(CORES), **os.environ, "PYTHONPATH": path},
        )
        self._usage = psutil.Process(self._process.pid)
        self._messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._is_ready = False
        pipe = self._process.stdout
        threading.Thread(target=_forward, args=(pipe, self._messages), daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def memory(self) -> int:
        """Resident bytes."""
        try:
            return self._usage.memory_info().rss
        except psutil.Error:
            return 0

    def run(self, work: Work, budget: Budget) -> Any:
        """The task's value. Unless the task itself refused its input, an error ends the child."""
        task = pickle.dumps(work.task)
        try:
            kind, value = self._exchange(task, work, budget)
            if kind == "out_of_memory":
                raise budget.memory.exceeded()
            if kind == "crash":
                logger.error("A job raised %s:\n%s", *value)
                raise job_failed(value[0])
        except BaseException:
            self.kill()
            raise
        if kind == "error":
            raise value
        return value

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def _exchange(self, task: bytes, work: Work, budget: Budget) -> tuple[str, Any]:
        work.running = Running(time.time(), Progress(stage="starting", fraction=0))
        assert self._process.stdin
        with suppress(OSError):  # A dead child shows below.
            send(self._process.stdin, task)
        started = time.monotonic()
        while not work.stopped:
            with suppress(queue.Empty):
                message = self._messages.get(timeout=CHECK_SECONDS)
                if message is None:
                    raise self._death()
                kind, value = pickle.loads(message)
                if kind == "ready":
                    self._is_ready, started = True, time.monotonic()
                elif kind == "progress":
                    work.running = Running(work.running.started_at, value)
                else:
                    return kind, value
            budget.memory.check(self.memory())
            if self._is_ready and time.monotonic() > started + budget.seconds:
                raise ServiceError(
                    "timed_out",
                    f"The job was stopped at its time limit of {budget.seconds:g} s. Send fewer "
                    "rows or ask for less work, or raise PERCEPTRON_JOB_SECONDS.",
                )
        raise work.stopped

    def _death(self) -> ServiceError:
        code = self._process.wait()
        how = f"exited with status {code}"
        if code < 0:
            how = f"was ended by signal {-code} ({signal.strsignal(-code)})"
        return ServiceError(
            "job_lost",
            f"The process that ran the job {how}, as can happen when the machine runs out of "
            "memory. Nothing was saved. Send the request again, if need be with fewer rows.",
        )


def _forward(pipe: IO[bytes], messages: "queue.SimpleQueue[bytes | None]") -> None:
    with pipe:
        while (message := receive(pipe)) is not None:
            messages.put(message)
            del message
    messages.put(None)
