"""Rows → the matrix of a layout's terms, and a matrix → each column's share of its scores."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from model_core.arrays import CHUNK_CELLS, Floats, Indices, chunk_slices
from model_core.columns.examples import Examples, Features
from model_core.entries import Entries
from model_core.terms.layout import Layout
from model_core.terms.matrix import Block, Matrix
from model_core.terms.term import DenseTerm, Inputs, OneHotTerm, SparseTerm, Term
from model_core.threads import in_parallel

_NO_CHOICES = np.empty((0, 0), np.int32)
_NO_FEATURES = Features(np.empty((0, 0)))


class Encoding(Layout):
    def inputs(self, features: Features) -> Inputs:
        """The rows' terms as later terms read them."""
        numbers = self._dense_values(features)
        inputs = Inputs(features, numbers, np.empty((len(numbers), len(self.groups)), np.int32))
        for group, term in enumerate(self.groups):
            inputs.choices[:, group] = term.encode(inputs)
        return inputs

    def _dense_values(self, features: Features) -> Floats:
        """The caller's own array, where that already holds them."""
        small = features.complete or features.numbers.size < CHUNK_CELLS
        if self.dense == self.numbers.width and features.picked is None and small:
            return self.numbers.encode(Inputs(features, features.numbers, _NO_CHOICES))
        numbers = np.empty((len(features), self.dense))

        def fill(inputs: Inputs) -> None:
            for term, span in self.dense_terms:
                inputs.numbers[:, span] = term.encode(inputs)

        if features.picked is None and 4 * numbers.size < CHUNK_CELLS:
            fill(Inputs(features, numbers, _NO_CHOICES))
        else:  # A chunk at a time, so that the steps between take no memory.
            chunks = chunk_slices(len(numbers), 4 * self.dense)
            in_parallel(lambda r: fill(Inputs(features.take(r), numbers[r], _NO_CHOICES)), chunks)
        return numbers

    def encode(self, features: Features) -> Matrix:
        inputs = self.inputs(features)
        entries = [term.encode(inputs).shifted(span.start) for term, span in self.sparse_terms]
        return self._matrix(inputs, Entries.side_by_side(entries) if entries else None)

    def block(self, examples: Examples) -> Block:
        return Block(self.encode(examples.features), **examples.carried())

    @cached_property
    def _shift(self) -> Floats | None:
        return self.origin[: self.dense] if self.origin.any() else None

    def _matrix(self, inputs: Inputs, entries: Entries | None) -> Matrix:
        numbers, choices = inputs.numbers, inputs.choices
        if self._shift is not None:
            borrowed = np.may_share_memory(numbers, inputs.features.numbers)
            numbers = np.subtract(numbers, self._shift, out=None if borrowed else numbers)
        if choices.size:
            choices += self.group_starts
        return Matrix(numbers, choices, self.width, entries)

    def inputs_of(self, matrix: Matrix) -> Inputs:
        """Encoded rows as derived terms read them."""
        numbers = matrix.numbers if self._shift is None else matrix.numbers + self._shift
        return Inputs(_NO_FEATURES, numbers, matrix.term_indices - self.group_starts)

    def with_crosses(self, matrix: Matrix) -> Matrix:
        """These rows with each cross as a further one-hot group, which is how solvers take them."""
        if self.crosses is None:
            return matrix
        starts = (self.cross_span.start + self.crosses.starts).astype(np.int32)
        cells = self.crosses.encode(self.inputs_of(matrix)).T + starts
        return replace(matrix, term_indices=np.ascontiguousarray(np.c_[matrix.term_indices, cells]))

    def block_with_crosses(self, block: Block) -> Block:
        return Block(self.with_crosses(block.matrix), **block.carried())

    def extend(self, earlier: Layout, matrix: Matrix) -> Matrix:
        """Rows under an `earlier` encoding, with the derived terms that this one adds to it."""
        if self.cells == earlier.cells:
            return replace(matrix, width=self.width)
        numbers = np.zeros((len(matrix), self.dense))
        choices = np.tile(self.group_starts, (len(matrix), 1))
        numbers[:, : earlier.dense] = matrix.numbers
        choices[:, : len(earlier.groups)] += matrix.term_indices - earlier.group_starts
        entries = matrix.entries and matrix.entries.shifted(self.dense - earlier.dense)
        return self.rederive(Matrix(numbers, choices, self.width, entries))

    def rederive(self, matrix: Matrix) -> Matrix:
        """These rows, with the derived terms in line with the others, which have changed."""
        if matrix.term_indices.shape[1] > len(self.groups):
            plain = replace(matrix, term_indices=matrix.term_indices[:, : len(self.groups)])
            return self.with_crosses(self.rederive(plain))
        inputs = self.inputs_of(replace(matrix, numbers=matrix.numbers.copy()))
        for dense, span in self.dense_terms:
            if dense.derived:
                inputs.numbers[:, span] = dense.encode(inputs)
        for group, term in enumerate(self.groups):
            if term.derived:
                inputs.choices[:, group] = term.encode(inputs)
        return self._matrix(inputs, matrix.entries)

    def column_shares(self, matrix: Matrix, weights: Floats, units: Indices) -> Floats:
        """Rows × `columns`: how far each moves the row's unit from the average row's score."""
        pieces = self._pieces(matrix)
        shares = np.hstack(
            [term.shares(own, weights[:, span], units) for term, span, own in pieces]
        )
        order, parts, firsts = self._ownership
        if len(order) == len(firsts) == shares.shape[1]:
            return shares
        return np.add.reduceat(shares[:, order] * parts, firsts, axis=1)

    def _pieces(self, matrix: Matrix) -> Iterator[tuple[Term, slice, Any]]:
        """Each term, its span, and its part of `matrix` as `Term.shares` takes it."""
        groups = iter(matrix.term_indices.T)
        for term, span in self.placed():
            if isinstance(term, DenseTerm):
                yield term, span, matrix.numbers[:, span]
            elif isinstance(term, OneHotTerm):
                yield term, span, next(groups) - span.start
            elif isinstance(term, SparseTerm) and (entries := matrix.entries) is not None:
                own = (span.start <= entries.indices) & (entries.indices < span.stop)
                yield term, span, entries.select(own).shifted(-span.start)
            else:
                yield term, span, self.inputs_of(matrix)

    @cached_property
    def _ownership(self) -> tuple[Indices, Floats, Indices]:
        """The terms' shares in the order of their columns, the part of each that its column gets,
        and where each column's begin."""
        places = {column: place for place, column in enumerate(self.columns)}
        owners = enumerate(own for term in self.terms for own in term.owners)
        listed = sorted((places[c], share, 1 / len(own)) for share, own in owners for c in own)
        columns, shares, parts = map(np.array, zip(*listed, strict=True))
        return shares, parts, np.flatnonzero(np.diff(columns, prepend=-1))
