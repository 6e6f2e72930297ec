"""Servers that the tests of one process share. A test keeps to its own model, named by `name`."""

import csv
import secrets

import pytest

from tests.service.servers import IRIS, running


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One worker with the default settings."""
    with running(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="session")
def http(server):
    return server.client


@pytest.fixture
def name():
    """A model name that no other test uses."""
    return f"model-{secrets.token_hex(6)}"


@pytest.fixture(scope="session")
def iris_model(http):
    """The name of a model of `examples/iris.csv`, which no test may change."""
    answer = http.post("/train?model=iris&target=species", content=IRIS.read_bytes())
    assert answer.status_code == 201, answer.text
    return "iris"


@pytest.fixture(scope="session")
def iris_rows():
    """The example as a JSON body."""
    header, *rows = csv.reader(IRIS.read_text().splitlines())
    return {
        "feature_names": header[:4],
        "features": [[float(cell) for cell in row[:4]] for row in rows],
        "labels": [row[4] for row in rows],
    }
