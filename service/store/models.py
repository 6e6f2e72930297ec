"""Models, their immutable versions, and the aliases that point at those."""

from collections import defaultdict
from contextlib import suppress
from copy import copy
from dataclasses import replace

from pydantic_core import from_json
from sqlalchemy import Connection, LargeBinary, delete, func, select

from service.audit import UNKNOWN, Action, Origin
from service.errors import ServiceError
from service.names import LIVE, Reference, check_alias, is_name
from service.records import (
    Candidate,
    Loaded,
    ModelFile,
    ModelInfo,
    NewVersion,
    Page,
    Promote,
    Promotion,
    VersionInfo,
)
from service.store.database import Database, Query, mark_changed, paged
from service.store.days import delete_days
from service.store.decisions import Decisions
from service.store.files import fetch, refusing_unreadable
from service.store.history import count_deletions, record
from service.store.jobs import DELETED, end_jobs
from service.store.lookups import Pointer, find, find_all, latest_version
from service.store.tables import aliases, jobs, models, state, versions
from service.store.versions import add_version, move_alias

DESCRIBED = select(*(column for column in versions.c if not isinstance(column.type, LargeBinary)))
COUNTED = select(versions.c.model, func.count(), func.max(versions.c.version)).group_by("model")


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, name: str, file: ModelFile, origin: Origin = UNKNOWN, *, promote: Promote = "auto"
    ) -> NewVersion:
        """Import `file` as the model's next version."""
        candidate = Candidate(file, promote)
        with self._database.write() as connection:
            version, promotion = add_version(connection, name, candidate, "import", origin)
            stored = _version(connection, name, version)
        return NewVersion(**dict(stored), promoted=promotion.promoted, promotion=promotion)

    def add_trained(
        self,
        name: str,
        candidate: Candidate,
        origin: Origin,
        deletions: int,
        action: Action = "train",
    ) -> tuple[int, Promotion]:
        """Store what was no job. `deletions` is the model's count when the work began."""
        with self._database.write() as connection:
            if deletions != count_deletions(connection, name):
                raise copy(DELETED)
            return add_version(connection, name, candidate, action, origin)

    def page(self, limit: int = 100, offset: int = 0) -> Page[ModelInfo]:
        """The models, by name."""
        with self._database.read() as connection:
            query, total = paged(connection, COUNTED.order_by("model"), limit, offset)
            return Page[ModelInfo](items=_models(connection, query), total=total)

    def get(self, name: str) -> ModelInfo:
        with self._database.read() as connection:
            latest_version(connection, name)
            return _models(connection, COUNTED.where(versions.c.model == name))[0]

    def versions(self, name: str, limit: int = 100, offset: int = 0) -> Page[VersionInfo]:
        """A model's versions, newest first."""
        query = DESCRIBED.where(versions.c.model == name).order_by(versions.c.version.desc())
        with self._database.read() as connection:
            latest_version(connection, name)
            query, total = paged(connection, query, limit, offset)
            return Page[VersionInfo](items=_versions(connection, query), total=total)

    def version(self, name: str, reference: Reference = LIVE) -> VersionInfo:
        with self._database.read() as connection:
            return _version(connection, name, reference)

    def artifact(self, name: str, reference: Reference = LIVE) -> tuple[int, bytes]:
        """A version's number and its model file."""
        pointer, artifact = self.fetch(name, reference)
        return pointer.version, artifact

    def with_known_rows(self, loaded: Loaded) -> Loaded:
        query = select(versions.c.known_rows).filter_by(model=loaded.name, version=loaded.version)
        with self._database.read() as connection:
            return replace(loaded, known_rows=connection.scalar(query))

    def set_alias(
        self, name: str, alias: str, reference: Reference, origin: Origin = UNKNOWN
    ) -> VersionInfo:
        """Point `alias` at a version whose file is whole: a promotion, or a rollback."""
        check_alias(alias)
        with self._database.write() as connection:
            with refusing_unreadable(alias):
                version = fetch(connection, name, reference)[0].version
            move = move_alias(connection, name, alias, version)
            record(connection, name, "set_alias", origin, **move)
            mark_changed(connection, name)
            return _version(connection, name, version)

    def delete_alias(self, name: str, alias: str, origin: Origin = UNKNOWN) -> None:
        check_alias(alias)
        with self._database.write() as connection:
            find(connection, name, alias)
            if alias == LIVE:
                detail = "The alias `live` cannot be removed. Point it at another version instead."
                raise ServiceError("conflict", detail)
            move = move_alias(connection, name, alias, None)
            record(connection, name, "delete_alias", origin, **move)
            mark_changed(connection, name)

    def delete_version(self, name: str, reference: Reference, origin: Origin = UNKNOWN) -> None:
        with self._database.write() as connection:
            found = _version(connection, name, reference)
            if found.aliases:
                raise ServiceError(
                    "conflict",
                    f"Version {found.version} of {name!r} is in use as {', '.join(found.aliases)}. "
                    "Move or remove its aliases first, or delete the whole model.",
                )
            connection.execute(delete(versions).filter_by(model=name, version=found.version))
            record(connection, name, "delete_version", origin, version=found.version)
            delete_days(connection, model=name, version=found.version)
            mark_changed(connection, name)
        self._purge_decisions()

    def delete(self, name: str, origin: Origin = UNKNOWN) -> None:
        """Remove a model's versions and aliases, and end its jobs. Its numbers stay used."""
        with self._database.write() as connection:
            # A model whose first training is under way has no version yet.
            if not (is_name(name) and end_jobs(connection, jobs.c.model == name, DELETED)):
                latest_version(connection, name)
            move = move_alias(connection, name, LIVE, None)
            details = move if move["previous_version"] else {}
            record(connection, name, "delete_model", origin, **details)
            connection.execute(delete(aliases).filter_by(model=name))
            connection.execute(delete(versions).filter_by(model=name))
            delete_days(connection, model=name)
            mark_changed(connection, name)
        self._purge_decisions()

    def _purge_decisions(self) -> None:
        # The deletion stands, and hides them. What is left here goes at a server's next purge.
        with suppress(ServiceError):
            Decisions(self._database).purge()

    def find(self, name: str, reference: Reference) -> Pointer:
        with self._database.read() as connection:
            return find(connection, name, reference)

    def find_all(self, name: str, references: list[Reference]) -> dict[Reference, Pointer]:
        with self._database.read() as connection:
            return find_all(connection, name, references)

    def fetch(self, name: str, reference: Reference) -> tuple[Pointer, bytes]:
        """`find`, with the model file, checked against its digest."""
        with self._database.read() as connection:
            return fetch(connection, name, reference)

    def generation(self) -> str:
        """A token that changes whenever any model does."""
        with self._database.read() as connection:
            return str(connection.scalar(select(state.c.generation)))

    def generations(self) -> dict[str, str]:
        """For each model, a token that changes whenever it does."""
        with self._database.read() as connection:
            return dict(connection.execute(select(models.c.name, models.c.generation)).all())


