"""The models that validate a JSON body's rows. The OpenAPI body schemas come from them too."""

from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    InstanceOf,
    Tag,
    ValidationError,
    WithJsonSchema,
)

from model_core.errors import InputError
from model_core.options import Label
from model_core.spelling.words import quote

EXAMPLE = 'Send an object such as {"features": [[5.1, 3.5], [6.2, 2.9]]}.'

Cell = Annotated[Any, WithJsonSchema({"type": ["number", "string", "boolean", "null"]})]
"""What a cell may hold depends on its column, and in an unused one it may hold anything."""
Vector = list[Cell]
Record = InstanceOf[dict[str, Cell]]
"""Not copied, which would take half as long as parsing it."""


def _form(features: Any) -> str | None:
    """The first row, or cell, sets the form of all."""
    if type(features) is list:
        first = type(features[0]) if features else list
        return "vectors" if first is list else "records" if first is dict else "vector"
    return "record" if type(features) is dict else None


def _as_labels(labels: Any) -> Any:
    return labels if labels is None or type(labels) is list else [labels]


Features = Annotated[
    Annotated[list[Vector], Field(fail_fast=True), Tag("vectors")]
    | Annotated[list[Record], Field(fail_fast=True), Tag("records")]
    | Annotated[Vector, Tag("vector")]
    | Annotated[Record, Tag("record")],
    Discriminator(_form),
]
Labels = Annotated[list[Label | float | None], Field(fail_fast=True)]


class Rows(BaseModel):
    """Rows to be scored."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    features: Features
    """Rows as vectors or as records, or one row. `null` is a missing value."""
    feature_names: Annotated[list[str], Field(fail_fast=True)] | None = None
    """The vectors' column names."""

    @classmethod
    def parse_rows(cls, fields: dict[str, Any]) -> Self:
        """Validate a body's `fields`, raising an `InputError` that names the row at fault."""
        try:
            rows: Self = cls.__pydantic_validator__.validate_python(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            raise _explained(fault["loc"], fault["input"]) from None
        return rows


class LabelledRows(Rows):
    """Rows to learn from, or to measure on."""

    labels: Annotated[Labels | None, BeforeValidator(_as_labels)] = None
    """One label a row, unless `target` names their column."""


def _explained(place: tuple[int | str, ...], value: Any) -> InputError:
    match place:
        case ("feature_names", *_):
            return InputError("invalid_option", "`feature_names` must be a list of column names.")
        case ("labels", int(row), *_):
            detail = f"`labels` holds {quote(value)} in row {row + 1}. Send a number or text."
            return InputError("invalid_labels", detail)
        case ("features", form, int(row)):
            kind = "a list" if form == "vectors" else "an object"
            detail = f"Row {row + 1} is not {kind}, as row 1 is. Send all rows alike."
        case _ if value is None or type(value) is dict:
            detail = f"The JSON body has no `features`. {EXAMPLE}"
        case _:
            detail = f"`features` must be a list of rows or one row, not {quote(value)}."
    return InputError("invalid_rows", detail)
