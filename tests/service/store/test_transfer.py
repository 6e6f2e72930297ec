import os
import sqlite3

import pytest

from service.records import Candidate, Idempotency, Outcome
from service.store import Store, transfer
from service.store.transfer import Copied, backup, copy, restore
from tests.service.model_files import model_file
from tests.service.stores import filled, refused

ASKED = Idempotency("key", "request")


def populate(store):
    job, _ = store.jobs.create("train", "spam", ASKED)
    store.jobs.succeed(job.id, Outcome({}, Candidate(model_file(b"first"))))
    store.models.add("spam", model_file(os.urandom(300_000)))
    store.models.add("spam", model_file(b"third"), promote=False)
    store.models.set_alias("spam", "stable", 1)
    store.models.add("iris", model_file(b"iris"))
    store.models.add("gone", model_file())
    store.models.delete("gone")


def contents(store):
    models = store.models.page().items
    versions = [version for m in models for version in store.models.versions(m.name).items]
    return models, versions, [store.models.artifact(v.model, v.version) for v in versions]


@pytest.fixture
def folder_store(tmp_path):
    with Store(tmp_path / "folder") as store:
        yield store


def test_a_backup_restores_to_the_same_store(store, folder_store, tmp_path):
    populate(store)
    store.jobs.create("train", "unfinished")
    assert backup(store, tmp_path / "backup.db") == Copied(models=2, versions=4, damaged=[])
    restore(tmp_path / "backup.db", folder_store)
    assert contents(folder_store) == contents(store)
    assert folder_store.jobs.counts() == {"succeeded": 1}


def test_a_copy_keeps_used_numbers_and_keys(folder_store, store):
    populate(folder_store)
    copy(folder_store, store)
    assert contents(store) == contents(folder_store)
    assert store.models.add("gone", model_file()).version == 2
    assert store.jobs.earlier(ASKED).version == 1


def test_replacing_must_be_asked_for_and_reuses_no_number(store, tmp_path):
    populate(store)
    before = contents(store)
    backup(store, tmp_path / "backup.db")
    store.models.add("spam", model_file(b"fourth"))
    store.models.add("later", model_file())
    with refused("conflict", "already holds models"):
        restore(tmp_path / "backup.db", store)
    assert store.models.artifact("spam") == (4, b"fourth")
    restore(tmp_path / "backup.db", store, replace=True)
    assert contents(store) == before
    assert store.models.add("spam", model_file()).version == 5


def test_a_copy_is_of_one_moment_while_writes_go_on(store, folder_store, monkeypatch):
    populate(store)
    writes = [
        lambda: store.models.add("iris", model_file(b"during the second try")),
        lambda: store.models.delete("spam"),
    ]

    def read_one(source, query, read_one=transfer._read_one):
        # The first try reads iris, then finds that spam has gone.
        if query.compile().params.get("model_1") == ("spam" if len(writes) == 2 else "iris"):
            writes and writes.pop()()
        return read_one(source, query)

    monkeypatch.setattr(transfer, "_read_one", read_one)
    assert copy(store, folder_store) == Copied(models=1, versions=1, damaged=[])
    assert writes == []
    assert folder_store.models.artifact("iris") == (1, b"iris")


@pytest.mark.parametrize("fault", ["empty", "text", "cut", "foreign", "damaged"])
def test_a_bad_backup_replaces_nothing(folder_store, tmp_path, fault):
    populate(folder_store)
    before, file = contents(folder_store), tmp_path / "backup.db"
    backup(folder_store, file)
    whole = file.read_bytes()
    spoiled = {
        "text": b"a,b\n" * 99,
        "cut": whole[:-9000],
        "damaged": whole.replace(b"third", b"tried"),
    }
    file.write_bytes(spoiled.get(fault, b""))
    if fault == "foreign":
        sqlite3.connect(file).execute("CREATE TABLE notes (text)").connection.close()
    code, match = ("conflict", "spam/3") if fault == "damaged" else ("bad_request", "not a whole")
    with refused(code, match):
        restore(file, folder_store, replace=True)
    assert contents(folder_store) == before


def test_a_damaged_version_does_not_stop_a_backup(place, store, tmp_path):
    populate(store)
    place.execute("UPDATE perceptron_versions SET artifact = substr(artifact, 2) WHERE version = 3")
    assert backup(store, tmp_path / "backup.db") == Copied(2, 4, damaged=["spam/3"])


def test_a_backup_that_fails_keeps_the_one_before(folder_store, small_disk):
    populate(folder_store)
    file = small_disk / "backup.db"
    file.touch()
    for _ in range(2):
        backup(folder_store, file)
    before = file.read_bytes()
    folder_store.models.add("spam", model_file())
    with filled(small_disk, leave=200_000), refused("store_full"):
        backup(folder_store, file)
    assert [path.read_bytes() for path in small_disk.iterdir()] == [before]


def test_nothing_but_a_backup_is_written_over(folder_store, tmp_path):
    populate(folder_store)
    (tmp_path / "rows.csv").write_text("a,b")
    for name in ("folder/store.db", "folder", "rows.csv", "absent/backup.db"):
        with refused("bad_request"):
            backup(folder_store, tmp_path / name)
    assert (tmp_path / "rows.csv").read_text() == "a,b"
    with refused("bad_request"):
        copy(folder_store, folder_store, replace=True)
    assert folder_store.models.page().total == 2
