"""What a model remembers of the columns of its training table."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field, model_validator

from model_core.columns.notation import Notation
from model_core.reports import ColumnKind, ColumnReport, ColumnUse
from model_core.saved_fields import Saved, require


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
