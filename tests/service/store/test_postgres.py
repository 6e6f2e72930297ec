"""URLs as libpq reads them, schemas, and failovers."""

import tempfile
from urllib.parse import quote

import pytest

from service.store import Store
from service.store.transfer import copy
from tests.service.model_files import model_file
from tests.service.servers import free_port, wait_for
from tests.service.stores import PASSWORD, refused, running_cluster


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.fixture(scope="module")
def second():
    with running_cluster() as cluster:
        yield cluster


def set_read_only(cluster, value):
    cluster.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
    cluster.execute("SELECT pg_reload_conf()")
    wait_for(lambda: cluster.execute("SHOW transaction_read_only").fetchone() == (value,))


@pytest.mark.parametrize(
    "place",
    [
        "127.0.0.1:{closed},127.0.0.1:{port}/{database}",
        "{socket}:{port}/{database}",
        "/{database}?host={socket}&port={port}",
    ],
)
def test_several_hosts_and_sockets(postgres, place):
    url, socket = postgres.new_database(), quote(str(postgres.folder), safe="")
    parts = {"closed": free_port(), "port": postgres.port, "database": url.rpartition("/")[2]}
    with Store(f"postgres://tester:{PASSWORD}@" + place.format(socket=socket, **parts)) as store:
        store.models.add("spam", model_file())
    with Store(url) as store:
        assert store.models.artifact("spam") == (1, b"weights")


def test_two_schemas_are_two_stores(postgres):
    url = postgres.new_database()
    with (
        Store(f"{url}?options=-csearch_path=a") as a,
        Store(f"{url}?options=-c%20search_path%3Db") as b,
    ):
        with a.database.backend.engine.begin() as connection:
            connection.exec_driver_sql("CREATE SCHEMA a; CREATE SCHEMA b")
        a.models.add("spam", model_file())
        assert b.models.page().total == 0
        assert a.spool_folder().parent != b.spool_folder().parent
        with a.database.write():
            assert copy(a, b).versions == 1
        with refused("bad_request", "onto itself"):
            copy(a, a)


def test_writes_follow_a_failover(postgres, second):
    url = postgres.new_database()
    database = url.rpartition("/")[2]
    second.execute(f"CREATE DATABASE {database}")
    with Store(url.replace("@", f"@127.0.0.1:{second.port},")) as store, Store(url) as successor:
        store.models.add("spam", model_file(b"before"))
        with Store(second.url(database)) as demoted:
            copy(demoted, successor)
            set_read_only(second, "on")
            assert store.models.add("spam", model_file(b"after")).version == 2
            assert successor.models.artifact("spam") == (2, b"after")
            for _ in range(2):  # A standby that is named alone can still be read.
                assert demoted.models.artifact("spam") == (1, b"before")
