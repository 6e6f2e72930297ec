"""What the console shows of a model, against what the API says of it."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.console.tables import as_csv, orders, train

MARKUP = "<b>x</b>"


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


def test_the_slider_starts_at_the_models_threshold_with_the_matrixs_counts(console, http, name):
    trained = train(http, name, orders(), curves=True, min_recall=0.9)
    console.go(f"models/{name}/versions/1")
    (_, alarms), (missed, found) = trained["metrics"]["test"]["confusion_matrix"]["matrix"]
    assert float(console.fact("Threshold")) == pytest.approx(trained["threshold"], rel=1e-3)
    assert console.fact("Found") == f"{found} of {found + missed}"
    assert console.fact("False alarms") == str(alarms)
    expect(console.page.locator(".pairs")).to_contain_text("A recall of at least 90.0%")
    console.field("Threshold").press("ArrowLeft")
    assert float(console.fact("Threshold")) < trained["threshold"]
    assert int(console.fact("False alarms")) >= alarms


def test_regions_that_would_mislead_are_not_drawn(console, http, name):
    cells = np.random.default_rng(0).normal(size=(300, 3)).round(2)
    table = [[*"abc", "kind"], *([*row, "xy"[int(row.sum() > 0)]] for row in cells)]
    train(http, name, table)
    console.go(f"models/{name}/versions/1")
    console.choose_file(as_csv(table))
    expect(console.text("These two columns alone would mislead")).to_be_visible()
    expect(console.page.locator("chart-box.tall")).to_have_count(0)


def test_many_classes_have_no_regions_and_a_matrix_that_fits_a_phone(console, http, name):
    rows = [[k % 4, k // 4, f"a class with a long name, number {k}"] for k in [*range(12)] * 10]
    train(http, name, [["across", "up", "kind"], *rows])
    console.page.set_viewport_size({"width": 390, "height": 800})
    console.go(f"models/{name}/versions/1")
    expect(console.text("Scroll sideways")).to_be_visible()
    assert console.page.locator(".matrix tbody th").first.bounding_box()["width"] < 110
    expect(console.text("Decision regions")).to_have_count(0)


def test_the_regions_are_what_the_model_predicts(console, http, name):
    console.choose_file(as_csv(row[:2] + row[3:] for row in orders(300)))
    console.train(name)
    # The positive, second class is blue. The points are hidden to see the shade.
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
                return { row: [x, y], place, shade: alpha < 50 ? Number(blue > red) : null };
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


def test_a_dropped_file_of_many_classes_lists_its_mistakes(console, http, name):
    random = np.random.default_rng(0)
    rows = [[k % 8 + random.normal(0, 0.4), k // 8, f"kind {k}"] for k in [*range(56)] * 10]
    dropped = console.page.evaluate_handle(
        """text => {
            const dropped = new DataTransfer();
            dropped.items.add(new File([text], "kinds.csv"));
            return dropped;
        }""",
        as_csv([["across", "up", "kind"], *rows]).decode(),
    )
    console.page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(console.field("Target")).to_have_value("kind")
    console.train(name)
    found = http.get(f"/models/{name}/versions/1").json()["metrics"]["test"]["confusion_matrix"]
    truth, said, count = console.cells("Mistakes")[0]
    matrix, place = np.array(found["matrix"]), found["labels"].index
    np.fill_diagonal(matrix, 0)
    assert int(count) == matrix[place(truth), place(said)] == matrix.max()


def test_a_date_can_be_tried(console, name):
    days = [[f"{day:02}/03/2026", "shut" if day % 7 < 2 else "open"] for day in range(1, 29)]
    console.choose_file(as_csv([["day", "shop"], *days * 5]))
    console.train(name)
    console.follow("Try a row")
    for day, label in (("14/03/2026", "shut"), ("2026-03-11", "open")):
        console.field("day").fill(day)
        console.button("Predict").click()
        expect(console.page.locator(".prediction")).to_have_text(label)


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
    assert console.run_curl()["predictions"] == [MARKUP]
    console.follow("Score a file")
    console.choose_file(file)
    assert console.download("Download predictions").startswith("\ufeff<u>y</u>,".encode())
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
