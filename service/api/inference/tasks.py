"""One inference of the Open Inference Protocol, from the request's bytes to the answer's."""

import zlib
from typing import Any

import numpy as np

from model_core.arrays import Indices
from model_core.errors import InputError, TooLargeError
from model_core.model.scoring import Scored
from model_core.options import Limits, PredictOptions
from model_core.perceptron import Perceptron
from model_core.spelling.words import Matcher
from model_core.tables.objects import as_table
from model_core.tables.table import Table
from service.answers import Json, labels_of, plain_warnings, to_json
from service.api.http.replies import Reply, predicted
from service.api.inference.schemas import Datatype, InferenceRequest, InputTensor
from service.api.inference.tensors import DTYPES, Elements, pack_text, read_request, read_tensors
from service.monitoring.traffic import portable_sample
from service.records import Loaded
from service.uploads import Upload

OUTPUTS = ("predict", "predict_proba", "decision_function")
DEFAULT_OPTIONS = PredictOptions()
_LABEL_DATATYPES: dict[str, Datatype] = {"b": "BOOL", "i": "INT64"}


def infer_upload(
    loaded: Loaded, upload: Upload, is_compressed: bool, json_length: int | None, limits: Limits
) -> Reply:
    body = _inflated(upload.read_bytes(), limits) if is_compressed else upload.read_bytes()
    request, table, options = read_inference(loaded, body, json_length, limits)
    scored = loaded.model.score(table, options, limits)
    reply = answer_inference(loaded, request, scored, options)
    reply.sample = portable_sample(scored)
    return reply


def read_inference(
    loaded: Loaded, body: bytes, json_length: int | None, limits: Limits
) -> tuple[InferenceRequest, Table, PredictOptions]:
    end = len(body) if json_length is None else json_length
    request = read_request(body[:end])
    table = _table(loaded, request, memoryview(body)[end:], limits)
    request.inputs.clear()  # They may hold on to the parser, which the next request wants.
    if (asked := request.parameters) and asked.threshold is not None:
        return request, table, PredictOptions.parse({"threshold": asked.threshold})
    return request, table, DEFAULT_OPTIONS


def answer_inference(
    loaded: Loaded, request: InferenceRequest, scored: Scored, options: PredictOptions
) -> Reply:
    indices, outputs, binary = scored.indices(options.threshold), [], []
    for name, as_binary in _wanted(request).items():
        if name == "predict":
            output, data = _labels(indices, loaded.model, as_binary)
        else:
            values = scored.probabilities() if name == "predict_proba" else scored.decision()
            output = {"name": name, "datatype": "FP64", "shape": values.shape}
            data = values.tobytes() if as_binary else values.ravel()
        if as_binary:
            output["parameters"] = {"binary_data_size": len(data)}
            binary.append(data)
        else:
            output["data"] = data
        outputs.append(output)

    answer: Json = {"model_name": loaded.name, "model_version": str(loaded.version)}
    if request.id is not None:
        answer["id"] = request.id
    if scored.warnings:
        answer["parameters"] = {"warnings": to_json(plain_warnings(scored.warnings)).decode()}
    answer["outputs"] = outputs
    text = to_json(answer)
    if not binary:
        return predicted(loaded, indices, text)
    length = b"inference-header-content-length", b"%d" % len(text)
    body = b"".join([text, *binary])
    return predicted(loaded, indices, body, b"application/octet-stream", [length])


def label_datatype(model: Perceptron) -> Datatype:
    return _LABEL_DATATYPES.get(model.labels.dtype.kind, "BYTES")


def _table(loaded: Loaded, request: InferenceRequest, binary: memoryview, limits: Limits) -> Table:
    inputs = request.inputs
    if len(inputs) > limits.max_columns:
        detail = f"There are more than {limits.max_columns:,} inputs (PERCEPTRON_MAX_COLUMNS)."
        raise TooLargeError("too_many_columns", detail)
    tensors = read_tensors(inputs, binary)
    if len(inputs) == 1 and not _is_column(loaded, inputs[0], tensors[0]):
        return as_table(_shaped(tensors[0], inputs[0].shape))
    columns = {}
    for tensor, elements in zip(inputs, tensors, strict=True):
        if tensor.name in columns:
            raise InputError("duplicate_column", f"Two inputs are named `{tensor.name[:100]}`.")
        if len(elements) != tensor.shape[0]:
            raise InputError(
                "invalid_rows",
                f"The input `{tensor.name[:100]}` has the shape {tensor.shape}. With several "
                "inputs each is one column, of shape [rows] or [rows, 1].",
            )
        columns[tensor.name] = elements
    if set(map(len, tensors)) == {1}:  # One record is read more quickly than its columns.
        cells = [flat[0] if isinstance(flat, list) else flat.item() for flat in tensors]
        return as_table([dict(zip(columns, cells, strict=True))])
    return as_table(columns)


def _is_column(loaded: Loaded, tensor: InputTensor, elements: Elements) -> bool:
    names = loaded.model.schema.feature_names
    return len(elements) == tensor.shape[0] and Matcher(names).find(tensor.name) is not None


def _shaped(flat: Elements, shape: list[int]) -> Any:
    if not isinstance(flat, list):
        return flat.reshape(shape)
    if len(shape) == 1:
        return flat
    return [flat[start : start + shape[1]] for start in range(0, len(flat), shape[1])]


def _wanted(request: InferenceRequest) -> dict[str, bool]:
    """Each output's name, and whether it is to be binary."""
    default = request.parameters is not None and request.parameters.binary_data_output
    if not request.outputs:
        return dict.fromkeys(OUTPUTS, default)
    wanted: dict[str, bool] = {}
    for output in request.outputs:
        own = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = default if own is None else own
    return wanted


def _labels(indices: Indices, model: Perceptron, as_binary: bool) -> tuple[Json, Any]:
    datatype = label_datatype(model)
    output = {"name": "predict", "datatype": datatype, "shape": indices.shape}
    if datatype == "BYTES":
        texts = [pack_text(str(label)) if as_binary else str(label) for label in model.classes]
        cells = labels_of(indices, np.array(texts, object))
        return output, b"".join(cells) if as_binary else cells
    if as_binary:
        return output, model.labels.astype(DTYPES[datatype]).take(indices).tobytes()
    return output, labels_of(indices, model.labels)


def _inflated(body: bytes, limits: Limits) -> bytes:
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Either gzip or deflate.
    try:
        plain = stream.decompress(body, limits.max_bytes + 1)
    except zlib.error:
        plain = b""
    if len(plain) > limits.max_bytes:
        detail = f"The body unpacks to more than {limits.max_bytes:,} bytes (PERCEPTRON_MAX_BYTES)."
        raise TooLargeError("too_many_bytes", detail)
    if not stream.eof:
        raise InputError("invalid_file", "The body is not whole in its Content-Encoding.")
    return plain
