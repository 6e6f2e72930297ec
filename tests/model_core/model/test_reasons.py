"""Reasons, against shares that are worked out by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import model_core
from model_core.options import ExplainOptions
from model_core.tables.objects import as_table
from service.answers import to_json
from tests.model_core.samples import noisy_rows


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_reasons_are_the_strongest_shares_for_the_predicted_class(classes, is_sparse):
    X, y = noisy_rows(200, 6, classes)
    rows = sparse.csr_array(X := X * (np.median(X, axis=0) < X)) if is_sparse else X
    model = model_core.train(rows, y, terms="linear", test_size=0)
    weights, answer = np.array(model.parameters().weights), model.explain(rows, top=2)
    for row, label, reasons in zip(X, answer.predictions, answer.reasons, strict=True):
        shares = (row - (0 if is_sparse else X.mean(axis=0))) * weights[label if classes > 2 else 0]
        sign = -1 if classes == 2 and label != model.positive_label else 1
        places = [place for place in np.argsort(-sign * shares)[:2] if sign * shares[place] > 0]
        assert [(r.column, r.value) for r in reasons] == [(f"c{p + 1}", row[p]) for p in places]
        assert [reason.share for reason in reasons] == pytest.approx(shares[places])


def test_every_kind_of_column_gives_its_value():
    random = np.random.default_rng(0)
    y = random.random(400) < 0.5
    words = ["we", "had", "the", "order", "sent", "today", "again", "by", "post"]
    X = pd.DataFrame(
        {
            'a "b", 100%': np.where(y, random.integers(5, 30, 400), np.nan),
            "flag": y,
            "kind": np.where(y, "Yes please", "other"),
            "day": [f"{2020 + label}-03-{day % 28 + 1:02}" for day, label in enumerate(y)],
            "note": [" ".join([*random.choice(words, 9), "late" if b else "fine"]) for b in y],
        }
    )
    model = model_core.train(X, y, terms="linear", test_size=0, l2=0.1)
    answer = model.explain(X[:20], top=9, flips=True)
    sent = X[:20].astype(object).where(X.notna(), None).to_dict("records")
    for row, reasons in zip(sent, answer.reasons, strict=True):
        assert {reason.column: reason.value for reason in reasons}.items() <= row.items()
    assert {reason.column for reasons in answer.reasons for reason in reasons} == set(X)
    written = to_json(model.attribute(as_table(X[:20]), ExplainOptions())["contributions"])
    assert json.loads(written) == answer.contributions
