"""What a command is given."""

from types import SimpleNamespace
from typing import Any


class Call(SimpleNamespace):
    """A parsed command line, with an attribute for each of the command's own arguments."""

    command: str
    options: dict[str, Any]
    """The derived flags that were given, by their fields' names."""
    url: str | None = None
    store: str | None = None
    source: str | None = None
    json: bool = False
