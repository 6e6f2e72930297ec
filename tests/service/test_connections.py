"""Connections to a real server: order, upgrade offers, limits, timeouts and hang-ups."""

import json
import shutil
import socket
import subprocess
import time
from http.client import HTTPResponse

import pytest

from service.connections import MAX_HEAD_BYTES
from tests.service.api.checks import SMALL, ok, train
from tests.service.servers import IRIS, running, wait_for

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n%s\r\n"


H2C = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
ROW = b"[5.1, 3.5, 1.4, 0.2]"
JAVA = """
import java.net.URI;
import java.net.http.*;

class Post {
    public static void main(String[] args) throws Exception {
        var body = HttpRequest.BodyPublishers.ofString(args[1]);
        var request = HttpRequest.newBuilder(URI.create(args[0])).POST(body).build();
        var text = HttpResponse.BodyHandlers.ofString();
        System.out.print(HttpClient.newHttpClient().send(request, text).body());
    }
}
"""


def connect(server):
    return socket.create_connection(("127.0.0.1", server.settings["port"]), timeout=60)


@pytest.fixture
def connection(server):
    with connect(server) as connection:
        yield connection


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """Short timeouts, and one child at a time."""
    with running(tmp_path_factory.mktemp("strict"), read_seconds=2, job_processes=1) as server:
        train(server.client, "default")
        yield server


def answer_on(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())


def head(model, body, more=b""):
    line = b"POST /predict?model=%s HTTP/1.1\r\nHost: localhost\r\n" % model.encode()
    return b"%sContent-Length: %d\r\n%s\r\n" % (line, len(body), more)


def test_a_prediction_comes_in_one_piece_once_its_body_was_asked_for(connection, iris_model):
    body = b"[5.1, 3.5, 1.4, 0.2]"
    connection.sendall(head(iris_model, body, b"Expect: 100-continue\r\n"))
    assert connection.recv(4096) == b"HTTP/1.1 100 Continue\r\n\r\n"
    connection.sendall(body)
    answer = connection.recv(4096)
    assert answer.startswith(b"HTTP/1.1 200")
    assert answer.endswith(b'["setosa"],"warnings":[]}')


def test_pipelined_answers_all_arrive_before_the_connection_closes(connection):
    connection.sendall(HEALTH % b"" * 3 + HEALTH % b"Connection: close\r\n")
    with connection.makefile("rb") as answers:
        assert answers.read().count(b'{"live":true}') == 4


def test_what_is_not_http_is_answered(connection):
    connection.sendall(b"hello\r\n\r\n")
    assert connection.recv(12) == b"HTTP/1.1 400"


@pytest.mark.parametrize("offer", [H2C, b"Connection: upgrade\r\nUpgrade: websocket\r\n"])
def test_an_upgrade_offer_is_ignored(connection, iris_model, offer):
    sized = head(iris_model, ROW, offer)
    chunked = sized.replace(b"Content-Length: 20", b"Transfer-Encoding: chunked")
    for pieces in ([sized + ROW], [sized, ROW], [chunked + b"14\r\n", ROW + b"\r\n0\r\n\r\n"]):
        for piece in pieces:
            connection.sendall(piece)
            time.sleep(0.02)
        assert answer_on(connection)[1]["predictions"] == ["setosa"]
    connection.sendall((sized + ROW) * 3 + HEALTH % b"Connection: close\r\n")
    with connection.makefile("rb") as answers:
        assert answers.read().count(b"setosa") == 3


def test_curl_offering_http2_can_train(server, name):
    url = f"{server.url}/train?model={name}&target=species"
    command = ["curl", "-s", "--noproxy", "*", "--http2", url, "-F", f"file=@{IRIS}"]
    assert json.loads(subprocess.check_output(command))["version"] == 1


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_javas_default_client_can_post(server, iris_model, tmp_path):
    (tmp_path / "Post.java").write_text(JAVA)
    command = ["java", tmp_path / "Post.java", f"{server.url}/predict?model={iris_model}", ROW]
    assert json.loads(subprocess.check_output(command))["predictions"] == ["setosa"]


def test_connect_opens_no_tunnel(connection):
    connection.sendall(b"CONNECT /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert answer_on(connection)[0] == 400


@pytest.mark.parametrize(
    "request_bytes",
    [
        HEALTH % (b"X-Long: %s\r\n" % (b"a" * MAX_HEAD_BYTES)),
        HEALTH % (b"X-A: b\r\n" * 10_000),
        b"GET /health?%s HTTP/1.1\r\n\r\n" % (b"a" * MAX_HEAD_BYTES),
        b"GET /health HTTP/1.1\r\nX-Endless: " + b"a" * 2**20,
        b"POST /predict HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX-A: " + b"a" * 2**20,
    ],
    ids=["one header", "many headers", "url", "unfinished", "trailer"],
)
def test_a_head_past_the_limit_is_refused(connection, request_bytes):
    connection.sendall(request_bytes)
    status, problem = answer_on(connection)
    assert (status, problem["code"]) == (431, "headers_too_large")


def test_the_limit_counts_neither_bodies_nor_earlier_requests(connection, iris_model):
    body, long = ROW + b" " * 200_000, b"X-Long: %s\r\n" % (b"a" * (MAX_HEAD_BYTES - 200))
    for _ in range(3):
        connection.sendall(head(iris_model, body, long) + body)
        assert answer_on(connection)[0] == 200


def test_silent_and_stalled_clients_time_out_and_idle_ones_stay(strict):
    silent, in_head, in_body, reused, idle = sockets = [connect(strict) for _ in range(5)]
    for connection in (reused, idle):
        connection.sendall(HEALTH % b"")
        assert answer_on(connection)[0] == 200
    in_head.sendall(b"GET /health HTTP/1.1\r\nHo")
    reused.sendall(b"GET /hea")
    in_body.sendall(head("default", ROW) + ROW[:5])
    assert silent.recv(1) == b""
    for connection in (in_head, in_body, reused):
        status, problem = answer_on(connection)
        assert (status, problem["code"]) == (408, "request_timeout")
        assert connection.recv(1) == b""
    idle.sendall(HEALTH % b"")
    assert answer_on(idle)[0] == 200
    for connection in sockets:
        connection.close()


def test_a_slow_body_that_keeps_coming_is_read(strict):
    body = b"[0, 0]" + b" " * 30
    with connect(strict) as connection:
        connection.sendall(head("default", body))
        for byte in body:
            time.sleep(0.1)
            connection.sendall(bytes([byte]))
        assert answer_on(connection)[1]["predictions"] == ["low"]


def test_queued_scoring_is_dropped_when_its_caller_hangs_up(strict):
    body = json.dumps(SMALL).encode()
    request = b"POST /evaluate HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)

    def statuses():
        return [line["status"] for line in strict.log_lines() if line.get("route") == "/evaluate"]

    children = strict.processes()[1:]
    for child in children:
        child.suspend()  # The first request waits for it, and the rest queue.
    try:
        callers = [connect(strict) for _ in range(4)]
        for caller in callers:
            caller.sendall(request)
        ok(strict.client.get("/ready"))
        for caller in callers:
            caller.close()
        wait_for(lambda: statuses() == [499] * 3)
    finally:
        for child in children:
            child.resume()
    ok(strict.client.post("/evaluate", json=SMALL))
    assert strict.processes()[1:] == children
