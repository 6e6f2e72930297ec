"""The spellings of a category that an export knows, since it compares text exactly."""

from collections.abc import Iterator, Sequence

from model_core.columns.cells import Cells
from model_core.columns.column import TRUTH
from model_core.columns.examples import Categories
from model_core.columns.schema import Schema
from model_core.spelling.missing import marks_of
from model_core.tables.objects import as_table

_TRUTHS = [spelled for word in TRUTH for spelled in (word, word.title(), word.upper())]


def exact_spellings(
    schema: Schema, column: str, values: Sequence[str]
) -> tuple[list[str], Categories]:
    """Some cells of a column, and the categories that they are read as.

    They are `values`, the marks of a missing value, and what those become when a database types
    the column as numbers or booleans.
    """
    notation = next(known.notation for known in schema.columns if known.name == column)
    texts = [*values, *sorted(marks_of(schema.missing_values).texts)]
    texts += _TRUTHS if notation.truths else []
    texts = list(dict.fromkeys([*texts, *_as_numbers(texts)]))
    cells = Cells(as_table([[text] for text in texts]), [column], schema.missing_values, None)
    cells.notations = {0: notation}
    return texts, cells.categories(0)


def _as_numbers(texts: Sequence[str]) -> Iterator[str]:
    for text in texts:
        if text.removeprefix("-").isdecimal():
            number = text.lstrip("0") or "0"
            yield from (number, f"{number}.0")
