"""What each SQL engine spells its own way."""

from collections.abc import Sequence

from model_core.model.export.dialect import Dialect, Outputs, Steps, grouped, named


def _with_steps(steps: Steps, fence: str) -> str:
    """The steps for one row of `t`, for engines that cannot leave helper columns out of `*`.

    `fence` keeps the planner from copying each column's expression to all that use it.
    """
    selects = [f"_step1 AS (SELECT\n{named(steps[0])}\n{fence})"]
    selects += [
        f"_step{number + 1} AS (SELECT *,\n{named(step)}\nFROM _step{number} {fence})"
        for number, step in enumerate(steps[1:], 1)
    ]
    return "\nWITH " + ",\n".join(selects)


def _epoch(dialect: Dialect, column: str) -> str:
    """For DuckDB and PostgreSQL, where neither type of timestamp suits both kinds of time."""
    text = f"NULLIF({dialect.text(column)}, '')"
    zoned = " OR ".join(f"{text} LIKE '%:%{sign}%'" for sign in "+-Z")
    aware, naive = (f"EXTRACT(EPOCH FROM CAST({text} AS TIMESTAMP{tz}))" for tz in ("TZ", ""))
    return dialect.cast(f"CASE WHEN {zoned} THEN {aware} ELSE {naive} END", "double")


class DuckDB(Dialect):
    name = "duckdb"
    first_index = 1
    without = "EXCLUDE"

    def date(self, column: str) -> str:
        return _epoch(self, column)

    def take(self, table: Sequence[float], index: str) -> str:
        return f"{self._list(table)}[CAST({index} AS INT) + 1]"

    def total(self, table: Sequence[int], indices: str) -> str:
        return f"LIST_SUM(LIST_SELECT({self._list(table)}, {indices}))"

    def _list(self, table: Sequence[float]) -> str:
        """As text, since the planner would visit each item of a literal many times."""
        return f"CAST('{self.array(list(map(repr, table)))}' AS DOUBLE[])"


class Postgres(Dialect):
    name = "postgres"
    most_columns, most_helpers = 1664, 1600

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
        # The first of a million copies looks cheap to the planner. Else it would have the JIT
        # compile thousands of expressions, which takes minutes.
        columns = "\n" + named(outputs(numbers))
        row = f"(SELECT *, GENERATE_SERIES(1, 1000000) FROM _step{len(steps)} LIMIT 1) AS _row"
        scored = f"({_with_steps(steps, 'OFFSET 0')}\nSELECT {columns}\nFROM {row})"
        return f"SELECT * FROM {table} AS t CROSS JOIN LATERAL {scored} AS scored"


class SQLite(Dialect):
    name = "sqlite"
    most_columns, most_helpers = 2000, 1900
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
        row = f"SELECT '[' || {self.array(numbers)} || ']' FROM _step{len(steps)}"
        scored = f"JSON_EACH(({_with_steps(steps, 'LIMIT -1 OFFSET 0')}\n{row}))"
        read = [f"JSON_EXTRACT(scored.value, '$[{place}]')" for place in range(len(numbers))]
        added = named(outputs(read))
        return f"SELECT t.*,\n{added}\nFROM {table} AS t LEFT JOIN {scored} AS scored"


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


DIALECTS = {d.name: d for d in (DuckDB(), Postgres(), SQLite(), BigQuery(), Snowflake(), Spark())}
