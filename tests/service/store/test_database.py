import os
import shutil
import subprocess
import sys
import traceback
from contextlib import ExitStack

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from service.audit import UNKNOWN
from service.errors import ServiceError
from service.records import Candidate
from service.store import Store, backends, migrations
from service.store.tables import REVISION, REVISION_TABLE, metadata
from service.store.versions import add_version
from tests.service.model_files import model_file
from tests.service.servers import free_port
from tests.service.stores import PASSWORD, filled, refused

OPEN_ON_CUE = """
import sys
from service.store import Store
store = Store(sys.argv[1])
print("waiting", flush=True)
input()
store.check()
print("alembic" in sys.modules)
"""


def open_together(location, count, temp):
    """Whether each of `count` processes that opened the store at once imported Alembic."""
    command, env = [sys.executable, "-c", OPEN_ON_CUE, location], os.environ | {"TMPDIR": str(temp)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(command, env=env, **pipes) for _ in range(count)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    answers = [process.communicate()[0].strip() for process in processes]
    assert [process.returncode for process in processes] == [0] * count
    return answers


def make_outdated(place):
    """A store from before the first migration."""
    if not place.cluster:
        os.mkdir(place.location)
    place.execute(f"CREATE TABLE {REVISION_TABLE} (version_num VARCHAR(32) PRIMARY KEY)")


def test_the_migrations_make_the_tables_that_a_new_store_gets(place):
    assert ScriptDirectory(migrations.__path__[0]).get_current_head() == REVISION
    make_outdated(place)
    with place.open().database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": REVISION_TABLE})
        assert compare_metadata(context, metadata) == []


@pytest.mark.parametrize("is_outdated", [False, True])
def test_replicas_start_together_and_only_one_loads_alembic(place, tmp_path, is_outdated):
    if is_outdated:
        make_outdated(place)
    assert open_together(place.location, 3, tmp_path).count("True") == is_outdated
    assert place.execute("SELECT * FROM perceptron_state") == [("",)]
    assert place.execute(f"SELECT * FROM {REVISION_TABLE}") == [(REVISION,)]


def test_a_migration_that_fails_leaves_nothing(place, monkeypatch):
    def upgrade_then_fail(connection, upgrade=migrations.upgrade):
        upgrade(connection)
        raise KeyboardInterrupt

    make_outdated(place)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migrations, "upgrade", upgrade_then_fail)
        place.open().check()
    assert place.execute(f"SELECT * FROM {REVISION_TABLE}") == []
    assert place.open().models.add("spam", model_file()).version == 1


def test_a_store_that_is_only_to_be_read_is_not_made(place):
    for _ in range(2):
        with refused("store_unavailable", "there is no store"):
            place.open(create=False).check()


def test_a_newer_releases_store_is_refused_also_by_who_has_it_open(place, store):
    store.models.add("spam", model_file())
    place.execute(f"UPDATE {REVISION_TABLE} SET version_num = '9999'")
    for use in (place.open().models.page, store.check, lambda: store.models.delete("spam")):
        with refused("store_too_new", "newer release"):
            use()
    assert len(place.execute("SELECT version FROM perceptron_versions")) == 1


@pytest.mark.parametrize("fault", ["away", "locked"])
def test_a_store_that_cannot_be_used_says_so_and_recovers(place, fault, monkeypatch):
    monkeypatch.setattr(backends, "LOCK_SECONDS", 0.2)
    store = place.open()
    store.models.add("spam", model_file())
    with getattr(place, fault)():
        for use in (store.models.page, lambda: store.models.add("spam", model_file())):
            with refused("store_unavailable") as caught:
                use()
            assert (caught.value.status, caught.value.retry_after) == (503, 2)
    assert store.models.add("spam", model_file()).version == 2


