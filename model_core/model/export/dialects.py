"""What each SQL engine spells its own way. sqlglot gives the quoting and the names of types."""

from collections.abc import Callable, Mapping, Sequence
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


class Dialect:
    """The spellings that most engines share. The rows are always `t`."""

    name: ClassVar[SqlDialect]
    most_columns = 10_000
    greatest, least = "GREATEST", "LEAST"
    without = "EXCEPT"
    spare_columns = 4000
    """What helper columns leave for the table's own, where they lie beside those."""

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

    def date(self, column: str) -> str:
        """Seconds since 1970. A time with no zone is taken as written."""
        raise NotImplementedError

    def array(self, items: Sequence[str]) -> str:
        return f"[{','.join(items)}]"

    def take(self, table: Sequence[float], index: str) -> str:
        return f"{self.array([self.double(value) for value in table])}[{self.cast(index, 'int')}]"

    def total(self, table: Sequence[int], indices: str) -> str:
        """The sum of the table's entries at an `array` of indices."""
        raise NotImplementedError

    def match(self, key: str, places: Mapping[str, int], other: int) -> str:
        branches = " ".join(f"WHEN {value} THEN {place}" for value, place in places.items())
        return self.cast(f"CASE {key} {branches} ELSE {other} END", "double")

    def select(self, table: str, steps: Steps, numbers: list[str], outputs: Outputs) -> str:
        """The table's columns, and those that `outputs` makes of `numbers`."""
        sources = [table, *(f"_step{number}" for number in range(len(steps)))]
        selects = (
            f"{name} AS (SELECT *,\n{_named(step)}\nFROM {source} AS t)"
            for step, source, name in zip(steps, sources, sources[1:], strict=False)
        )
        helpers = ", ".join(name for step in steps for name in step)
        return (
            "WITH " + ",\n".join(selects) + f"\nSELECT * {self.without} ({helpers}),\n"
            f"{_named(outputs(numbers))}\nFROM {sources[-1]} AS t"
        )


def _named(columns: Mapping[str, str]) -> str:
    return ",\n".join(f"  {value} AS {name}" for name, value in columns.items())


def _for_one_row(steps: Steps, fence: str, last: str) -> str:
    """A subquery on one row of `t`, for engines that cannot leave helper columns out of `*`.

    `fence` keeps the planner from copying each column's expression to all that use it.
    """
    selects = [f"_step0 AS (SELECT\n{_named(steps[0])}\n{fence})"]
    selects += [
        f"_step{number + 1} AS (SELECT *,\n{_named(step)}\nFROM _step{number} {fence})"
        for number, step in enumerate(steps[1:])
    ]
    return "(\nWITH " + ",\n".join(selects) + f"\nSELECT {last}\nFROM _step{len(steps) - 1}\n)"


def _epoch(dialect: Dialect, column: str) -> str:
    """For DuckDB and PostgreSQL, where neither type of timestamp suits both kinds of time."""
    text = f"NULLIF({dialect.text(column)}, '')"
    zoned = " OR ".join(f"{text} LIKE '%:%{sign}%'" for sign in "+-Z")
    aware, naive = (f"EXTRACT(EPOCH FROM CAST({text} AS TIMESTAMP{tz}))" for tz in ("TZ", ""))
    return dialect.cast(f"CASE WHEN {zoned} THEN {aware} ELSE {naive} END", "double")


class DuckDB(Dialect):
    name = "duckdb"
    without = "EXCLUDE"

    def date(self, column: str) -> str:
        return _epoch(self, column)

    def take(self, table: Sequence[float], index: str) -> str:
        values = f"CAST('{self.array(list(map(repr, table)))}' AS DOUBLE[])"
        return f"{values}[CAST({index} AS INT) + 1]"

    def total(self, table: Sequence[int], indices: str) -> str:
        values = f"CAST('{self.array(list(map(str, table)))}' AS DOUBLE[])"
        return f"LIST_SUM(LIST_TRANSFORM({indices}, LAMBDA i: {values}[i + 1]))"


class Postgres(Dialect):
    name = "postgres"
    most_columns, spare_columns = 1664, 64

    def number(self, column: str) -> str:
        """Kept off the very smallest doubles, with which a product raises an underflow error."""
        number = super().number(column)
        return f"({number} + SIGN({number}) * 1e-150)"

    def date(self, column: str) -> str:
        return _epoch(self, column)

    def array(self, items: Sequence[str]) -> str:
        return f"ARRAY[{','.join(items)}]"

    def take(self, table: Sequence[float], index: str) -> str:
        return f"(CAST('{{{','.join(map(repr, table))}}}' AS FLOAT8[]))[CAST({index} AS INT) + 1]"

    def total(self, table: Sequence[int], indices: str) -> str:
        return f"(SELECT SUM({self.take(table, 'i')}) FROM UNNEST({indices}) AS i)"

    def select(self, table: str, steps: Steps, numbers: list[str], outputs: Outputs) -> str:
        scored = _for_one_row(steps, "OFFSET 0", "\n" + _named(outputs(numbers)))
        return f"SELECT * FROM {table} AS t CROSS JOIN LATERAL {scored} AS scored"


