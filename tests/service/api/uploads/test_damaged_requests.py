"""Good requests with one part changed at random, which get further than generated ones do."""

import copy
import json
import random

import pytest

from service.openapi import examples
from tests.service.api.checks import train

ROUNDS = 25
VALUES = [
    None, True, 0, -1, 2, 0.5, 1e308, 2**63, 2**70, "", " ", "\0", "x", "1", "²", "\ud800", "live",
    "petal_width", "BYTES", [], [[]], [None], [1, "a"], [[[1]]], {}, {"\0": 1}, {"a": {"b": []}},
]  # fmt: skip
REQUESTS = [(path, body) for path, bodies in examples.BY_PATH.items() for body in bodies.values()]
REQUESTS += [("/v2/models/damaged/infer", body) for body in examples.INFERENCE.values()]
KEYS = [
    "version", "baseline", "continue_from", "source", "threshold", "target", "id_column", "labels",
    "feature_names", "class_weights", "positive_label", "group", "charset", "parameters", "id",
]  # fmt: skip


def damaged(body, chance):
    body = part = copy.deepcopy(body)
    while True:
        key = chance.choice(list(part) if isinstance(part, dict) else range(len(part)))
        if not isinstance(part[key], dict | list) or chance.random() < 0.25:
            break
        part = part[key]
    if isinstance(part, dict) and chance.random() < 0.5:
        key = chance.choice(KEYS)
    part[key] = chance.choice(VALUES)
    # A long body takes another parser.
    return json.dumps(body) + " " * chance.choice([0, 4000])


@pytest.fixture(scope="module")
def model(http):
    train(http, "damaged", examples.BY_PATH["/train"]["Vectors"] | {"model": "damaged"})


@pytest.mark.parametrize("place", range(len(REQUESTS)))
def test_no_damage_gives_a_server_error(http, model, place):
    path, body = REQUESTS[place]
    chance = random.Random(place)
    body = body | {"model": "damaged"} if "model" in body else body
    if path == "/train":
        body |= {"promote": False, "wait": True}
    for _ in range(ROUNDS):
        text = damaged(body, chance)
        answer = http.post(path, content=text)
        assert answer.status_code in (200, 201, 202, 404, 413, 422), (text, answer.text)
        assert answer.json()
