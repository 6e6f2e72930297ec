"""How the console's files are served."""

import re

import pytest

from tests.service.servers import IRIS, ROOT

FOLDER = ROOT / "service" / "console"


def test_the_page_has_a_strict_policy(http):
    answer = http.get("/")
    assert answer.headers["content-type"].startswith("text/html")
    rules = dict(
        rule.split(" ", 1) for rule in answer.headers["content-security-policy"].split("; ")
    )
    assert rules["default-src"] == rules["frame-ancestors"] == rules["base-uri"] == "'none'"
    assert set(rules.values()) == {"'none'", "'self'", "'script'"}


def test_a_file_is_checked_on_each_load_and_sent_once(http):
    first = http.get("/console/main.js")
    assert first.headers["content-type"].startswith("text/javascript")
    assert first.headers["cache-control"] == "no-cache"
    again = http.get("/console/main.js", headers={"If-None-Match": first.headers["etag"]})
    assert again.status_code == 304


@pytest.mark.parametrize("path", ["absent.js", "parts", "..%2Fsettings.py", "%00", "a" * 5000])
def test_nothing_else_is_served(http, path):
    answer = http.get(f"/console/{path}")
    assert (answer.status_code, answer.json()["code"]) == (404, "not_found")


def test_the_example_is_the_repositorys(http):
    assert http.get("/console/example/iris.csv").content == IRIS.read_bytes()
    assert not (FOLDER / "example" / "iris.csv").is_symlink(), "The wheel needs the file itself."


def test_the_chart_library_is_the_version_that_its_note_names():
    folder = FOLDER / "vendor" / "chart.js"
    version = re.search(r"Chart\.js v([\d.]+)", (folder / "chart.umd.min.js").read_text())[1]
    assert f"# Chart.js {version}\n" in (folder / "README.md").read_text()
