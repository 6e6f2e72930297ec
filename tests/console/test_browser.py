"""The console in real Chromium, against real servers.

Every test also fails on a console error, a breach of the content security policy, or a request
that leaves the service.
"""

import contextlib
import csv
import io
import json
import os
import socket
import subprocess
import threading

import numpy as np
import pytest
import uvicorn
from fastapi import FastAPI
from playwright.sync_api import expect

from service.app import create_app
from service.settings import Settings
from tests.service.servers import IRIS, running, wait_for

MARKUP = "<b>x</b>"


def as_csv(rows, encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(encoding)


def orders(count=600, labels=("kept", "returned"), names=("price", "days", "shop", "outcome")):
    """Made-up rows whose two classes overlap."""
    random = np.random.default_rng(0)
    price, days = random.normal(50, 10, count).round(2), random.normal(5, 2, count).round(2)
    returned = (price - 50) / 10 + (days - 5) / 2 + random.normal(0, 0.8, count) > 0.9
    shops = random.choice(["north", "south", "O'Neill & $(echo sons)"], count)
    return [names, *zip(price, days, shops, np.array(labels)[returned.astype(int)], strict=True)]


def run_curl(console, **env):
    command = console.field("curl command").inner_text()
    env = {"PATH": os.environ["PATH"], **env}
    done = subprocess.run(["sh", "-c", command], capture_output=True, check=True, env=env)
    return json.loads(done.stdout)


def download(console, button):
    with console.page.expect_download() as started:
        console.button(button).click()
    return started.value.path().read_bytes()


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
    assert {row[0] for row in console.cells("Largest weights")[:2]} == {"price", "days"}
    expect(page.locator("canvas")).to_have_count(5)

    console.follow("Try a row")
    console.field("price").fill("80")
    console.field("days").fill("9")
    console.field("shop").select_option("O'Neill & $(echo sons)")
    console.button("Predict").click()
    expect(page.locator(".prediction")).to_have_text("returned")
    row = {"price": 80, "days": 9, "shop": "O'Neill & $(echo sons)"}
    call = {"model": name, "features": row}
    assert run_curl(console) == http.post("/predict", json=call | {"probabilities": True}).json()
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
    assert download(console, "Download predictions") == expected
    assert console.cells("Rows by prediction")[1][::2] == [
        "returned",
        str(expected.count(b"\nreturned")),
    ]
    artifact = http.get(f"/models/{name}/versions/1/artifact").content
    assert download(console, "Download model") == artifact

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
    page.keyboard.press("Escape")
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


def test_the_slider_shows_what_its_threshold_would_do(console, http, name):
    file = as_csv(orders())
    http.post(f"/train?model={name}&target=outcome", content=file).raise_for_status()
    console.page.goto(f"{console.url}#/models/{name}/versions/live")
    console.follow("Draw its curves from a labelled file")
    console.choose_file(file)
    seen = set()
    for key in ("Home", "PageUp", "PageUp", "PageUp", "ArrowRight", "End"):
        console.field("Threshold").press(key)
        path = f"/evaluate?model={name}&threshold={console.fact('Threshold')}"
        metrics = http.post(path, content=file).json()["metrics"]
        (_, alarms), (missed, found) = metrics["confusion_matrix"]["matrix"]
        assert console.fact("Found") == f"{found} of {found + missed}"
        assert console.fact("False alarms") == str(alarms)
        assert console.fact("F1") == f"{metrics['f1']:.3f}"
        seen.add((found, alarms))
    assert len(seen) == 6


def test_the_regions_are_what_the_model_predicts(console, http, name):
    console.choose_file(as_csv(row[:2] + row[3:] for row in orders(300)))
    console.train(name)
    # Blue is the first class and orange the second. The points are hidden to see the shade.
    probes = console.page.locator("chart-box.tall").evaluate(
        """({ chart }) => {
            const points = chart.data.datasets.flatMap(({ data }) => data);
            chart.data.datasets = [];
            chart.update();
            const { data, width } = chart.ctx.getImageData(0, 0, chart.width, chart.height);
            return points.map(({ x, y, place }) => {
                const across = Math.floor(chart.scales.x.getPixelForValue(x));
                const start = 4 * (Math.floor(chart.scales.y.getPixelForValue(y)) * width + across);
                const [red, , blue, alpha] = data.slice(start, start + 4);
                return { row: [x, y], place, shade: alpha < 50 ? Number(red > blue) : null };
            });
        }"""
    )
    assert [probe["place"] for probe in sorted(probes, key=lambda probe: probe["row"])] == [
        int(row[3] == "returned") for row in sorted(orders(300)[1:])
    ]
    call = {"model": name, "features": [probe["row"] for probe in probes]}
    scores = http.post("/decision_function", json=call).json()["scores"]
    pairs = [
        (probe["shade"], int(score > 0))
        for probe, score in zip(probes, scores, strict=True)
        if probe["shade"] is not None and abs(score) > 0.15
    ]
    assert len(pairs) > 200
    assert set(pairs) == {(0, 0), (1, 1)}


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
    expect(alert).to_contain_text(detail.replace("`", ""))

    console.choose_file(as_csv(orders(labels=("NA", "EU"), names=("a", "b", "c", "d"))))
    console.field("Target").select_option("d")
    console.field("Use of c").select_option("Leave out")
    console.field("Model name").fill(name)
    console.button("Train").click()
    expect(alert).to_contain_text("missing_values")
    console.field("Marks of no value").fill(",")
    console.page.keyboard.press("Tab")
    expect(console.text("2 classes: NA")).to_be_visible()
    console.button("Train").click()
    expect(console.text("Measured on")).to_be_visible()
    trained = http.get(f"/models/{name}/versions/1").json()
    assert (trained["classes"], trained["feature_names"]) == (["EU", "NA"], ["a", "b"])

    console.page.goto(f"{console.url}#/models/absent")
    expect(alert).to_contain_text(http.get("/models/absent").json()["detail"].replace("`", ""))


def test_labels_and_names_stay_text(console, name):
    page = console.page
    names = ("<img src=x>", "__proto__", "<i>'가게'</i>", "<u>y</u>")
    file = as_csv(orders(labels=(MARKUP, "<script>보행자</script>"), names=names))

    def check(text):
        expect(page.locator("main")).to_contain_text(text)
        assert page.locator("main :is(b, i, u, img, script)").count() == 0

    console.choose_file(file, f"{MARKUP}.csv")
    check(names[0])
    console.train(name)
    check(MARKUP)
    assert console.cells("Confusion matrix")[0][0] == MARKUP
    console.follow("Try a row")
    console.field("__proto__").fill("-20")
    console.button("Predict").click()
    expect(page.locator(".prediction")).to_have_text(MARKUP)
    check(names[2])
    assert run_curl(console)["predictions"] == [MARKUP]
    console.follow("Score a file")
    console.choose_file(file)
    assert download(console, "Download predictions").startswith("\ufeff<u>y</u>,".encode())
    check(MARKUP)
    console.follow("Models")
    check(names[3])


@pytest.mark.parametrize("labels", [(False, True), (2**60 + 1, 2**60 + 2), ("01", "02")])
def test_labels_of_other_types_are_shown_as_they_are(console, name, labels):
    console.choose_file(as_csv(orders(100, labels)))
    console.train(name)
    shown = [str(label).lower() for label in labels]
    assert [row[0] for row in console.cells("Confusion matrix")] == shown
    console.follow("Try a row")
    console.field("price").fill("0")
    console.button("Predict").click()
    expect(console.page.locator(".prediction")).to_have_text(shown[0])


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
        assert run_curl(console, PERCEPTRON_API_KEY="the-read-key")["version"] == 1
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
        expect(page.locator(".prediction")).to_have_text(run_curl(console)["predictions"][0])
        assert not console.is_too_wide()

        background = "getComputedStyle(document.body).backgroundColor.match(/\\d+/g).map(Number)"
        assert max(page.evaluate(background)) < 40
        page.emulate_media(color_scheme="light")
        assert min(page.evaluate(background)) > 230
