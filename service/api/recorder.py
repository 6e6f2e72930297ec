"""Writes the decisions of concurrent requests in one transaction: a group commit, with no timer."""

import asyncio
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from service.records import Loaded
from service.store import Store
from service.store.decisions import BATCH, Decided, Recording, give_way


@dataclass
class _Group:
    recordings: list[Recording] = field(default_factory=list)
    rows: int = 0
    written: Future[None] = field(init=False)


class Recorder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._writer = ThreadPoolExecutor(1)
        self._joining = threading.Lock()
        self._open: _Group | None = None
        """The group that fills while the one before it is written."""

    async def record(self, loaded: Loaded, rows: Sequence[Decided]) -> None:
        """Return once the rows are on disk."""
        now = time.time()
        for start in range(0, len(rows), BATCH):
            recording = Recording(loaded.name, loaded.version, now, rows[start : start + BATCH])
            # A request that is cancelled must not cancel the write of its group.
            await asyncio.shield(asyncio.wrap_future(self._join(recording)))

    def close(self) -> None:
        self._writer.shutdown()

    def _join(self, recording: Recording) -> Future[None]:
        with self._joining:
            if (group := self._open) is None or group.rows >= BATCH:
                group = self._open = _Group()
                group.written = self._writer.submit(self._write, group)
            group.recordings.append(recording)
            group.rows += len(recording.rows)
            return group.written

    def _write(self, group: _Group) -> None:
        with self._joining:
            if self._open is group:
                self._open = None
        self._store.decisions.add(group.recordings)
        if group.rows >= BATCH:
            give_way()
