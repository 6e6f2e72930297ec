"""How much memory the children may take: each by itself, and all of a server's together."""

import os
import threading
import time
from contextlib import suppress

import psutil

from model_core.cgroups import usable_memory
from service.errors import ServiceError
from service.jobs import worker
from service.settings import Settings

ALONE = 0.5
TOGETHER = 0.75
SUM_SECONDS = 0.2
"""How often the children's memory is added up, which takes a scan of all processes."""


class MemoryCap:
    """A lone job may take much, so the default caps cannot simply be shares of the whole."""

    def __init__(self, settings: Settings) -> None:
        memory = usable_memory(psutil.virtual_memory().total)
        children = settings.workers * 2 * settings.job_processes
        self.each = settings.job_memory or int(memory * ALONE)
        self._together = children * self.each if settings.job_memory else int(memory * TOGETHER)
        self._fair_share = self._together / children
        self._has_supervisor = settings.workers > 1
        self._lock = threading.Lock()
        self._summed_at = 0.0

    def check(self, resident: int) -> None:
        """Raise if a child that holds `resident` bytes has to stop."""
        if resident > self.each:
            raise self.exceeded()
        if resident > self._fair_share and self._is_sum_due() and self._sum() > self._together:
            raise ServiceError(
                "busy",
                "The job was stopped: with the others that are running, it needs more than the "
                f"{self._together / 2**20:,.0f} MiB that jobs share. Try again when they have "
                "ended, or lower PERCEPTRON_JOB_PROCESSES so that they take turns.",
            )

    def exceeded(self) -> ServiceError:
        return ServiceError(
            "out_of_memory",
            f"The job was stopped: it needs more memory than its {self.each / 2**20:,.0f} MiB. "
            "Send fewer rows or columns, stream them with `source`, or raise "
            "PERCEPTRON_JOB_MEMORY.",
        )

    def _is_sum_due(self) -> bool:
        """True for one child at a time, so that the rest see the memory that its end frees."""
        with self._lock:
            if is_due := time.monotonic() > self._summed_at + SUM_SECONDS:
                self._summed_at = time.monotonic()
        return is_due

    def _sum(self) -> int:
        server = psutil.Process(os.getppid() if self._has_supervisor else None)
        total = 0
        for process in server.children(recursive=True):
            with suppress(psutil.Error):
                if worker.__name__ in process.cmdline():
                    total += process.memory_info().rss
        return total
