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
from service.api.http.handlers import Handlers, custom_response
from service.api.http.problems import as_service_error, problem
from service.api.http.replies import Reply
from service.api.http.routing import find_route, methods_at, platform_paths
from service.api.state import Service
from service.api.uploads.spool import discard
from service.jobs.abandonment import caller_gone

CLIENT_DISCONNECTED = 499
UNMATCHED = "(unmatched)"
CHUNK = 2**18


class Gate:
    def __init__(self, app: ASGIApp, service: Service, handlers: Handlers) -> None:
        self.app = app
        self.handlers = handlers
        self.service = service
        self.access = Access(service.settings)
        self.log_all = service.settings.access_log
        self.platform_paths = platform_paths()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = perf_counter()
        call = Call(scope, receive, self.service)
        if self.platform_paths and (path := self.platform_paths.get((scope["method"], call.path))):
            call.path = scope["path"] = path
        route = find_route(call.path)
        need = route.need if route else need_of(scope["method"], call.path)
        scope["route"] = route  # FastAPI's router fills it in for the rest.
        reply = None
        # Only read-only calls are dropped: a training goes on without its caller.
        watch = caller_gone.set(call.wait_for_disconnect if route and need == "read" else None)
        try:
            self.access.check(call, need)
            if need == "write" and scope["method"] in methods_at(call.path):
                self.service.require_store()
            if route is None:
                status = await _run(self.app, call, send)
            elif scope["method"] == "POST":
                reply = await route.answer(call)
            else:
                raise HTTPException(405)
        except ClientDisconnect:
            status = CLIENT_DISCONNECTED
        except Exception as error:
            status, reply = await self._on_error(error, call, send)
        finally:
            caller_gone.reset(watch)
            if call.spooled:
                discard(call.spooled)

        # Count before sending, so that /metrics includes every answer that a caller has seen.
        meters = self.service.meters
        if reply:
            status = reply.status
            if reply.model:
                meters.count_rows(reply.model, reply.version, reply.rows, reply.predicted)
        label, seconds = getattr(scope["route"], "path", UNMATCHED), perf_counter() - started
        meters.count_request(label, status, seconds)
        if status >= 400 or need == "write" or self.log_all:
            _log(call, label, status, seconds, reply)
        if reply:
            await _send(reply, call, send)

    async def _on_error(self, cause: Exception, call: Call, send: Send) -> tuple[int, Reply | None]:
        """The status, and the reply unless one has been sent or nobody waits for it."""
        error = as_service_error(cause, call)
        if call.has_disconnected:
            return CLIENT_DISCONNECTED, None
        try:
            if response := await custom_response(self.handlers, cause, error, call):
                return await _run(response, call, send), None
        except Exception as handler_error:
            error = as_service_error(handler_error, call)
        return error.status, problem(error, call)


async def _run(app: ASGIApp, call: Call, send: Send) -> int:
    """Let `app` answer, with the request id added, and return its status."""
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
        await app(call.scope, call.receive, send_with_id)
    finally:
        del call.scope["perceptron.call"]  # A reference cycle would wait for the garbage collector.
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


def _log(call: Call, route: str, status: int, seconds: float, reply: Reply | None) -> None:
    peer = call.scope.get("client")
    # No query, header or error sentence: they may hold a key or a cell.
    fields = {
        "request_id": call.id.decode(),
        "method": call.scope["method"],
        "route": route,
        "path": None if route == UNMATCHED else call.path[:300],
        "status": status,
        "code": reply.code if reply else None,
        "seconds": int(seconds * 1e6) / 1e6,
        "client": peer and peer[0],
    }
    if reply and reply.model:
        fields["model"], fields["version"] = reply.model, reply.version
    call.service.request_log.write(logging.ERROR if status >= 500 else logging.INFO, fields)
