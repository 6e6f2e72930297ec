"""Models, their immutable versions, and the aliases that point at those."""

import hashlib
import json
from collections import defaultdict
from datetime import UTC, datetime

from sqlalchemy import Connection, delete, func, insert, select, update

from service.errors import ServiceError
from service.records import (
    LIVE,
    ModelFile,
    ModelInfo,
    Page,
    Reference,
    VersionInfo,
    check_alias,
    check_name,
)
from service.store.database import Database, Query, mark_changed, paged
from service.store.lookups import Pointer, find, find_all, latest_version
from service.store.tables import aliases, models, state, versions

DESCRIBED = select(*(column for column in versions.c if column is not versions.c.artifact))
COUNTED = select(versions.c.model, func.count(), func.max(versions.c.version)).group_by("model")


class Models:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, name: str, file: ModelFile, *, promote: bool = True, follows: int | None = None
    ) -> VersionInfo:
        """Store `file` as the model's next version."""
        with self._database.write() as connection:
            return _version(connection, name, add_version(connection, name, file, promote, follows))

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
            return _version(connection, name, find(connection, name, reference).version)

    def artifact(self, name: str, reference: Reference = LIVE) -> tuple[int, bytes]:
        """A version's number and its model file."""
        pointer, artifact = self.fetch(name, reference)
        return pointer.version, artifact

    def set_alias(self, name: str, alias: str, reference: Reference) -> VersionInfo:
        """Point `alias` at a version: a promotion, or a rollback."""
        check_alias(alias)
        with self._database.write() as connection:
            version = find(connection, name, reference).version
            _point(connection, name, alias, version)
            mark_changed(connection, name)
            return _version(connection, name, version)

    def delete_alias(self, name: str, alias: str) -> None:
        check_alias(alias)
        with self._database.write() as connection:
            find(connection, name, alias)
            if alias == LIVE:
                detail = "The alias `live` cannot be removed. Point it at another version instead."
                raise ServiceError("conflict", detail)
            connection.execute(delete(aliases).filter_by(model=name, alias=alias))
            mark_changed(connection, name)

    def delete_version(self, name: str, reference: Reference) -> None:
        with self._database.write() as connection:
            found = _version(connection, name, find(connection, name, reference).version)
            if found.aliases:
                raise ServiceError(
                    "conflict",
                    f"Version {found.version} of {name!r} is in use as {', '.join(found.aliases)}. "
                    "Move or remove its aliases first, or delete the whole model.",
                )
            connection.execute(delete(versions).filter_by(model=name, version=found.version))
            mark_changed(connection, name)

    def delete(self, name: str) -> None:
        """Remove a model's versions and aliases. Their numbers stay used."""
        with self._database.write() as connection:
            latest_version(connection, name)
            connection.execute(delete(aliases).filter_by(model=name))
            connection.execute(delete(versions).filter_by(model=name))
            mark_changed(connection, name)

    def find(self, name: str, reference: Reference) -> Pointer:
        with self._database.read() as connection:
            return find(connection, name, reference)

    def find_all(self, name: str, references: list[Reference]) -> dict[Reference, Pointer]:
        with self._database.read() as connection:
            return find_all(connection, name, references)

    def fetch(self, name: str, reference: Reference) -> tuple[Pointer, bytes]:
        """`find`, with the model file, checked against its digest."""
        with self._database.read() as connection:
            pointer = find(connection, name, reference)
            query = select(versions.c.artifact).filter_by(model=name, version=pointer.version)
            artifact: bytes = connection.execute(query).scalar_one()
        if hashlib.sha256(artifact).hexdigest() != pointer.sha256:
            raise ServiceError(
                "unreadable_model",
                f"The stored file of version {pointer.version} of {name!r} is damaged. Use "
                "another version, train again, or restore a backup.",
            )
        return pointer, artifact

    def generation(self) -> str:
        """A token that changes whenever any model does."""
        with self._database.read() as connection:
            return str(connection.scalar(select(state.c.generation)))

    def generations(self) -> dict[str, str]:
        """For each model, a token that changes whenever it does."""
        with self._database.read() as connection:
            return dict(connection.execute(select(models.c.name, models.c.generation)).all())


def add_version(
    connection: Connection, name: str, file: ModelFile, promote: bool, follows: int | None = None
) -> int:
    """Store the model's next version as part of the caller's write, and give its number."""
    check_name(name)
    live = select(aliases.c.version).filter_by(model=name, alias=LIVE)
    if follows is not None and connection.scalar(live) != follows:
        raise ServiceError(
            "conflict",
            f"This training went on from version {follows}, which is no longer live, so nothing "
            "was saved. Send it again, to go on from the version that is live now.",
        )
    last = connection.scalar(select(models.c.last_version).filter_by(name=name))
    if last is None:
        connection.execute(insert(models).values(name=name, last_version=0, generation=""))
    version: int = (last or 0) + 1
    connection.execute(update(models).filter_by(name=name).values(last_version=version))
    row = {
        "model": name,
        "version": version,
        "created_at": datetime.now(UTC).timestamp(),
        "sha256": hashlib.sha256(file.artifact).hexdigest(),
        "size": len(file.artifact),
        "summary": json.dumps(file.summary.model_dump()),
        "artifact": file.artifact,
    }
    connection.execute(insert(versions), row)
    if promote:
        _point(connection, name, LIVE, version)
    mark_changed(connection, name)
    return version


def _point(connection: Connection, name: str, alias: str, version: int) -> None:
    connection.execute(delete(aliases).filter_by(model=name, alias=alias))
    connection.execute(insert(aliases).values(model=name, alias=alias, version=version))


def _aliases(connection: Connection, names: set[str]) -> dict[str, dict[str, int]]:
    query = select(aliases).where(aliases.c.model.in_(names)).order_by(aliases.c.alias)
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for name, alias, version in connection.execute(query):
        found[name][alias] = version
    return found


def _version(connection: Connection, name: str, version: int) -> VersionInfo:
    return _versions(connection, DESCRIBED.filter_by(model=name, version=version))[0]


def _versions(connection: Connection, query: Query) -> list[VersionInfo]:
    rows = connection.execute(query).all()
    pointing = _aliases(connection, {row.model for row in rows})
    return [
        VersionInfo(
            model=row.model,
            version=row.version,
            aliases=[alias for alias, to in pointing[row.model].items() if to == row.version],
            created_at=datetime.fromtimestamp(row.created_at, UTC),
            sha256=row.sha256,
            size=row.size,
            **json.loads(row.summary),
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
