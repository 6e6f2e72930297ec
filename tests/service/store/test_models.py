import hashlib
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import event

from model_core.errors import InputError
from service.errors import ServiceError
from tests.service.model_files import model_file
from tests.service.stores import refused


def test_a_version_comes_back_as_it_was_stored(place):
    artifact = bytes(range(256)) * 1000
    added = place.open().models.add("spam", model_file(artifact, accuracy=0.75))
    models = place.open().models
    assert models.artifact("spam") == (1, artifact)
    assert models.version("spam", 1) == models.version("spam", "1")
    assert dict(models.version("spam", 1)).items() <= dict(added).items()
    assert (added.version, added.aliases, added.size) == (1, ["live"], 256_000)
    assert added.sha256 == hashlib.sha256(artifact).hexdigest()
    assert added.metrics.accuracy == 0.75
    assert [type(label) for label in added.classes] == [bool, bool]


def test_promoting_and_rolling_back(store):
    models = store.models
    models.add("spam", model_file(b"first"))
    models.add("spam", model_file(b"second"), promote=False)
    assert models.artifact("spam") == (1, b"first")
    models.set_alias("spam", "canary", 2)
    assert models.set_alias("spam", "live", "canary").aliases == ["canary", "live"]
    assert models.artifact("spam") == (2, b"second")
    models.set_alias("spam", "live", 1)
    assert models.get("spam").aliases == {"canary": 2, "live": 1}


def test_what_is_in_use_cannot_be_removed(store):
    store.models.add("spam", model_file())
    with refused("conflict", "in use as live"):
        store.models.delete_version("spam", 1)
    with refused("conflict", "`live` cannot be removed"):
        store.models.delete_alias("spam", "live")
    assert store.models.version("spam").version == 1


def test_a_number_is_never_given_twice(store):
    models = store.models
    models.add("spam", model_file())
    models.add("spam", model_file(), promote=False)
    models.delete_version("spam", 2)
    assert models.add("spam", model_file()).version == 3
    models.delete("spam")
    assert models.page().total == 0
    assert models.add("spam", model_file()).version == 4
    assert models.add("Spam", model_file()).version == 1


def test_what_is_missing_says_what_there_is(store):
    with refused("model_not_found", "Train one first"):
        store.models.version("default")
    store.models.add("spam", model_file(), promote=False)
    with refused("model_not_found", "The models are: spam"):
        store.models.version("default")
    with refused("version_not_found", "promoted to `live`.* latest is 1"):
        store.models.version("spam")


@pytest.mark.parametrize("odd", ["", "\0", "\ud800", "'; --", "%", "1\n", "١", 0, -1, 10**30])
def test_odd_names_and_references_are_only_not_found(store, odd):
    store.models.add("spam", model_file())
    with refused("version_not_found") as caught:
        store.models.version("spam", odd)
    assert caught.value.detail.encode()
    with refused("model_not_found"):
        store.models.delete(str(odd))


def test_names_that_would_not_be_safe_are_refused(store):
    store.models.add("spam", model_file())
    for name in ("", "../up", "a b", "x" * 101, "line\n"):
        with pytest.raises(InputError, match="not a model name"):
            store.models.add(name, model_file())
    with pytest.raises(InputError, match="not an alias"):
        store.models.set_alias("spam", "2", 1)


def test_pages_hold_headlines_and_read_no_file(store):
    for name in ("b", "a-2", "B", "a_1", "b", "b"):
        store.models.add(name, model_file(accuracy=0.25), promote=name != "B")
    statements = []
    engine = store.database.backend.engine
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    first, rest = store.models.page(limit=3), store.models.page(limit=10**30, offset=3)
    assert [model.name for model in first.items + rest.items] == ["B", "a-2", "a_1", "b"]
    assert (first.total, first.items[0].live) == (4, None)
    assert (rest.items[0].versions, rest.items[0].live.metrics.f1) == (3, 0.25)
    assert [v.version for v in store.models.versions("b", limit=2).items] == [3, 2]
    assert store.models.versions("b", offset=10**30).items == []
    assert statements and not any("artifact" in statement for statement in statements)


def test_writers_at_once_get_distinct_numbers(place):
    stores = [place.open() for _ in range(4)]

    def add(index):
        artifact = str(index).encode()
        return stores[index % 4].models.add("spam", model_file(artifact)).version, artifact

    with ThreadPoolExecutor(8) as threads:
        added = list(threads.map(add, range(24)))
    assert sorted(version for version, _ in added) == list(range(1, 25))
    assert [stores[0].models.artifact("spam", version) for version, _ in added] == added
    assert stores[0].models.version("spam").version == 24


def test_a_damaged_file_fails_alone(place, store):
    store.models.add("spam", model_file(b"first"))
    store.models.add("spam", model_file(b"second"))
    place.execute("UPDATE perceptron_versions SET artifact = substr(artifact, 2) WHERE version = 1")
    with refused("unreadable_model", "version 1 of 'spam' is damaged"):
        store.models.artifact("spam", 1)
    with refused("conflict", "`live` was not moved.* damaged"):
        store.models.set_alias("spam", "live", 1)
    assert store.models.artifact("spam") == (2, b"second")
    store.models.delete_version("spam", 1)


def test_random_operations_agree_with_two_dictionaries(store):
    rng, last, files, aliases = random.Random(0), 0, {}, {}
    for step in range(150):
        number, alias = rng.randint(max(last - 3, 1), last + 1), rng.choice(["live", "a", "b"])
        action = rng.choices(["add", "point", "unpoint", "drop", "clear"], [5, 5, 3, 5, 1])[0]
        with suppress(ServiceError):
            if action == "add":
                last += 1
                files[last] = str(step).encode()
                aliases |= {"live": last} if alias == "live" else {}
                store.models.add("m", model_file(files[last]), promote=alias == "live")
            elif action == "point":
                aliases |= {alias: number} if number in files else {}
                store.models.set_alias("m", alias, number)
            elif action == "unpoint":
                aliases.pop(alias if alias != "live" else None, None)
                store.models.delete_alias("m", alias)
            elif action == "drop":
                files.pop(number if number not in aliases.values() else None, None)
                store.models.delete_version("m", number)
            else:
                files, aliases = {}, {}
                store.models.delete("m")
        listed = [(model.versions, model.aliases) for model in store.models.page().items]
        assert listed == ([(len(files), aliases)] if files else [])
        if number in files:
            assert store.models.artifact("m", number) == (number, files[number])
