"""A matrix with sparse entries behaves as its dense copy does, in products and in solvers."""

import numpy as np
import pytest
from scipy import sparse

from model_core.entries import Entries
from model_core.parts import InMemory
from model_core.solvers.losses import Criterion
from model_core.solvers.optimum import find_optimum
from model_core.solvers.problem import Problem, Scaling
from model_core.solvers.sgd import Schedule, run_sgd
from model_core.terms.matrix import Block, Matrix


def entries_of(cells):
    rows = sparse.csr_array(cells)
    return Entries(rows.indptr, rows.indices, rows.data)


def beside_ones(cells):
    return np.column_stack([cells, np.ones(len(cells))])


def mixed(rows=300, width=40):
    """Two dense terms, a one-hot group of three and sparse terms; and the same as an array."""
    random = np.random.default_rng(0)
    cells = random.normal(1, 1, (rows, width)) * (random.random((rows, width)) < 0.3)
    cells[:, :5] = cells[::7] = cells[-1] = 0
    numbers, hot = random.normal(size=(rows, 2)), random.integers(2, 5, (rows, 1), np.int32)
    matrix = Matrix(numbers, hot, width, entries_of(cells))
    cells[:, :2] = numbers
    np.put_along_axis(cells, hot, 1, axis=1)
    return matrix, cells


@pytest.mark.parametrize("units", [1, 3, 20])
@pytest.mark.parametrize(
    "rows", [slice(None), slice(5, 90), slice(0, 0), slice(1, None, 9), np.array([7, 3, 3, 299])]
)
def test_products_and_sums_are_those_of_the_dense_copy(units, rows):
    matrix, cells = mixed()
    matrix, cells, random = matrix.take(rows), cells[rows], np.random.default_rng(1)
    weights, bias = random.normal(size=(units, 40)), random.normal(size=units)
    for use_scipy in (False, True):
        scores = matrix.scores(weights, bias, use_scipy)
        np.testing.assert_allclose(scores, weights @ cells.T + bias[:, None], atol=1e-12)
    factors, centre = random.normal(size=(units, len(cells))), random.normal(size=40)
    centre[2:5] = 0
    np.testing.assert_allclose(
        matrix.weighted_sums(factors), factors @ beside_ones(cells), atol=1e-12
    )
    np.testing.assert_allclose(matrix.dense(centre)[:, :-1], cells - centre)
    squares, factors, weights = (cells - centre) ** 2, np.abs(factors), np.abs(weights)
    np.testing.assert_allclose(
        matrix.squared_sums(centre, factors), factors @ beside_ones(squares), atol=1e-10
    )
    np.testing.assert_allclose(matrix.squared_lengths(centre, weights[0]), squares @ weights[0])


@pytest.mark.parametrize("units", [1, 3, 77])
def test_a_row_has_the_same_digits_alone_as_in_a_batch(units):
    matrix, _ = mixed(30, 600)
    weights, bias = np.random.default_rng(1).normal(size=(units, 600)), np.zeros(units)
    alone = [matrix.take(np.array([row])).scores(weights, bias) for row in range(30)]
    assert (np.hstack(alone) == matrix.scores(weights, bias)).all()


def test_entries_join_by_rows_and_by_terms():
    _, cells = mixed()
    left = np.arange(40) < 17
    beside = Entries.side_by_side([entries_of(cells * left), entries_of(cells * ~left)])
    stacked = Entries.stack([entries_of(cells[:100]), entries_of(cells[100:])])
    for joined in (beside, stacked):
        assert (joined.to_scipy(40).toarray() == cells).all()


def test_wide_rows_are_cut_into_two_chunks_at_most():
    matrix, _ = mixed(20_000)
    assert len(matrix.chunk_slices(50)) > 2
    matrix.width = 2**20
    assert len(matrix.chunk_slices(50)) == 2


@pytest.mark.parametrize("way", ["Hessian", "diagonal", "sgd", "mini-batches"])
@pytest.mark.parametrize(
    ("loss", "units"), [("logistic", 1), ("logistic", 3), ("hinge", 1), ("perceptron", 3)]
)
def test_solvers_find_the_weights_of_the_dense_copy(monkeypatch, way, loss, units):
    if way == "diagonal":
        monkeypatch.setattr("model_core.solvers.objective.LARGEST_HESSIAN", 2)
    matrix, cells = mixed()
    classes, random = max(units, 2), np.random.default_rng(2)
    labels = (
        cells @ random.normal(size=(40, classes)) + random.gumbel(size=(300, classes))
    ).argmax(1)
    counts, hot = np.bincount(labels), np.isin(np.arange(40), [2, 3, 4])
    scaling = Scaling(cells.mean(axis=0) * ~hot, np.where(hot, 1, 1 / cells.std(axis=0)), hot * 3.0)
    criterion = Criterion(loss, loss == "logistic" and units > 1, np.arange(units), classes)
    penalty = np.tile(np.append(np.full(40, 0.02), 0), (units, 1))

    def solve(matrix):
        block = Block(matrix, labels=labels)
        problem = Problem(
            InMemory(block), counts, counts * 1.0, scaling, criterion, penalty, 0 * penalty, 0
        )
        if way in ("Hessian", "diagonal") and loss != "perceptron":
            theta = find_optimum(problem).theta
            return theta - theta.mean(axis=0) * criterion.softmax  # A common shift is free.
        schedule = Schedule(3, 1 if way == "sgd" else 8, 0.01, False, False)
        return run_sgd(problem, block, schedule, lambda *_: None).theta

    copy = Matrix(cells, np.empty((300, 0), np.int32), 40)
    np.testing.assert_allclose(solve(matrix), solve(copy), atol=1e-3 if loss == "hinge" else 1e-6)
