"""A store of the first release, upgraded in place."""

import os
import sqlite3
from contextlib import closing

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from model_core.artifact import loads
from service.store import migrations
from service.store.tables import metadata
from tests.service.model_files import model_file
from tests.service.servers import ROOT

RELEASED = ROOT / "tests/released/format-1/store/store.db"


def fill_as_released(place):
    if not place.cluster:
        os.mkdir(place.location)
        place.execute("VACUUM")
    source = sqlite3.connect(f"{RELEASED.as_uri()}?mode=ro", uri=True)
    source.row_factory = sqlite3.Row
    with closing(source), place.open().database.backend.engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", migrations.__path__[0])
        command.upgrade(config, "0001")
        for table in ("perceptron_models", "perceptron_versions", "perceptron_aliases"):
            rows = [dict(row) for row in source.execute(f"SELECT * FROM {table}")]
            connection.execute(sa.insert(metadata.tables[table]), rows)


def test_released_versions_gain_their_rarest_class_and_rating(place):
    fill_as_released(place)
    store = place.open()
    for version in store.models.versions("sample").items:
        test = loads(store.models.artifact("sample", version.version)[1]).report.metrics.test
        rarest = version.metrics.rarest_class
        assert rarest in test.per_class
        assert rarest.support == min(map(sum, test.confusion_matrix.matrix))
        assert version.beats_baseline
    assert store.history.page("sample").items == []
    live = store.models.version("sample")
    useless = model_file(target=live.target, classes=live.classes, beats_baseline=False)
    assert not store.models.add("sample", useless).promoted
    assert store.history.page("sample").items[0].version == 3


def test_a_damaged_version_does_not_stop_the_upgrade(place):
    fill_as_released(place)
    place.execute("UPDATE perceptron_versions SET artifact = substr(artifact, 9) WHERE version = 1")
    whole, damaged = place.open().models.versions("sample").items
    assert whole.metrics.rarest_class and damaged.metrics.rarest_class is None
