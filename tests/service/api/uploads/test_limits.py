"""Input past a limit is refused before it is held, and leaves nothing behind."""

import gzip
import socket

import numpy as np
import pyarrow as pa
import pytest

from service.uploads import Upload
from tests.service.api.checks import SMALL, npy, ok, refused, spooled_files, train
from tests.service.servers import running, wait_for

LIMIT = 4 * 2**20
MEMORY_CAP = 400 * 2**20
PATHS = ["/train", "/predict", "/evaluate", "/v2/models/default/infer", "/models/default/versions"]


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tight")
    with running(folder, max_bytes=LIMIT, job_memory=MEMORY_CAP) as server:
        train(server.client, "default", SMALL)
        yield server


@pytest.fixture(autouse=True)
def stays_well(tight):
    yield
    assert ok(tight.client.post("/predict", json={"features": [0, 0]}))["predictions"] == ["low"]
    assert tight.processes()[0].memory_info().rss < MEMORY_CAP
    wait_for(lambda: not spooled_files(tight))


def begin(server, path, header):
    """A connection on which only the head of a request has been sent."""
    connection = socket.create_connection(("127.0.0.1", server.settings["port"]), timeout=30)
    connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n".encode())
    return connection


@pytest.mark.parametrize("path", PATHS)
def test_a_declared_length_is_refused_before_the_body_comes(tight, path):
    with begin(tight, path, f"Content-Length: {10**12}") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("path", PATHS)
def test_a_chunked_body_is_refused_before_it_ends(tight, path):
    with begin(tight, path, "Transfer-Encoding: chunked") as connection:
        connection.sendall(b"%x\r\n%s\r\n" % (LIMIT + 1, b"1" * (LIMIT + 1)))
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_the_limit_names_its_setting(tight):
    for sent in ({"content": bytes(LIMIT + 1)}, {"files": {"file": bytes(2 * LIMIT)}}):
        answer = tight.client.post("/predict", **sent)
        assert "PERCEPTRON_MAX_BYTES" in refused(answer, 413, "too_many_bytes")


def test_a_forms_options_are_bounded(tight):
    sent = {"data": {"sheet": "x" * 2**21}, "files": {"file": b"1,2\n"}}
    refused(tight.client.post("/predict", **sent), 413, "too_many_bytes")


@pytest.mark.parametrize("path", PATHS[:4])
def test_the_limit_counts_unpacked_bytes(tight, path):
    gigabyte = gzip.compress(b"1,2\n" * 2**22) * 64
    answer = tight.client.post(path, content=gigabyte, headers={"Content-Encoding": "gzip"})
    refused(answer, 413, "too_many_bytes")


def test_compressed_arrow_is_held_to_the_limit(tight):
    batch = pa.record_batch({"c1": np.zeros(2**20), "c2": np.zeros(2**20)})
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        for _ in range(64):
            writer.write_batch(batch)
    refused(tight.client.post("/predict", content=sink.getvalue().to_pybytes()), 413)


def test_a_small_body_with_much_work_is_still_answered(tight):
    answer = ok(tight.client.post("/predict", content=npy(np.zeros((150_000, 2), np.int8))))
    assert answer["predictions"] == ["low"] * 150_000


@pytest.mark.parametrize("row", [b"[]", b"{}", b"[[[[[]]]]]", b"[1,null]", b'"a"'])
def test_json_of_very_many_values_is_not_parsed_on_the_event_loop(row):
    def light_format(rows):
        return Upload(b'{"features": [%s]}' % b",".join([row] * rows), None, {}).light_format()

    assert (light_format(1000), light_format(70_000)) == ("json", None)


def test_deep_nesting_is_refused(tight):
    body = b'{"features": %s%s}' % (b"[" * 50_000, b"]" * 50_000)
    refused(tight.client.post("/predict", content=body), 413, "too_deep")
    refused(tight.client.post("/v2/models/default/infer", content=body), 422)


@pytest.mark.parametrize(
    "file",
    [
        b"\x80\x04\x8e" + (2**36).to_bytes(8, "little") + b"x.",
        b"\x80\x04Nr\xff\xff\xff\x7f.",
        b"\x80\x04" + b"]" * 500_000 + b"a" * 499_999 + b".",
        gzip.compress(bytes(2**24)) * 64,
    ],
    ids=["huge bytes", "huge memo", "deep lists", "packed zeros"],
)
def test_model_files_that_ask_for_huge_memory_are_refused(tight, file):
    answer = tight.client.post("/models/default/versions", content=file)
    refused(answer, 422, "invalid_model_file")


def test_an_upload_that_is_broken_off_leaves_no_file(tight):
    with begin(tight, "/train", f"Content-Length: {LIMIT}") as connection:
        connection.sendall(bytes(LIMIT // 2))
        wait_for(lambda: spooled_files(tight))
    wait_for(lambda: any(line.get("status") == 499 for line in tight.log_lines()))


def test_a_killed_servers_upload_is_swept_up_by_the_next(tight):
    with begin(tight, "/train", f"Content-Length: {LIMIT}") as connection:
        connection.sendall(bytes(LIMIT // 2))
        wait_for(lambda: spooled_files(tight))
        tight.kill()
    assert spooled_files(tight)
    tight.start()
    wait_for(lambda: not spooled_files(tight), seconds=10)
