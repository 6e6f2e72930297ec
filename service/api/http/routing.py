"""Every route.

FastAPI serves `ROUTERS`. The gate answers the calls that take rows, and `service.openapi`
describes them.
"""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fastapi.routing import APIRoute, APIRouter
from pydantic import BaseModel

from model_core.columns.inspection import Inspection, InspectOptions
from model_core.reports import CrossValidation
from service import schemas
from service.api.http.access import Need
from service.api.http.call import Call
from service.api.http.replies import Reply
from service.api.inference import platforms, protocol
from service.api.inference.schemas import (
    InferenceRequest,
    InferenceResponse,
    Instances,
    Predictions,
)
from service.api.routes import (
    console,
    docs,
    exports,
    health,
    jobs,
    models,
    monitoring,
    scoring,
    training,
)
from service.calls import REQUESTS
from service.monitoring.schemas import DriftAnswer, FeedbackAnswer


@dataclass(frozen=True, slots=True)
class Route:
    path: str
    answer: Callable[[Call], Awaitable[Reply]]
    request: type[BaseModel]
    response: type[BaseModel]
    need: Need = "read"


def _row_route(
    answer: Callable[[Call], Awaitable[Reply]], response: type[BaseModel], need: Need = "read"
) -> Route:
    return Route(f"/{answer.__name__}", answer, REQUESTS[answer.__name__], response, need)


_ROUTED = models, exports, jobs, monitoring, health, protocol, platforms, docs, console
ROUTERS: list[APIRouter] = [module.router for module in _ROUTED]
ROW_ROUTES = [
    _row_route(training.train, schemas.TrainAnswer, "write"),
    _row_route(scoring.predict, schemas.PredictAnswer),
    _row_route(scoring.decision_function, schemas.DecisionAnswer),
    _row_route(scoring.evaluate, schemas.EvaluateAnswer),
    _row_route(training.cross_validate, CrossValidation, "write"),
    _row_route(scoring.compare, schemas.CompareAnswer),
    _row_route(scoring.explain, schemas.ExplainAnswer),
    _row_route(monitoring.drift, DriftAnswer),
    _row_route(monitoring.feedback, FeedbackAnswer, "write"),
    Route("/inspect", training.inspect, InspectOptions, Inspection),
]
INFER, INFER_VERSION = (
    Route(path, protocol.infer, InferenceRequest, InferenceResponse)
    for path in ("/v2/models/{name}/infer", "/v2/models/{name}/versions/{version}/infer")
)
INVOKE = Route(platforms.INVOCATIONS, platforms.invoke, Instances, Predictions)
_BY_PATH = {route.path: route for route in (*ROW_ROUTES, INVOKE)}


def platform_paths() -> dict[tuple[str, str], str]:
    """The path that answers each method and path that Vertex AI has named."""
    paths = {}
    if health := os.environ.get("AIP_HEALTH_ROUTE"):
        paths["GET", health] = platforms.PING
    # A route such as V2's was chosen for its own kind of body.
    predict = os.environ.get("AIP_PREDICT_ROUTE")
    if predict and (predict == "/predict" or not find_route(predict)):
        paths["POST", predict] = INVOKE.path
    return paths


def find_route(path: str) -> Route | None:
    if route := _BY_PATH.get(path):
        return route
    if match := protocol.INFER_PATH.fullmatch(path):
        return INFER_VERSION if match[2] else INFER
    return None


def methods_at(path: str) -> list[str]:
    """For the `Allow` header, in which FastAPI names those of the first matching route alone."""
    if find_route(path):
        return ["POST"]
    routes = [route for router in ROUTERS for route in router.routes if isinstance(route, APIRoute)]
    methods = {m for route in routes if route.path_regex.match(path) for m in route.methods or ()}
    return sorted(methods | {"HEAD"} if "GET" in methods else methods)
