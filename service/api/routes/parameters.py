"""The path and query parameters that several resources share."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request

from model_core.errors import InputError

ModelName = Annotated[str, Path(description="The model's name.", examples=["example"])]
VersionOrAlias = Annotated[str, Path(description="A version number, or an alias.", examples=["1"])]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items to give.")]
Offset = Annotated[int, Query(ge=0, lt=2**31, description="The items to pass over.")]


async def _refuse_stray_options(request: Request) -> None:
    """FastAPI passes over them, so `DELETE /models/m?version=1` would delete every version."""
    if request.method in ("POST", "PUT"):  # These read their own.
        return
    route = request.scope["route"]
    call = f"`{request.method} {route.path}`"
    known = [
        name
        for field in route.dependant.query_params
        for name in getattr(field.field_info.annotation, "model_fields", [field.alias])
    ]
    for name in request.query_params:
        if name not in known:
            way_out = f"It takes {', '.join(known)}." if known else "Its path says everything."
            detail = f"`{name[:100]}` is not an option of {call}. {way_out}"
            raise InputError("invalid_option", detail)
    async for chunk in request.stream():
        if chunk.strip() not in (b"", b"{}"):
            raise InputError("invalid_option", f"{call} takes no body. Send it without one.")


NO_STRAY_OPTIONS = Depends(_refuse_stray_options)
