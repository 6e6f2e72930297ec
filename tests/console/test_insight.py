"""Goals, effects, reasons, segments, exports and the monitor, against the test's own sums."""

import secrets
import sqlite3

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn import metrics

from model_core.artifact import loads

MARKUP = "<i>south</i>"
PHONE = {"width": 390, "height": 800}


def customers(count, seed=0):
    """`usage` matters most, then `shop`; `age` only together with `usage`; `noise` not at all."""
    random = np.random.default_rng(seed)
    usage, age, noise = random.normal(size=(3, count)).round(3)
    shop = random.choice(["north", MARKUP], count)
    logit = 2.5 * usage + 1.6 * (shop == MARKUP) + 1.5 * usage * age - 1.5
    label = np.where(random.logistic(size=count) < logit, "yes", "no")
    ids = [f"{seed}-{row}" for row in range(count)]
    columns = {"id": ids, "usage": usage, "age": age, "noise": noise, "shop": shop, "label": label}
    return pd.DataFrame(columns)


def as_csv(frame):
    return frame.to_csv(index=False).encode()


def figure(text):
    return float(text.replace("−", "-").replace(",", "").removesuffix("%"))


def post(http, path, frame, **options):
    answer = http.post(path, params=options, content=as_csv(frame))
    assert answer.is_success, answer.text
    return answer.json()


def train(http, name, frame, **options):
    options = {"target": "label", "id_column": "id", "terms": "linear", "curves": True} | options
    return post(http, "/train", frame, model=name, **options)


def download(http, name, version=1):
    return loads(http.get(f"/models/{name}/versions/{version}/artifact").content)


def drawn(console, label):
    """The points of the first line of the chart with that name."""
    chart = console.page.get_by_role("img", name=label, exact=True)
    return chart.evaluate("c => Chart.getChart(c).data.datasets[0].data.map(p => [p.x, p.y])")


@pytest.fixture(scope="module")
def crossed(http):
    """The name of a model with crosses, which no test may change."""
    name = f"model-{secrets.token_hex(6)}"
    train(http, name, customers(2500), terms="crossed")
    return name


@pytest.fixture
def tab(visit, server):
    """Opens a tab of a model's first version."""

    def tab(name, tab="", **options):
        console = visit(f"{server.url}/", **options)
        console.page.goto(f"{server.url}/#/models/{name}/versions/1{tab and '/' + tab}")
        expect(console.page.get_by_role("heading", level=1)).to_contain_text(name)
        console.settle()
        return console

    return tab


def test_a_minimum_recall_is_kept_on_new_rows(console, http, name):
    console.choose_file(as_csv(customers(2000)))
    console.field("Goal").select_option(label="Miss few: a minimum recall")
    console.field("Minimum recall").fill("0.97")
    console.text("More options").click()
    expect(console.field("Threshold")).to_be_hidden()
    console.field("Shape").select_option(label="Linear")
    console.train(name)
    model, later = download(http, name), customers(3000, 1)
    assert (model.report.options.min_recall, model.report.options.terms) == (0.97, "linear")
    assert metrics.recall_score(later.label, model.predict(later), pos_label="yes") > 0.95


def test_costs_set_the_threshold_and_replace_an_earlier_goal(console, http, name):
    console.choose_file(as_csv(customers(400)))
    console.field("Goal").select_option("min_precision")
    console.field("Goal").select_option(label="Some mistakes cost more")
    console.field("Cost of missing “yes”").fill("4")
    console.field("Cost of missing “yes”").press("Enter")
    assert http.get("/models/rows").status_code == 404, "Enter must not train."
    console.train(name)
    report = download(http, name).report
    assert report.threshold == pytest.approx(1 / (1 + 4))
    (_, alarms), (missed, _) = report.metrics.test.confusion_matrix.matrix
    shown = console.page.locator("dt:text-is('Cost per row') + dd")
    expect(shown).to_have_text(f"{(alarms + 4 * missed) / 80:.3f}")


