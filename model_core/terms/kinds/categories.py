"""The values of a categorical column."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Literal, Self
from zlib import crc32

import numpy as np

from model_core import reports
from model_core.arrays import Codes
from model_core.columns.exact_spellings import exact_spellings
from model_core.columns.examples import Categories, Examples, Features
from model_core.columns.schema import Schema
from model_core.parts import Parts
from model_core.saved_fields import IndexArray
from model_core.spelling.prose import is_sentence
from model_core.spelling.words import Matcher, listing, quote
from model_core.terms.formula import Formula, Formulas, match
from model_core.terms.summary import Summary
from model_core.terms.term import Finding, Inputs, OneHotTerm, Source, indicator_stds

_MOST_CATEGORIES = 5000
# Up to this many, even a category with one row keeps a term of its own.
_FEW_CATEGORIES = 32
_FEWEST_ROWS = 3
_MOST_POOLED = 20_000


def _digest(value: str) -> int:
    return crc32(value.casefold().encode(errors="replace"))


class Category(OneHotTerm):
    """A term for each of `values`, one for any other value, and one for a missing value."""

    kind: Literal["category"] = "category"
    column: str
    place: int
    """In `Features.categories`."""
    values: list[str]
    pooled: IndexArray | None
    """Digests of the rare values, which share the term for others; None if too many to list."""
    saw_missing: bool
    case_sensitive: bool

    @classmethod
    def fit(cls, schema: Schema, summary: Summary, examples: Parts[Examples]) -> list[Self]:
        return [cls._of(schema, place, rows) for place, rows in enumerate(summary.categories)]

    @classmethod
    def _of(cls, schema: Schema, place: int, rows: Counter[str | None]) -> Self:
        spellings: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for _, value in sorted((-n, value) for value, n in rows.items() if value is not None):
            key = value if schema.case_sensitive else value.casefold()
            counts[spellings.setdefault(key, value)] += rows[value]
        fewest = _FEWEST_ROWS if len(counts) > _FEW_CATEGORIES else 0
        # A sentence of one row is someone's message, which a model file must not hold.
        kept = {
            value: n
            for value, n in counts.most_common(_MOST_CATEGORIES)
            if n >= fewest and (n > 1 or not is_sentence(value))
        }
        rare, missing = counts.keys() - kept.keys(), [rows[None]] if rows[None] else []
        term_rows = [*kept.values(), counts.total() - sum(kept.values()), *missing]
        return cls(
            column=schema.categorical[place],
            place=place,
            values=list(kept),
            pooled=np.sort([*map(_digest, rare)]) if len(rare) <= _MOST_POOLED else None,
            saw_missing=bool(missing),
            case_sensitive=schema.case_sensitive,
            mean=np.array(term_rows) / rows.total(),
        )

    @property
    def owners(self) -> list[tuple[str, ...]]:
        return [(self.column,)]

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.values, self.case_sensitive)

    def places_of(self, values: Sequence[str]) -> list[int]:
        """Each value's term."""
        other = len(self.values)
        return [other if at is None else at for at in map(self._matcher.find, values)]

    def are_new(self, values: Sequence[str]) -> list[bool]:
        """Whether training is known not to have seen each value."""
        new = [self.pooled is not None and self._matcher.find(value) is None for value in values]
        if self.pooled is not None and any(new):
            rare = iter(np.isin([*map(_digest, compress(values, new))], self.pooled).tolist())
            return [is_other and not next(rare) for is_other in new]
        return new

    def encode(self, inputs: Inputs) -> Codes:
        return self._terms_of(inputs.features.categories[self.place])

    def _terms_of(self, column: Categories) -> Codes:
        terms = self.places_of(column.values)
        terms.append(self.width - 1)  # What a code of -1 reads.
        return np.array(terms, np.int32).take(column.codes)

    def express(self, inputs: Formulas) -> list[Formula]:
        texts, column = exact_spellings(inputs.schema, self.column, self.values)
        terms = dict(zip(texts, self._terms_of(column).tolist(), strict=True))
        return [match(inputs.categorical[self.place], terms, len(self.values))]

    def describe(self) -> list[reports.Term]:
        terms = [("category", f"= {value}", value) for value in self.values]
        terms += [("other", "is another", ""), ("missing", "is missing", "")]
        return [
            reports.Term.model_validate(
                {"name": f"{self.column} {wording}", "column": self.column, "kind": kind}
                | {"category": value if kind == "category" else None, "std": std}
            )
            for (kind, wording, value), std in zip(terms, indicator_stds(self.mean), strict=False)
        ]

    def fits(self, schema: Schema, numbers: list[Source], choices: list[Source]) -> bool:
        named = (self.place, self.column) in enumerate(schema.categorical)
        return named and self.width == len(self.values) + 1 + self.saw_missing

    def unseen(self, features: Features) -> Iterator[Finding]:
        column = features.categories[self.place]
        # Each value is in some row, so only more rows than values can hold a missing one.
        may_lack = not self.saw_missing and len(column.codes) > len(column.values)
        if may_lack and column.codes.min() < 0:
            yield "unseen_missing", quote(self.column)
        if any(new := self.are_new(column.values)):
            listed = listing(compress(column.values, new), 3)
            yield "unseen_category", f"{quote(self.column)} ({listed})"
