"""Tensors of the Open Inference Protocol, in JSON or binary, to their elements."""

import base64
import contextlib
import math
import struct
from typing import Any

import numpy as np
import simdjson
from numpy.typing import NDArray
from pydantic import ValidationError
from pydantic_core import from_json

from model_core.errors import InputError
from model_core.tables.json_matrix import parse_lazily
from service.api.inference.schemas import InferenceRequest, InputTensor

DTYPES = {
    "BOOL": "?",
    "UINT8": "u1", "UINT16": "<u2", "UINT32": "<u4", "UINT64": "<u8",
    "INT8": "i1", "INT16": "<i2", "INT32": "<i4", "INT64": "<i8",
    "FP16": "<f2", "FP32": "<f4", "FP64": "<f8",
}  # fmt: skip
LENGTH = struct.Struct("<I")
LISTS = (list, simdjson.Array)
MAX_KEYS = 100
SMALL_JSON = 2048

Elements = NDArray[Any] | list[Any]
"""A tensor, flat in row-major order."""


def read_request(header: bytes) -> InferenceRequest:
    """The request, in which a large tensor's `data` stays in the parser."""
    try:
        request = _load(header)
    except ValueError as error:
        raise InputError(
            "invalid_json",
            f"The request is not valid JSON ({error}). If binary tensors follow it, give its "
            "length in the header Inference-Header-Content-Length.",
        ) from None
    try:
        return InferenceRequest.model_validate(request)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the body"
        detail = f"In the inference request, `{place}` is not valid: {fault['msg']}."
        raise InputError("invalid_rows", detail) from None


def _load(text: bytes) -> Any:
    """simdjson is a shortcut for large tensors. It refuses the bare NaN that tritonclient sends."""
    if len(text) > SMALL_JSON:
        with contextlib.suppress(ValueError, RuntimeError):
            return _plain(parse_lazily(text))
    return from_json(text, allow_inf_nan=True)


def _plain(value: Any, key: str = "") -> Any:
    if isinstance(value, simdjson.Object):
        if len(value) > MAX_KEYS:  # Each look-up is a search.
            raise ValueError(f"an object has more than {MAX_KEYS} keys")
        # The protocol has no key with a NUL, and simdjson cannot look one up.
        return {key: _plain(value[key], key) for key in value if "\0" not in key}
    if isinstance(value, simdjson.Array) and key != "data":
        return [_plain(item) for item in value] if key == "inputs" else value.as_list()
    return value


def read_tensors(inputs: list[InputTensor], binary: memoryview) -> list[Elements]:
    """Each input's elements. `binary` is what follows the JSON."""
    tensors = []
    for tensor in inputs:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            flat = _from_json(tensor)
        elif size > len(binary):
            raise _bad(tensor, f"has `binary_data_size` {size}, but {len(binary)} bytes are left")
        else:
            flat, binary = _from_binary(tensor, binary[:size]), binary[size:]
        if len(flat) != math.prod(tensor.shape):
            raise _bad(tensor, f"has {len(flat)} elements, which is not the shape {tensor.shape}")
        if not len(flat):
            raise _bad(tensor, "is empty. Send at least one row")
        is_base64 = tensor.parameters and tensor.parameters.content_type == "base64"
        tensors.append(_from_base64(tensor, flat) if is_base64 else flat)
    if binary:
        raise _bad(inputs[-1], f"is followed by {len(binary)} bytes that belong to no tensor")
    return tensors


def _from_json(tensor: InputTensor) -> Elements:
    data: Any = tensor.data
    if type(data) not in LISTS:
        raise _bad(tensor, "needs a list as `data`, or `binary_data_size`")
    nested = len(data) and type(data[0]) in LISTS
    width = tensor.shape[-1]
    if nested and not all(type(row) in LISTS and len(row) == width for row in data):
        raise _bad(tensor, f"has a row that is not of length {width}")
    if isinstance(data, simdjson.Array):
        with contextlib.suppress(TypeError):  # Not numbers alone.
            numbers = np.frombuffer(data.as_buffer(of_type="d"))
            # Past this, a float loses the last digits of a category's code.
            if tensor.datatype.startswith("FP") or np.abs(numbers).max(initial=0) < 2**53:
                return numbers
        data = data.as_list()
    cells: list[Any] = [cell for row in data for cell in row] if nested else data
    return cells


def _from_binary(tensor: InputTensor, data: memoryview) -> Elements:
    try:
        if tensor.datatype == "BOOL":
            return np.frombuffer(data, np.uint8).astype(bool)
        if tensor.datatype != "BYTES":
            return np.frombuffer(data, DTYPES[tensor.datatype])
        cells, end = [], 0
        while end < len(data):
            start = end + LENGTH.size
            end = start + LENGTH.unpack_from(data, end)[0]
            cells.append(str(data[start:end], "utf-8"))
        if end == len(data):
            return cells
    except UnicodeDecodeError:
        raise _bad(tensor, "holds text that is not UTF-8") from None
    except (ValueError, struct.error):
        pass
    raise _bad(tensor, f"has {len(data)} bytes, which are not whole {tensor.datatype} elements")


def _from_base64(tensor: InputTensor, cells: Elements) -> Elements:
    try:
        return [None if cell is None else _base64_text(cell) for cell in cells]
    except (AttributeError, ValueError):
        raise _bad(tensor, "has `content_type` base64, but is not UTF-8 text in Base64") from None


def _base64_text(cell: str) -> str:
    return base64.b64decode("".join(cell.split()), validate=True).decode()


def pack_text(text: str) -> bytes:
    """One element of a binary BYTES tensor."""
    encoded = text.encode()
    return LENGTH.pack(len(encoded)) + encoded


def _bad(tensor: InputTensor, fault: str) -> InputError:
    return InputError("invalid_rows", f"The input `{tensor.name[:100]}` {fault}.")
