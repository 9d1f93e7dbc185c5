"""The web application around the routes: access, headers, errors, health and metrics."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from research_system.service.access import Guard, answer
from research_system.service.api import CurrentUser, problems, routes
from research_system.service.client import HEADERS, client_routes
from research_system.service.durable import ServerResources
from research_system.service.refusal import Refusal
from research_system.service.schemas import Health, Options
from research_system.service.settings import ServiceSettings
from research_system.service.store import reading
from research_system.service.store.database import UNAVAILABLE
from research_system.service.task_service import TaskService
from research_system.text import encodable


def make_app(
    service: TaskService,
    host: ServerResources,
    settings: ServiceSettings,
    working: Callable[[], bool],
) -> ASGIApp:
    # The pages that show a schema load their scripts from another site.
    app = FastAPI(
        title="research-system", version=version("research-system"), docs_url=None, redoc_url=None
    )
    # For the schema. `Guard` does the checking.
    keyed = [Depends(HTTPBearer(auto_error=False))] if settings.keys else []
    app.include_router(routes(service, host), dependencies=keyed)
    app.include_router(client_routes())
    app.add_middleware(Guard, settings=settings)
    for kind in (Refusal, RequestValidationError, *UNAVAILABLE):
        app.add_exception_handler(kind, _explain)

    @app.get("/v1/options", dependencies=keyed, responses=problems(401, 403, 422))
    def options(user: CurrentUser) -> Options:
        return service.options(user)

    @app.get("/health", responses=problems(503))
    def health() -> Health:
        """Whether this server reaches its database, and takes tasks."""
        host.database.read(reading.open_tasks)
        if not working():
            raise Refusal(503, "This server takes no tasks.")
        return Health()

    @app.get(
        "/metrics",
        response_class=Response,
        dependencies=keyed,
        responses={200: {"content": {"text/plain": {}}}} | problems(401, 403, 422, 503),
    )
    def metrics(user: CurrentUser) -> Response:
        """For Prometheus. It needs a key with `monitor = true`."""
        if not user.monitor:
            raise Refusal(403, "Metrics need a key with monitor = true.")
        counted = host.database.read(reading.open_tasks)
        return Response(host.telemetry.metrics(counted), media_type=CONTENT_TYPE_LATEST)

    async def counting(scope: Scope, receive: Receive, send: Send) -> None:
        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                host.telemetry.responded(message["status"])
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, counted)

    return counting


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # Without the input, which FastAPI would echo and cannot always encode.
        causes = (
            f"{'.'.join(map(str, p['loc'][1:] or p['loc']))[:80]}: "
            + p["msg"].removeprefix("Value error, ")
            for p in error.errors()[:3]
        )
        if isinstance(error.body, bytes):
            error = Refusal(422, "Send the body as JSON, with Content-Type: application/json.")
        else:
            error = Refusal(422, encodable("; ".join(causes)) + ".")
    if not isinstance(error, Refusal):
        error = Refusal(503, "The database is not available.", retry_after=5)
    return answer(error)
