import pickle
import threading

import numpy as np
import pytest
import uvicorn
from fastapi import FastAPI

import model_core
from service.app import create_app
from service.client import ApiError, Client, ClientError
from service.settings import Settings
from tests.service.servers import IRIS, free_port, running, wait_for

ROW = [5.1, 3.5, 1.4, 0.2]
ENDLESS = {"epochs": 100_000, "batch_size": 1, "target": "species"}


def test_answers_are_the_server_s(client, http, iris_model):
    for call in ("predict", "decision_function", "explain", "evaluate", "compare"):
        expected = http.post(f"/{call}?model={iris_model}", content=IRIS.read_bytes()).json()
        answer = getattr(client, call)(IRIS, model=iris_model)
        assert answer.model_dump(mode="json", exclude_unset=True) == expected
    table = client.predict_csv(ROW, model=iris_model)
    assert table == (b"species\r\nsetosa\r\n", 1, [])


def test_options_of_every_type_arrive(client, name):
    options = {
        "ignore": ["sepal_length", "sepal_width"],
        "missing_values": [],
        "class_weights": {"setosa": 2.5},
        "standardize": False,
        "l2": np.float64(1e-3),
        "seed": np.int64(4),
    }
    trained = client.train(IRIS, target="species", model=name, epochs=None, **options)
    assert trained.options.model_dump(include=set(options)) == options
    assert len(client.cross_validate(IRIS, target="species", folds=3).folds) == 3


def test_a_model_s_life(client, name, tmp_path):
    models = client.models
    client.train(IRIS, target="species", model=name)
    models.download(name, to=tmp_path / "m.joblib")
    scores = model_core.load(tmp_path / "m.joblib").decision_function(ROW)
    np.testing.assert_allclose(scores, client.decision_function(ROW, model=name).scores)
    assert models.upload(name, tmp_path / "m.joblib", promote=False).aliases == []
    assert models.promote(name, 2, "canary").aliases == ["canary"]
    assert models.promote(name, "canary").aliases == ["canary", "live"]
    assert [version.version for version in models.get(name, limit=1, offset=1).items] == [1]
    assert np.shape(models.version(name, 1).weights) == (3, 4)
    models.delete_alias(name, "canary")
    models.delete_version(name, 1)
    listed = {model.name: model for model in models.list(1000).items}
    assert (listed[name].versions, listed[name].aliases) == (1, {"live": 2})
    models.delete(name)
    assert name not in [model.name for model in models.list(1000).items]


@pytest.mark.parametrize("version", ["..", "", "../../x", "1?x", "1#"])
def test_a_version_cannot_reach_another_path(client, iris_model, version):
    with pytest.raises(ApiError, match="is no name"):
        client.models.delete_version(iris_model, version)
    assert client.models.get(iris_model).versions == 1


def test_errors_carry_the_server_s_code_and_sentence(client, http, name):
    problem = http.post(f"/predict?model={name}", json={"features": ROW}).json()
    with pytest.raises(ApiError) as caught:
        client.predict(ROW, model=name)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.status, error.code, str(error)) == (404, "model_not_found", problem["detail"])
    assert error.request_id
    with pytest.raises(ApiError, match="sepal_length") as caught:
        client.train(IRIS, model=name)
    assert (caught.value.status, caught.value.code) == (422, "missing_target")
    with pytest.raises(ApiError, match="Did you mean `epochs`"):
        client.train(IRIS, epoch=3)
    with pytest.raises(ClientError, match="submit"):
        client.train(IRIS, wait=False)


def test_one_key_makes_one_version(client, name):
    first, second = (
        client.submit("train", IRIS, target="species", model=name, idempotency_key=name)
        for _ in range(2)
    )
    assert first.id == second.id
    assert client.jobs.wait(first.id).version == 1
    assert [job.id for job in client.jobs.list(model=name, status="succeeded").items] == [first.id]


def test_a_job_outlives_a_wait_and_can_be_cancelled(client, name):
    job = client.submit("train", IRIS, model=name, **ENDLESS)
    with pytest.raises(TimeoutError):
        client.jobs.wait(job.id, timeout=0.05)
    assert client.jobs.cancel(job.id).status == "cancelled"
    with pytest.raises(ApiError) as caught:
        client.jobs.wait(job.id)
    assert caught.value.code == "job_cancelled"


def test_an_interrupt_cancels_the_training(client, name):
    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.train(IRIS, model=name, progress=interrupt, **ENDLESS)
    assert [job.status for job in client.jobs.list(model=name).items] == ["cancelled"]


def test_keys_and_a_refusal_in_the_middle_of_an_upload(tmp_path):
    with running(tmp_path, api_key="secret", max_bytes=2**20) as server:
        with Client(server.url) as stranger, pytest.raises(ApiError) as caught:
            stranger.models.list()
        assert caught.value.status == 401
        with Client(server.url, "secret\n") as client:
            assert client.models.list().total == 0
            with pytest.raises(ApiError) as caught:
                client.predict(np.zeros((1_000_000, 4)))
            assert caught.value.code == "too_many_bytes"


def test_under_a_prefix(tmp_path):
    outer, inner = FastAPI(), create_app(Settings(store=tmp_path))
    outer.mount("/ml", inner)
    server = uvicorn.Server(uvicorn.Config(outer, port=free_port(), log_config=None))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_for(lambda: server.started)
        for version, prefix in enumerate(["/ml", "/ml/"], 1):
            with Client(f"http://127.0.0.1:{server.config.port}{prefix}") as client:
                assert client.train(IRIS, target="species").version == version
                assert client.predict(ROW).predictions == ["setosa"]
                assert client.models.get("default").versions == version
    finally:
        server.should_exit = True
        thread.join()
        inner.state.service.runner.close(0)
