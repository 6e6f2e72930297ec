"""The one middleware: access, errors, request ids, metrics and logs.

It also answers the calls that take rows, since FastAPI's routing costs more than they do.
"""

import asyncio
import logging
from pathlib import Path
from time import perf_counter

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api.http.access import Access, need_of
from service.api.http.call import Call
from service.api.http.problems import problem
from service.api.http.replies import Reply
from service.api.http.routing import find_route
from service.api.state import Service
from service.api.uploads.spool import discard

CLIENT_LEFT = 499
UNMATCHED = "(unmatched)"
CHUNK = 2**18


class Gate:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app = app
        self.service = service
        self.access = Access(service.settings)
        self.log_all = service.settings.access_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = perf_counter()
        call = Call(scope, receive, self.service)
        route = find_route(call.path)
        need = route.need if route else need_of(scope["method"], call.path)
        scope["route"] = route  # FastAPI's router fills it in for the rest.
        reply = None
        try:
            self.access.check(call, need)
            if route is None:
                status = await self._pass_on(call, send)
            elif scope["method"] == "POST":
                reply = await route.answer(call)
            else:
                raise HTTPException(405)
        except ClientDisconnect:
            status = CLIENT_LEFT
        except Exception as error:
            reply = problem(error, call)
        finally:
            if call.spooled:
                discard(call.spooled)

        # Counted before the answer leaves, so that whoever has it finds it in /metrics.
        meters = self.service.meters
        if reply:
            status = reply.status
            if reply.model:
                meters.count_rows(reply.model, reply.rows, reply.predicted)
        label, seconds = getattr(scope["route"], "path", UNMATCHED), perf_counter() - started
        meters.count_request(label, status, seconds)
        if status >= 400 or need == "write" or self.log_all:
            _log(call, label, status, seconds, reply.code if reply else None)
        if reply:
            await _send(reply, call, send)

    async def _pass_on(self, call: Call, send: Send) -> int:
        status = 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = (b"x-request-id", call.id), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        call.scope["perceptron.call"] = call
        try:
            await self.app(call.scope, call.receive, send_with_id)
        finally:
            del call.scope["perceptron.call"]  # A cycle would wait for the garbage collector.
        return status


async def _send(reply: Reply, call: Call, send: Send) -> None:
    body = reply.body
    size = len(body) if isinstance(body, bytes) else body.stat().st_size
    headers = [
        (b"content-type", reply.media_type),
        (b"content-length", b"%d" % size),
        (b"x-request-id", call.id),
        *reply.headers,
    ]
    start = {"type": "http.response.start", "status": reply.status, "headers": headers}
    if isinstance(body, bytes):
        await send(start)
        await send({"type": "http.response.body", "body": body})
    else:
        await _send_file(body, start, send)


async def _send_file(path: Path, start: Message, send: Send) -> None:
    try:
        await send(start)
        with path.open("rb") as file:
            while chunk := await asyncio.to_thread(file.read, CHUNK):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})
    finally:
        discard(path)


def _log(call: Call, route: str, status: int, seconds: float, code: str | None) -> None:
    peer = call.scope.get("client")
    # No query, header or error sentence: they may hold a key or a cell.
    fields = {
        "request_id": call.id.decode(),
        "method": call.scope["method"],
        "route": route,
        "path": None if route == UNMATCHED else call.path[:300],
        "status": status,
        "code": code,
        "seconds": int(seconds * 1e6) / 1e6,
        "client": peer and peer[0],
    }
    call.service.request_log.write(logging.ERROR if status >= 500 else logging.INFO, fields)