def _aliases(connection: Connection, names: set[str]) -> dict[str, dict[str, int]]:
    query = select(aliases).where(aliases.c.model.in_(names)).order_by(aliases.c.alias)
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for name, alias, version in connection.execute(query):
        found[name][alias] = version
    return found


def _version(connection: Connection, name: str, reference: Reference) -> VersionInfo:
    version = find(connection, name, reference).version
    return _versions(connection, DESCRIBED.filter_by(model=name, version=version))[0]


def _versions(connection: Connection, query: Query) -> list[VersionInfo]:
    rows = connection.execute(query).all()
    pointing = _aliases(connection, {row.model for row in rows})
    return [
        VersionInfo(
            aliases=[alias for alias, to in pointing[row.model].items() if to == row.version],
            **row._asdict(),
            **from_json(row.summary),
        )
        for row in rows
    ]


def _models(connection: Connection, query: Query) -> list[ModelInfo]:
    rows = connection.execute(query).all()
    names = {row.model for row in rows}
    pointing = _aliases(connection, names)
    promoted = DESCRIBED.join(aliases).where(aliases.c.alias == LIVE, aliases.c.model.in_(names))
    live = {version.model: version for version in _versions(connection, promoted)}
    return [
        ModelInfo(
            name=name,
            versions=count,
            latest_version=latest,
            aliases=pointing[name],
            live=live.get(name),
        )
        for name, count, latest in rows
    ]
