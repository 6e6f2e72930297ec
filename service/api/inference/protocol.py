"""The Open Inference Protocol (KServe V2) over REST."""

import re
from importlib.metadata import version as release_of

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool

from model_core.errors import InputError, TooLargeError
from model_core.options import Options
from model_core.perceptron import Perceptron
from service.answers import to_json
from service.api.http import batching
from service.api.http.call import Call, ThisService
from service.api.http.replies import Reply
from service.api.inference import tasks
from service.api.inference.schemas import (
    ModelMetadata,
    ModelReadiness,
    ServerMetadata,
    TensorMetadata,
)
from service.api.routes.parameters import ModelName, VersionOrAlias
from service.api.uploads.receiving import GZIP, receive_upload
from service.names import LIVE
from service.uploads import LIGHT_VALUES, is_intricate

INFER_PATH = re.compile(r"/v2/models/([^/]+)(?:/versions/([^/]+))?/infer")
ENCODINGS = (*GZIP, b"deflate")
MAX_VERSIONS = 1000

router = APIRouter(tags=["Open Inference Protocol"])


async def infer(call: Call) -> Reply:
    """Score one matrix, or one named tensor a column.

    With the binary tensor extension, `Inference-Header-Content-Length` gives the length of the
    JSON, and the tensors' bytes follow it.
    """
    service, upload = call.service, await receive_upload(call, Options, ENCODINGS)
    if upload.given:
        detail = f"`{next(iter(upload.given))[:100]}` is not an option of an inference. "
        raise InputError("invalid_option", f"{detail}Use the path, or the request's `parameters`.")
    name, version = INFER_PATH.findall(call.path)[0]
    loaded = await service.load(name, version or LIVE)
    json_length = _json_length(call)
    is_compressed = call.headers.get(b"content-encoding", b"").lower() in ENCODINGS
    body = upload.body
    if isinstance(body, bytes) and not is_compressed and _is_light(body, json_length):
        try:
            limits = service.light_limits
            request, table, options = tasks.read_inference(loaded, body, json_length, limits)
            scored = await batching.score(loaded.model, table, options, limits)
            reply = tasks.answer_inference(loaded, request, scored, options)
            service.count_traffic(loaded, reply, scored.features, scored.first)
            await batching.next_turn()
            return reply
        except TooLargeError:
            pass  # Too large for the event loop. A child process applies the full limits.
    reply = await service.reply_from_child(
        tasks.infer_upload, loaded, upload, is_compressed, json_length, service.limits
    )
    service.count_traffic(loaded, reply, reply.sample)
    return reply


def _is_light(body: bytes, json_length: int | None) -> bool:
    if len(body) <= LIGHT_VALUES:
        return True
    head = body[:json_length]
    has_binary_text = len(head) < len(body) and b'"BYTES"' in head
    return not has_binary_text and not is_intricate(head)


def _json_length(call: Call) -> int | None:
    if (length := call.headers.get(b"inference-header-content-length")) is None:
        return None
    if not length.isdigit() or len(length) > 18:
        detail = "Inference-Header-Content-Length must be the number of bytes of the JSON."
        raise InputError("invalid_option", detail)
    return int(length)


@router.get("/v2")
async def get_server_metadata() -> ServerMetadata:
    """Name the server and its extensions of the protocol."""
    name = "perceptron-service"
    return ServerMetadata(name=name, version=release_of(name), extensions=["binary_tensor_data"])


@router.get("/v2/models/{name}")
async def get_model_metadata(service: ThisService, name: ModelName) -> ModelMetadata:
    """Describe the tensors of the live version."""
    return await get_version_metadata(service, name, LIVE)


@router.get("/v2/models/{name}/versions/{version}")
async def get_version_metadata(
    service: ThisService, name: ModelName, version: VersionOrAlias
) -> ModelMetadata:
    """Describe the tensors of a version."""
    loaded = await service.load(name, version)
    model = loaded.model
    stored = await run_in_threadpool(service.store.models.versions, loaded.name, MAX_VERSIONS, 0)
    lists = {"classes": model.classes, "feature_names": model.schema.feature_names}
    return ModelMetadata(
        name=name,
        versions=[str(item.version) for item in reversed(stored.items)],
        platform="perceptron",
        inputs=_inputs(model),
        outputs=_outputs(model),
        properties={key: to_json(values).decode() for key, values in lists.items()},
    )


@router.get("/v2/models/{name}/ready")
async def get_model_readiness(service: ThisService, name: ModelName) -> ModelReadiness:
    """Load the live version."""
    return await get_version_readiness(service, name, LIVE)


@router.get("/v2/models/{name}/versions/{version}/ready")
async def get_version_readiness(
    service: ThisService, name: ModelName, version: VersionOrAlias
) -> ModelReadiness:
    """Load a version."""
    await service.load(name, version)
    return ModelReadiness(name=name, ready=True)


def _inputs(model: Perceptron) -> list[TensorMetadata]:
    schema = model.schema
    if schema.numeric == schema.feature_names:
        return [TensorMetadata(name="features", datatype="FP64", shape=[-1, len(schema.numeric)])]
    numeric, used = set(schema.numeric), set(schema.used)
    return [
        TensorMetadata(name=name, datatype="FP64" if name in numeric else "BYTES", shape=[-1])
        for name in schema.feature_names
        if name in used
    ]


def _outputs(model: Perceptron) -> list[TensorMetadata]:
    by_class = [-1, len(model.classes)]
    labels = tasks.label_datatype(model)
    scores = [-1] if len(model.classes) == 2 else by_class
    return [
        TensorMetadata(name="predict", datatype=labels, shape=[-1]),
        TensorMetadata(name="predict_proba", datatype="FP64", shape=by_class),
        TensorMetadata(name="decision_function", datatype="FP64", shape=scores),
    ]
