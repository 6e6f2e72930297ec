"""Runs each page's ```bash and ```python examples on a fresh server, and checks links and names."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pandas as pd
import pytest

import model_core
from model_core.errors import NoticeCode
from service.schemas import CrossValidateRequest
from service.settings import Settings
from tests.service.servers import ROOT, free_port, running

EXAMPLE = re.compile(r"^( *)```(bash|python)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# Variables last from one example to the next, and an HTTP error fails the page wherever it is.
SHELL = """set -aeo pipefail; [ ! -f "$STATE" ] || source "$STATE"; trap 'export -p >"$STATE"' EXIT
curl() {
  [[ "$*" == *--fail* ]] || set -- --fail "$@"
  command curl --show-error "$@" || { touch "$STATE.failed"; return 22; }
}
"""
RUNNER = """
import os, subprocess, textwrap
names = {"__name__": "__main__"}
for place, language, code in EXAMPLES:
    print("---", place, flush=True)
    if language == "python":
        exec(compile(textwrap.dedent(code), place, "exec"), names)
    elif subprocess.run(["bash", "-c", SHELL + textwrap.dedent(code)]).returncode:
        raise SystemExit(f"{place} failed")
    if os.path.exists(os.environ["STATE"] + ".failed"):
        raise SystemExit(f"a curl of {place} failed")
"""


def examples_of(text, name="page"):
    return [
        (f"{name}:{len(text[: found.start()].splitlines()) + 1}", found[2], found[3])
        for found in EXAMPLE.finditer(text)
    ]


def run_examples(examples, folder, url):
    """The exit code, and all that was written."""
    address, second_port = url.removeprefix("http://"), str(free_port())
    examples = [(*about, re.sub(r"\b8080\b", second_port, code)) for *about, code in examples]
    examples = [
        (place, language, re.sub(r"(localhost|127\.0\.0\.1):8000", address, code))
        for place, language, code in examples
    ]
    env = {name: v for name, v in os.environ.items() if not name.startswith("PERCEPTRON_")}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    env |= {"PYTHONPATH": str(ROOT), "STATE": str(folder / ".variables")}
    env["MLFLOW_DISABLE_TELEMETRY"] = "true"
    program = f"EXAMPLES, SHELL = {examples!r}, {SHELL!r}\n{RUNNER}"
    with (folder / ".output").open("w+", errors="replace") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(
            [sys.executable, "-c", program], cwd=folder, env=env, start_new_session=True, **streams
        )
        try:
            code = process.wait(400)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return code, output.read()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    folder = tmp_path / "checkout"
    shutil.copytree(ROOT / "examples", folder / "examples")
    with running(tmp_path, store=folder / "perceptron-data") as server:
        code, output = run_examples(examples_of(page.read_text(), page.name), folder, server.url)
    assert code == 0, output[-3000:]


def test_a_broken_example_fails_its_page(tmp_path_factory):
    def passes(*examples):
        text = "".join(f"```{example}\n```\n" for example in examples)
        return run_examples(examples_of(text), tmp_path_factory.mktemp("page"), server.url)[0] == 0

    with running(tmp_path_factory.mktemp("server")) as server:
        first = ("bash\nat=localhost:8000", "python\nx = 1")
        assert passes(*first, "bash\ncurl $at/health", "python\nassert x", "sh\nfalse")
        assert not passes("bash\ncurl -s localhost:8000/nowhere | cat")
        assert not passes('bash\necho "$(curl -s localhost:8000/nowhere)"')
        assert not passes("bash\nfalse\ntrue")
        assert not passes("python\n1 / 0")


def anchors_of(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md", ROOT / "examples" / "README.md"]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_option_setting_and_warning_is_named():
    code = re.findall(r"`([^`\n]+)`", "\n".join(page.read_text() for page in PAGES))
    named = set(re.findall(r"\w+", " ".join(code)))
    settings = [name.upper() for name in Settings.model_fields]
    assert {*CrossValidateRequest.model_fields, *settings, *get_args(NoticeCode)} - named == set()


def test_the_readme_tells_what_the_tickets_give():
    readme = " ".join((ROOT / "README.md").read_text().split())
    tickets = pd.read_csv(ROOT / "examples" / "tickets.csv")
    model = model_core.train(tickets, target="escalated", id_column="ticket")

    test = model.report.metrics.test
    (_, alarms), (missed, found) = test.confusion_matrix.matrix
    assert f"right for {test.baseline_accuracy:.1%} of the {test.rows} held-out" in readme
    assert f"right for only {test.accuracy:.1%}" in readme
    assert f"{found} of the {found + missed} escalations, with {alarms} false alarms" in readme

    ticket = json.loads(re.search(r'\{"opened".*?\}', readme)[0])
    explained = model.explain(ticket, top=3)
    assert explained.predictions == ["yes"]
    assert [reason.column for reason in explained.reasons[0]] == ["message", "plan", "opened"]
    assert {word.word for word in explained.words[0][:2]} == {"charged", "twice"}


def test_the_files_that_the_developers_page_names_exist():
    page = (ROOT / "docs" / "development.md").read_text()
    paths = re.findall(r"`(\w[\w/]*(?:/|\.py|\.js|\.json|\.toml))`", page)
    homes = [ROOT, ROOT / "model_core", ROOT / "service"]
    assert len(paths) > 30
    assert [path for path in paths if not any((home / path).exists() for home in homes)] == []
