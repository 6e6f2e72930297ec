"""Finds the version that a number or an alias means, or says what there is instead."""

import re
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from model_core.spelling.words import abridge
from service.errors import ServiceError
from service.names import ALIAS_PATTERN, LIVE, Reference, is_name
from service.store.tables import aliases, models, versions

SHOWN = 10
ALIASED = select(aliases.c.alias, aliases.c.version).where(
    aliases.c.model == bindparam("name"), aliases.c.alias.in_(bindparam("named"))
)
NUMBERED = (
    select(versions.c.version, versions.c.sha256, models.c.generation)
    .join_from(versions, models)
    .where(versions.c.model == bindparam("name"), versions.c.version.in_(bindparam("numbers")))
)


class Pointer(NamedTuple):
    """A version, and its model's generation at the time of the lookup."""

    version: int
    sha256: str
    generation: str


def find(connection: Connection, name: str, reference: Reference) -> Pointer:
    found = find_all(connection, name, [reference])
    if not found:
        raise _no_version(connection, name, str(reference))
    return found[reference]


def find_all(
    connection: Connection, name: str, references: Collection[Reference]
) -> dict[Reference, Pointer]:
    """Those of `references` that mean a version."""
    # What is not well formed never reaches the database, which may refuse its type or its bytes.
    if not is_name(name):
        return {}
    numbers = {ref: int(ref) for ref in references if re.fullmatch("[0-9]{1,9}", str(ref))}
    if named := [ref for ref in references if re.fullmatch(ALIAS_PATTERN, str(ref))]:
        numbers.update(connection.execute(ALIASED, {"name": name, "named": named}).all())
    rows = connection.execute(NUMBERED, {"name": name, "numbers": list(numbers.values())})
    pointers = {row.version: Pointer(*row) for row in rows}
    return {ref: pointers[number] for ref, number in numbers.items() if number in pointers}


def latest_version(connection: Connection, name: str) -> int:
    """The model's highest version. A model with none does not exist."""
    if is_name(name):
        query = select(func.max(versions.c.version)).where(versions.c.model == name)
        if latest := connection.scalar(query):
            return int(latest)
    query = select(versions.c.model).distinct().order_by(versions.c.model).limit(SHOWN + 1)
    known = list(connection.scalars(query))
    way_out = (
        f"The models are: {abridge(known, SHOWN)}. Name one in `model`, or train it"
        if known
        else "Train one first"
    )
    raise ServiceError("model_not_found", f"There is no model {name[:120]!r}. {way_out}.")


def _no_version(connection: Connection, name: str, text: str) -> ServiceError:
    latest = latest_version(connection, name)
    query = select(aliases.c.alias).where(aliases.c.model == name).order_by(aliases.c.alias)
    known = list(connection.scalars(query.limit(SHOWN + 1)))
    if text == LIVE:
        detail = (
            f"No version of the model {name!r} has been promoted to `live`. Promote one, or "
            f"ask for one by number: the latest is {latest}."
        )
    else:
        detail = (
            f"The model {name!r} has no version or alias {text[:120]!r}. Its latest version is "
            f"{latest}, and its aliases are: {abridge(known, SHOWN) or 'none'}."
        )
    return ServiceError("version_not_found", detail)
