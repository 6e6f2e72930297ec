import pytest

from service.client import Client


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url, trust_env=False) as client:
        yield client
