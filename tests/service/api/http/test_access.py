"""Keys, the rule for a server with none, and browsers' origins, on every route."""

import contextlib
import json
import re

import pytest
from starlette.testclient import TestClient

from service.app import create_app
from service.settings import Settings
from tests.service.api.checks import SMALL, ok, refused, train
from tests.service.servers import ROOT, running, wait_for

PATHS = json.loads((ROOT / "openapi" / "openapi.json").read_text())["paths"]
CALLS = [
    (method.upper(), re.sub(r"\{\w+\}", "absent", path)) for path in PATHS for method in PATHS[path]
]
OPEN = [
    "/health",
    "/ready",
    "/v2/health/live",
    "/v2/health/ready",
    "/docs",
    "/openapi.json",
]
KEYLESS = [*OPEN, "/ping"]  # That one is a 503 until the default model has a version.
SCORING = re.compile(
    r"/(predict|decision_function|evaluate|compare|explain|inspect|drift|invocations|v2/.*/infer)"
)
LISTED = "https://app.example.com"


def is_write(method, path):
    return method != "GET" and not SCORING.fullmatch(path)


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = {"api_key": "writer-secret", "read_key": "reader-secret"}
    folder = tmp_path_factory.mktemp("keyed")
    with running(folder, **keys, cors_origins=LISTED, access_log=True, log_level="debug") as server:
        yield server


@pytest.mark.parametrize(("method", "path"), [call for call in CALLS if call[1] not in KEYLESS])
def test_each_route_needs_its_key(keyed, method, path):
    def send(authorization):
        return keyed.client.request(method, path, headers={"Authorization": authorization})

    for wrong in ("", "Bearer", "Bearer writer-secre", "Basic writer-secret", b"Bearer \xff"):
        answer = send(wrong)
        refused(answer, 401, "unauthorized")
        assert answer.headers["www-authenticate"] == "Bearer"
    assert (send("Bearer reader-secret").status_code == 403) == is_write(method, path)
    assert send("bearer writer-secret").status_code in (200, 404, 422)


@pytest.mark.parametrize("path", [*OPEN, "/docs/swagger-ui.css", "/"])
def test_open_routes_need_no_key(keyed, path):
    with keyed.connect() as anyone:
        assert anyone.get(path, headers={"Host": "api.example.com"}).status_code == 200


def test_only_listed_origins_pass_a_browsers_check(keyed, http):
    asking = {"Access-Control-Request-Method": "POST", "Origin": LISTED}
    with keyed.connect() as browser:
        assert browser.options("/train", headers=asking).status_code == 200
        # A page can read why it was refused.
        assert (
            browser.get("/models", headers=asking).headers["access-control-allow-origin"] == LISTED
        )
        other = browser.options("/train", headers=asking | {"Origin": "https://example.org"})
    for answer in (
        other,
        http.options("/train", headers=asking),
        http.get("/models", headers=asking),
    ):
        assert "access-control-allow-origin" not in answer.headers


def test_logs_hold_no_key_and_no_cell(keyed, name):
    http = keyed.client
    train(http, name, SMALL | {"labels": ["private"] * 2 + ["other"] * 2})
    refused(http.post(f"/predict?model={name}", json={"features": [[1, "private"]]}), 422)
    refused(http.post("/predict?key=reader-secret", json={"features": [1, 2]}), 422)
    refused(http.get("/writer-secret", headers={"X-Request-ID": name}), 404)
    wait_for(lambda: any(line.get("request_id") == name for line in keyed.log_lines()))
    assert not re.search("secret|private", keyed.log.read_text())


@pytest.mark.parametrize(("method", "path"), CALLS)
def test_with_no_key_only_this_machine_is_served(http, method, path):
    for headers in ({"Host": "api.example.com"}, {"X-Forwarded-For": "203.0.113.9"}):
        assert "PERCEPTRON_API_KEY" in refused(http.request(method, path, headers=headers), 403)
    for origin in ("https://example.org", "null", "http://127.0.0.1:1"):
        foreign = http.request(method, path, headers={"Origin": origin})
        assert (foreign.status_code == 403) == (path not in KEYLESS)


@pytest.mark.parametrize(
    ("headers", "is_served"),
    [
        ([("Forwarded", "for=203.0.113.9;proto=https")], False),
        ([("Forwarded", 'For="[2001:db8::1]:4711"')], False),
        ([("Forwarded", "for=127.0.0.1, for=_hidden")], False),
        ([("Forwarded", "for=127.0.0.1, proto=https")], False),
        ([("X-Real-IP", "192.168.1.5")], False),
        ([("X-Real-IP", "192.168.1.5"), ("X-Real-IP", "127.0.0.1")], False),
        ([("X-Real-IP", "192.168.1.5"), ("X-Forwarded-For", "127.0.0.1")], False),
        ([("X-Forwarded-For", "unknown")], False),
        ([("X-Forwarded-Host", "box")], False),
        ([("X-Forwarded-Proto", "https")], False),
        ([("Via", "1.1 gateway")], False),
        ([("X-Real-IP", "127.0.0.1"), ("X-Forwarded-Host", "api.example.com")], False),
        ([("Forwarded", 'proto=http;for="[::1]:4711", for=127.0.0.1')], True),
        ([("X-Forwarded-For", "::1, 127.0.0.1:5000"), ("Via", "1.1 gateway")], True),
        ([("X-Real-IP", "::1"), ("X-Forwarded-Host", "box:81"), ("Origin", "http://box:81")], True),
    ],
)
def test_with_no_key_a_proxy_must_name_a_loopback_client(http, headers, is_served):
    refused(http.delete("/models/absent", headers=headers), 404 if is_served else 403)


@pytest.mark.parametrize("host", ["localhost:80", "[::1]:80", "10.0.0.2", "box", "App.localhost."])
def test_private_names_and_a_pages_own_origin_are_served(http, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    refused(http.delete("/models/absent", headers=headers), 404)


@pytest.mark.parametrize(
    ("peer", "settings", "status"),
    [
        ("127.0.0.9", {}, 404),
        ("::ffff:127.0.0.1", {}, 404),
        ("192.168.1.5", {}, 403),
        ("2001:db8::1", {}, 403),
        ("192.168.1.5", {"auth": "off"}, 404),
        ("127.0.0.1", {"read_key": "reader"}, 401),
    ],
)
def test_peers(tmp_path, peer, settings, status):
    app = create_app(Settings(store=tmp_path, **settings))
    with contextlib.closing(TestClient(app, client=(peer, 1))) as client:
        refused(client.delete("/models/absent"), status)


def test_a_listed_origin_may_write_with_no_key(tmp_path):
    client = TestClient(create_app(Settings(store=tmp_path, cors_origins=[LISTED])))
    ok(client.post("/train", json=SMALL, headers={"Origin": LISTED}), 201)