def test_the_slider_saves_its_threshold_as_a_version(tab, http, name):
    train(http, name, customers(1000))
    console = tab(name)
    expect(console.button("Save as a new version")).to_have_count(0)
    for is_live, version in [(False, 2), (True, 3)]:
        console.page.get_by_role("slider").press("PageUp")
        threshold, found = float(console.fact("Threshold")), console.fact("Found").split()[0]
        console.button("Save as a new version").click()
        console.field("Make the new version live").set_checked(is_live)
        console.button("Save").click()
        expect(console.page.get_by_role("heading", level=1)).to_contain_text(f"version {version}")
        model, later = download(http, name, version), customers(500, 1)
        said = model.predict(later) == "yes"
        assert (said == (download(http, name).predict_proba(later)[:, 1] >= threshold)).all()
        assert (console.fact("Found").split()[0], round(threshold, 3)) == (found, threshold)
        assert http.get(f"/models/{name}").json()["aliases"]["live"] == (3 if is_live else 1)


def test_effects_show_the_rule_that_made_the_rows(tab, http, crossed):
    console = tab(crossed, viewport=PHONE)
    shares = pd.DataFrame(download(http, crossed).explain(customers(2500)).contributions)
    shown = {row[0]: figure(row[2]) for row in console.cells("Importance")}
    assert shown == pytest.approx(np.sqrt((shares**2).mean()).to_dict(), rel=0.15, abs=0.02)
    assert (next(iter(shown)), list(shown)[-1]) == ("usage", "noise")
    assert console.cells("Strongest pairs")[0][0] == "age × usage"
    shops = {row[0]: figure(row[2]) for row in console.cells("Effect of shop")}
    assert shops[MARKUP] - shops["north"] == pytest.approx(1.6, abs=0.5)
    assert np.polyfit(*np.transpose(drawn(console, "Effect of usage")), 1)[0] > 1.5
    assert not console.is_too_wide()
    assert http.get(f"/models/{crossed}/monitor").json()["versions"][0]["traffic"]["rows"] == 0


def test_each_class_has_its_effects_and_its_words(tab, http, name):
    random = np.random.default_rng(0)
    label = random.choice(["billing", "delivery", "login"], 240)
    telling = {"billing": "refund", "delivery": "parcel", "login": "password"}
    filler = ["please", "help", "today", "again", "still", "about", "with", "the", "my", "now"]
    notes = [" ".join([*random.choice(filler, 5), telling[each]]) for each in label]
    days = (random.normal(size=240) + 3 * (label == "delivery")).round(2)
    frame = pd.DataFrame({"id": range(240), "note": notes, "days": days, "label": label})
    train(http, name, frame, text="note")
    console = tab(name, refusals=[422])
    for label, words in console.cells("Telling words in “note”"):
        assert words.startswith(telling[label])
    for label, rises in [("delivery", True), ("login", False)]:
        console.field("Effects for").select_option(label=label)
        curve = drawn(console, "Effect of days")
        assert (curve[-1][1] > curve[0][1]) == rises

    console.button("Export").click()
    console.button("Download").click()
    expect(console.page.get_by_role("alert")).to_contain_text("note")

    console.follow("Try a row")
    console.field("note").fill("help with my parcel")
    console.button("Predict").click()
    assert console.cells("Words that weighed most")[0][0] == "parcel"


def test_a_row_has_reasons_and_flips_that_do_flip_it(tab, http, crossed):
    console, model = tab(crossed, "try"), download(http, crossed)
    row = {"usage": 0.9, "age": 0.1, "noise": 0.0, "shop": MARKUP}
    for column in ("usage", "age", "noise"):
        console.field(column).fill(str(row[column]))
    console.field("shop").select_option(MARKUP)
    console.button("Predict").click()
    reasons = console.page.get_by_role("list", name="Reasons").get_by_role("listitem")
    expect(reasons).to_contain_text(["usage is 0.9", f"shop is {MARKUP}"])
    flips = {row[0]: row[1:3] for row in console.cells("What would change it")}
    change, gives = flips["usage"]
    to = figure(change.split(" → ")[1])
    assert model.predict([row, row | {"usage": to}]).tolist() == ["yes", gives] == ["yes", "no"]
    console.button("Change usage").click()
    expect(console.page.locator(".prediction")).to_have_text("no")
    assert float(console.field("usage").input_value()) == to
    assert http.get(f"/models/{crossed}/monitor").json()["versions"][0]["traffic"]["rows"] == 0


