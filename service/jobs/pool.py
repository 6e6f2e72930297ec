"""Reusable child processes, and the bounded queues in front of them."""

import threading
import weakref
from collections.abc import Sequence
from copy import copy
from typing import Any

from service.errors import ServiceError
from service.jobs.child import Budget, Child, Work

RETIRE_BYTES = 400 * 2**20
"""A child that holds more after its work is replaced, which hands the memory back."""
SPARE_SECONDS = 120.0
"""How often spare children are ended. The last is replaced if it had no work since last time."""
SHUTTING_DOWN = ServiceError(
    "shutting_down", "The server is stopping, and nothing was saved. Send the request again."
)


class Lane:
    """Work that takes turns: `width` pieces run at once, and `depth` more may wait."""

    def __init__(self, what: str, width: int, depth: int) -> None:
        self._what = what
        self._width = width
        self._depth = depth
        self._line: list[Work] = []
        self._moved = threading.Condition()
        self._is_closed = False

    def enter(self, work: Work) -> None:
        with self._moved:
            if self._is_closed:
                raise copy(SHUTTING_DOWN)
            if len(self._line) >= self._width + self._depth:
                raise ServiceError(
                    "busy",
                    f"The server already has {len(self._line)} {self._what} running or waiting. "
                    "Try again shortly, or raise PERCEPTRON_JOB_QUEUE.",
                )
            self._line.append(work)
            self._admit()

    def leave(self, work: Work) -> None:
        with self._moved:
            self._line.remove(work)
            self._admit()
            self._moved.notify_all()

    def close(self) -> None:
        """Take no more work."""
        self._is_closed = True

    def drain(self, seconds: float) -> None:
        """Wait for the work to end, and stop what is left after `seconds`."""
        with self._moved:
            self._moved.wait_for(lambda: not self._line, seconds)
            for work in self._line:
                work.stop(SHUTTING_DOWN)

    def _admit(self) -> None:
        for work in self._line[: self._width]:
            work.woken.set()


class Pool:
    """Children are started when needed, and one is kept ready."""

    def __init__(self, preload: Sequence[str], budget: Budget) -> None:
        self._preload = preload
        self._budget = budget
        self._idle: list[Child] = []
        self._lock = threading.Lock()
        self._trimming: threading.Timer | None = None
        self._was_used = self._is_closed = False
        weakref.finalize(self, _kill, self._idle)

    def warm(self) -> None:
        with self._lock:
            if not self._idle and not self._is_closed:
                self._idle.append(Child(self._preload))

    def run(self, work: Work) -> Any:
        child = self._take()
        try:
            return child.run(work, self._budget)
        finally:
            most = min(RETIRE_BYTES, self._budget.memory.each * 0.75)
            if child.is_alive and child.memory() < most:
                self._keep(child)
            else:
                child.kill()
                self.warm()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            _kill(self._idle)

    def _take(self) -> Child:
        with self._lock:
            while self._idle:
                if (child := self._idle.pop()).is_alive:
                    return child
                child.kill()
        return Child(self._preload)

    def _keep(self, child: Child) -> None:
        with self._lock:
            self._idle.append(child)
            if self._is_closed:
                _kill(self._idle)
            self._was_used = True
            if self._trimming is None:
                self._trim_later()

    def _trim_later(self) -> None:
        self._trimming = threading.Timer(SPARE_SECONDS, self._trim)
        self._trimming.daemon = True
        self._trimming.start()

    def _trim(self) -> None:
        with self._lock:
            was_used, self._was_used, self._trimming = self._was_used, False, None
            while len(self._idle) > (1 if was_used else 0):
                self._idle.pop(0).kill()
            if was_used:
                self._trim_later()
        if not was_used:
            self.warm()


def _kill(children: list[Child]) -> None:
    while children:
        children.pop().kill()
