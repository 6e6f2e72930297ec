"""What is written to a connection arrives whole and in order."""

import socket

import pytest

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n%s\r\n"


@pytest.fixture
def connection(server):
    with socket.create_connection(("127.0.0.1", server.settings["port"]), timeout=30) as connection:
        yield connection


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
