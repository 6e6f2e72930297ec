"""How a column was written in training, by which later cells are read the same way."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import Field

from model_core.spelling.codes import are_padded
from model_core.spelling.numbers import DecimalMark

TRUTH = {"true": 1, "false": 0, "yes": 1, "no": 0, "1": 1, "0": 0}
_LONGEST_CODE = 100
_TRUTH_PAIRS = [("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"), ("0", "1")]


class Notation(NamedTuple):
    """The defaults say nothing, as for the columns of a model that is older than this record."""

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
    lengths = (
        {min(len(code), _LONGEST_CODE) for code in categories} if are_padded(categories) else set()
    )
    return Notation(truths=_truths(categories), digits=lengths.pop() if len(lengths) == 1 else 0)


def _truths(categories: Sequence[str]) -> tuple[str, str] | None:
    """The categories that mean false and true, in a column such as `No`, `Yes`, `Unknown`."""
    spelled = {value.lower(): value for value in categories[:10]}
    for no, yes in _TRUTH_PAIRS:
        # Among many letters or digits, `n` and `1` are only two more codes.
        if no in spelled and yes in spelled and (len(no) > 1 or len(categories) == 2):
            return spelled[no], spelled[yes]
    return None
