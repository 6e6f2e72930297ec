import asyncio
import gc
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import event

import model_core
from service import registry as module
from service.records import ModelFile
from service.registry import Registry
from service.store import Store
from tests.service.servers import wait_for
from tests.service.stores import refused


def file_of(tag):
    return ModelFile.of(model_core.train([[0], [1], [2], [3]], [tag, tag, tag + 1, tag + 1]))


def tag_of(loaded):
    return loaded.model.classes[0]


@pytest.fixture
def registry(place, monkeypatch):
    """With its watcher asleep, so that nothing can pass by waiting for it."""
    monkeypatch.setattr(module, "WATCH_SECONDS", 1e6)
    registry = Registry(place.open(), 2**30)
    yield registry
    registry.close()


@pytest.fixture
def other_host(place, monkeypatch):
    """A store whose writes leave this host's stamps alone."""
    store = place.open()
    monkeypatch.setattr(store.database.stamps, "renew", lambda names: None)
    return store


def test_a_loaded_model_needs_no_query_even_after_anothers_change(store, monkeypatch):
    monkeypatch.setattr(module, "WATCH_SECONDS", 1e6)
    registry = Registry(store, 2**30)
    store.models.add("spam", file_of(10))
    assert registry.cached("spam") is None
    loaded = asyncio.run(registry.get("spam"))
    store.models.add("iris", file_of(20))
    event.listen(store.database.backend.engine, "engine_connect", lambda _: pytest.fail("a query"))
    assert (loaded.name, loaded.version, tag_of(loaded)) == ("spam", 1, 10)
    assert registry.cached("spam") is registry.load("spam") is loaded
    registry.close()


def test_every_write_on_this_host_shows_at_once(registry, store):
    store.models.add("spam", file_of(10))
    assert tag_of(registry.load("spam")) == 10
    store.models.add("spam", file_of(20))
    assert tag_of(registry.load("spam")) == tag_of(registry.load("spam", 2)) == 20
    store.models.set_alias("spam", "live", 1)
    assert tag_of(registry.load("spam")) == 10
    store.models.delete_version("spam", 2)
    with refused("version_not_found"):
        registry.load("spam", 2)
    store.models.delete("spam")
    with refused("model_not_found"):
        registry.load("spam")


def test_a_write_during_a_lookup_is_not_missed(registry, store, monkeypatch):
    store.models.add("spam", file_of(10))

    def overtaken(*arguments, open=module._open):
        monkeypatch.setattr(module, "_open", open)
        store.models.add("spam", file_of(20))
        return open(*arguments)

    monkeypatch.setattr(module, "_open", overtaken)
    assert [registry.load("spam").version for _ in range(2)] == [1, 2]


def test_one_refresh_catches_up_with_another_host(registry, other_host):
    for name in ("spam", "iris", "kept"):
        other_host.models.add(name, file_of(10))
        kept = registry.load(name)
    other_host.models.add("spam", file_of(20))
    other_host.models.delete("iris")
    assert registry.cached("spam").version == 1
    registry.refresh()
    assert (tag_of(registry.cached("spam")), registry.cached("iris")) == (20, None)
    assert registry.cached("kept") is kept


def test_the_watcher_outlasts_the_stores_absence_but_not_its_registry(place, other_host, caplog):
    registry = Registry(place.open(), 2**30)
    other_host.models.add("spam", file_of(10))
    loaded = registry.load("spam")
    with place.away():
        wait_for(lambda: "Serving the loaded models only" in caplog.text)
        assert registry.load("spam") is loaded
    other_host.models.add("spam", file_of(20))
    wait_for(lambda: registry.load("spam").version == 2)
    watcher, registry = registry._watcher, None
    gc.collect()  # The tracebacks of the store's failures refer to it, from reference cycles.
    watcher.join(60)
    assert not watcher.is_alive()


def test_a_number_that_means_other_content_is_not_served_from_the_cache(tmp_path):
    stores = [Store(tmp_path / name) for name in ("first", "second")]
    for tag, store in enumerate(stores):
        store.models.add("spam", file_of(10 * tag))
    registry = Registry(stores[0], 2**30)
    assert tag_of(registry.load("spam", 1)) == 0
    shutil.rmtree(tmp_path / "first")
    shutil.move(tmp_path / "second", tmp_path / "first")
    registry.refresh()
    assert tag_of(registry.load("spam", 1)) == 10
    stores[0].models.delete("spam")
    assert registry.cached("spam", 1) is None
    registry.close()


def test_the_same_file_is_held_once_however_many_ask(registry, store):
    file = file_of(10)
    for name in "ab":
        store.models.add(name, file)
    with ThreadPoolExecutor(8) as threads:
        loaded = list(threads.map(registry.load, "abababab"))
    assert len({id(each.model) for each in loaded}) == 1


def test_the_least_recently_used_model_makes_room(store, monkeypatch):
    monkeypatch.setattr(module, "BYTES_PER_FILE_BYTE", 0)
    registry, tiny = Registry(store, 2 * module.BASE_BYTES), Registry(store, 0)
    for tag, name in enumerate("abc"):
        store.models.add(name, file_of(tag))
    for name in "abac":
        registry.load(name), tiny.load(name)
    assert [name for name in "abc" if registry.cached(name)] == ["a", "c"]
    assert [name for name in "abc" if tiny.cached(name)] == ["c"]
    assert tag_of(registry.load("b")) == 1
    registry.close(), tiny.close()


@pytest.mark.parametrize("columns, classes, epochs", [(2, 2, None), (300, 2, None), (10, 40, 500)])
def test_the_estimate_of_a_models_memory_is_not_too_low(columns, classes, epochs):
    rows = np.random.default_rng(0).normal(size=(400, columns))
    artifact = ModelFile.of(
        model_core.train(rows, np.arange(400) % classes, epochs=epochs)
    ).artifact
    module._open("warm-up", None, artifact).model.predict(rows[:1])
    tracemalloc.start()
    entry = module._open("measured", None, artifact)
    entry.model.predict(rows[:1])
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held <= entry.size


def test_a_file_that_cannot_be_opened_fails_alone(registry, store):
    whole = file_of(10)
    store.models.add("spam", whole)
    registry.load("spam")
    store.models.add("spam", replace(whole, artifact=whole.artifact[:-20]))
    registry.refresh()
    with refused("unreadable_model", "Version 2 of 'spam' cannot be opened"):
        registry.load("spam")
    assert tag_of(registry.load("spam", 1)) == 10
