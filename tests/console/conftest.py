"""One real Chromium for this folder's tests, and pages that must stay clean."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.pages import PATIENCE, Console
from tests.installing import require
from tests.service.conftest import http, name, server  # noqa: F401


@pytest.fixture(scope="package")
def browser():
    path = require("chromium", "chromium-browser")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens the console at an address. The test fails on any fault that the page had."""
    consoles = []

    def visit(url, refusals=(), **options):
        consoles.append(Console(browser.new_context(**options), url, refusals))
        return consoles[-1]

    yield visit
    for console in consoles:
        console.page.context.close()
    assert [fault for console in consoles for fault in console.faults] == []


@pytest.fixture
def console(visit, server):  # noqa: F811
    return visit(f"{server.url}/")
