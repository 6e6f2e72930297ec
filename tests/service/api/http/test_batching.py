"""Requests that are scored together each get the answer that they would get alone."""

import asyncio

import httpx
import pytest

import model_core
from model_core.artifact import dumps
from model_core.options import Limits, PredictOptions
from model_core.perceptron import Perceptron
from model_core.tables.objects import as_table
from service.api.http import batching
from service.app import create_app
from service.settings import Settings
from tests.model_core.samples import noisy_rows


@pytest.fixture
def sizes(monkeypatch):
    """The rows in each call of a model's `score`."""
    score, seen = Perceptron._score, []

    def counted(model, table, *rest):
        seen.append(len(table))
        return score(model, table, *rest)

    monkeypatch.setattr(Perceptron, "_score", counted)
    return seen


def alone_and_together(tmp_path, models, requests):
    async def ask():
        app = create_app(Settings(store=str(tmp_path)))
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            for name, model in models.items():
                stored = await http.post(f"/models/{name}/versions", content=dumps(model))
                assert stored.status_code == 201

            async def send(path, body):
                answer = await http.post(path, json=body, headers={"X-Request-ID": "same"})
                return answer.status_code, answer.content

            alone = [await send(*request) for request in requests]
            crowded = await asyncio.gather(*(send(*request) for request in requests))
        await app.state.service.close()
        return alone, crowded

    return asyncio.run(ask())


@pytest.mark.parametrize(("columns", "classes"), [(1, 2), (7, 2), (7, 5), (301, 3)])
def test_answers_are_the_same_to_the_last_digit(tmp_path, sizes, columns, classes):
    X, y = noisy_rows(400, columns, classes)
    models = {"a": model_core.train(X, y), "b": model_core.train(X[::2] * 3, y[::2])}
    requests = []
    for number, row in enumerate(X[:80].tolist()):
        name = "ab"[number % 7 == 0]
        tensor = {"name": "features", "shape": [1, columns], "datatype": "FP64", "data": row}
        requests += [
            (f"/predict?model={name}&probabilities=true", {"features": [row]}),
            ("/decision_function", {"model": name, "features": row}),
            (f"/v2/models/{name}/infer", {"inputs": [tensor]}),
        ]
    alone, crowded = alone_and_together(tmp_path, models, requests)
    assert {status for status, _ in alone} == {200}
    assert crowded == alone
    assert max(sizes) == 32


@pytest.mark.parametrize(
    ("odd", "options"),
    [([1e308, 1.0], {}), ([None, 1.0], {}), ([-1.0, 1.0], {"missing_values": "-1"}), ([1.0], {})],
    ids=["too large", "missing", "marked missing", "short"],
)
def test_one_rows_error_or_warning_reaches_no_other(tmp_path, odd, options):
    X, y = noisy_rows(200, 2)
    path = f"/predict?{httpx.QueryParams(options)}"
    requests = [(path, {"features": row}) for row in [*X[:3].tolist(), odd, *X[3:6].tolist()]]
    alone, crowded = alone_and_together(tmp_path, {"default": model_core.train(X, y)}, requests)
    assert crowded == alone
    assert [b'"warnings":[]' not in body for _, body in crowded] == [0, 0, 0, 1, 0, 0, 0]


def test_each_sender_gets_their_own_id(tmp_path):
    X, y = noisy_rows(200, 2)
    requests = [("/predict?id_column=c3", {"features": [1.0, 2.0, id]}) for id in range(4)]
    _, crowded = alone_and_together(tmp_path, {"default": model_core.train(X, y)}, requests)
    assert all(b'"ids":[%d]' % id in body for id, (_, body) in enumerate(crowded))


def test_a_cancelled_request_holds_up_no_other():
    X, y = noisy_rows(200, 2)
    model, shared = model_core.train(X, y), (PredictOptions(), Limits())

    async def ask():
        calls = [batching.score(model, as_table(row), *shared) for row in X[:3].tolist()]
        first, *others = map(asyncio.create_task, calls)
        await asyncio.sleep(0)
        first.cancel()
        return [scored.decision()[0] for scored in await asyncio.gather(*others)]

    assert asyncio.run(ask()) == model.decision_function(X[1:3]).tolist()
    assert not batching._open_batches
