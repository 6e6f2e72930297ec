"""Versions, aliases, history, jobs and decisions, in a folder (SQLite) or in PostgreSQL."""

from os import PathLike, fspath
from pathlib import Path
from typing import Self

from service.store.backends import Backend, backend_at
from service.store.database import Database
from service.store.days import Days
from service.store.decisions import Decisions
from service.store.history import History
from service.store.jobs import Jobs
from service.store.models import Models


class Store:
    """The store at `location`: a folder, or a `postgresql://` URL.

    It is opened on first use, and made then unless `create` is false. Every method blocks,
    is safe in any thread, and raises `ServiceError` when the store is away or full.
    """

    def __init__(self, location: str | PathLike[str] | Backend, *, create: bool = True) -> None:
        backend = location if isinstance(location, Backend) else backend_at(fspath(location))
        self.database = Database(backend, create)
        self.models = Models(self.database)
        self.history = History(self.database)
        self.jobs = Jobs(self.database)
        self.decisions = Decisions(self.database)
        self.days = Days(self.database)

    def __str__(self) -> str:
        """The location, less any password."""
        return self.database.backend.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def check(self) -> None:
        """Raise unless the store answers, in a layout that this release knows."""
        self.database.check()

    def spool_folder(self) -> Path:
        """A private folder for this process's temporary files, which does not outlive it."""
        return self.database.spool_folder()

    def close(self) -> None:
        self.database.close()