class SQLite(Dialect):
    name = "sqlite"
    most_columns, spare_columns = 2000, 64
    greatest, least = "MAX", "MIN"

    def double(self, value: float) -> str:
        """With all 17 digits, since SQLite may round a shorter form to the wrong double."""
        return f"{value:.16e}" if value % 1 > 0 else super().double(value)

    def number(self, column: str) -> str:
        number = f"CAST({column} AS REAL)"
        plain = f"CASE WHEN CAST({column} AS NUMERIC) = {column} THEN {number} END"
        return self._or_fail(plain, column, "a number")

    def date(self, column: str) -> str:
        milliseconds = f"ROUND((JULIANDAY({column}) - 2440587.5) * 86400000)"
        dated = f"CASE WHEN {column} LIKE '____-__-__%' THEN {milliseconds} / 1000 END"
        return self._or_fail(dated, column, "a date")

    def _or_fail(self, value: str, column: str, kind: str) -> str:
        """SQLite reads other text as 0 or NULL. A bad JSON path is its way to raise an error."""
        marks = ", ".join(map(self.string, ("", "NA", "NaN")))
        fail = f"JSON_EXTRACT('{{}}', 'Not {kind}: ' || {column})"
        return f"COALESCE({value}, CASE WHEN {self.text(column)} NOT IN ({marks}) THEN {fail} END)"

    def array(self, items: Sequence[str]) -> str:
        return f"""('[' || {grouped(items, " || ',' || ")} || ']')"""

    def take(self, table: Sequence[float], index: str) -> str:
        return self._entry([f"{value:.17g}" for value in table], self.cast(index, "int"))

    def total(self, table: Sequence[int], indices: str) -> str:
        entry = self._entry(list(map(str, table)), "value")
        return f"(SELECT SUM({entry}) FROM JSON_EACH({indices}))"

    def _entry(self, texts: list[str], index: str) -> str:
        """There are no arrays, but a blob of fields of one width is read in constant time."""
        width = max(map(len, texts))
        blob = f"CAST('{''.join(text.rjust(width) for text in texts)}' AS BLOB)"
        return f"CAST(SUBSTR({blob}, {index} * {width} + 1, {width}) AS REAL)"

    def select(self, table: str, steps: Steps, numbers: list[str], outputs: Outputs) -> str:
        # With no LATERAL, the numbers leave the subquery as one row of JSON.
        scored = _for_one_row(steps, "LIMIT -1 OFFSET 0", f"'[' || {self.array(numbers)} || ']'")
        read = [f"JSON_EXTRACT(scored.value, '$[{place}]')" for place in range(len(numbers))]
        added = _named(outputs(read))
        return f"SELECT t.*,\n{added}\nFROM {table} AS t, JSON_EACH({scored}) AS scored"


class BigQuery(Dialect):
    name = "bigquery"

    def number(self, column: str) -> str:
        number = self.cast(column, "double")
        return f"IF(IS_NAN({number}), NULL, {number})"

    def date(self, column: str) -> str:
        return f"(UNIX_MICROS(CAST({column} AS TIMESTAMP)) / 1e6)"

    def total(self, table: Sequence[int], indices: str) -> str:
        return f"(SELECT SUM({self.array(list(map(str, table)))}[i]) FROM UNNEST({indices}) AS i)"


class Snowflake(Dialect):
    name = "snowflake"
    without = "EXCLUDE"

    def date(self, column: str) -> str:
        return f"(CAST(DATE_PART(EPOCH_MICROSECOND, TO_TIMESTAMP({column})) AS DOUBLE) / 1e6)"

    def take(self, table: Sequence[float], index: str) -> str:
        return self.cast(super().take(table, index), "double")

    def total(self, table: Sequence[int], indices: str) -> str:
        entry = f"CAST(GET({self.array(list(map(str, table)))}, CAST(i AS INT)) AS BIGINT)"
        return self.cast(f"REDUCE({indices}, 0, (total, i) -> total + {entry})", "double")


class Spark(Dialect):
    name = "spark"

    def date(self, column: str) -> str:
        return f"(UNIX_MICROS(CAST({column} AS TIMESTAMP)) / 1e6)"

    def array(self, items: Sequence[str]) -> str:
        return f"ARRAY({','.join(items)})"

    def total(self, table: Sequence[int], indices: str) -> str:
        entry = f"{self.array(list(map(str, table)))}[i]"
        return f"AGGREGATE({indices}, 0e0, (total, i) -> total + {entry})"


DIALECTS = {kind.name: kind for kind in Dialect.__subclasses__()}
