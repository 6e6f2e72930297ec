"""A stored version as SQL or ONNX, over HTTP and through the client."""

import pandas as pd
import pytest
import scipy.sparse

import model_core
from model_core import artifact
from service.client import ApiError, Client
from tests.model_core.model.engines import in_onnx, in_sqlite
from tests.service.servers import IRIS


def test_exports_predict_what_the_service_does(http, iris_model):
    expected = http.post(f"/predict?model={iris_model}", content=IRIS.read_bytes()).json()
    path, frame = f"/models/{iris_model}/versions/live/export", pd.read_csv(IRIS)
    sql = http.get(path, params={"format": "sql", "dialect": "sqlite", "table": "main.my rows"})
    assert sql.headers["content-type"] == "text/plain; charset=utf-8"
    assert sql.headers["content-disposition"] == f'attachment; filename="{iris_model}-1.sql"'
    scored = in_sqlite(sql.text, frame, '"my rows"')
    assert scored["prediction"].tolist() == expected["predictions"]
    onnx = http.get(path, params={"format": "onnx"})
    assert in_onnx(onnx.content, frame)[0].tolist() == expected["predictions"]


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("", "format"),
        ("format=pmml", "format"),
        ("format=sql&dialect=oracle", "dialect"),
        ("format=sql&tabel=a", "tabel"),
        ("format=sql&table=a.", "table"),
        ("format=onnx&dialect=spark", "dialect"),
    ],
)
def test_a_wrong_option_is_named(http, iris_model, query, named):
    answer = http.get(f"/models/{iris_model}/versions/1/export?{query}")
    assert (answer.status_code, answer.json()["code"]) == (422, "invalid_option")
    assert f"`{named}`" in answer.json()["detail"]


def test_the_client_writes_the_file_or_names_the_column(server, iris_model, name, tmp_path):
    X = scipy.sparse.random_array((40, 1), density=0.5, rng=0)
    sparse = model_core.train(X, [0, 1] * 20, feature_names=["clicks"])
    with Client(server.url, trust_env=False) as client:
        sql = client.models.export(iris_model, to=tmp_path / "a", format="sql", dialect="spark")
        stored = artifact.loads(client.models.download(iris_model))
        assert (
            sql == (tmp_path / "a").read_bytes() == stored.export("sql", dialect="spark").encode()
        )
        client.models.upload(name, artifact.dumps(sparse))
        with pytest.raises(ApiError, match="`clicks`") as caught:
            client.models.export(name, 1, format="onnx")
    assert (caught.value.status, caught.value.code) == (422, "not_exportable")
