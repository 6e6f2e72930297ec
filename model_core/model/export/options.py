"""The options of an export."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from model_core.options import Options

SqlDialect = Literal["duckdb", "postgres", "sqlite", "bigquery", "snowflake", "spark"]


class ExportOptions(Options):
    """How a model is exported."""

    format: Literal["sql", "onnx"]
    """`sql` is one SELECT, and `onnx` a graph of standard operators."""
    dialect: Annotated[
        SqlDialect, BeforeValidator(lambda name: "postgres" if name == "postgresql" else name)
    ] = "duckdb"
    """The SQL engine."""
    table: str = Field("input", min_length=1, max_length=1000)
    """The table or view that the SQL reads, as `name` or `schema.name`."""
    prefix: str = Field("", max_length=40)
    """Put before the names of the columns that the SQL adds, for a table that has those names."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        stray = list(self.model_dump(include={"dialect", "table", "prefix"}, exclude_defaults=True))
        if stray and self.format != "sql":
            raise ValueError(f"`{stray[0]}` is an option of the format `sql`. Drop it.")
        return self
