import pytest
from sqlalchemy import event

from service.audit import Origin
from service.store import Store
from service.store.transfer import backup, restore
from tests.service.model_files import model_file
from tests.service.stores import refused


def moves(store, name="spam"):
    return [
        (each.action, each.version, each.alias, each.previous_version)
        for each in store.history.page(name).items
    ]


def test_every_change_is_listed_and_outlives_the_model(store):
    models = store.models
    models.add("spam", model_file(), Origin("request-1", "Any \0 text ’"))
    models.add("spam", model_file())
    models.add("other", model_file())
    models.add("spam", model_file(), promote=False)
    models.set_alias("spam", "canary", 3)
    models.set_alias("spam", "live", 1)
    models.delete_alias("spam", "canary")
    models.delete_version("spam", 3)
    with refused("conflict"):
        models.delete_version("spam", 1)
    models.delete("spam")
    assert moves(store) == [
        ("delete_model", None, "live", 1),
        ("delete_version", 3, None, None),
        ("delete_alias", None, "canary", 3),
        ("set_alias", 1, "live", 2),
        ("set_alias", 3, "canary", None),
        ("import", 3, None, None),
        ("import", 2, "live", 1),
        ("import", 1, "live", None),
    ]
    page = store.history.page("spam", limit=5, offset=7)
    [first] = page.items
    assert (page.total, first.request_id, first.note) == (8, "request-1", "Any \0 text ’")
    for unknown in ("ham", "\0"):
        with refused("model_not_found"):
            store.history.page(unknown)


def test_a_change_whose_event_cannot_be_written_is_not_made(store):
    store.models.add("spam", model_file())

    @event.listens_for(store.database.backend.engine, "before_cursor_execute")
    def fail(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO perceptron_events"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.models.add("spam", model_file())
    with pytest.raises(KeyboardInterrupt):
        store.models.delete("spam")
    assert store.models.get("spam").latest_version == 1


def test_a_backup_holds_the_history_and_a_restore_erases_none(store, tmp_path):
    store.models.add("spam", model_file(), Origin("request-1", "The first"))
    backup(store, tmp_path / "backup")
    with Store(tmp_path / "empty") as empty:
        restore(tmp_path / "backup", empty)
        assert empty.history.page("spam") == store.history.page("spam")
    store.models.add("spam", model_file())
    before = moves(store)
    restore(tmp_path / "backup", store, replace=True)
    assert moves(store) == [("restore", 1, "live", 2), *before]
