"""When a call is sent again, against a scripted server."""

import time
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import pytest

from service.client import ApiError, Client, ClientError, NoAnswerError, connection
from tests.service.servers import IRIS

PREDICTED = {"model": "m", "version": 1, "predictions": ["a"], "warnings": []}
CALLS = {
    "predict": lambda client: client.predict([1]),
    "list": lambda client: client.models.list(),
    "train": lambda client: client.train(IRIS, target="species"),
    "upload": lambda client: client.models.upload("m", b"file"),
    "promote": lambda client: client.models.promote("m", 1),
    "delete": lambda client: client.models.delete("m"),
}
SAFE = {"predict", "list", "train"}


def problem(status, code, retry_after=None):
    body = {"code": code, "detail": "Why.", "request_id": "1"}
    headers = {"Retry-After": retry_after} if retry_after else {}
    return httpx.Response(status, json=body, headers=headers)


def scripted(*answers):
    """A client whose server gives these answers, the last one for ever; and what it was sent."""
    sent = []

    def answer(request):
        sent.append(request)
        found = answers[min(len(sent), len(answers)) - 1]
        if isinstance(found, Exception):
            raise found
        return found

    return Client("http://user:secret@localhost", transport=httpx.MockTransport(answer)), sent


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=taken.append, time=time.time))
    return taken


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("answer", "retried"),
    [
        (httpx.ConnectError("refused"), set(CALLS)),
        (problem(429, "busy", "2"), set(CALLS)),
        (httpx.ReadError("reset"), SAFE),
        (httpx.Response(502, text="<h1>Bad Gateway</h1>"), SAFE),
        (problem(503, "shutting_down", "1"), SAFE),
        (httpx.ReadTimeout(""), set()),
        (problem(503, "unreadable_model"), set()),
        (problem(500, "internal_error"), set()),
        (problem(422, "invalid_rows"), set()),
        (problem(429, "busy", "3600"), set()),
        (httpx.Response(200, text="<h1>Sign in</h1>"), set()),
        (httpx.Response(308, headers={"Location": "https://localhost/"}), set()),
    ],
)
def test_only_safe_calls_are_repeated(call, answer, retried):
    client, sent = scripted(answer)
    with pytest.raises(ClientError) as caught:
        CALLS[call](client)
    assert len(sent) == (4 if call in retried else 1)
    assert type(caught.value) is (NoAnswerError if isinstance(answer, Exception) else ApiError)
    assert "secret" not in f"{caught.value} {client!r}"


def test_retry_after_is_honoured_as_seconds_and_as_a_date(pauses):
    date = formatdate(time.time() + 50, usegmt=True)
    busy = problem(429, "busy", "7"), problem(429, "busy", date)
    client, _ = scripted(*busy, httpx.Response(200, json=PREDICTED))
    assert client.predict([1]).predictions == ["a"]
    assert pauses == [7, pytest.approx(45, abs=5)]


def test_a_repeated_training_has_the_same_key_and_the_whole_file(tmp_path):
    file = tmp_path / "rows.csv"
    file.write_bytes(IRIS.read_bytes() * 1000)
    client, sent = scripted(httpx.ReadError("reset"))
    for _ in range(2):
        with pytest.raises(NoAnswerError):
            client.train(file, target="species")
    keys = [request.headers["Idempotency-Key"] for request in sent]
    assert keys == [keys[0]] * 4 + [keys[4]] * 4
    assert keys[0] != keys[4]
    assert {request.content for request in sent} == {file.read_bytes()}


@pytest.mark.parametrize("url", ["localhost:8000", "", "ftp://localhost", "http://", "http://a:b"])
def test_an_address_that_is_no_url(url):
    with pytest.raises(ClientError, match="such as http://localhost:8000"):
        Client(url)


def test_an_answer_of_another_release_names_that_cause():
    newer = PREDICTED | {"warnings": [{"code": "not_yet_invented", "message": "New."}]}
    client, _ = scripted(httpx.Response(200, json=newer))
    with pytest.raises(ApiError, match="same release"):
        client.predict([1])


def test_a_broken_key_is_not_quoted():
    with pytest.raises(ClientError, match=r"^The API key holds a line break"):
        Client(api_key="sec\nret")


def test_each_call_has_its_own_query_beside_the_settings():
    sent = []

    def answer(request):
        sent.append((str(request.url), request.headers["x-team"]))
        return httpx.Response(200, json=PREDICTED)

    settings = {"params": {"via": "a"}, "headers": {"X-Team": "b"}}
    client = Client("http://localhost/ml", transport=httpx.MockTransport(answer), **settings)
    names = ["one", "two", "one"]
    for name in names:
        client.predict([1], model=name)
    assert sent == [(f"http://localhost/ml/predict?via=a&model={name}", "b") for name in names]
