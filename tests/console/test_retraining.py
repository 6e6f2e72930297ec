"""The rarest class, a version that is held back, and a comparison with no labels."""

import numpy as np
from playwright.sync_api import expect

from tests.console.tables import as_csv


def test_a_useless_retraining_is_explained_and_can_be_compared(console, http, name):
    random = np.random.default_rng(0)
    size = random.normal(size=600).round(3)
    granted = (2 * size + 3 + random.logistic(size=600) > 0).astype(int)

    def file(labels):
        return as_csv([["size", "granted"], *zip(size.tolist(), labels.tolist(), strict=True)])

    console.choose_file(file(granted))
    console.train(name)
    rarest = http.get(f"/models/{name}").json()["live"]["metrics"]["rarest_class"]
    shown = console.page.locator(".headline dt:text-is('Its recall') + dd")
    expect(shown).to_have_text(f"{rarest['recall']:.3f}")

    console.follow("Train")
    console.choose_file(file(random.permutation(granted)), "shuffled.csv")
    console.settle()
    console.field("Model name").fill(name)
    console.button("Train").click()
    expect(console.text("Unlike version 1, which stays live")).to_be_visible()

    console.follow("Models")
    console.follow(name)
    assert console.cells("Versions")[1][3] == f"{rarest['f1']:.3f}"
    console.follow("Compare two")
    unlabelled = as_csv([["size"], *zip(size.tolist())])
    console.choose_file(unlabelled)
    changes = http.post(f"/compare?model={name}&version=2", content=unlabelled).json()["changes"]
    assert console.cells("Changes") == [list(map(str, each.values())) for each in changes]
