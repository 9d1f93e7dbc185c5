"""One task's search and fetch over HTTP, for as long as the task lasts."""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from evals.arms.tools import Tools
from research_system import FatalError
from research_system.files import Json


@asynccontextmanager
async def serving(tools: Tools) -> AsyncIterator[dict[str, str]]:
    """Yields `{url, token}`. It listens on the loopback interface alone."""
    token = secrets.token_urlsafe(24)

    async def handle(request: web.Request) -> web.Response:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, f"Bearer {token}".encode()):
            return _json({"error": "send the header Authorization: Bearer TOKEN"}, 401)
        try:
            asked = json.loads(await request.read())
        except ValueError:
            asked = None
        tool, needed = request.match_info["tool"], {"search": "query", "fetch": "url"}
        if not isinstance(asked, dict) or needed[tool] not in asked:
            return _json({"error": f'send a JSON object with "{needed[tool]}"'}, 400)
        try:
            if tool == "search":
                return _json(await tools.search(asked["query"]))
            return _json(await tools.fetch(asked["url"], asked.get("offset", 0)))
        except (FatalError, TimeoutError):
            return _json({"error": "the task is over"}, 503)

    app = web.Application()
    app.router.add_post("/{tool:search|fetch}", handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield {"url": f"http://127.0.0.1:{runner.addresses[0][1]}", "token": token}
    finally:
        await runner.cleanup()


def _json(body: Json, status: int = 200) -> web.Response:
    return web.json_response(body, status=status)
