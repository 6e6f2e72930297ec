"""The history of a model: what changed, when, and at whose request."""

from datetime import datetime
from typing import Literal, NamedTuple

from model_core.reports import Answer

Action = Literal[
    "train",
    "adjust",
    "import",
    "set_alias",
    "delete_alias",
    "delete_version",
    "delete_model",
    "restore",
]
MAX_NOTE = 1000


class Origin(NamedTuple):
    """Where a change came from."""

    request_id: str | None = None
    note: str | None = None


UNKNOWN = Origin()


class Event(Answer):
    """One change to a model."""

    time: datetime
    action: Action
    version: int | None = None
    """The version that was made or deleted, or that `alias` points at afterwards."""
    alias: str | None = None
    """The alias that moved or went, if one did."""
    previous_version: int | None = None
    """The version that `alias` pointed at before."""
    reason: str | None = None
    """Of a new version: its answer's `promotion.reason`."""
    request_id: str | None = None
    """Finds the request in the server's log. Null for a command run straight on the store."""
    note: str | None = None
    """The caller's own words."""
