"""A list of terms, laid side by side among the weights. Only this folder knows their offsets."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo, model_validator

from model_core import reports
from model_core.arrays import Codes, Floats
from model_core.columns.examples import Examples
from model_core.columns.schema import Schema
from model_core.parts import Parts
from model_core.saved_fields import Saved, require
from model_core.terms.kinds import KINDS
from model_core.terms.kinds.crosses import Crosses
from model_core.terms.kinds.numbers import Numbers
from model_core.terms.kinds.segments import Clipped
from model_core.terms.summary import Summary
from model_core.terms.term import DenseTerm, OneHotTerm, Source, SparseTerm, Term

Kind = TypeVar("Kind", bound=Term)


def _of_its_kind(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, dict):
        return value
    require(isinstance(value.get("kind"), str) and value["kind"] in KINDS, "an unknown kind")
    return KINDS[value["kind"]].model_validate(value, context=info.context)


class Layout(Saved):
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
    def fit(cls, schema: Schema, summary: Summary, examples: Parts[Examples]) -> Self:
        terms = [term for kind in KINDS.values() for term in kind.fit(schema, summary, examples)]
        return cls(terms=sorted(terms, key=lambda term: term.form))

    def with_terms(self, *terms: Term) -> Self:
        """With each of these after the others of its form, so that a `Source` keeps its place."""
        return type(self)(terms=sorted([*self.terms, *terms], key=lambda term: term.form))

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

    @property
    def plain_sources(self) -> list[Source]:
        """The dense terms, less those that only clip another."""
        numbers = self.sources[0]
        plain = (span for term, span in self.dense_terms if not isinstance(term, Clipped))
        return [source for span in plain for source in numbers[span]]

    @cached_property
    def spans(self) -> list[slice]:
        """Where each of `terms` lies among the weights."""
        ends = accumulate((term.width for term in self.terms), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    def placed(self) -> Iterator[tuple[Term, slice]]:
        """Each term with its span."""
        return zip(self.terms, self.spans, strict=True)

    def of_kind(self, kind: type[Kind]) -> list[tuple[Kind, slice]]:
        return [(term, span) for term, span in self.placed() if isinstance(term, kind)]

    @cached_property
    def numbers(self) -> Numbers:
        """The terms of the numeric columns, which come first."""
        return self.of_kind(Numbers)[0][0]

    @cached_property
    def crosses(self) -> Crosses | None:
        """The last terms, if the model has any. A matrix from `encode` leaves them out."""
        return self.terms[-1] if isinstance(self.terms[-1], Crosses) else None

    @property
    def cross_span(self) -> slice:
        assert self.crosses is not None
        return self.spans[-1]

    @cached_property
    def dense_terms(self) -> list[tuple[DenseTerm, slice]]:
        return [(t, span) for t, span in self.placed() if isinstance(t, DenseTerm) and t.width]

    @cached_property
    def sparse_terms(self) -> list[tuple[SparseTerm, slice]]:
        return [(term, span) for term, span in self.placed() if isinstance(term, SparseTerm)]

    @cached_property
    def groups(self) -> list[OneHotTerm]:
        """In the order of `Inputs.choices`."""
        return [term for term in self.terms if isinstance(term, OneHotTerm)]

    @cached_property
    def group_starts(self) -> Codes:
        """The index of each group's first term."""
        return np.array([s.start for t, s in self.placed() if isinstance(t, OneHotTerm)], np.int32)

    @cached_property
    def width(self) -> int:
        return sum(term.width for term in self.terms)

    @cached_property
    def dense(self) -> int:
        return sum(term.width for term, _ in self.dense_terms)

    @cached_property
    def cells(self) -> int:
        """What an encoded row holds: a one-hot group is one cell, however many its terms."""
        return self.dense + len(self.groups)

    @cached_property
    def columns(self) -> list[str]:
        """The columns that the terms read."""
        return list(dict.fromkeys(c for term in self.terms for own in term.owners for c in own))

    def joined(self, name: str) -> Floats:
        """A property that `Term` has for each of its terms, for all of them."""
        pieces: list[Floats] = [getattr(term, name) for term in self.terms]
        widest = max(pieces, key=len)  # A sparse matrix's is all there is, and too large to copy.
        return widest if len(widest) == self.width else np.concatenate(pieces)

    @cached_property
    def origin(self) -> Floats:
        return self.joined("origin")

    @cached_property
    def average(self) -> Floats:
        """The mean encoded training row."""
        return self.joined("mean") - self.origin

    def describe(self) -> list[reports.Term]:
        return [described for term in self.terms for described in term.describe()]

    def widen(self, earlier: "Layout", weights: Floats) -> Floats:
        """Weights under an `earlier` layout, with 0 for the terms that this one adds."""
        wider = np.zeros((len(weights), self.width))
        spans = {id(term): span for term, span in self.placed()}
        for term, span in earlier.placed():
            wider[:, spans[id(term)]] = weights[:, span]
        return wider


def _add_sources(term: Term, numbers: list[Source], choices: list[Source]) -> None:
    if isinstance(term, DenseTerm):
        named = enumerate(zip(term.names, term.owners, strict=True), len(numbers))
        numbers += [Source(place, name, columns) for place, (name, columns) in named]
    elif isinstance(term, OneHotTerm):
        (columns,) = term.owners
        choices.append(Source(len(choices), " × ".join(columns), columns))
