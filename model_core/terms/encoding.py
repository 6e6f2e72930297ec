"""A list of terms, laid side by side in one matrix. Only this folder knows their offsets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo, model_validator

from model_core import reports
from model_core.arrays import CHUNK_CELLS, Codes, Floats, Indices, chunk_slices
from model_core.columns.examples import Examples, Features
from model_core.columns.schema import Schema
from model_core.entries import Entries
from model_core.parts import Parts
from model_core.saved_fields import Saved, require
from model_core.terms.kinds import KINDS
from model_core.terms.kinds.crosses import Crosses
from model_core.terms.kinds.numbers import Numbers
from model_core.terms.matrix import Block, Matrix
from model_core.terms.summary import Summary
from model_core.terms.term import DenseTerm, Inputs, OneHotTerm, Source, SparseTerm, Term
from model_core.threads import in_parallel

Kind = TypeVar("Kind", bound=Term)
_NO_CHOICES = np.empty((0, 0), np.int32)
_NO_FEATURES = Features(np.empty((0, 0)))


def _of_its_kind(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, dict):
        return value
    require(isinstance(value.get("kind"), str) and value["kind"] in KINDS, "an unknown kind")
    return KINDS[value["kind"]].model_validate(value, context=info.context)


def _side_by_side(widths: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


class Encoding(Saved):
    terms: list[Annotated[SerializeAsAny[Term], BeforeValidator(_of_its_kind)]]

    @model_validator(mode="after")
    def _agree(self) -> Self:
        forms = [term.form for term in self.terms]
        require(forms == sorted(forms), "the terms are out of order")
        require(any(isinstance(term, Numbers) for term in self.terms[:1]), "no numbers")
        require(forms.count(Crosses.form) <= 1, "more than one set of crosses")
        require(all(term.mean.ndim == 1 for term in self.terms), "a mean is not a list")
        dense = [term for term in self.terms if isinstance(term, DenseTerm)]
        require(all(term.std.shape == term.mean.shape for term in dense), "a std is missing")
        return self

    @classmethod
    def fit(cls, schema: Schema, summary: Summary, examples: Parts[Examples]) -> "Encoding":
        terms = [term for kind in KINDS.values() for term in kind.fit(schema, summary, examples)]
        return cls(terms=sorted(terms, key=lambda term: term.form))

    def with_terms(self, *terms: Term) -> "Encoding":
        """With each of these after the others of its form, so that a `Source` keeps its place."""
        return Encoding(terms=sorted([*self.terms, *terms], key=lambda term: term.form))

    def fits(self, schema: Schema) -> bool:
        numbers: list[Source] = []
        choices: list[Source] = []
        for term in self.terms:
            if not term.fits(schema, numbers, choices):
                return False
            _add_sources(term, numbers, choices)
            if isinstance(term, DenseTerm) and len(term.names) != term.width:
                return False
        return True

    @cached_property
    def sources(self) -> tuple[list[Source], list[Source]]:
        """What later terms can read: the dense terms, and the one-hot groups."""
        found: tuple[list[Source], list[Source]] = [], []
        for term in self.terms:
            _add_sources(term, *found)
        return found

    @cached_property
    def spans(self) -> list[slice]:
        """Where each of `terms` lies among the weights."""
        return _side_by_side([term.width for term in self.terms])

    def of_kind(self, kind: type[Kind]) -> list[tuple[Kind, slice]]:
        """The terms of a kind or form, with their spans."""
        placed = zip(self.terms, self.spans, strict=True)
        return [(term, span) for term, span in placed if isinstance(term, kind)]

    @cached_property
    def numbers(self) -> Numbers:
        """The terms of the numeric columns, which come first."""
        return self.of_kind(Numbers)[0][0]

    @cached_property
    def crosses(self) -> Crosses | None:
        """The last terms, if the model has any. A matrix from `encode` leaves them out."""
        return self.terms[-1] if isinstance(self.terms[-1], Crosses) else None

    @cached_property
    def width(self) -> int:
        return sum(term.width for term in self.terms)

    @cached_property
    def dense(self) -> int:
        return sum(term.width for term, _ in self._dense)

    @cached_property
    def cells(self) -> int:
        """What an encoded row holds: a one-hot group is one cell, however many its terms."""
        return self.dense + len(self._group_starts)

    def joined(self, name: str) -> Floats:
        """A property that `Term` has for each of its terms, for all of them."""
        return np.concatenate([getattr(term, name) for term in self.terms])

    @cached_property
    def origin(self) -> Floats:
        return self.joined("origin")

    @cached_property
    def average(self) -> Floats:
        """The mean encoded training row."""
        return self.joined("mean") - self.origin

    def describe(self) -> list[reports.Term]:
        return [described for term in self.terms for described in term.describe()]

    @cached_property
    def _dense(self) -> list[tuple[DenseTerm, slice]]:
        return [(term, span) for term, span in self.of_kind(DenseTerm) if term.width]  # type: ignore[type-abstract]

    @cached_property
    def _one_hot(self) -> list[tuple[OneHotTerm, slice]]:
        """With their places among the groups."""
        terms = [term for term in self.terms if isinstance(term, OneHotTerm)]
        return list(zip(terms, _side_by_side([len(term.groups) for term in terms]), strict=True))

    @cached_property
    def _sparse(self) -> list[tuple[SparseTerm, slice]]:
        return self.of_kind(SparseTerm)  # type: ignore[type-abstract]

    @cached_property
    def _group_starts(self) -> Codes:
        """For each group, the index of its `Term`'s first term."""
        placed = zip(self.terms, self.spans, strict=True)
        starts = [s.start for t, s in placed if isinstance(t, OneHotTerm) for _ in t.groups]
        return np.array(starts, np.int32)

    @cached_property
    def _shift(self) -> Floats | None:
        return self.origin[: self.dense] if self.origin.any() else None

    def inputs(self, features: Features) -> Inputs:
        """The rows' terms as later terms read them."""
        inputs = Inputs(features, self._dense_terms(features), _NO_CHOICES)
        inputs.choices = np.empty((len(inputs.numbers), len(self._group_starts)), np.int32)
        for term, groups in self._one_hot:
            inputs.choices[:, groups] = term.encode(inputs)
        return inputs

    def encode(self, features: Features) -> Matrix:
        inputs = self.inputs(features)
        entries = [t.encode(inputs).shifted(s.start) for t, s in self._sparse]
        return self._matrix(inputs, Entries.side_by_side(entries) if entries else None)

    def block(self, examples: Examples) -> Block:
        return Block(self.encode(examples.features), **examples.carried())

    def _matrix(self, inputs: Inputs, entries: Entries | None) -> Matrix:
        numbers, choices = inputs.numbers, inputs.choices
        if self._shift is not None:
            borrowed = np.may_share_memory(numbers, inputs.features.numbers)
            numbers = np.subtract(numbers, self._shift, out=None if borrowed else numbers)
        if choices.size:
            choices += self._group_starts
        return Matrix(numbers, choices, self.width, entries)

    def _dense_terms(self, features: Features) -> Floats:
        """The caller's own array, where that already holds them."""
        small = features.complete or features.numbers.size < CHUNK_CELLS
        if self.dense == self.numbers.width and features.picked is None and small:
            return self.numbers.encode(Inputs(features, features.numbers, _NO_CHOICES))
        numbers = np.empty((len(features), self.dense))

        def fill(rows: slice) -> None:
            inputs = Inputs(features.take(rows), numbers[rows], _NO_CHOICES)
            for term, span in self._dense:
                inputs.numbers[:, span] = term.encode(inputs)

        # A chunk at a time, so that the steps between take no memory.
        in_parallel(fill, chunk_slices(len(features), 4 * self.dense))
        return numbers

    def inputs_of(self, matrix: Matrix) -> Inputs:
        """Encoded rows as derived terms read them."""
        numbers = matrix.numbers if self._shift is None else matrix.numbers + self._shift
        return Inputs(_NO_FEATURES, numbers, matrix.term_indices - self._group_starts)

    def with_crosses(self, matrix: Matrix) -> Matrix:
        """These rows with each cross as a further one-hot group, which is how solvers take them."""
        if self.crosses is None:
            return matrix
        starts = (self.spans[-1].start + self.crosses.starts).astype(np.int32)
        cells = self.crosses.encode(self.inputs_of(matrix)).T + starts
        return replace(matrix, term_indices=np.ascontiguousarray(np.c_[matrix.term_indices, cells]))

    def block_with_crosses(self, block: Block) -> Block:
        return Block(self.with_crosses(block.matrix), **block.carried())

    def widen(self, earlier: "Encoding", weights: Floats) -> Floats:
        """Weights under an `earlier` encoding, with 0 for the terms that this one adds."""
        wider = np.zeros((len(weights), self.width))
        spans = {id(term): span for term, span in zip(self.terms, self.spans, strict=True)}
        for term, span in zip(earlier.terms, earlier.spans, strict=True):
            wider[:, spans[id(term)]] = weights[:, span]
        return wider

    def extend(self, earlier: "Encoding", matrix: Matrix) -> Matrix:
        """Rows under an `earlier` encoding, with the derived terms that this one adds to it."""
        if self.cells == earlier.cells:
            return replace(matrix, width=self.width)
        numbers = np.zeros((len(matrix), self.dense))
        choices = np.tile(self._group_starts, (len(matrix), 1))
        numbers[:, : earlier.dense] = matrix.numbers
        choices[:, : len(earlier._group_starts)] += matrix.term_indices - earlier._group_starts
        entries = matrix.entries and matrix.entries.shifted(self.dense - earlier.dense)
        return self.rederive(Matrix(numbers, choices, self.width, entries))

    def rederive(self, matrix: Matrix) -> Matrix:
        """These rows, with the derived terms in line with the others, which have changed."""
        if matrix.term_indices.shape[1] > (groups := len(self._group_starts)):
            plain = replace(matrix, term_indices=matrix.term_indices[:, :groups])
            return self.with_crosses(self.rederive(plain))
        inputs = self.inputs_of(replace(matrix, numbers=matrix.numbers.copy()))
        for array, placed in ((inputs.numbers, self._dense), (inputs.choices, self._one_hot)):
            for term, span in placed:
                if term.derived:
                    array[:, span] = term.encode(inputs)
        return self._matrix(inputs, matrix.entries)

    def synthesize(
        self,
        numbers: Floats,
        means: list[Floats],
        latent: dict[int, Floats],
        random: np.random.Generator,
    ) -> Matrix:
        """Rows with these dense terms, and the others drawn by `means`, one for each of `terms`.

        `latent` is as in `OneHotTerm.synthesize`. The derived terms are left for `rederive`.
        """
        choices = np.zeros((len(numbers), len(self._group_starts)), np.int32)
        placed = zip(self.terms, self.spans, means, strict=True)
        own = ((span, mean) for term, span, mean in placed if isinstance(term, OneHotTerm))
        for (term, groups), (span, mean) in zip(self._one_hot, own, strict=True):
            if not term.derived:
                keys = {t - span.start: v for t, v in latent.items() if span.start <= t < span.stop}
                choices[:, groups] = term.synthesize(mean, keys, len(numbers), random)
        sparse = [
            term.synthesize(mean, len(numbers), random).shifted(span.start)
            for term, span, mean in zip(self.terms, self.spans, means, strict=True)
            if isinstance(term, SparseTerm)
        ]
        entries = Entries.side_by_side(sparse) if sparse else None
        return Matrix(numbers, choices + self._group_starts, self.width, entries)

    def pieces(self, matrix: Matrix) -> Iterator[tuple[Term, slice, Any]]:
        """Each term, its span, and its part of `matrix` as `Term.shares` takes it."""
        groups = (groups for _, groups in self._one_hot)
        for term, span in zip(self.terms, self.spans, strict=True):
            if isinstance(term, DenseTerm):
                yield term, span, matrix.numbers[:, span]
            elif isinstance(term, SparseTerm) and (entries := matrix.entries) is not None:
                own = (span.start <= entries.indices) & (entries.indices < span.stop)
                yield term, span, entries.select(own).shifted(-span.start)
            elif isinstance(term, Crosses):
                yield term, span, self.inputs_of(matrix)
            else:
                yield term, span, matrix.term_indices[:, next(groups)] - span.start

    @cached_property
    def columns(self) -> list[str]:
        """The columns that the terms read."""
        return list(dict.fromkeys(c for term in self.terms for own in term.owners for c in own))

    @cached_property
    def _ownership(self) -> tuple[Indices, Floats, Indices]:
        """The terms' shares in the order of their columns, the part of each that its column gets,
        and where each column's begin."""
        places = {column: place for place, column in enumerate(self.columns)}
        owners = enumerate(own for term in self.terms for own in term.owners)
        listed = sorted((places[c], share, 1 / len(own)) for share, own in owners for c in own)
        columns, shares, parts = map(np.array, zip(*listed, strict=True))
        return shares, parts, np.flatnonzero(np.diff(columns, prepend=-1))

    def column_shares(self, matrix: Matrix, weights: Floats, units: Indices) -> Floats:
        """Rows × `columns`: how far each moves the row's unit from the average row's score."""
        pieces = self.pieces(matrix)
        shares = np.hstack(
            [term.shares(own, weights[:, span], units) for term, span, own in pieces]
        )
        order, parts, firsts = self._ownership
        if len(order) == len(firsts) == shares.shape[1]:
            return shares
        return np.add.reduceat(shares[:, order] * parts, firsts, axis=1)


def _add_sources(term: Term, numbers: list[Source], choices: list[Source]) -> None:
    if isinstance(term, DenseTerm):
        named = enumerate(zip(term.names, term.owners, strict=True), len(numbers))
        numbers += [Source(place, name, columns) for place, (name, columns) in named]
    elif isinstance(term, OneHotTerm):
        groups = enumerate(term.groups, len(choices))
        choices += [Source(place, " × ".join(columns), columns) for place, columns in groups]