def test_segments_have_the_figures_of_their_rows(tab, http, crossed):
    rows = customers(900, 1)
    rows["region"] = np.where(rows.index % 2, "east", MARKUP)
    rows.loc[(rows.label == "no") & (rows.index < 90), "region"] = None
    rows["said"] = download(http, crossed).predict(rows.drop(columns="region"))
    console = tab(crossed, "evaluate")
    console.choose_file(as_csv(rows.drop(columns="said")))
    console.field("Split by").select_option("region")
    shown = {row[0]: row[1:] for row in console.cells("Segments")}
    assert shown.pop("(missing)")[4] == "–", "It has no positive row to find."
    assert shown.keys() == {"east", MARKUP}
    for region, part in rows.groupby("region"):
        truth, said = part.label == "yes", part.said == "yes"
        scores = [metrics.accuracy_score, metrics.precision_score, metrics.recall_score]
        accuracy, *others = (f"{score(truth, said):.3f}" for score in scores)
        assert shown[region] == [str(len(part)), accuracy, "", *others, f"{said.mean():.1%}"]


def test_an_export_predicts_as_its_version_does(tab, http, crossed):
    console, rows = tab(crossed), customers(50, 1)
    expected = download(http, crossed).predict(rows).tolist()
    console.button("Export").click()
    console.field("Format").select_option(label="SQL for SQLite")
    console.field("Table").fill("new & old")
    statement = console.download("Download").decode()
    database = sqlite3.connect(":memory:")
    rows.to_sql("new & old", database, index=False)
    assert pd.read_sql(statement, database).prediction.tolist() == expected
    database.close()

    console.button("Export").click()
    console.field("Format").select_option(label="ONNX")
    file = console.download("Download")
    assert file == http.get(f"/models/{crossed}/versions/1/export?format=onnx").content


def test_the_monitor_adds_up_to_what_was_sent(tab, http, name):
    train(http, name, customers(1500), note=MARKUP)
    train(http, name, customers(200).assign(usage=np.arange(200) % 7), promote=False)
    console = tab(name, "monitor", viewport=PHONE)
    expect(console.text("has answered no calls")).to_be_visible()

    http.put(f"/models/{name}/aliases/shadow", json={"version": 2}).raise_for_status()
    rows = customers(600, 1).assign(shop=[MARKUP] * 540 + ["north"] * 60)
    post(http, "/predict", rows.drop(columns="label"), model=name, record=True)
    post(http, "/predict", rows[:7].drop(columns="label"), model=name, count_traffic=False)
    known = rows[:400]
    post(http, "/feedback", known[["id", "label"]], model=name)
    said, shadows = (download(http, name, version).predict(rows) for version in (1, 2))
    accuracy, theirs = ((each[:400] == known.label).mean() for each in (said, shadows))
    console.page.reload()

    counts = {row[0]: figure(row[2].split()[0]) for row in console.cells("Rows by prediction")}
    assert counts == pd.Series(said).value_counts().to_dict()
    assert sum(y for _, y in drawn(console, "Rows over time")) == 600
    drifted = {row[0]: figure(row[2]) for row in console.cells("Drift") if row[1] == "Drifted"}
    assert drifted.keys() - {"The model's probabilities"} == {"shop"}
    before = (customers(1500).shop == MARKUP).mean()
    psi = (0.9 - before) * np.log(0.9 / before * (1 - before) / 0.1)
    assert drifted["shop"] == pytest.approx(psi, abs=0.002)
    assert [MARKUP, "", f"{before:.1%} → 90.0%"] in console.cells("Distribution")
    console.button("age").click()
    assert len(console.cells("Distribution")) >= 10

    assert drawn(console, "Accuracy over time")[-1][1] == pytest.approx(accuracy)
    expect(console.text(f"on {(said == shadows).mean():.1%} of 600 rows")).to_be_visible()
    _, difference, _, verdict = console.cells("Differences")[0]
    assert (figure(difference), verdict) == (pytest.approx(theirs - accuracy, abs=1e-4), "Worse")
    assert [row[0] for row in console.cells("History")] == [
        "Made version 2 shadow",
        "Trained version 2",
        f"Trained version 1, and made it live{MARKUP}",
    ]
    assert not console.is_too_wide()

    console.field("By").select_option("week")
    expect(console.text("Rows by week")).to_be_visible()
    assert all((day + 3) % 7 == 0 for day, _ in drawn(console, "Rows over time")), "Mondays"
