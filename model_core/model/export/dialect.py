"""The pieces of SQL that an export is made of. sqlglot gives the quoting and the types."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar

from sqlglot import exp

from model_core.errors import InputError
from model_core.model.export.options import SqlDialect
from model_core.spelling.words import quote

Steps = list[dict[str, str]]
"""Helper columns by name. Each step may read those of the steps before it."""

Outputs = Callable[[list[str]], dict[str, str]]

# Engines limit the depth of an expression, and SQLite the arguments of a function.
_GROUP = 40


def grouped(parts: Sequence[str], separator: str, function: str = "") -> str:
    """Parts joined by an operator, or as a function's arguments, in a shallow tree."""
    while len(parts) > 1:
        groups = (parts[first : first + _GROUP] for first in range(0, len(parts), _GROUP))
        parts = [f"{function}({separator.join(g)})" if len(g) > 1 else g[0] for g in groups]
    return parts[0]


class Dialect(ABC):
    """The spellings that most engines share. The rows are always `t`."""

    name: ClassVar[SqlDialect]
    most_columns, most_helpers = 10_000, 5000
    greatest, least = "GREATEST", "LEAST"
    without = "EXCEPT"
    first_index = 0
    """Of the indices that `total` takes."""

    def __init__(self) -> None:
        self._types = {
            kind: exp.DataType.build(kind).sql(self.name) for kind in ("double", "int", "text")
        }

    def identifier(self, name: str) -> str:
        return self._quoted(exp.to_identifier(name, quoted=True))

    def string(self, text: str) -> str:
        return self._quoted(exp.Literal.string(text))

    def _quoted(self, text: exp.Identifier | exp.Literal) -> str:
        if "\0" in text.name:
            detail = f"SQL cannot hold the NUL character in {quote(text.name)}. Remove it."
            raise InputError("not_exportable", detail)
        return text.sql(self.name)

    def double(self, value: float) -> str:
        """With an exponent, which keeps it from being read as a decimal."""
        text = repr(float(value))
        return "NULL" if text == "nan" else text if "e" in text else f"{text.removesuffix('.0')}e0"

    def cast(self, value: str, kind: str) -> str:
        return f"CAST({value} AS {self._types[kind]})"

    def text(self, column: str) -> str:
        return f"COALESCE(TRIM({self.cast(column, 'text')}), '')"

    def number(self, column: str) -> str:
        number, nan = self.cast(column, "double"), self.cast("'NaN'", "double")
        return f"NULLIF({number}, {nan})"

    @abstractmethod
    def date(self, column: str) -> str:
        """Seconds since 1970. A time with no zone is taken as written."""

    def array(self, items: Sequence[str]) -> str:
        return f"[{','.join(items)}]"

    def take(self, table: Sequence[float], index: str) -> str:
        return f"{self.array([self.double(value) for value in table])}[{self.cast(index, 'int')}]"

    @abstractmethod
    def total(self, table: Sequence[int], indices: str) -> str:
        """The sum of the table's entries at an `array` of indices."""

    def match(self, key: str, places: Iterable[tuple[str, int]], other: int) -> str:
        branches = " ".join(f"WHEN {value} THEN {place}" for value, place in places)
        return self.cast(f"CASE {key} {branches} ELSE {other} END", "double")

    def select(self, table: str, steps: Steps, numbers: list[str], outputs: Outputs) -> str:
        """The table's columns, and those that `outputs` makes of `numbers`."""
        sources = [table, *(f"_step{number}" for number in range(1, len(steps) + 1))]
        selects = (
            f"{name} AS (SELECT *,\n{named(step)}\nFROM {source} AS t)"
            for step, source, name in zip(steps, sources, sources[1:], strict=False)
        )
        helpers = ", ".join(name for step in steps for name in step)
        return (
            "WITH " + ",\n".join(selects) + f"\nSELECT * {self.without} ({helpers}),\n"
            f"{named(outputs(numbers))}\nFROM {sources[-1]} AS t"
        )


def named(columns: Mapping[str, str]) -> str:
    return ",\n".join(f"  {value} AS {name}" for name, value in columns.items())
