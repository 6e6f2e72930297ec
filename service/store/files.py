"""Reading and opening a version's model file, either of which may find it damaged."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from model_core.errors import PerceptronError
from service.errors import ServiceError
from service.names import Reference
from service.store.lookups import Pointer, find
from service.store.tables import versions

if TYPE_CHECKING:
    from model_core.perceptron import Perceptron


@contextmanager
def refusing_unreadable(alias: str) -> Iterator[None]:
    """A version that cannot score is no outage when an alias is to move there, but a conflict."""
    try:
        yield
    except ServiceError as error:
        if error.code != "unreadable_model":
            raise
        raise ServiceError("conflict", f"`{alias}` was not moved. {error}") from None


def fetch(connection: Connection, name: str, reference: Reference) -> tuple[Pointer, bytes]:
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


def open_version(name: str, version: int, artifact: bytes) -> "Perceptron":
    from model_core.artifact import loads

    try:
        return loads(artifact)
    except PerceptronError as error:
        detail = f"Version {version} of {name!r} cannot be opened. {error}"
        raise ServiceError("unreadable_model", detail) from None
