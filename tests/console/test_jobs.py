"""Jobs outlast the page and the network."""

from playwright.sync_api import expect

from tests.console.tables import as_csv, orders
from tests.service.servers import wait_for


def test_a_job_is_found_after_a_reload_and_cancelled_after_an_outage(console, http, name):
    page = console.page
    options = {"model": name, "target": "outcome", "epochs": 100_000, "batch_size": 1}
    job = http.post("/train", params=options | {"wait": False}, content=as_csv(orders())).json()
    page.clock.install()
    page.reload()
    console.follow("Watch or cancel it")

    lost = []
    page.route("**/jobs/*", lambda route: (lost.append(route), route.fulfill(status=502)))
    console.expected_statuses = {502}
    wait_for(lambda: page.clock.run_for(500) or len(lost) > 25)
    expect(page.get_by_role("alert")).to_be_visible()
    page.unroute("**/jobs/*")
    console.button("Cancel").click()
    expect(console.text("Cancelled. Nothing was saved.")).to_be_visible()
    assert http.get(f"/jobs/{job['id']}").json()["status"] == "cancelled"
    console.follow("All jobs")
    assert console.cells("Jobs")[0][:3] == ["Training", name, "Cancelled"]


def test_a_cancel_that_comes_too_late_says_what_happened(console, http, name):
    held = []
    console.page.route("**/train", lambda route: held.append((route, route.fetch())))
    console.button("Use the iris example").click()
    console.field("Model name").fill(name)
    console.button("Train").click()
    console.button("Cancel").click()
    wait_for(lambda: console.page.title() and held and http.get(f"/models/{name}").is_success)
    route, response = held[0]
    route.fulfill(response=response)
    expect(console.text("too late to cancel: version 1 was saved, and went live")).to_be_visible()
