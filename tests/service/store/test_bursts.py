"""The SQLite connection that a burst of recorded decisions shares."""

import shutil
import sqlite3
from contextlib import closing, suppress

from service.errors import ServiceError
from service.store import Store
from service.store.decisions import Decided, Recording


def ids_in(file):
    with closing(sqlite3.connect(file)) as connection:
        return [id for (id,) in connection.execute("SELECT id FROM perceptron_decisions")]


def test_no_decision_is_written_to_a_file_that_was_replaced(tmp_path):
    file, moved, acknowledged = tmp_path / "store.db", tmp_path / "moved.db", []
    with Store(tmp_path) as store:

        def add(id):
            store.decisions.add([Recording("m", 1, 0.0, [Decided(id, 0, 0.5)])])
            acknowledged.append(id)

        add("before")
        shutil.copy(file.rename(moved), file)
        with suppress(ServiceError):
            add("after")
    assert ids_in(moved) == ["before"]
    assert ids_in(file) == acknowledged
