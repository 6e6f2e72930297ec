"""Models with crosses: their scores, shares, effects and files."""

import pickle
from itertools import permutations

import numpy as np
import pytest

import model_core
from model_core.terms.kinds.crosses import Crosses
from model_core.terms.operands import Value
from model_core.terms.term import Inputs, Source

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def customers(rows, classes, seed=0):
    random = np.random.default_rng(seed)
    table = {name: random.uniform(1, 9, rows) for name in ("age", "spend", "idle")}
    table["plan"] = random.choice(["basic", "plus", "pro"], rows)
    town = random.integers(50, size=rows)
    table["town"] = np.char.add("t", town.astype(str))
    score = 6 * ((table["age"] > 5) ^ (table["plan"] == "plus")) + (table["spend"] - 5) ** 2 / 4
    score += town % 2 + random.logistic(size=rows)
    table["spend"][::17] = np.nan
    return table, np.digitize(score, [4.5, 8][: classes - 1])


@pytest.fixture(scope="module", params=[2, 3])
def model(request):
    return model_core.train(*customers(1200, request.param), test_size=0, terms="crossed")


def test_shares_are_the_shapley_values_of_the_columns():
    random = np.random.default_rng(0)
    operands = [Value(sources=(Source(place, name, (name,)),)) for place, name in enumerate("abc")]
    tests = {"tested": np.array([[0, 1, 0, 2], [1, 1, 2, 1]]), "cuts": random.normal(size=(2, 4))}
    background = random.normal(size=(200, 3)) @ random.normal(size=(3, 3))
    weights = random.normal(size=(1, 32))

    def terms(rows):
        answers = rows[:, tests["tested"]] > tests["cuts"]
        return answers @ (1 << np.arange(4)) + [0, 16]

    mean = np.bincount(terms(background).ravel(), minlength=32) / len(background)
    crosses, rows = Crosses(operands=operands, mean=mean, **tests), background[:40]
    expected = np.zeros((len(rows), 3))
    for row, shares in zip(rows, expected, strict=True):
        for order in permutations(range(3)):
            mixed = background.copy()
            for column in order:
                before = weights[0, terms(mixed)].sum()
                mixed[:, column] = row[column]
                shares[column] += (weights[0, terms(mixed)].sum() - before) / len(mixed) / 6
    inputs = Inputs(None, rows, np.empty((len(rows), 0), np.int32))
    np.testing.assert_allclose(
        crosses.shares(inputs, weights, np.zeros(len(rows), int)), expected, atol=1e-12
    )


def test_shares_add_up_to_the_score(model):
    table, _ = customers(100, 2, seed=1)
    answer, scores = model.explain(table), model.decision_function(table)
    sums = np.add(answer.base, [sum(shares.values()) for shares in answer.contributions])
    np.testing.assert_allclose(sums, scores if scores.ndim == 1 else scores.max(axis=1), atol=1e-10)
    assert answer.contributions[0].keys() == table.keys()


def test_a_row_scores_the_same_alone_in_a_batch_and_from_a_file(model):
    table, _ = customers(2100, 2, seed=1)
    table["town"][3] = "new"
    scores = model.decision_function(table)
    first = [
        model.decision_function({name: column[:rows] for name, column in table.items()})
        for rows in (1, 20, 100)
    ]
    np.testing.assert_array_equal(first[0][0], first[1][0])
    for some in first:
        np.testing.assert_allclose(some, scores[: len(some)], atol=1e-12)
    loaded = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(loaded.decision_function(table), scores)
    assert loaded.effects() == model.effects()


def test_the_named_cells_and_their_weights_give_the_score():
    X = np.random.default_rng(0).integers(2, size=(300, 2))
    model = model_core.train(X, X[:, 0] ^ X[:, 1], test_size=0)
    parameters = model.parameters()
    for row in ({"c1": 0, "c2": 1}, {"c1": 1, "c2": 1}):
        terms = [eval(term.name, {}, row) for term in parameters.terms]
        score = np.dot(parameters.weights[0], terms) + parameters.bias[0]
        assert score == pytest.approx(model.decision_function([list(row.values())])[0])


def test_effects_name_the_columns_and_pairs_that_matter(model):
    effects = model.effects()
    columns = {effect.column: effect for effect in effects.columns}
    assert effects.pairs[0].columns == ["age", "plan"]
    assert columns["idle"].importance < columns["age"].importance / 4
    assert sorted(columns["plan"].values) == ["basic", "plus", "pro"]
    curve = columns["spend"].curves[-1]
    assert curve[0] > curve[len(curve) // 2] + 0.5 < curve[-1]


def test_a_linear_models_effects_are_its_weights():
    random = np.random.default_rng(0)
    X = random.normal(0, [1, 10], (2000, 2))
    model = model_core.train(X, X @ [1, -0.2] + random.logistic(size=2000) > 0, terms="linear")
    weights, effects = model.parameters().weights[0], model.effects()
    assert [effect.column for effect in effects.columns] == ["c2", "c1"] and not effects.pairs
    for effect, weight, std in zip(effects.columns, weights[::-1], (10, 1), strict=True):
        assert effect.importance == pytest.approx(abs(weight) * std, rel=0.1)
        np.testing.assert_allclose(np.diff(effect.curves[0]) / np.diff(effect.values), weight)
