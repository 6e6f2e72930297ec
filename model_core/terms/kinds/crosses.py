"""Crosses: a few yes/no tests, whose answers pick one of 2^tests cells. Each cell is a term."""

from functools import cached_property
from itertools import pairwise, product
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from model_core import reports
from model_core.arrays import Floats, Indices, Mask, chunk_slices
from model_core.columns.schema import Schema
from model_core.saved_fields import Array, IndexArray, require
from model_core.terms.formula import Formula, Formulas
from model_core.terms.matrix import SCORED_APART
from model_core.terms.operands import Lookup, Operand, OperandReader, PairLookup
from model_core.terms.shapley import shapley_tables
from model_core.terms.term import Inputs, Source, Term, indicator_stds

MOST_TESTS = 6
Cells = NDArray[np.uint8]
# Lookups gathered at once, so that they stay in cache until they are added up.
_GATHERED = 2**16
# More would leave the cache, and the allocator would return their pages after every call.
_CELLS_AT_ONCE = 2**19
# NumPy copies a broadcast array whose rows are shorter than its buffer, which triples the time.
_BUFFER = 256
# The fastest way to answer the tests is row by row up to the first number of rows, all at once up
# to the second, and then an operand at a time.
_FEW_ROWS, _SOME_ROWS = 3, 128


