"""Turns a model name and a version or alias into a loaded model, almost always from memory."""

import itertools
import threading
import weakref
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from anyio import to_thread

from service.errors import ServiceError
from service.logs import logger
from service.names import LIVE, Reference
from service.records import Loaded
from service.store import Store
from service.store.files import open_version
from service.store.lookups import Pointer
from service.store.stamps import slot_of

if TYPE_CHECKING:
    from model_core.perceptron import Perceptron

WATCH_SECONDS = 0.2
# A loaded model's memory is estimated from the size of its file.
BASE_BYTES = 16 * 1024
BYTES_PER_FILE_BYTE = 11


@dataclass(slots=True)
class _Entry:
    model: "Perceptron"
    size: int
    last_used: int = 0


@dataclass(slots=True)
class _Route:
    loaded: Loaded
    entry: _Entry
    pointer: Pointer
    slot: int
    stamp: int | None
    """What the slot held before the lookup. None once another host is known to have written."""


class Registry:
    """A cache of about `capacity` bytes of models at most, keyed by their content.

    A write on this host shows at once, through the store's stamps. A thread looks for other
    hosts' writes. While the store is away, what is loaded keeps serving.
    """

    def __init__(self, store: Store, capacity: int) -> None:
        self._store = store
        self._stamps = store.database.stamps
        self._capacity = capacity
        self._entries: dict[str, _Entry] = {}
        self._routes: dict[tuple[str, Reference], _Route] = {}
        self._clock = itertools.count()
        self._changing = threading.Lock()
        self._closed = threading.Event()
        self._watcher: threading.Thread | None = None
        self._generation: str | None = None
        self._generations: dict[str, str] = {}
        self._absent: dict[tuple[str, str], tuple[int, str | None]] = {}

    def cached(self, name: str, reference: Reference = LIVE) -> Loaded | None:
        """The model, if it is in memory and current. Never blocks."""
        route = self._routes.get((name, reference))
        if route is None or self._stamps.values[route.slot] != route.stamp:
            return None
        route.entry.last_used = next(self._clock)
        return route.loaded

    async def get(self, name: str, reference: Reference = LIVE) -> Loaded:
        """The model, from memory or from the store."""
        return self.cached(name, reference) or await to_thread.run_sync(self.load, name, reference)

    async def get_if_any(self, name: str, alias: str) -> Loaded | None:
        """`get` for an alias that a loaded model may lack. Its absence is cached too."""
        state = self._stamps.values[slot_of(name)], self._generations.get(name)
        if self._absent.get((name, alias)) == state:
            return None
        try:
            return await self.get(name, alias)
        except ServiceError as error:
            if error.code in ("version_not_found", "unreadable_model"):
                self._absent[name, alias] = state
            return None

    def load(self, name: str, reference: Reference = LIVE) -> Loaded:
        """`get`, for a caller that may block."""
        if loaded := self.cached(name, reference):
            return loaded
        stamp = self._stamp_of(name)
        return self._route(name, reference, self._store.models.find(name, reference), stamp)

    def refresh(self) -> None:
        """Catch up with the store, so that no request has to."""
        behind = self._behind()
        for name, references in behind.items():
            stamp = self._stamp_of(name)
            pointers = self._store.models.find_all(name, references)
            for reference in references:
                with suppress(ServiceError):
                    if reference in pointers:
                        self._route(name, reference, pointers[reference], stamp)
                        continue
                with self._changing:
                    self._routes.pop((name, reference), None)
        if behind:
            with self._changing:
                self._entries = {r.pointer.sha256: r.entry for r in self._routes.values()}

    def close(self) -> None:
        self._closed.set()

    def _stamp_of(self, name: str) -> int:
        """Read before a lookup, so that a write in between leaves the route stale, not wrong."""
        self._store.database.open()
        return self._stamps.values[slot_of(name)]

    def _route(self, name: str, reference: Reference, pointer: Pointer, stamp: int) -> Loaded:
        entry = self._entries.get(pointer.sha256)
        if entry is None:
            pointer, artifact = self._store.models.fetch(name, reference)
        with self._changing:
            # Of many requests that miss together, only the first opens the file.
            entry = (
                entry or self._entries.get(pointer.sha256) or _open(name, pointer.version, artifact)
            )
            entry = self._entries.setdefault(pointer.sha256, entry)
            entry.last_used = next(self._clock)
            loaded = Loaded(name, pointer.version, entry.model)
            self._routes[name, reference] = _Route(loaded, entry, pointer, slot_of(name), stamp)
            self._evict()
            if self._watcher is None:
                watched = (weakref.ref(self), self._closed)
                self._watcher = threading.Thread(target=_watch, args=watched, daemon=True)
                self._watcher.start()
        return loaded

    def _evict(self) -> None:
        """Drop the models that were used longest ago, but never the last one."""
        excess = sum(entry.size for entry in self._entries.values()) - self._capacity
        if excess <= 0:
            return
        for digest in sorted(self._entries, key=lambda key: self._entries[key].last_used)[:-1]:
            if excess > 0:
                excess -= self._entries.pop(digest).size
        self._routes = {k: r for k, r in self._routes.items() if r.pointer.sha256 in self._entries}

    def _behind(self) -> dict[str, list[Reference]]:
        """Stop serving by the routes of changed models, and list those."""
        generation = self._store.models.generation()
        if generation != self._generation:
            self._generations, self._generation = self._store.models.generations(), generation
        with suppress(OSError):
            self._store.database.attach()
        behind = defaultdict(list)
        for (name, reference), route in self._routes.copy().items():
            if route.pointer.generation != self._generations.get(name):
                route.stamp = None
            if route.stamp != self._stamps.values[route.slot]:
                behind[name].append(reference)
        return behind


def _open(name: str, version: int, artifact: bytes) -> _Entry:
    model = open_version(name, version, artifact)
    return _Entry(model, BASE_BYTES + BYTES_PER_FILE_BYTE * len(artifact))


def _watch(reference: weakref.ref[Registry], closed: threading.Event) -> None:
    """Runs until the registry is closed or, in an app that is never closed, collected."""
    away = False
    while not closed.wait(WATCH_SECONDS) and (registry := reference()):
        try:
            registry.refresh()
            if away:
                logger.info("The store is back.")
            away = False
        except Exception as error:
            if not away:
                logger.warning("Serving the loaded models only. %s", str(error))
            away = True
        del registry
