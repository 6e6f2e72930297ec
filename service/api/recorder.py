"""Writes the decisions of concurrent requests in one transaction: a group commit."""

import asyncio
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from service.store import Store
from service.store.decisions import BATCH, Recording, give_way

LONGEST_DELAY_SECONDS = 0.01


@dataclass
class _Group:
    recordings: list[Recording] = field(default_factory=list)
    rows: int = 0
    written: Future[None] = field(init=False)
    _ended: dict[asyncio.AbstractEventLoop, asyncio.Event] = field(default_factory=dict)

    async def wait(self) -> None:
        """Each event loop is woken once for all its requests. Cancelling one spares the write."""
        loop = asyncio.get_running_loop()
        if (ended := self._ended.get(loop)) is None:
            ended = self._ended[loop] = asyncio.Event()
            self.written.add_done_callback(lambda _: loop.call_soon_threadsafe(ended.set))
        await ended.wait()
        self.written.result()


class Recorder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._writer = ThreadPoolExecutor(1)
        self._joining = threading.Condition()
        self._open: _Group | None = None
        """The group that fills while the one before it is written."""
        self._concurrency, self._delay = 1, 0.0

    async def record(self, recordings: Sequence[Recording]) -> None:
        """Return once they are on disk."""
        for recording in recordings:
            await self._join(recording).wait()

    def close(self) -> None:
        self._writer.shutdown()

    def _join(self, recording: Recording) -> _Group:
        with self._joining:
            if (group := self._open) is None or group.rows >= BATCH:
                group = self._open = _Group()
                group.written = self._writer.submit(self._write, group)
            group.recordings.append(recording)
            group.rows += len(recording.rows)
            if self._is_full(group):
                self._joining.notify()
            return group

    def _is_full(self, group: _Group) -> bool:
        return len(group.recordings) >= self._concurrency or group.rows >= BATCH

    def _write(self, group: _Group) -> None:
        with self._joining:
            # Wait for as many callers as there last were, but no longer than a commit takes.
            # Otherwise they settle into two groups, each waiting for the other's commit.
            self._joining.wait_for(lambda: self._is_full(group), self._delay)
            if self._open is group:
                self._open = None
        began = time.perf_counter()
        self._store.decisions.add(group.recordings)
        with self._joining:
            self._delay = min(time.perf_counter() - began, LONGEST_DELAY_SECONDS)
            self._concurrency = sum(len(each.recordings) for each in (group, self._open) if each)
        if group.rows >= BATCH:
            give_way()
