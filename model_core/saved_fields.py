"""The plain data that a model file holds: JSON, with its arrays' bytes in a buffer beside it."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    TypeAdapter,
    ValidationInfo,
)

from model_core.arrays import Floats, Indices

_Type = Literal["u1", "<f2", "<i4", "<f4", "<f8"]
_TYPES: tuple[_Type, ...] = ("u1", "<f2", "<i4", "<f4", "<f8")
_Size = Annotated[int, Field(ge=0, lt=2**40)]
# An array's shape, type and offset in the buffer, and whether a bit mask stands for its zeros.
_ENTRY = TypeAdapter(tuple[list[_Size], _Type, _Size, bool])


def _read(value: Any, info: ValidationInfo) -> Floats:
    if not isinstance(value, np.ndarray):
        shape, kind, offset, masked = _ENTRY.validate_python(value)
        buffer, size = info.context or b"", math.prod(shape)
        if masked:
            bits = np.frombuffer(buffer, np.uint8, (size + 7) // 8, offset)
            mask, value = np.unpackbits(bits, count=size).view(bool), np.zeros(size)
            value[mask] = np.frombuffer(buffer, kind, np.count_nonzero(mask), offset + len(bits))
        else:
            value = np.frombuffer(buffer, kind, size, offset).astype(np.float64)
        value = value.reshape(shape)
    require(bool(np.isfinite(value).all()), "an array holds a number that is not finite")
    return np.ascontiguousarray(value, np.float64)


def _write(array: NDArray[Any], info: SerializationInfo) -> tuple[Any, ...]:
    """In the narrowest type that loses nothing, so rounding an array is enough to shrink it."""
    assert isinstance(info.context, bytearray)
    buffer, offset, values = info.context, len(info.context), array.ravel()
    if masked := bool(np.count_nonzero(values) < 0.8 * len(values)):
        buffer += np.packbits(values != 0).tobytes()
        values = values[values != 0]
    with np.errstate(all="ignore"):
        kind = next(t for t in _TYPES if _fits(values[:64], t) and _fits(values, t))
    buffer += values.astype(kind).tobytes()
    return array.shape, kind, offset, masked


def _fits(values: NDArray[Any], kind: _Type) -> bool:
    return kind == "<f8" or bool((values.astype(kind) == values).all())


def _read_indices(value: Any, info: ValidationInfo) -> Indices:
    numbers = _read(value, info)
    require(bool((np.abs(numbers) <= 2**53).all() and (numbers % 1 == 0).all()), "not integers")
    return numbers.astype(np.intp)


Array = Annotated[Floats, PlainValidator(_read), PlainSerializer(_write)]
IndexArray = Annotated[Indices, PlainValidator(_read_indices), PlainSerializer(_write)]


class Saved(BaseModel):
    """A piece of a model file. Changing its fields changes the file's format."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
