"""uvicorn's HTTP/1.1 protocol, with limits on headers and slow clients, and buffered writes.

It relies on uvicorn's internals, so pyproject.toml caps uvicorn at the tested versions.
"""

import asyncio
import secrets
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from service.errors import ServiceError
from service.logs import logger
from service.problem_json import media_type_at, problem_json

MAX_HEAD_BYTES = 2**16
"""The request line and the headers together."""
CHECK_SECONDS = 1
LINGER_SECONDS = 1

NOT_HTTP = ServiceError("bad_request", "The request is not valid HTTP/1.1.")
HEAD_TOO_LARGE = ServiceError(
    "headers_too_large",
    f"The URL and headers are past the limit of {MAX_HEAD_BYTES:,} bytes. Send long options in "
    "the body, as JSON or form fields.",
)


class Connection(HttpToolsProtocol):
    """One client's connection. It may keep the server waiting for `read_seconds` at a time."""

    # Python 3.11 slows every attribute of an object that has over 30 outside slots.
    __slots__ = (
        "_head_bytes", "_is_refused", "_read_seconds", "_seconds_waited", "_timed_scope", "_timer",
    )  # fmt: skip

    def __init__(self, read_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._read_seconds = read_seconds
        self._head_bytes = 0  # Received since the last whole head or piece of a body.
        self._seconds_waited = 0
        self._timed_scope: object = None
        self._is_refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _BufferedTransport(transport, self.loop))
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check_timeouts)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._is_refused:
            return
        self._head_bytes += len(data)
        try:
            try:
                self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as offer:
                self._ignore_upgrade(memoryview(data)[offer.args[0] :])
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            is_too_large = isinstance(error.__context__, _HeadTooLargeError)
            self._refuse(HEAD_TOO_LARGE if is_too_large else NOT_HTTP)
        if self._head_bytes > MAX_HEAD_BYTES:
            self._refuse(HEAD_TOO_LARGE)

    def on_headers_complete(self) -> None:
        size = len(self.url)
        for name, value in self.headers:
            size += len(name) + len(value) + 4
        if size > MAX_HEAD_BYTES:
            raise _HeadTooLargeError
        self._head_bytes = self._seconds_waited = 0
        HttpToolsProtocol.on_headers_complete(self)  # Faster than `super()`.

    def on_body(self, body: bytes) -> None:
        self._head_bytes = self._seconds_waited = 0
        HttpToolsProtocol.on_body(self, body)

    def on_response_complete(self) -> None:
        """As uvicorn's, but `_check_timeouts` stands in for its timer after each request."""
        self.server_state.total_requests += 1
        if not self.transport.is_closing():
            self.flow.resume_reading()
            if self.pipeline:
                self._start_asgi_task(*self.pipeline.pop())

    def _should_upgrade(self) -> bool:
        """Keeps uvicorn from starting a request that offers an upgrade, until it is reparsed."""
        return True

    def _ignore_upgrade(self, rest: memoryview) -> None:
        """The parser skips the body after `Upgrade`, so parse the head again without it."""
        while True:
            version = self.parser.get_http_version().encode()
            lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
            lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            self.parser = httptools.HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn does.
            self.parser.feed_data(b"\r\n".join([*lines, b"", b""]))
            try:
                self.parser.feed_data(rest)
                return
            except httptools.HttpParserUpgrade as offer:  # A pipelined request has one too.
                rest = rest[offer.args[0] :]

    def _check_timeouts(self) -> None:
        """Runs once a second, which costs less than a timer for each request."""
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check_timeouts)
        if self.scope is not self._timed_scope or self._is_servers_turn():
            self._timed_scope, self._seconds_waited = self.scope, 0
            return
        self._seconds_waited += CHECK_SECONDS
        if self._is_answered():
            if self._seconds_waited >= self.timeout_keep_alive:
                self.transport.close()
        elif self._seconds_waited >= self._read_seconds:
            if self.scope is None:  # Nothing was asked, and a pool would misread an answer.
                self.transport.close()
                return
            detail = (
                f"The headers, or the next part of the body, took over {self._read_seconds:g} s "
                "to arrive. Send the request again, or raise PERCEPTRON_READ_SECONDS."
            )
            self._refuse(ServiceError("request_timeout", detail))

    def _is_servers_turn(self) -> bool:
        cycle = self.cycle
        if cycle is None or cycle.response_complete:
            return False
        return not cycle.more_body or self.flow.read_paused or cycle.waiting_for_100_continue

    def _is_answered(self) -> bool:
        """Whether the answer to the latest request has begun."""
        cycle = self.cycle
        return cycle is not None and cycle.scope is self.scope and cycle.response_started

    def _refuse(self, error: ServiceError) -> None:
        if self._is_refused:
            return
        self._is_refused = True
        cycle = self.cycle
        is_open = cycle is not None and not cycle.response_complete
        if self.pipeline or self._is_answered() or (is_open and cycle.response_started):
            self.transport.close()  # An error now would be taken for part of another answer.
            return
        if is_open:
            cycle.disconnected = True
            cycle.message_event.set()
        self.transport.write(self._error_answer(error))
        # Closing with bytes unread resets the connection, and the client would lose the answer.
        self.loop.call_later(LINGER_SECONDS, self.transport.close)

    def _error_answer(self, error: ServiceError) -> bytes:
        request_id = secrets.token_hex(8)
        fields = {"request_id": request_id, "status": error.status, "code": error.code}
        fields["client"] = self.client and self.client[0]
        logger.info("request refused", extra={"fields": fields})
        path = getattr(self, "url", b"").decode("latin-1")
        body = problem_json(error, path, request_id)
        headers = (
            f"content-type: {media_type_at(path)}\r\ncontent-length: {len(body)}\r\n"
            f"x-request-id: {request_id}\r\nconnection: close\r\n\r\n"
        )
        return STATUS_LINE[error.status] + headers.encode() + body


class _HeadTooLargeError(Exception):
    """Stops the parser from inside one of its callbacks."""


class _BufferedTransport:
    """Joins the writes of one event-loop turn.

    uvicorn writes an answer's head and body apart, which costs two system calls and two packets.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._call_soon = loop.call_soon
        self._buffer: list[bytes] = []
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._buffer:
            self._call_soon(self._flush)
        self._buffer.append(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        buffer, self._buffer = self._buffer, []
        if buffer and not self.is_closing():
            self._transport.write(b"".join(buffer))
