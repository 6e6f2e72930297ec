"""The training form: what it presets, what it keeps, and what its messages lead to."""

from playwright.sync_api import expect

from tests.console.tables import as_csv, orders, train


def test_each_file_starts_afresh_with_a_name_and_a_target_of_its_own(console):
    rows = [["size", "kind", "remark"]]
    rows += [[f"8.{860 + n}", "ab"[n % 2], "xy"[n % 2] * (n < 4)] for n in range(40)]
    console.choose_file(as_csv(rows), "서울 2024.csv")
    expect(console.field("Target")).to_have_value("kind")
    first = console.field("Model name").input_value()
    console.text("How the file is read").click()
    console.field("Decimal mark").select_option("Comma")
    expect(console.text("set: Decimal mark")).to_be_visible()
    console.settle()

    console.choose_file(as_csv(rows), "부산 2024.csv")
    expect(console.field("Model name")).not_to_have_value(first)
    expect(console.field("Decimal mark")).to_have_value("")
    assert console.cells("Columns")[0][4].startswith("8.8")


def test_enter_in_folds_cross_validates_and_in_other_options_does_nothing(console, http, name):
    console.choose_file(as_csv(orders(90)))
    console.field("Model name").fill(name)
    console.text("More options").click()
    console.field("Seed").press("Enter")
    console.field("L2 penalty").press_sequentially("0,5")
    console.field("Folds").fill("2")
    console.field("Folds").press("Enter")
    expect(console.field("L2 penalty")).to_be_focused()
    console.field("L2 penalty").fill("0.5")
    console.field("Folds").press("Enter")
    expect(console.text("90 rows in 2 folds")).to_be_visible()
    jobs = http.get(f"/jobs?model={name}").json()["items"]
    assert [job["kind"] for job in jobs] == ["cross_validate"]


def test_it_asks_before_replacing_a_model_of_another_column(console, http, name):
    train(http, name, orders(60), target="shop")
    console.choose_file(as_csv(orders(60)))
    console.field("Model name").fill(name)
    console.button("Train").click()
    dialog = console.page.get_by_role("dialog")
    expect(dialog).to_contain_text("predicts “shop”, but this one predicts “outcome”")
    dialog.press("Escape")
    expect(console.button("Train")).to_be_focused()
    assert http.get(f"/jobs?model={name}").json()["total"] == 1


def test_a_warning_leads_to_its_control_and_a_result_says_how_it_was_made(console, name):
    header, *rows = orders(100)
    table = [("text", *header), *((f"order-{n:04}", *row) for n, row in enumerate(rows))]
    console.choose_file(as_csv(table))
    console.field("Use of days").select_option("Leave out")
    console.train(name)
    made = console.page.locator(".pairs")
    expect(made).to_contain_text("text (identifier), days (as asked)")
    expect(made).to_contain_text("20 rows (20.0%) held out, at random")
    expect(made).to_contain_text("GoalThe best F1")

    warnings = console.field("Warnings")
    expect(warnings.locator("code").first).to_have_text("text")
    expect(warnings).not_to_contain_text("keep")
    console.button("“Feature”").click()
    expect(console.field("Use of text")).to_be_focused()


def test_measurements_can_be_made_classes_and_no_message_speaks_of_curl(console, http, name):
    console.expected_statuses = {415, 422}
    alert = console.page.get_by_role("alert")
    console.choose_file(b"size,kind")
    expect(alert).to_contain_text("no line ends")
    expect(alert).not_to_contain_text("curl")

    console.choose_file(as_csv([["size", "age"], *([n + 0.5, 3 * (n % 60)] for n in range(100))]))
    console.field("Target").select_option("age")
    console.field("Model name").fill(name)
    console.button("Train").click()
    console.button("“Each value is a class”").click()
    console.page.keyboard.press("Space")
    console.train(name)
    assert len(http.get(f"/models/{name}").json()["live"]["classes"]) == 60
