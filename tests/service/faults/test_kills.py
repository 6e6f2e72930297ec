"""`kill -9` at random moments. KILLS=50 runs the long form."""

import itertools
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import pytest

import model_core
from tests.service.faults.calls import PROBES, predict, promote, rows, train, versions
from tests.service.servers import running

KILLS = int(os.environ.get("KILLS", 4))


class Writer:
    """Trains and promotes until the server dies, and remembers what was acknowledged."""

    def __init__(self):
        self.tags = {}
        self.live = None
        self.unanswered = None
        self._next_tag = itertools.count()
        self._rng = random.Random(1)

    def write_until_killed(self, client):
        with suppress(httpx.TransportError):
            while True:
                is_training = self._rng.random() < 0.5
                target = next(self._next_tag) if is_training else self._rng.choice([*self.tags])
                self.write(client, is_training, target)

    def write(self, client, is_training, target):
        self.unanswered = is_training, target
        if is_training:
            self.live = train(client, target, key=f"training-{target}")["version"]
            self.tags[self.live] = target
        else:
            promote(client, target)
            self.live = target


@pytest.mark.timeout(120 + 30 * KILLS)
def test_nothing_acknowledged_is_lost_and_nothing_is_half_written(tmp_path):
    rng, writer, scored = random.Random(0), Writer(), {}
    with running(tmp_path, access_log=False) as server, ThreadPoolExecutor() as threads:
        client = server.client
        writer.write(client, True, 10**6)
        for _ in range(KILLS):
            train(client, 0, model="warm-up")
            writing = threads.submit(writer.write_until_killed, client)
            time.sleep(rng.uniform(0, 0.4))
            server.kill()
            writing.result()
            server.start()

            # The write that got no answer happened whole or not at all...
            is_training, target = writer.unanswered
            extra = set(versions(client)) - set(writer.tags)
            assert len(extra) <= is_training
            lives = (extra or {writer.live}) if is_training else {writer.live, target}
            assert predict(client)["version"] in lives
            assert client.get("/jobs", params={"status": "running"}).json()["total"] == 0
            # ...and sending it again makes it happen once.
            writer.write(client, is_training, target)
            assert versions(client) == sorted(writer.tags) == list(range(1, len(writer.tags) + 1))

            for version in writer.tags:
                answer = predict(client, version=version)
                assert scored.setdefault(version, answer) == answer

    for version, tag in writer.tags.items():
        expected = model_core.train(*rows(tag).values())
        assert scored[version]["classes"] == expected.classes
        np.testing.assert_allclose(scored[version]["probabilities"], expected.predict_proba(PROBES))
    assert len(scored) > KILLS
    print(f"{KILLS} kills, {len(scored)} versions")