@pytest.mark.parametrize("place", ["postgresql"], indirect=True)
def test_a_paused_database_is_given_up_on(place, postgres, monkeypatch):
    monkeypatch.setattr("service.store.postgres.SILENCE_SECONDS", 1)
    with Store(place.location) as store:
        given_up = refused("store_unavailable", "has not answered")
        with given_up, ExitStack() as pause, store.database.write() as connection:
            add_version(connection, "spam", Candidate(model_file()), "import", UNKNOWN)
            pause.enter_context(postgres.paused())
            add_version(connection, "spam", Candidate(model_file()), "import", UNKNOWN)
        assert store.models.add("spam", model_file()).version == 1
        with postgres.paused(), refused("store_unavailable"):
            store.check()
        store.check()


def test_a_full_disk_saves_nothing_and_recovers(small_disk):
    with Store(small_disk / "store") as store:
        store.models.add("spam", model_file())
        for leave in (0, 2**19):
            with filled(small_disk, leave), Store(small_disk / "store") as started_since:
                with refused("store_full") as caught:
                    store.models.add("spam", model_file(os.urandom(2**20)))
                assert caught.value.status == 507
                assert started_since.models.artifact("spam") == (1, b"weights")
        assert store.models.add("spam", model_file(os.urandom(2**20))).version == 2


@pytest.mark.parametrize("place", ["postgresql"], indirect=True)
def test_a_full_postgresql_disk_saves_nothing_and_recovers(place, postgres, small_disk):
    postgres.hand_over(small_disk)
    postgres.execute(f"CREATE TABLESPACE small LOCATION '{small_disk}'")
    url = place.location
    with Store(f"{url}?options=-c%20default_tablespace%3Dsmall") as store:
        store.models.add("spam", model_file())
        with filled(small_disk), refused("store_full"):
            store.models.add("spam", model_file(os.urandom(2**20)))
        assert store.models.add("spam", model_file(os.urandom(2**20))).version == 2
    postgres.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
    postgres.execute("DROP TABLESPACE small")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://tester:{password}@127.0.0.1:{closed}/db",
        "postgresql://tester@127.0.0.1:{closed}/db?password={password}",
        "postgresql://nobody:{password}@127.0.0.1:{open}/postgres",
        "postgresql://tester:{password}@127.0.0.1:{open}/absent",
        "postgresql://tester:p@{password}@127.0.0.1:{closed}/db",
        "postgresql://tester:p@/{password}@127.0.0.1:{closed}/db",
        "postgresql://tester:{password}",
        "postgresql://tester:%{password}@127.0.0.1:{closed}/db",
        "postgresql://tester:p/{password}@127.0.0.1:{closed}/db",
        "postgresql:/tester:{password}@127.0.0.1:{closed}/db",
        "mysql://tester:{password}@127.0.0.1:{closed}/db",
        "host=127.0.0.1 password={password}",
    ],
)
def test_no_message_holds_the_password(postgres, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    location = url.format(password=PASSWORD, closed=free_port(), open=postgres.port)
    with pytest.raises(ServiceError) as caught, Store(location) as store:
        assert PASSWORD not in str(store)
        store.check()
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    assert list(tmp_path.iterdir()) == []


def test_any_folder_name_will_do(tmp_path):
    folder = tmp_path / "new" / "100% ünïcode?mode=ro#"
    with Store(folder) as store:
        assert not folder.exists()
        store.models.add("spam", model_file())
    assert (folder / "store.db").stat().st_size > 0


def test_what_is_no_store_is_left_alone(tmp_path):
    (tmp_path / "store.db").write_text("someone's notes, " * 100)
    for location in (tmp_path, tmp_path / "store.db"):
        with refused("store_unavailable"), Store(location) as store:
            store.check()
    assert (tmp_path / "store.db").read_text() == "someone's notes, " * 100


def test_the_hosts_shared_files_come_back_after_a_cleaning(store):
    folder = store.spool_folder()
    assert folder.stat().st_mode & 0o077 == 0
    shutil.rmtree(folder.parent)
    assert store.spool_folder().is_dir()
    assert store.jobs.get(store.jobs.create("train", "spam")[0].id).status == "queued"
    store.close()
    assert [path.name for path in folder.parent.iterdir()] == ["stamps"]
