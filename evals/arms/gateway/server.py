"""One task's models, search and fetch over HTTP, for as long as the task lasts."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from evals.arms.gateway.calls import begin_call
from evals.arms.gateway.meter import Meter
from evals.arms.gateway.routes import route_of
from evals.arms.gateway.tickets import Ticket, passed_on
from evals.arms.gateway.wire import PATHS, ModelReply, ModelRequest
from evals.arms.tools import Tools
from research_system import FatalError

TOKEN_PREFIX = "sk-task-0"
"""It has the look of a key, so that it is masked like one."""

_MAX_BYTES = 64 * 2**20
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=30, sock_read=900)
_FORWARDED = ("anthropic-version", "anthropic-beta", "openai-organization", "openai-project")
_NEEDED = {"search": "query", "fetch": "url"}


@dataclass(frozen=True)
class Access:
    url: str
    token: str

    @property
    def tools(self) -> dict[str, str]:
        return {"url": self.url, "token": self.token}

    @property
    def llm(self) -> dict[str, str]:
        return {"base_url": f"{self.url}/v1", "api_key": self.token}


@asynccontextmanager
async def serving(meter: Meter, tools: Tools) -> AsyncIterator[Access]:
    """It listens on the loopback interface alone."""
    server = _Server(meter, tools)
    try:
        yield await meter.run(server.start())
    finally:
        await asyncio.shield(meter.run(server.stop()))


class _Server:
    def __init__(self, meter: Meter, tools: Tools) -> None:
        self._meter, self._tools = meter, tools
        self._token = TOKEN_PREFIX + secrets.token_hex(20)

    async def start(self) -> Access:
        app = web.Application(client_max_size=_MAX_BYTES)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self._session = aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return Access(f"http://127.0.0.1:{self._runner.addresses[0][1]}", self._token)

    async def stop(self) -> None:
        await self._runner.cleanup()
        await self._session.close()

    async def _handle(self, asked: web.Request) -> web.StreamResponse:
        bearer = asked.headers.get("Authorization", "").removeprefix("Bearer ")
        given = (
            own.encode(errors="replace") for own in (bearer, asked.headers.get("x-api-key", ""))
        )
        if not any(secrets.compare_digest(own, self._token.encode()) for own in given):
            return web.json_response(
                {"error": "send the header Authorization: Bearer TOKEN"}, status=401
            )
        data = await asked.read()
        if asked.method == "POST" and (tool := asked.path[1:]) in _NEEDED:
            return await self._use_tool(tool, data)
        if asked.method == "POST" and (request := ModelRequest.read(asked.path, data)):
            return await self._call_model(request, asked)
        paths = ", ".join(["/search", "/fetch", *PATHS.values()])
        return _response(ModelReply.refusal(404, f"Post JSON to {paths}. A call names its model."))

    async def _use_tool(self, tool: str, data: bytes) -> web.Response:
        asked = None
        with suppress(ValueError):
            asked = json.loads(data)
        if not isinstance(asked, dict) or _NEEDED[tool] not in asked:
            error = f'send a JSON object with "{_NEEDED[tool]}"'
            return web.json_response({"error": error}, status=400)
        try:
            if tool == "search":
                return web.json_response(await self._tools.search(asked["query"]))
            return web.json_response(await self._tools.fetch(asked["url"], asked.get("offset", 0)))
        except (FatalError, TimeoutError):
            return web.json_response({"error": "the task is over"}, status=503)

    async def _call_model(self, request: ModelRequest, asked: web.Request) -> web.StreamResponse:
        route = route_of(request, self._meter.config.model)
        headers = {name: asked.headers[name] for name in _FORWARDED if name in asked.headers}
        headers |= route.auth(request) | {"content-type": "application/json"}
        coming = begin_call(self._meter, request, route)
        while isinstance(step := await asyncio.wrap_future(coming), Ticket):
            try:
                async with self._session.post(
                    route.url, data=step.data, headers=headers, allow_redirects=False
                ) as sent:
                    own = passed_on(dict(sent.headers))
                    if step.request.streams and sent.status == 200:
                        return await _stream(step, sent, own, asked)
                    coming = step.answer(ModelReply(sent.status, await sent.read(), own))
            except (aiohttp.ClientError, TimeoutError) as error:
                coming = step.answer(error)
                if step.headers is not None:
                    raise asyncio.CancelledError from None  # The agent's stream breaks too.
            finally:
                step.end()
        return _response(step)


async def _stream(
    ticket: Ticket, sent: aiohttp.ClientResponse, headers: dict[str, str], asked: web.Request
) -> web.StreamResponse:
    response = web.StreamResponse(headers=headers)
    with suppress(ConnectionResetError):  # The agent has hung up.
        await response.prepare(asked)
        async for events in ticket.relay_async(sent.content.iter_any(), headers):
            await response.write(events)
        await response.write_eof()
    return response


def _response(reply: ModelReply) -> web.Response:
    return web.Response(body=reply.data, status=reply.status, headers=reply.headers)
