"""A user's jobs in real Chromium. Each also fails on a console error or a stray request."""

from playwright.sync_api import expect

from tests.console.tables import as_csv, orders
from tests.service.servers import IRIS


def test_from_upload_through_prediction_to_rollback(console, http, name):
    page, file = console.page, as_csv(orders())
    console.choose_file(file)
    columns = console.cells("Columns")
    assert [row[:2] for row in columns] == [
        ["price", "number"], ["days", "number"], ["shop", "category"], ["outcome", "category"],
    ]  # fmt: skip
    expect(console.field("Target")).to_have_value("outcome")
    console.train(name)

    test = http.get(f"/models/{name}/versions/1").json()["metrics"]["test"]
    low, high = test["intervals"]["accuracy"]
    for figure in (test["accuracy"], low, high, test["baseline_accuracy"]):
        expect(page.locator("[data-metric=accuracy]")).to_contain_text(f"{figure:.3f}")
    matrix = [[int(cell) for cell in row[1:]] for row in console.cells("Confusion matrix")]
    assert matrix == test["confusion_matrix"]["matrix"]
    assert [row[3] for row in console.cells("Per class")] == [
        f"{each['f1']:.3f}" for each in test["per_class"]
    ]
    assert {row[0] for row in console.cells("Importance")[:2]} == {"price", "days"}
    expect(page.locator("canvas")).to_have_count(7)

    console.follow("Try a row")
    console.field("price").fill("80")
    console.field("days").fill("9")
    console.field("shop").select_option("O'Neill & $(echo sons)")
    console.button("Predict").click()
    expect(page.locator(".prediction")).to_have_text("returned")
    row = {"price": 80, "days": 9, "shop": "O'Neill & $(echo sons)"}
    call = {"model": name, "features": row}
    assert console.run_curl() == http.post("/predict", json=call | {"probabilities": True}).json()
    shares = http.post("/explain", json=call).json()["contributions"][0]
    assert {row[0]: row[2] for row in console.cells("Shares of the score")} == {
        column: f"{share:+.3f}".replace("-", "−") for column, share in shares.items()
    }
    console.button("Take a row from the file").click()
    expect(console.text("In the file, this row is")).to_be_visible()
    assert float(console.field("price").input_value()) == orders()[1][0]

    console.follow("Score a file")
    console.choose_file(file)
    path, accept = f"/predict?model={name}&probabilities=true", {"Accept": "text/csv"}
    expected = http.post(path, content=file, headers=accept).content
    assert console.download("Download predictions") == expected
    assert console.cells("Rows by prediction")[1][::2] == [
        "returned",
        str(expected.count(b"\nreturned")),
    ]
    artifact = http.get(f"/models/{name}/versions/1/artifact").content
    assert console.download("Download model") == artifact

    console.follow("Train")
    expect(console.text("Version 1 of this model is live now.")).to_be_visible()
    console.field("Use of price").select_option("Leave out")
    console.field("Make the new version live").uncheck()
    console.train(name)
    assert http.get(f"/models/{name}/versions/2").json()["feature_names"] == ["days", "shop"]

    console.follow("All versions")
    console.follow("Compare two")
    console.choose_file(file)
    verdicts = {row[0]: row[-1] for row in console.cells("Differences")}
    assert (verdicts["ROC AUC"], verdicts["Log loss"]) == ("Worse", "Worse")

    def live():
        return http.post("/predict", json=call).json()["version"]

    console.button("Promote version 2").click()
    page.get_by_role("dialog").press("Escape")
    assert live() == 1
    console.button("Promote version 2").click()
    console.button("Promote").click()
    expect(console.text("Version 2 is live.")).to_be_visible()
    assert live() == 2

    console.follow("Models")
    console.follow(name)
    console.button("Roll back to version 1").click()
    console.button("Roll back").click()
    expect(page.get_by_role("status")).to_have_text("Version 1 is live.")
    assert live() == 1


def test_cross_validation_saves_nothing_and_outlasts_a_reload(console, http, name):
    console.button("Use the iris example").click()
    console.field("Model name").fill(name)
    console.text("More options").click()
    console.field("Folds").fill("3")
    console.button("Cross-validate").click()
    expect(console.text("150 rows in 3 folds")).to_be_visible()
    console.page.reload()
    direct = http.post("/cross_validate?target=species&folds=3", content=IRIS.read_bytes()).json()
    assert console.cells("Folds")[0][:2] == ["Mean", f"{direct['mean']['accuracy']:.3f}"]
    assert http.get(f"/models/{name}").status_code == 404


def test_a_training_shows_progress_and_can_be_cancelled(console, http, name):
    console.choose_file(as_csv(orders(20_000)))
    console.field("Model name").fill(name)
    console.text("More options").click()
    console.field("Epochs").fill("100000")
    console.button("Train").click()
    expect(console.text("Training · step")).to_be_visible()
    console.follow("Models")
    console.follow("Train")
    console.button("Cancel").click()
    expect(console.text("Cancelled. Nothing was saved.")).to_be_visible()
    expect(console.button("Train")).to_be_focused()
    assert [job["status"] for job in http.get(f"/jobs?model={name}").json()["items"]] == [
        "cancelled"
    ]
    assert http.get(f"/models/{name}").status_code == 404


def test_errors_show_the_servers_sentence_and_have_a_way_out(console, http, name):
    console.expected_statuses = {404, 422}
    alert = console.page.get_by_role("alert")
    ragged = b"a,b,c\n1,2,x\n3,4,y\n5,6\n7,8,y\n"
    console.choose_file(ragged)
    detail = http.post("/inspect", content=ragged).json()["detail"]
    expect(alert).to_contain_text(detail.replace("`delimiter`", "“Separator”").replace("`", ""))

    console.choose_file(as_csv(orders(labels=("NA", "EU"), names=("a", "b", "c", "d"))))
    console.field("Target").select_option("d")
    console.field("Use of c").select_option("Leave out")
    console.field("Model name").fill(name)
    console.button("Train").click()
    console.button("“Marks of no value”").click()
    console.page.keyboard.type(",")
    console.page.keyboard.press("Tab")
    expect(console.text("2 classes: NA")).to_be_visible()
    console.button("Train").click()
    expect(console.text("Measured on")).to_be_visible()
    trained = http.get(f"/models/{name}/versions/1").json()
    assert (trained["classes"], trained["feature_names"]) == (["EU", "NA"], ["a", "b"])

    console.page.goto(f"{console.url}#/models/absent")
    expect(alert).to_contain_text("There is no model 'absent'. The models are: ")
    expect(alert).to_contain_text("Choose one of them, or train it.")
