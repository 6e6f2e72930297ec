"""Bad rows are listed, or skipped with the other rows scored as they would be alone."""

import numpy as np
import pytest

import model_core
from model_core.columns.cells import Cells
from model_core.options import Limits, PredictOptions
from model_core.tables.formats import read_file

FAULTS = [
    ("x", "many", "invalid_value"),
    ("x", "1,200", "ambiguous_value"),
    ("x", float("inf"), "invalid_value"),
    ("x", 1e300, "invalid_value"),
    ("flag", "perhaps", "invalid_value"),
    ("kind", ["a"], "invalid_value"),
    ("day", "soon", "invalid_value"),
    ("day", "03/04/2021", "ambiguous_value"),
]


def records(count):
    return [
        {"key": f"k{n}", "x": n % 17, "flag": n % 3 == 0, "kind": "abc"[n % 7 % 3]}
        | {"day": f"2021-{n % 12 + 1:02}-15"}
        for n in range(count)
    ]


@pytest.fixture(scope="module")
def model():
    labels = ["yes" if n % 17 + n % 5 > 9 else "no" for n in range(300)]
    return model_core.train(records(300), labels, id_column="key", terms="linear")


def test_each_kind_of_bad_row_is_refused_or_skipped(model):
    rows, bad = records(40), np.arange(len(FAULTS)) * 5
    for row, (column, cell, _) in zip(bad[::-1], FAULTS, strict=True):
        rows[row][column] = cell
    rows[bad[0]]["kind"] = "unseen"
    with pytest.raises(model_core.InputError, match=r"^Row 1, .* 8 rows are bad") as refused:
        model.predict(rows)
    errors = refused.value.errors
    assert [(e.row, e.id, e.column, e.code) for e in errors] == [
        (row + 1, f"k{row}", None if cell == 1e300 else column, code)
        for row, (column, cell, code) in zip(bad, FAULTS[::-1], strict=True)
    ]
    good = np.delete(np.arange(40), bad)
    with pytest.warns(model_core.PerceptronWarning) as caught:
        labels = model.predict(rows, on_error="skip")
        shares = model.predict_proba(rows, on_error="skip")
        explained = model.explain(rows, on_error="skip", top=4, flips=True)
    assert [warning.message.errors for warning in caught] == [errors] * 3
    alone = [rows[row] for row in good]
    assert labels[good].tolist() == model.predict(alone).tolist() and set(labels[bad]) == {None}
    assert shares[good] == pytest.approx(model.predict_proba(alone)) and np.isnan(shares[bad]).all()
    whole = model.explain(alone, top=4, flips=True)
    for name in ("predictions", "base", "contributions", "reasons", "flips"):
        assert [getattr(explained, name)[row] for row in good] == getattr(whole, name)
        assert {getattr(explained, name)[row] for row in bad} == {None}
    assert explained.ids == [row["key"] for row in rows]


@pytest.mark.filterwarnings("ignore::model_core.PerceptronWarning")
def test_many_bad_rows_take_one_pass(model, monkeypatch):
    reads, numbers = [], Cells.numbers
    monkeypatch.setattr(Cells, "numbers", lambda *call: reads.append(1) or numbers(*call))
    rows = [row | {"x": f"no. {place}"} for place, row in enumerate(records(500))]
    answer = model.explain(rows, on_error="skip", top=2, flips=True)
    assert len(reads) == 1 and answer.reasons == [None] * 500
    assert all(f"`no. {error.row - 1}`" in error.detail for error in answer.errors)
    assert np.isnan(model.predict_proba(rows, on_error="skip")).all()
    with pytest.raises(model_core.InputError, match="500 rows are bad") as refused:
        model.predict(rows)
    assert [error.row for error in refused.value.errors] == list(range(1, 21))


def test_rows_of_another_length_keep_their_places(model):
    rows = records(30)
    lines = [",".join(map(str, row.values())) for row in rows]
    lines[4], lines[20] = lines[4] + ",extra", "k20,1,True"
    lines[8:8] = ["", ",,"]
    options = PredictOptions(on_error="skip")
    file = read_file("\n".join([",".join(rows[0]), *lines, ""]).encode(), options, Limits())
    scored = model.score(file, options)
    assert [(e.row, e.code) for e in scored.errors] == [(5, "invalid_rows"), (21, "invalid_rows")]
    expected = np.delete(model.decision_function(rows), [4, 20])
    assert scored.decision() == pytest.approx(expected)

    vectors = [list(row.values())[1:] for row in rows]
    with pytest.warns(model_core.PerceptronWarning, match="Row 1 has 2 values, but row 2 has 4"):
        labels = model.predict([[1, 2], *vectors], on_error="skip")
    assert labels.tolist() == [None, *model.predict(rows)]
