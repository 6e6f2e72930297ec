"""NumPy arrays as fields of the plain data that a model file holds."""

from base64 import b64decode, b64encode
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, TypeAdapter

from model_core.arrays import Floats

_WRITTEN = TypeAdapter(tuple[tuple[int] | tuple[int, int], str])


def _read(value: Any) -> Floats:
    if not isinstance(value, np.ndarray):
        shape, data = _WRITTEN.validate_python(value)
        value = np.frombuffer(b64decode(data), "<f8").reshape(shape)
    if not np.isfinite(value).all():
        raise ValueError("an array holds a number that is not finite")
    return np.ascontiguousarray(value, np.float64)


def _write(array: Floats) -> tuple[tuple[int, ...], str]:
    return array.shape, b64encode(array.astype("<f8").tobytes()).decode()


Array = Annotated[Floats, PlainValidator(_read), PlainSerializer(_write)]


class Saved(BaseModel):
    """A piece of a model file. Changing its fields changes the file's format."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
