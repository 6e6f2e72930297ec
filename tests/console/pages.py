"""The console as a user works it: by the names of its links, buttons and fields."""

import json
import os
import re
import subprocess

from playwright.sync_api import expect

PATIENCE = 30_000
REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of (\d+)")


class Console:
    """A page, with its console messages, uncaught errors and requests that leave `url`."""

    def __init__(self, context, url, refusals=()):
        self.url = url
        self.faults = []
        self.expected_statuses = set(refusals)
        """Chromium logs each refused request, so a test names the refusals that it asks for."""
        self.page = context.new_page()
        self.page.set_default_timeout(PATIENCE)
        self.page.on("console", self._on_message)
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("request", self._on_request)
        self.page.goto(url)

    def _on_message(self, message):
        refusal = REFUSAL.match(message.text)
        is_expected = refusal and int(refusal[1]) in self.expected_statuses
        if message.type in ("error", "warning") and not is_expected:
            self.faults.append(message.text)

    def _on_request(self, request):
        if not request.url.startswith((self.url, "blob:")):
            self.faults.append(f"a request to {request.url}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def text(self, text):
        return self.page.get_by_text(text)

    def follow(self, name):
        """Follow a link, and wait for the view that it leads to."""
        shown = self.page.locator("main > *").first.element_handle()
        self.page.get_by_role("link", name=name, exact=True).click()
        shown.wait_for_element_state("hidden")
        self.settle()

    def settle(self):
        expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def choose_file(self, content, name="rows.csv"):
        file = {"name": name, "mimeType": "text/csv", "buffer": content}
        self.page.locator("input[type=file]").set_input_files(file)

    def go(self, address):
        """Load the page afresh, so that nothing of the earlier view can be acted on."""
        self.page.goto(f"{self.url}#/{address}")
        self.page.reload()

    def train(self, model):
        self.field("Model name").fill(model)
        self.button("Train").click()
        expect(self.page.get_by_role("heading", level=1)).to_contain_text(f"{model} version")
        self.settle()

    def cells(self, label):
        """The texts of the body of the table with that name."""
        table = self.page.get_by_role("table", name=label, exact=True)
        table.wait_for()
        return table.evaluate(
            "t => [...t.tBodies[0].rows].map(row => [...row.cells].map(c => c.textContent.trim()))"
        )

    def fact(self, name):
        """A figure beside the threshold's slider."""
        return self.page.locator(f".trade dt:text-is('{name}') + dd").inner_text()

    def is_too_wide(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")

    def run_curl(self, **env):
        command = self.field("curl command").inner_text()
        env = {"PATH": os.environ["PATH"], **env}
        done = subprocess.run(["sh", "-c", command], capture_output=True, check=True, env=env)
        return json.loads(done.stdout)

    def download(self, button):
        with self.page.expect_download() as started:
            self.button(button).click()
        return started.value.path().read_bytes()
