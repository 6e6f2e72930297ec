"""The OpenAPI document: current, complete, and true of the running server."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from playwright.sync_api import sync_playwright

from model_core.errors import ErrorCode, NoticeCode
from service.app import create_app
from service.errors import ServiceCode
from service.schemas import TrainRequest
from tests.service.servers import IRIS, ROOT, running

FILE = ROOT / "openapi" / "openapi.json"
DOCUMENT = json.loads(FILE.read_text())
OPERATIONS = {
    (method, path): operation
    for path, operations in DOCUMENT["paths"].items()
    for method, operation in operations.items()
}


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    with running(tmp_path_factory.mktemp("fresh"), job_seconds=20) as server:
        yield server


def examples(media_type):
    for (method, path), operation in OPERATIONS.items():
        if content := operation.get("requestBody", {}).get("content", {}).get(media_type):
            yield method, path.format(name="example", version=1, alias="live"), content


def test_the_file_is_current():
    current = json.loads(json.dumps(create_app().openapi()))
    assert current == DOCUMENT, "Run `python -m service.openapi`."


def test_everything_is_described():
    ids = [operation["operationId"] for operation in OPERATIONS.values()]
    assert len(set(ids)) == len(ids)
    assert all(name.isalpha() for name in ids)
    for operation in OPERATIONS.values():
        assert operation["description"]
        assert all(parameter["description"] for parameter in operation.get("parameters", []))
    schemas = DOCUMENT["components"]["schemas"]
    assert set(TrainRequest.model_fields) < set(schemas["TrainBody"]["properties"])
    assert set(schemas["Notice"]["properties"]["code"]["enum"]) == set(get_args(NoticeCode))
    listed = {
        code for kind in schemas["Problem"]["properties"]["code"]["anyOf"] for code in kind["enum"]
    }
    assert listed == {*get_args(ErrorCode), *get_args(ServiceCode)}


def test_the_examples_run_as_they_stand(fresh):
    ran = 0
    for method, path, content in examples("application/json"):
        for example in content["examples"].values():
            answer = fresh.client.request(method, path, json=example["value"])
            assert answer.is_success, (path, answer.text)
            ran += 1
    for method, path, content in examples("multipart/form-data"):
        fields = content["schema"]["properties"]
        if data := {name: field["examples"][0] for name, field in fields.items() if name != "file"}:
            answer = fresh.client.request(
                method, path, data=data, files={"file": IRIS.read_bytes()}
            )
            assert answer.is_success, (path, answer.text)
            ran += 1
    assert ran > 20


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_trains_on_an_upload_and_predicts_with_no_internet(fresh):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"{fresh.url}/docs")

        def execute(name, file=None):
            operation = page.locator(f"#operations-Rows-{name}")
            operation.locator(".opblock-summary-control").click()
            if file:
                kinds = operation.get_by_label("Request content type")
                kinds.select_option("multipart/form-data")
                operation.locator("input[type=file]").set_input_files(file)
            with page.expect_response(f"**/{name}*") as answer:
                operation.get_by_role("button", name="Execute").click()
            assert answer.value.ok, answer.value.text()
            return answer.value.json()

        assert execute("train", IRIS)["rows"] == {"train": 120, "test": 30}
        assert execute("predict")["predictions"] == ["setosa", "versicolor", "virginica"]
    assert all(url.startswith((fresh.url, "data:", "blob:")) for url in asked)


def test_schemathesis_finds_no_fault(fresh, tmp_path):
    for model in ("default", "example"):
        path = f"/train?model={model}&target=species"
        fresh.client.post(path, content=IRIS.read_bytes()).raise_for_status()
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,"
        "response_headers_conformance,response_schema_conformance"
    )
    command = [Path(sys.executable).with_name("schemathesis"), "run", FILE, "--url", fresh.url]
    command += ["--checks", checks, "--phases", "examples,fuzzing", "--max-examples", "8"]
    command += ["--seed", "0", "--no-shrink", "--suppress-health-check", "all"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
