"""The models that validate a JSON body's rows. The OpenAPI body schemas come from them too."""

from typing import Annotated, Any, Self, TypeVar

import pydantic
from pydantic import Discriminator, Field, GetPydanticSchema, PlainValidator, Tag
from pydantic.json_schema import SkipJsonSchema
from pydantic_core.core_schema import is_instance_schema

from model_core.errors import InputError
from model_core.spelling.words import quote
from model_core.tables.storage import scalar

T = TypeVar("T")

EXAMPLE = 'Send an object such as {"features": [[5.1, 3.5], [6.2, 2.9]]}.'

Cell = Annotated[
    float | str | bool | None,
    # One `isinstance` is five times as fast as trying each type, and keeps integers whole.
    GetPydanticSchema(lambda *_: is_instance_schema((float, str, int, type(None)))),
    pydantic.WithJsonSchema({"type": ["number", "string", "boolean", "null"]}),
]
_Marked = Annotated[Any, PlainValidator(scalar)]
"""A list or an object becomes `Nested`, which is an error only in a column that is used."""
_IN_TURN = Field(union_mode="left_to_right")
_Many = Annotated[list[T], Field(fail_fast=True)]
Vector = Annotated[_Many[Cell] | SkipJsonSchema[list[_Marked]], _IN_TURN]
_Columns = SkipJsonSchema[dict[Any, Vector]]
"""An object of nothing but lists is a list for each column, and not one record."""
Record = Annotated[dict[Any, Cell] | _Columns | SkipJsonSchema[dict[Any, _Marked]], _IN_TURN]
_Uncopied = pydantic.InstanceOf[dict[str, Cell]]
"""One of many records, whose cells are checked by column: a copy would slow scoring by a fifth."""


def _form(features: Any) -> str | None:
    """The first row, or cell, sets the form of all."""
    if type(features) is list:
        first = type(features[0]) if features else list
        return "vectors" if first is list else "records" if first is dict else "vector"
    return "record" if type(features) is dict else None


def _as_list(labels: Any) -> Any:
    return labels if labels is None or type(labels) is list else [labels]


class Rows(pydantic.BaseModel):
    """Rows to be scored."""

    model_config = pydantic.ConfigDict(use_attribute_docstrings=True, defer_build=True)

    features: Annotated[
        Annotated[_Many[Vector], Tag("vectors")]
        | Annotated[_Many[_Uncopied], Tag("records")]
        | Annotated[Vector, Tag("vector")]
        | Annotated[Record, Tag("record")],
        Discriminator(_form),
    ]
    """Rows as vectors or as records, or one row. `null` is a missing value."""
    feature_names: _Many[str] | None = None
    """The vectors' column names."""

    @classmethod
    def parse_rows(cls, fields: dict[str, Any]) -> Self:
        """Validate a body's `fields`, raising an `InputError` that names the row at fault."""
        try:
            rows: Self = cls.__pydantic_validator__.validate_python(fields)
        except pydantic.ValidationError as error:
            raise _explained(error.errors()[0]["loc"], fields.get("features")) from None
        return rows


class LabelledRows(Rows):
    """Rows to learn from, or to measure on."""

    labels: Annotated[Vector | None, pydantic.BeforeValidator(_as_list)] = None
    """One label a row, unless `target` names their column."""


def _explained(place: tuple[int | str, ...], features: Any) -> InputError:
    match place:
        case ("feature_names", *_):
            return InputError("invalid_option", "`feature_names` must be a list of column names.")
        case ("features", form, int(row), *_):
            kind = "a list" if form == "vectors" else "an object"
            detail = f"Row {row + 1} is not {kind}, as row 1 is. Send all rows alike."
        case _ if features is None:
            detail = f"The JSON body has no `features`. {EXAMPLE}"
        case _:
            detail = f"`features` must be a list of rows or one row, not {quote(features)}."
    return InputError("invalid_rows", detail)
