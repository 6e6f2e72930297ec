"""What a model remembers of the columns of its training table."""

from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from model_core.reports import ColumnKind, ColumnReport, ColumnUse
from model_core.saved_fields import Saved, require
from model_core.spelling.codes import are_padded
from model_core.spelling.numbers import DecimalMark

TRUTH = {"true": 1, "false": 0, "yes": 1, "no": 0, "1": 1, "0": 0}
_LONGEST_CODE = 100
_TRUTH_PAIRS = [("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"), ("0", "1")]


class Notation(NamedTuple):
    """How a column was written in training. The defaults, which older models get, say nothing."""

    decimal: DecimalMark | None = None
    span: tuple[float, float] | None = None
    """The least and the greatest number of the training rows."""
    unit: str = ""
    """`%`, that of a duration, or a word such as `kg`."""
    truths: tuple[str, str] | None = None
    """The categories that mean false and true."""
    digits: Annotated[int, Field(le=_LONGEST_CODE)] = 0
    """The one length of codes that have leading zeros."""
    day_first: bool | None = None
    """Whether dates had the day before the month."""

    @property
    def is_flag(self) -> bool:
        return self.span is not None and {0, 1}.issuperset(self.span)

    def respell(self, category: str) -> str:
        """A later category as training wrote it: `Yes` for `true`, and `007` for `7`."""
        if self.truths and category.lower() in TRUTH:
            return self.truths[TRUTH[category.lower()]]
        return category.zfill(self.digits) if category.isdigit() else category


def category_notation(categories: Sequence[str]) -> Notation:
    codes = categories if are_padded(categories) else ()
    lengths = {min(len(code), _LONGEST_CODE) for code in codes}
    return Notation(truths=_truths(categories), digits=lengths.pop() if len(lengths) == 1 else 0)


def _truths(categories: Sequence[str]) -> tuple[str, str] | None:
    """The categories that mean false and true, in a column such as `No`, `Yes`, `Unknown`."""
    spelled = {value.lower(): value for value in categories[:10]}
    for no, yes in _TRUTH_PAIRS:
        # Among many letters or digits, `n` and `1` are only two more codes.
        if no in spelled and yes in spelled and (len(no) > 1 or len(categories) == 2):
            return spelled[no], spelled[yes]
    return None


class KnownColumn(Saved):
    name: str
    kind: ColumnKind
    use: ColumnUse
    missing: int = 0
    categories: list[str] | None = None
    """Some common ones, by which a row of words is told from a header."""
    notation: Notation = Notation()


def id_column_of(columns: Iterable[KnownColumn | ColumnReport]) -> str | None:
    return next((column.name for column in columns if column.use == "id"), None)


class KnownColumns(Saved):
    """The part of a schema by which its columns are found in later tables."""

    feature_names: list[str]
    target: str | None
    columns: list[KnownColumn]
    """Every column of the training table, in its order."""
    numeric: list[str]
    """The columns of `Features.numbers`. A boolean is 0 or 1 there."""
    categorical: list[str]
    """The columns of `Features.categories`."""
    dates: list[str] = Field(default_factory=list)
    """The columns of `Features.dates`."""
    texts: list[str] = Field(default_factory=list)
    """The columns of `Features.texts`."""
    named: bool = True
    """Whether the training table gave its columns' names."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        require({c.name for c in self.columns}.issuperset(self.used), "a feature is no column")
        return self

    @property
    def used(self) -> list[str]:
        """The columns that later rows must have."""
        return [*self.numeric, *self.categorical, *self.dates, *self.texts]
