"""Turns every exception into a problem answer."""

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from model_core.errors import PerceptronError
from service.api.http.call import Call
from service.api.http.replies import Reply
from service.api.http.routing import methods_at
from service.errors import ServiceError
from service.logs import logger
from service.problem_json import media_type_at, problem_json


def as_service_error(error: Exception, call: Call) -> ServiceError:
    """What the caller is told about `error`. An unexpected one is logged."""
    match error:
        case ServiceError():
            return error
        case PerceptronError():
            return ServiceError.of(error)
        case RequestValidationError():
            fault = error.errors()[0]
            detail = f"`{fault['loc'][-1]}` is not valid: {fault['msg']}."
            return ServiceError("invalid_option", detail)
        case HTTPException(status_code=404):
            detail = f"There is nothing at {call.path[:200]}. The calls are listed at /docs."
            return ServiceError("not_found", detail)
        case HTTPException(status_code=405):
            detail = f"{call.path[:200]} takes {_allowed(call)}, not {call.scope['method']}."
            return ServiceError("method_not_allowed", detail)
        case HTTPException():
            return ServiceError("bad_request", error.detail, error.status_code)
    fields = {"request_id": call.id.decode()}
    logger.error("unexpected error", exc_info=error, extra={"fields": fields})
    detail = "The server failed at this call. Its log says where, under this `request_id`."
    return ServiceError("internal_error", detail)


def problem(error: ServiceError, call: Call) -> Reply:
    headers = {"Allow": _allowed(call)} if error.status == 405 else {}
    if error.retry_after:
        headers["Retry-After"] = str(error.retry_after)
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    raw = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    body = problem_json(error, call.path, call.id.decode())
    return Reply(body, media_type_at(call.path).encode(), raw, error.status, error.code)


def _allowed(call: Call) -> str:
    return ", ".join(methods_at(call.path)) or "GET, HEAD"
