"""The web client: plain files, with no build step, that call the same API as any other client."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Response

from research_system import views
from research_system.service.refusal import Refusal

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
"""For every response of the service."""

_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def client_routes() -> APIRouter:
    router, home = APIRouter(include_in_schema=False), files(__package__)
    page = (home / "index.html").read_bytes()
    static = {
        file.name: (file.read_bytes(), _TYPES[suffix])
        for file in (*files(views).iterdir(), *home.iterdir())
        if (suffix := PurePath(file.name).suffix) in _TYPES
    }

    @router.api_route("/", methods=["GET", "HEAD"])
    async def index() -> Response:
        return Response(page, media_type="text/html")

    @router.get("/static/{name}")
    async def asset(name: str) -> Response:
        if name not in static:
            raise Refusal(404, "There is no such file.")
        return Response(static[name][0], media_type=static[name][1])

    return router
