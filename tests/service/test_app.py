"""The app inside other apps, and behind a proxy."""

import re
from urllib.parse import urljoin

from fastapi import FastAPI, Response
from starlette.testclient import TestClient

from service.app import create_app
from service.errors import ServiceError
from service.settings import Settings
from tests.service.api.checks import SMALL, ok, refused
from tests.service.servers import running


def linked_from_docs(client, fetched_at, seen_at):
    page = client.get(fetched_at).text
    links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", page)
    assert len(links) == 4
    return [urljoin(seen_at, link) for link in links]


def test_two_apps_under_prefixes_keep_apart(tmp_path):
    host = FastAPI()
    host.mount("/a", create_app(Settings(store=tmp_path / "a")))
    host.mount("/ml/b", create_app(Settings(store=tmp_path / "b", api_key="key")))
    with TestClient(host) as client:
        trained = client.post("/a/train", json=SMALL)
        assert ok(client.get(trained.headers["location"]))["version"] == 1
        row, key = {"features": [0, 0]}, {"Authorization": "Bearer key"}
        assert ok(client.post("/a/predict", json=row))["predictions"] == ["low"]
        refused(client.post("/ml/b/predict", json=row), 401)
        refused(client.post("/ml/b/predict", json=row, headers=key), 404, "model_not_found")
        refused(client.get("/a/nowhere"), 404, "not_found")
        assert 'rows_total{model="default",version="1"} 1.0' in client.get("/a/metrics").text
        assert "rows_total{" not in client.get("/ml/b/metrics", headers=key).text
        for link in linked_from_docs(client, "/ml/b/docs", "/ml/b/docs"):
            assert link.startswith("/ml/b/")
            assert client.get(link).status_code == 200
        assert ok(client.get("/ml/b/openapi.json"))["servers"] == [{"url": "/ml/b"}]


def test_added_middleware_sees_the_calls_that_take_rows(tmp_path):
    app = create_app(Settings(store=tmp_path, auth="off"))

    @app.middleware("http")
    async def refuse(request, call_next):
        return Response(status_code=418)

    assert TestClient(app).post("/predict", json={"features": [0]}).status_code == 418


def test_exception_handlers_replace_the_problem_on_every_route(tmp_path):
    app = create_app(Settings(store=tmp_path))
    app.get("/broken")(lambda: 1 / 0)
    app.get("/missing")(lambda: {}["key"])
    app.add_exception_handler(LookupError, lambda request, error: Response("lookup", 410))
    app.add_exception_handler(Exception, lambda request, error: Response("unexpected", 500))
    app.add_exception_handler(405, lambda request, error: Response(str(error.status_code), 400))
    client = TestClient(app)
    assert client.get("/missing").text == "lookup"
    assert client.get("/broken").text == "unexpected"
    assert client.get("/predict").text == client.post("/health").text == "405"
    refused(client.post("/predict", json={"features": [0]}), 404, "model_not_found")

    @app.exception_handler(ServiceError)
    async def own_format(request, error):
        return Response(f"{request.url.path} {error.code}", error.status)

    answer = client.post("/predict", json={"features": [0]})
    assert (answer.status_code, answer.text) == (404, "/predict model_not_found")
    assert answer.headers["x-request-id"]
    assert client.get("/models?limit=0").text == "/models invalid_option"
    assert 'route="/missing",status="410"} 1.0' in client.get("/metrics").text
    app.add_exception_handler(404, lambda request, error: 1 / 0)
    refused(client.get("/nowhere"), 500, "internal_error")


def test_a_fault_is_a_problem_whose_log_quotes_nothing(tmp_path, caplog):
    from service.logs import JsonFormatter

    app = create_app(Settings(store=tmp_path))
    app.get("/broken")(lambda: float("a private cell"))
    assert "private" not in refused(TestClient(app).get("/broken"), 500, "internal_error")
    log = "".join(map(JsonFormatter().format, caplog.records))
    assert "ValueError" in log
    assert "private" not in log


def test_behind_a_proxy_that_strips_a_prefix(tmp_path):
    with running(tmp_path, root_path="/models") as server:
        http = server.client
        trained = http.post("/train", json=SMALL)
        assert trained.headers["location"] == "/models/models/default/versions/1"
        assert ok(http.get("/models"))["total"] == 1
        assert ok(http.post("/predict", json={"features": [5, 5]}))["predictions"] == ["high"]
        assert ok(http.get("/openapi.json"))["servers"] == [{"url": "/models"}]
        console = re.findall(r'(?:src|href)="([^#"]+)', http.get("/").text)
        assert len(console) > 5
        links = [urljoin("/models", link) for link in console]  # Seen with no closing slash.
        for link in links + linked_from_docs(http, "/docs", "/models/docs"):
            assert link.startswith("/models/")
            assert http.get(link.removeprefix("/models")).status_code == 200


def test_readiness_tells_strangers_nothing_of_the_store(tmp_path):
    (tmp_path / "private").touch()
    client = TestClient(create_app(Settings(store=tmp_path / "private" / "store", api_key="key")))
    assert "private" not in refused(client.get("/ready"), 503, "store_unavailable")
    assert "private" in refused(client.get("/ready", headers={"Authorization": "Bearer key"}), 503)
