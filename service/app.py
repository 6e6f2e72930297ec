"""The ASGI app."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.http.gate import Gate
from service.api.http.routing import ROUTERS
from service.api.state import Service
from service.settings import Settings

EXPOSED_HEADERS = [
    "Content-Disposition", "Inference-Header-Content-Length", "Location", "Perceptron-Version",
    "Perceptron-Warnings", "Retry-After", "X-Request-ID",
]  # fmt: skip


class App(FastAPI):
    """FastAPI with the gate in place of its own middleware, which would slow every prediction."""

    def build_middleware_stack(self) -> ASGIApp:
        router = AsyncExitStackMiddleware(self.router)
        app: ASGIApp = Gate(router, self.state.service, self.exception_handlers)
        for layer, args, kwargs in reversed(self.user_middleware):
            app = layer(app, *args, **kwargs)
        return app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = self
        self.middleware_stack = self.middleware_stack or self.build_middleware_stack()
        await self.middleware_stack(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        from service.openapi.document import build_document

        self.openapi_schema = self.openapi_schema or build_document(self)
        return self.openapi_schema


def create_app(settings: Settings | None = None) -> FastAPI:
    """The service, by `settings` or else by the `PERCEPTRON_` variables. It can be mounted."""
    settings = settings or Settings()
    app = App(
        title="Perceptron service",
        version=version("perceptron-service"),
        openapi_url=None,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    app.exception_handlers.clear()  # FastAPI's defaults would replace the problem answers.
    app.state.service = Service(settings)
    for router in ROUTERS:
        app.include_router(router)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=EXPOSED_HEADERS,
        )
    return app


@contextlib.asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    await asyncio.to_thread(service.open)
    try:
        yield
    finally:
        await service.close()
