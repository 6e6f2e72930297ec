"""The terms of one categorical column."""

from collections import Counter
from functools import cached_property
from zlib import crc32

from model_core.saved_fields import Saved
from model_core.spelling.words import Matcher

_MOST_CATEGORIES = 5000
# Up to this many, even a category with one row keeps a term of its own.
_FEW_CATEGORIES = 32
_FEWEST_ROWS = 3
_MOST_POOLED = 20_000


def _digest(value: str) -> int:
    return crc32(value.casefold().encode(errors="replace"))


class Vocabulary(Saved):
    """A term for each of `values`, one for any other value, and one for a missing value."""

    values: list[str]
    pooled: list[int] | None
    """Digests of the rare values, which share the term for others; None if too many to list."""
    saw_missing: bool
    case_sensitive: bool

    @classmethod
    def fit(cls, rows: Counter[str | None], case_sensitive: bool) -> tuple["Vocabulary", list[int]]:
        """The vocabulary, and the rows that have each of its terms."""
        spellings: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for _, value in sorted((-n, value) for value, n in rows.items() if value is not None):
            key = value if case_sensitive else value.casefold()
            counts[spellings.setdefault(key, value)] += rows[value]
        fewest = _FEWEST_ROWS if len(counts) > _FEW_CATEGORIES else 1
        kept = {value: n for value, n in counts.most_common(_MOST_CATEGORIES) if n >= fewest}
        rare = counts.keys() - kept.keys()
        vocabulary = cls(
            values=list(kept),
            pooled=sorted(map(_digest, rare)) if len(rare) <= _MOST_POOLED else None,
            saw_missing=rows[None] > 0,
            case_sensitive=case_sensitive,
        )
        term_rows = [*kept.values(), counts.total() - sum(kept.values()), rows[None]]
        return vocabulary, term_rows[: vocabulary.width]

    @cached_property
    def width(self) -> int:
        return len(self.values) + 1 + self.saw_missing

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.values, self.case_sensitive)

    @cached_property
    def _pooled(self) -> frozenset[int]:
        return frozenset(self.pooled or ())

    def term(self, value: str) -> int:
        place = self._matcher.find(value)
        return len(self.values) if place is None else place

    def is_new(self, value: str) -> bool:
        """Whether no training row had this value, as far as is known."""
        if self.pooled is None or self.term(value) < len(self.values):
            return False
        return _digest(value) not in self._pooled
