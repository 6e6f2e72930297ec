"""The client's own transport, against the standard library's server."""

import gzip
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from service.client import ApiError, Client, NoAnswerError
from service.client.transport import MAX_BYTES, QuickTransport


class Echo(BaseHTTPRequestHandler):
    """Answers with the body that it was sent, in the manner that the path names."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.callers.append((self.client_address, self.path))
        manner = self.path.split("/")[1]
        if manner == "silent":
            self.rfile.read()
            return
        head, sent = {
            "chunked": ("Transfer-Encoding: chunked", b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)),
            "gzip": ("Content-Encoding: gzip", gzip.compress(body)),
            "cut": (f"Content-Length: {len(body) + 1}", body),
        }.get(manner, (f"Content-Length: {len(body)}", body))
        if manner == "hinted":
            self.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n")
        self.wfile.write(f"HTTP/1.1 200 OK\r\n{head}\r\n\r\n".encode() + sent)
        self.close_connection = manner in ("gzip", "cut", "closing")


class Server(ThreadingHTTPServer):
    def close_request(self, request):
        super().close_request(request)
        self.closed.set()


@pytest.fixture
def echo():
    with Server(("127.0.0.1", 0), Echo) as server:
        server.callers, server.closed = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def http(echo):
    with httpx.Client(base_url=echo.url, transport=QuickTransport(), timeout=60) as client:
        yield client


@pytest.mark.parametrize("manner", ["plain", "chunked", "gzip", "hinted"])
@pytest.mark.parametrize("size", [1, MAX_BYTES - 1, MAX_BYTES])
def test_every_framing_of_an_answer_is_read(http, manner, size):
    for body in (b"a" * size, b"b" * size):
        assert http.post(f"/{manner}", content=body).content == body


def test_a_connection_is_reused_until_the_server_closes_it(http, echo):
    for manner in ("plain", "closing"):
        http.post(f"/{manner}", content=b"1")
    assert echo.closed.wait(60)
    assert http.post("/plain", content=b"2").content == b"2"
    first, second, third = (address for address, _ in echo.callers)
    assert first == second != third


def test_threads_get_their_own_answers(http):
    bodies = [b"%d" % number for number in range(200)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda sent: http.post("/", content=sent).content, bodies)) == bodies


def test_a_line_break_in_a_header_is_never_sent(http, echo):
    with pytest.raises(httpx.LocalProtocolError):
        http.post("/", content=b"1", headers={"Idempotency-Key": "a\r\nb: c"})
    assert not echo.callers


@pytest.mark.parametrize(("manner", "timeout", "tries"), [("cut", 60, 2), ("silent", 0.2, 1)])
def test_a_cut_answer_is_asked_for_again_but_not_a_late_one(echo, manner, timeout, tries):
    client = Client(f"{echo.url}/{manner}", timeout=timeout, retries=1, trust_env=False)
    with client, pytest.raises(NoAnswerError) as caught:
        client.predict([[1]])
    assert caught.value.code == "no_answer"
    assert len(echo.callers[1:]) == tries - 1


def test_a_proxy_in_the_environment_is_used(echo, monkeypatch):
    monkeypatch.setenv("http_proxy", echo.url)
    monkeypatch.setenv("no_proxy", "")
    with Client(echo.url) as client, suppress(ApiError):  # An echo is no prediction.
        client.predict([[1]])
    assert [path for _, path in echo.callers] == [f"{echo.url}/predict"]
