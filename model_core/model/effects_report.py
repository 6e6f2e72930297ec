"""The answer that sums a model up by column. Sizes are in the units of the score."""

from model_core.reports import Answer


class ColumnEffect(Answer):
    """What one column does to the score, by its shares as `explain` gives them."""

    column: str
    importance: float
    """The root mean square of its share, over a sample of the training rows."""
    values: list[float] | list[str]
    """Along its curve: rising numbers, or the commonest categories. Dates and text have none, and
    nor has a column past the 200 most important."""
    curves: list[list[float]]
    """For each of `curve_classes`, its mean share at each of `values`."""
    usual: float | str | None = None
    """Its rounded mean, which is whole if its values are, or its commonest category. Null for dates
    and text, and where missing or rare categories are the commoner."""
    words: list[list[str]] | None = None
    """Of a column of text: for each of `classes`, its most telling words, strongest first."""


class PairEffect(Answer):
    """Two columns that act together."""

    columns: list[str]
    strength: float
    """The root mean square of what they add together, beyond what each adds alone."""


class Effects(Answer):
    """A model by its columns, however many terms it has."""

    columns: list[ColumnEffect]
    """The most important first."""
    curve_classes: list[int]
    """Places in `classes`: of the positive label, or of the six commonest classes."""
    pairs: list[PairEffect]
    """The ten strongest, of a model with crosses."""