class Crosses(Term):
    """Test t of cross c is `operands[tested[c, t]] > cuts[c, t]`, and gives bit t of the cell.

    The term of a cell is number c · 2^tests + cell. A matrix does not hold these terms, which
    would take kilobytes a row: `Encoding` works them out from the others when it needs them.
    """

    form = 3
    derived = True
    kind: Literal["cross"] = "cross"
    operands: list[Operand]
    tested: IndexArray
    cuts: Array

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require(self.tested.ndim == 2 and self.tested.shape == self.cuts.shape, "uneven tests")
        require(self.tested.size > 0 and self.tested.shape[1] <= MOST_TESTS, "too many tests")
        require(0 <= self.tested.min() <= self.tested.max() < len(self.operands), "no operand")
        require(self.mean.shape == (self.count * self.cells,), "the cells do not add up")
        return self

    @cached_property
    def count(self) -> int:
        return len(self.tested)

    @cached_property
    def cells(self) -> int:
        """Of each cross."""
        return 1 << int(self.tested.shape[1])

    @cached_property
    def starts(self) -> Indices:
        """Each cross's first term."""
        return np.arange(self.count) * self.cells

    @cached_property
    def _reader(self) -> OperandReader:
        return OperandReader(self.operands)

    @cached_property
    def _padded(self) -> tuple[Indices, Floats]:
        """With tests that always fail added, so that each cross's answers fill a byte."""
        tested, cuts = np.zeros((self.count, 8), np.intp), np.full((self.count, 8), np.inf)
        depth = self.tested.shape[1]
        tested[:, :depth], cuts[:, :depth] = self.tested, self.cuts
        return tested.ravel(), cuts.ravel()

    @cached_property
    def _distinct(self) -> tuple[Indices, Floats, Indices]:
        """The distinct tests, by operand: how many each operand has, their cuts as a column, and
        which one each test is, as tests × crosses."""
        tests, which = np.unique((self.tested + 1j * self.cuts).ravel(), return_inverse=True)
        counts = np.bincount(tests.real.astype(np.intp), minlength=len(self.operands))
        return counts, tests.imag[:, None].copy(), which.reshape(self.tested.shape).T.copy()

    def encode(self, inputs: Inputs) -> Cells:
        """Crosses × rows: the cell."""
        values = self._reader.read(inputs.numbers, inputs.choices)
        if values.shape[1] <= _FEW_ROWS:
            tested, cuts = self._padded
            answers = values.T.take(tested, axis=1) > cuts
            return np.packbits(answers, axis=1, bitorder="little").T
        return cells_of(self._answers(values), self._distinct[2])

    def _answers(self, values: Floats) -> Mask:
        """Distinct tests × rows, from values that are operands × rows."""
        counts, cuts, _ = self._distinct
        if values.shape[1] <= _SOME_ROWS:
            return values.repeat(counts, axis=0) > cuts
        answers = np.empty((len(cuts), values.shape[1]), bool)
        with np.errstate():
            np.setbufsize(_BUFFER)
            for own, (first, last) in zip(values, pairwise([0, *counts.cumsum()]), strict=True):
                np.greater(own, cuts[first:last], out=answers[first:last])
        return answers

    def express(self, inputs: Formulas) -> list[Formula]:
        """One formula, of the term that is 1 in each cross."""
        operands = (operand.express(inputs) for operand in self.operands)
        return [Formula("cells", self.tested, self.cuts, *operands)]

    def scores(self, inputs: Inputs, table: Floats) -> Floats:
        """Units × rows, from weights that are terms × units."""
        if (rows := len(inputs.numbers)) > SCORED_APART:
            answers = self._answers(self._reader.read(inputs.numbers, inputs.choices))
            which, step = self._distinct[2], _CELLS_AT_ONCE // rows + 1
            sums = np.zeros((table.shape[1], rows))
            for first in range(0, self.count, step):
                own = table[first * self.cells : (first + step) * self.cells]
                sums += sum_cells(cells_of(answers, which[:, first : first + step]), own)
            return sums
        # Each row is summed by itself, so its last digits do not depend on the other rows.
        terms = np.add(self.encode(inputs).T, self.starts, order="C")
        if table.shape[1] == 1:
            return np.add.reduce(table.take(terms), axis=1)[None]  # type: ignore[no-any-return]
        return np.einsum("rcu->ur", table.take(terms, axis=0))  # type: ignore[no-any-return]

    @cached_property
    def owners(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(map(_columns, self.operands)))

    @cached_property
    def test_owners(self) -> Indices:
        """Crosses × tests: the place in `owners`."""
        places = {owner: place for place, owner in enumerate(self.owners)}
        return np.array([places[_columns(operand)] for operand in self.operands])[self.tested]

    @cached_property
    def _tables(self) -> dict[int, tuple[Floats, Floats]]:
        """By unit: the weights last explained, and their Shapley values, terms × tests."""
        return {}

    def _table(self, weights: Floats, unit: int) -> Floats:
        known = self._tables.get(unit)
        if known is None or not np.array_equal(known[0], weights[unit]):
            owners, shape = self.test_owners, (self.count, self.cells)
            players = (owners[:, :, None] == owners[:, None, :]).argmax(axis=2)
            table = shapley_tables(weights[unit].reshape(shape), self.mean.reshape(shape), players)
            known = self._tables[unit] = weights[unit].copy(), table.reshape(self.width, -1)
        return known[1]

    def shares(self, encoded: Inputs, weights: Floats, units: Indices) -> Floats:
        cells, shares = self.encode(encoded), np.zeros((len(units), len(self.owners)))
        order = self.test_owners.argsort(axis=None, kind="stable")
        owners, firsts = np.unique(self.test_owners.ravel()[order], return_index=True)
        for unit in np.unique(units).tolist():
            table, own = self._table(weights, unit), np.flatnonzero(units == unit)
            for part in chunk_slices(len(own), 8 * self.tested.size):
                rows = own[part]
                found = table.take(cells[:, rows].T + self.starts, axis=0)
                by_owner = found.reshape(len(rows), -1).take(order, axis=1)
                shares[rows[:, None], owners] = np.add.reduceat(by_owner, firsts, axis=1)
        return shares

    def rounded(self, weights: Floats) -> Floats:
        return weights.astype(np.float32).astype(np.float64)

    def describe(self) -> list[reports.Term]:
        stds, terms = iter(indicator_stds(self.mean)), []
        for places, cuts in zip(self.tested.tolist(), self.cuts.tolist(), strict=True):
            tests = [(self.operands[place], cut) for place, cut in zip(places, cuts, strict=True)]
            column = " × ".join(dict.fromkeys(c for operand, _ in tests for c in _columns(operand)))
            answers = [(f"{o.name} <= {cut:.6g}", f"{o.name} > {cut:.6g}") for o, cut in tests]
            for cell in product(*answers[::-1]):
                name = " and ".join(cell[::-1])
                terms.append(reports.Term(name=name, column=column, kind="cross", std=next(stds)))
        return terms

    def fits(self, schema: Schema, numbers: list[Source], choices: list[Source]) -> bool:
        dense, one_hot = set(numbers), set(choices)
        return all(
            set(o.sources) <= (one_hot if isinstance(o, Lookup | PairLookup) else dense)
            for o in self.operands
        )


def _columns(operand: Operand) -> tuple[str, ...]:
    return tuple(sorted({column for source in operand.sources for column in source.columns}))


def cells_of(answers: Mask, which: Indices) -> Cells:
    """Crosses × rows, from answers that are tests × rows. `which` is bits × crosses."""
    cells: Cells = answers.view(np.uint8).take(which[-1], axis=0)
    for tests in which[-2::-1]:
        cells += cells
        cells += answers.view(np.uint8).take(tests, axis=0)
    return cells


def sum_cells(cells: Cells, table: Floats) -> Floats:
    """Units × rows: each row's weights added up. `table` is (crosses · cells) × units."""
    count, rows = cells.shape
    size, sums = len(table) // count, np.zeros((rows, table.shape[1]))
    step = min(_GATHERED // (sums.size + 1) + 1, 2**16 // size)
    starts = (np.arange(step) * size).astype(np.uint16).repeat(rows).reshape(step, rows)
    for first in range(0, count, step):
        part = cells[first : first + step]
        found = table[first * size :].take(part + starts[: len(part)], axis=0)
        sums += found[0] if len(found) == 1 else np.add.reduce(found)
    return sums.T
