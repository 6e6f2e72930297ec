"""Long cells, names and headers cost a real server little processor time."""

import csv
import io
import random

import pytest

from tests.service.api.checks import SMALL, ok, train

LENGTH = 50_000
MOST_SECONDS = 2
"""Of processor time, which load does not add to. Backtracking at this length takes a minute."""
UNITS = ["1", "0", " ", "1,", "1.", "a", "a_", "-", "'", '"', "(", "$", "é", ";q=", "for=", "a=&"]


def long_texts(seed, count):
    rng = random.Random(seed)
    yield "-" + "1" * LENGTH + "x"
    for unit in rng.sample(UNITS, count):
        yield rng.choice("-+=1a") + unit * (LENGTH // len(unit)) + rng.choice("x!1")


def as_csv(rows):
    file = io.StringIO()
    csv.writer(file).writerows(rows)
    return file.getvalue().encode()


@pytest.fixture
def post(server, name):
    """Sends a request, and checks what the server and its children spent on it."""

    def spent():
        return {process.pid: sum(process.cpu_times()[:2]) for process in server.processes()}

    def post(path, **request):
        before = spent()
        answer = server.client.post(path, **request)
        used = sum(now - before.get(pid, now) for pid, now in spent().items())
        assert answer.status_code < 500, answer.text
        assert used < MOST_SECONDS
        return answer

    train(server.client, name, SMALL | {"feature_names": ["a", "b"]})
    ok(server.client.post("/inspect", content=b"a,b\n1,x\n"))  # A child's imports do not count.
    return post


def test_long_cells(post, name):
    for text in long_texts(1, len(UNITS)):
        body = {"model": name, "id_column": "id", "features": {"id": text, "a": 0, "b": 0}}
        assert b",low" in post("/predict", json=body, headers={"Accept": "text/csv"}).content
        post("/predict", json={"model": name, "features": {"a": text, "b": 0}})
        post("/inspect", content=as_csv([["a", "b"], [text, 1], [2, text], [3, 4]]))


def test_long_names(post, name):
    for text in long_texts(2, 8):
        post("/inspect", content=as_csv([[text, "b"], [1, 1], [2, 5], [3, 4]]))
        post("/predict", json={"model": name, "features": {text: 0, "b": 0}})
        assert post("/predict", json={text: 1, "features": [0, 0]}).status_code == 422
        assert post("/predict", json={"model": text, "features": [0, 0]}).status_code >= 400


@pytest.mark.parametrize(
    ("header", "start"),
    [
        ("Accept", "text/csv;"),
        ("Content-Type", "text/csv; charset"),
        ("Content-Type", "multipart/form-data; boundary="),
        ("Content-Encoding", ""),
        ("Forwarded", "for="),
        ("X-Forwarded-For", ""),
        ("Host", ""),
        ("Origin", "http://"),
        ("X-Request-ID", ""),
    ],
)
def test_long_headers(post, name, header, start):
    for text in long_texts(3, len(UNITS)):
        value = (start + text).encode("latin-1")
        post(f"/predict?model={name}", content=b"a,b\n0,0\n", headers={header: value})
