"""The console behind a key, under a prefix, by keyboard and on a phone."""

import contextlib
import socket
import threading

import pytest
import uvicorn
from fastapi import FastAPI
from playwright.sync_api import expect

from service.app import create_app
from service.settings import Settings
from tests.service.servers import running, wait_for


def test_it_asks_for_the_key_and_never_shows_it(visit, tmp_path):
    with running(tmp_path, api_key="the-write-key", read_key="the-read-key") as server:
        console = visit(f"{server.url}/", refusals={401, 403})

        def enter(key):
            console.field("API key").fill(key)
            console.page.keyboard.press("Enter")

        enter("틀린 key")
        expect(console.page.get_by_role("dialog")).to_contain_text("The key is neither")
        enter("the-read-key")
        console.button("Use the iris example").click()
        console.button("Train").click()
        expect(console.page.get_by_role("alert")).to_contain_text("The read key allows no training")
        console.button("Change key").click()
        enter("the-write-key")
        console.train("iris")

        console.page.reload()
        console.follow("Try a row")
        console.button("Predict").click()
        assert console.run_curl(PERCEPTRON_API_KEY="the-read-key")["version"] == 1
        assert "the-write-key" not in console.page.content() + console.page.url


@contextlib.contextmanager
def mounted_at(prefix, store):
    outer, inner = FastAPI(), create_app(Settings(store=str(store)))
    outer.mount(prefix, inner)
    server = uvicorn.Server(uvicorn.Config(outer, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            wait_for(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}/"
        finally:
            server.should_exit = True
            thread.join()
            inner.state.service.runner.close()


def test_under_a_prefix_by_keyboard_on_a_dark_phone(visit, tmp_path):
    with mounted_at("/team/ml", tmp_path) as url:
        console = visit(url, viewport={"width": 340, "height": 700}, color_scheme="dark")
        page = console.page

        def press(control):
            control.wait_for()
            console.settle()
            assert not console.is_too_wide()
            for _ in range(40):
                if control.evaluate("control => control === document.activeElement"):
                    return page.keyboard.press("Enter")
                page.keyboard.press("Tab")
            return pytest.fail("The keyboard does not reach it.")

        press(console.button("Use the iris example"))
        press(console.button("Train"))
        press(page.get_by_role("link", name="Try a row"))
        press(console.button("Predict"))
        expect(page.locator(".prediction")).to_have_text(console.run_curl()["predictions"][0])
        assert not console.is_too_wide()

        background = "getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)"
        assert max(page.evaluate(background)) < 40
        page.emulate_media(color_scheme="light")
        assert min(page.evaluate(background)) > 230
