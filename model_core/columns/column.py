"""What a model remembers of one column of its training table."""

from collections.abc import Iterable

from model_core.columns.notation import Notation
from model_core.reports import ColumnKind, ColumnReport, ColumnUse
from model_core.saved_fields import Saved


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
