"""Score a file, and Try a row."""

from collections import Counter

from playwright.sync_api import expect

from tests.console.tables import as_csv, orders, train


def test_the_download_has_the_options_that_were_just_typed(console, http, name):
    header, *rows = orders(200)
    table = [("ref", *header), *((f"order-{n:04}", *row) for n, row in enumerate(rows))]
    train(http, name, table)
    console.go(f"models/{name}/versions/1/score")
    console.choose_file(as_csv(table))
    expect(console.text("200 rows scored")).to_be_visible()
    expect(console.field("Id column")).to_have_value("ref")
    console.field("Threshold").press_sequentially("0.95")

    options = {"model": name, "threshold": 0.95, "id_column": "ref", "probabilities": True}
    accept = {"Accept": "text/csv"}
    expected = http.post("/predict", params=options, content=as_csv(table), headers=accept)
    assert console.download("Download predictions") == expected.content
    console.field("Id column").select_option("None")
    assert console.download("Download predictions").startswith(b"outcome,")
    assert "outcome" not in console.field("Id column").locator("option").all_text_contents()
    # The page's rows count once, and this test's own call once more.
    assert http.get(f"/models/{name}/monitor").json()["versions"][0]["traffic"]["rows"] == 400


def test_the_tally_has_every_class_as_it_is_spelled(console, http, name):
    labels = ["01", "1", "$5", "=1+1", 'a, "b"\nc', *(f"kind {k}" for k in range(28))]
    table = [("code", "kind"), *((f"c{k}", label) for k, label in [*enumerate(labels)] * 6)]
    train(http, name, table, test_size=0)
    console.go(f"models/{name}/versions/1/score")
    console.choose_file(as_csv(table))
    predicted = http.post(f"/predict?model={name}", content=as_csv(table)).json()["predictions"]
    shown = {row[0]: int(row[2]) for row in console.cells("Rows by prediction")}
    assert shown == Counter(predicted) == dict.fromkeys(labels, 6)


def test_a_row_starts_as_a_possible_one_and_is_sent_as_it_is_typed(console, http, name):
    console.expected_statuses = {422}
    table = [("deck", "cabin", "price", "shop", "note", "outcome")]
    for n, (price, _, shop, outcome) in enumerate(orders(200)[1:]):
        cabin = f"C{n % 3}" if n % 10 == 0 else ""
        note = f"order number {n} was {outcome} by the customer after a while"
        table.append(((1, 3, 3, 2)[n % 4], cabin, price, shop, note, outcome))
    train(http, name, table, text="note")
    console.go(f"models/{name}/versions/1/try")
    expect(console.field("deck")).to_have_value("2")
    expect(console.field("cabin")).to_have_value("(missing)")

    console.field("shop").select_option("Another value…")
    console.field("Another value of shop").fill("east")
    console.field("note").fill("it was returned")
    console.field("price").fill("22.5")
    console.button("Predict").click()
    row = {"deck": 2, "cabin": None, "price": 22.5, "shop": "east", "note": "it was returned"}
    call = {"model": name, "features": row, "probabilities": True}
    expected = http.post("/predict", json=call).json()
    assert console.run_curl() == expected

    console.field("price").fill("")
    console.field("price").press_sequentially("22,5")
    expect(console.page.locator(".prediction")).to_have_count(0)
    with console.page.expect_response("**/predict") as answer:
        console.button("Predict").click()
    assert answer.value.request.post_data_json["features"]["price"] == "22,5"
    assert not answer.value.ok or answer.value.json()["probabilities"] == expected["probabilities"]

    console.field("price").fill("Dear. Very")
    console.button("Predict").click()
    alert = console.page.get_by_role("alert")
    expect(alert.locator("code")).to_contain_text(["price"])
    expect(alert).to_contain_text("Correct it, or leave its field empty.")
    expect(alert.locator("button.inline")).to_have_count(0)
