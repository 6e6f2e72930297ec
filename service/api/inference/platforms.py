"""The routes of SageMaker and Vertex AI."""

from urllib.parse import parse_qsl

from fastapi import APIRouter, Response

from model_core.tables.formats import format_of
from service.api import tasks
from service.api.http.call import Call, ThisService
from service.api.http.negotiation import prefers_csv
from service.api.http.replies import Reply
from service.api.inference import invocations
from service.api.routes import renderers, scoring
from service.api.uploads.receiving import receive_upload
from service.errors import ServiceError
from service.names import DEFAULT_MODEL, LIVE
from service.schemas import PredictRequest
from service.uploads import Upload

PING, INVOCATIONS = "/ping", "/invocations"

router = APIRouter(tags=["Platforms"])


@router.post(PING, include_in_schema=False)  # SageMaker asks for both methods.
@router.get(PING, response_class=Response)
async def ping(service: ThisService) -> Response:
    """Answer 200, with no body, when the default model can score."""
    try:
        await service.load(DEFAULT_MODEL, LIVE)
    except ServiceError as error:
        # Anyone may ask, and the reason may name the store or its models.
        detail = f"The model `{DEFAULT_MODEL}` cannot score. A call of /predict says why."
        raise ServiceError(error.code, detail, 503) from None
    return Response()


async def invoke(call: Call) -> Reply:
    """Score `instances` with `parameters` as options, JSON Lines, CSV, or any body of `/predict`.

    `Accept` may ask for `text/csv`, which has no header, or for `application/jsonlines`.
    """
    service, upload = call.service, await receive_upload(call, PredictRequest)
    upload.given = {**_custom_attributes(call), **upload.given}
    has_instances = False
    if format_of(upload.body, upload.media_type) == "json":
        if upload.light_format():
            body, has_instances = invocations.translate(upload)
        else:
            body, has_instances = await service.runner.call(invocations.translate, upload)
        upload = upload if body is None else Upload(body, "application/json", upload.given)
    render = _renderer(call, has_instances)
    return await scoring.score(call, PredictRequest, render, service.lighter_limits, upload=upload)


def _custom_attributes(call: Call) -> dict[str, str]:
    """SageMaker passes no query string on. Its header may also hold what is meant for others."""
    pairs = parse_qsl(call.header(b"x-amzn-sagemaker-custom-attributes") or "")
    return {name: value for name, value in pairs if name in PredictRequest.model_fields}


def _renderer(call: Call, has_instances: bool) -> tasks.Renderer:
    if prefers_csv(call.headers.get(b"accept", b"")):
        return invocations.as_csv
    if invocations.is_json_lines(call.header(b"accept")):
        return invocations.as_lines
    return invocations.as_predictions if has_instances else renderers.predictions
