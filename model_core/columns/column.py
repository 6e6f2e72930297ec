"""What a model remembers of one column of its training table."""

from model_core.columns.notation import Notation
from model_core.reports import ColumnKind, ColumnUse
from model_core.saved_fields import Saved


class KnownColumn(Saved):
    name: str
    kind: ColumnKind
    use: ColumnUse
    missing: int = 0
    categories: list[str] | None = None
    """Some common ones, by which a row of words is told from a header."""
    notation: Notation = Notation()
