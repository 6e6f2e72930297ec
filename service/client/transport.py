"""Small plain-HTTP requests in one write, with answers parsed by httptools: httpcore is slow."""

import socket
import time
from contextlib import suppress

import httptools
import httpx

MAX_BYTES = 2**15
"""Of a body. The socket's buffer takes this much, so an early refusal cannot block the sending."""
IDLE_SECONDS = 5


class QuickTransport(httpx.HTTPTransport):
    """For one host that is reached with no TLS and no proxy. Other requests go to httpcore."""

    def __init__(self) -> None:
        super().__init__(verify=False)
        self._idle: list[tuple[socket.socket, float]] = []

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        lines = [b"%s: %s" % header for header in request.headers.raw]
        is_small = isinstance(request.stream, httpx.ByteStream) and len(request.content) < MAX_BYTES
        if not is_small or not b"".join(lines).decode("latin-1").isprintable():
            return super().handle_request(request)
        start = b"%s %s HTTP/1.1" % (request.method.encode(), request.url.raw_path)
        timeouts = request.extensions["timeout"]
        connection = self._reused() or _connect(request.url, timeouts["connect"])
        try:
            connection.settimeout(timeouts["read"])
            connection.sendall(b"\r\n".join([start, *lines, b"", request.content]))
            answer = _Answer(connection)
        except BaseException as error:
            connection.close()
            if not isinstance(error, OSError | httptools.HttpParserError):
                raise
            kind = httpx.ReadTimeout if isinstance(error, TimeoutError) else httpx.ReadError
            raise kind(str(error)) from error
        if answer.keeps_alive:
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()
        body = httpx.ByteStream(b"".join(answer.chunks))
        return httpx.Response(answer.status, headers=answer.headers, stream=body)

    def close(self) -> None:
        while connection := self._reused():
            connection.close()
        super().close()

    def _reused(self) -> socket.socket | None:
        """The newest idle connection that the server has not closed."""
        while True:
            try:
                connection, since = self._idle.pop()  # Atomic, so threads need no lock.
            except IndexError:
                return None
            connection.settimeout(0)
            with suppress(OSError):
                try:
                    connection.recv(1)
                except BlockingIOError:
                    if time.monotonic() < since + IDLE_SECONDS:
                        return connection
            connection.close()


class _Answer:
    """Reads one answer. The parser calls the `on_` methods."""

    def __init__(self, connection: socket.socket) -> None:
        self.status, self.keeps_alive, self._is_whole = 0, False, False
        self.headers: list[tuple[bytes, bytes]] = []
        self.chunks: list[bytes] = []
        self.on_message_begin, self.on_body = self.headers.clear, self.chunks.append
        self._parser = httptools.HttpResponseParser(self)
        while not self._is_whole and (data := connection.recv(2**16)):
            self._parser.feed_data(data)
        del self._parser  # A reference cycle would wait for the garbage collector.
        if not self._is_whole:  # Only a body of no stated length ends with the connection.
            names = {name.lower() for name, _ in self.headers}
            if self.status < 200 or names & {b"content-length", b"transfer-encoding"}:
                raise ConnectionError("the server closed the connection")

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name, value))

    def on_headers_complete(self) -> None:
        self.status = self._parser.get_status_code()

    def on_message_complete(self) -> None:
        if self.status >= 200:  # Not an interim answer, such as 103.
            self._is_whole, self.keeps_alive = True, self._parser.should_keep_alive()


def _connect(url: httpx.URL, seconds: float | None) -> socket.socket:
    try:
        connection = socket.create_connection((url.host, url.port or 80), seconds)
    except OSError as error:
        raise httpx.ConnectError(str(error)) from error
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection
