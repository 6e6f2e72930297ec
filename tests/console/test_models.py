"""Promoting, rolling back and deleting, and the addresses of versions."""

from playwright.sync_api import expect

from tests.console.tables import orders, train
from tests.service.servers import running
from tests.service.stores import postgres  # noqa: F401


def test_promoting_warns_of_another_task_and_ends_with_its_view(console, http, name):
    train(http, name, orders(60))
    train(http, name, orders(60), target="shop", promote=False)
    console.follow("Models")
    console.follow(name)
    console.button("Promote version 2").click()
    dialog = console.page.get_by_role("dialog")
    expect(dialog).to_contain_text("predicts “outcome”, but this one predicts “shop”")
    console.page.go_back()
    expect(dialog).to_have_count(0)
    assert http.get(f"/models/{name}").json()["aliases"] == {"live": 1}


def test_addresses_keep_their_versions_until_those_are_deleted(console, http, name):
    for _ in range(3):
        train(http, name, orders(60))
    console.go(f"models/{name}/versions/live")
    console.page.get_by_role("link", name="Try a row").click()
    assert console.page.url.endswith("/versions/live/try")

    console.go(f"models/{name}/compare")
    console.field("Against").select_option("1")
    console.field("Version").select_option("2")
    console.page.reload()
    expect(console.field("Against")).to_have_value("1")
    expect(console.field("Version")).to_have_value("2")

    console.follow(name)
    expect(console.button("Delete version 3")).to_have_count(0)
    console.button("Delete version 1").click()
    console.button("Delete").click()
    expect(console.text("Version 1 is deleted.")).to_be_visible()
    assert [each["version"] for each in http.get(f"/models/{name}").json()["items"]] == [3, 2]
    console.button("Delete model").click()
    console.button("Delete").click()
    expect(console.page.get_by_role("heading", level=1)).to_have_text("Models")
    assert http.get(f"/models/{name}").status_code == 404


def test_a_corrected_key_promotes_and_rolls_back_on_postgresql(visit, postgres, tmp_path):  # noqa: F811
    with running(tmp_path, store=postgres.new_database(), api_key="the-key") as server:
        for promote in (True, False):
            train(server.client, "orders", orders(60), promote=promote)
        console = visit(f"{server.url}/", refusals={401})

        def enter(key):
            console.field("API key").fill(key)
            console.page.keyboard.press("Enter")

        enter("a-wrong-key")
        expect(console.page.get_by_role("dialog")).to_contain_text("The key is")
        console.button("Cancel").click()
        expect(console.page.get_by_role("alert")).to_be_visible()
        console.button("Change key").click()
        enter("the-key")
        expect(console.button("Use the iris example")).to_be_visible()

        console.go("models/orders")
        call = {"model": "orders", "features": [50, 5, "north"]}
        for button, action, live in (("Promote", "Promote", 2), ("Roll back to", "Roll back", 1)):
            console.button(f"{button} version {live}").click()
            console.button(action).click()
            expect(console.page.get_by_role("status")).to_have_text(f"Version {live} is live.")
            assert server.client.post("/predict", json=call).json()["version"] == live
