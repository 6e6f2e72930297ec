"""One request."""

import re
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from starlette.types import Receive, Scope

from service.api.state import Service
from service.audit import Origin
from service.catalog import Catalog

_SAFE_ID = re.compile(rb"[\w.:=+/-]{1,100}")


class Call:
    """A request. It stands in for `starlette.Request`, which is slower."""

    __slots__ = (
        "has_disconnected",
        "headers",
        "id",
        "path",
        "receive",
        "scope",
        "service",
        "spooled",
    )

    def __init__(self, scope: Scope, receive: Receive, service: Service) -> None:
        self.scope = scope
        self.receive = receive
        self.service = service
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.path: str = scope["path"]
        """The path below the prefix that the app is mounted or proxied at."""
        if (root := scope.get("root_path")) and f"{self.path}/".startswith(f"{root}/"):
            self.path = self.path[len(root) :] or "/"
        self.spooled: Path | None = None
        """The file that holds a large body. The gate removes it, unless a job has taken it."""
        self.has_disconnected = False
        given = self.headers.get(b"x-request-id")
        self.id = given if given and _SAFE_ID.fullmatch(given) else next(service.request_ids)

    def header(self, name: bytes) -> str | None:
        value = self.headers.get(name)
        return None if value is None else value.decode("latin-1")

    @property
    def catalog(self) -> Catalog:
        return self.service.catalog(self.id.decode())

    def origin(self, note: str | None) -> Origin:
        """What the history keeps of a request that changes a model."""
        return Origin(self.id.decode(), note)

    async def wait_for_disconnect(self) -> None:
        """Return when the caller hangs up. Use it only after the body has been received."""
        while (await self.receive())["type"] != "http.disconnect":
            pass
        self.has_disconnected = True


async def _call_of(request: Request) -> Call:
    call: Call = request.scope["perceptron.call"]
    return call


async def _service_of(request: Request) -> Service:
    return (await _call_of(request)).service


ThisCall = Annotated[Call, Depends(_call_of)]
ThisService = Annotated[Service, Depends(_service_of)]
