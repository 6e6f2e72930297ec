"""The messages of the Open Inference Protocol, with its binary extension, and the platforms'."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip
OutputName = Literal["predict", "predict_proba", "decision_function"]
Size = Annotated[int, Field(ge=0, lt=2**31)]
Data = Annotated[Any, WithJsonSchema({"type": "array", "items": {}})]


class Message(BaseModel):
    """Keys that other servers' extensions add are passed over."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class TensorParameters(Message):
    """How a tensor's data travels."""

    binary_data_size: Size | None = None
    """The bytes that it takes after the JSON, in place of `data`."""


class InputParameters(TensorParameters):
    """How an input's data travels, and how it is encoded."""

    content_type: str | None = None
    """As in MLServer. With `base64`, each element is UTF-8 text in Base64."""


class InputTensor(Message):
    """A matrix of rows × features, or the one column that it is named for."""

    name: str
    shape: list[Size] = Field(min_length=1, max_length=2, fail_fast=True)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: Data = None
    """The elements in row-major order, flat or nested. `null` or `NaN` is a missing value."""


class OutputParameters(Message):
    """How an output is to be sent."""

    binary_data: bool | None = None
    """Send it as bytes after the JSON."""


class RequestedOutput(Message):
    """An output to compute."""

    name: OutputName
    parameters: OutputParameters | None = None


class InferenceParameters(Message):
    """Options of an inference."""

    binary_data_output: bool = False
    """Send outputs as bytes after the JSON, unless one says otherwise."""
    threshold: float | None = None
    """Two classes only: the cut-off on the positive label's probability, for `predict`."""


class InferenceRequest(Message):
    """Rows to score, as tensors."""

    id: str | None = None
    """Comes back in the answer."""
    parameters: InferenceParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1, fail_fast=True)
    outputs: list[RequestedOutput] | None = Field(None, max_length=3)
    """All three when not given."""


class TensorMetadata(Message):
    """A tensor's name, type and shape; -1 is any size."""

    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    """An output, flat in row-major order."""

    parameters: TensorParameters | None = None
    data: list[bool | float | str] | None = None


class InferenceResponse(Message):
    """The outputs that were asked for."""

    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str] | None = None
    """`warnings`, if there are any: a JSON list of `{code, message}`."""
    outputs: list[OutputTensor]


class ModelMetadata(Message):
    """What a model takes and gives."""

    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    properties: dict[str, str]
    """`classes` and `feature_names`, as JSON lists: the order of the tensors' columns."""


class ModelReadiness(Message):
    """Whether a model can score."""

    name: str
    ready: bool


class ServerMetadata(Message):
    """The server, and the extensions of the protocol that it has."""

    name: str
    version: str
    extensions: list[str]


class Instances(Message):
    """Rows to be scored, as Vertex AI and SageMaker's clients send them."""

    instances: list[dict[str, Any] | list[Any]]
    """A record or a vector for each row."""
    parameters: dict[str, Any] | None = None
    """The options of `/predict`."""


class Predictions(Message):
    """The answer to `instances`. Any other JSON body gets the answer of `/predict`."""

    predictions: list[Any]
    """Each row's label; or with options, its `prediction`, `probabilities`, `id` and `error`."""
