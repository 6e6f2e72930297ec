"""What child processes run to score a large body, or to measure its drift."""

from model_core.model.scoring import Scored
from model_core.options import Limits, ReadOptions
from service import operations
from service.api.http.replies import Reply
from service.api.tasks import Renderer, Scorer
from service.api.uploads.bodies import Upload
from service.monitoring.recording import decisions_of
from service.monitoring.schemas import DriftRequest
from service.monitoring.traffic import portable_sample
from service.operations import to_json
from service.records import Loaded
from service.schemas import PredictRequest


def score(
    scorer: Scorer,
    render: Renderer,
    loaded: Loaded,
    shadow: Loaded | None,
    upload: Upload,
    options: ReadOptions,
    limits: Limits,
) -> Reply:
    table = upload.read(type(options), limits)[0]
    found = scorer(loaded.model, table, options, limits)
    reply = render(loaded, found, options)
    if isinstance(found, Scored):
        reply.sample = portable_sample(found)
    if isinstance(options, PredictRequest) and options.record:
        reply.decisions = decisions_of(loaded, shadow, table, found, options, limits)
    return reply


def drift(loaded: Loaded, upload: Upload, options: DriftRequest, limits: Limits) -> Reply:
    table = upload.read(type(options), limits)[0]
    return Reply(to_json(operations.drift(loaded, table, options, limits)))
