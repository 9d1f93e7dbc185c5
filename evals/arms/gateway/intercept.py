"""Brings the calls of an agent's own HTTP clients to its task's meter.

A client that was made at import time serves many tasks at once, so no address or key can tell them
apart. The clients' `send` is wrapped instead. A live call still leaves by the agent's own client,
with its proxy and certificates. Calls of the harness pass untouched.
"""

import asyncio
import importlib
import importlib.util
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from dataclasses import replace
from datetime import timedelta
from functools import cache
from io import BytesIO
from typing import Any

from yarl import URL

from evals.arms.gateway.calls import begin_call
from evals.arms.gateway.routes import Route, route_of
from evals.arms.gateway.server import TOKEN_PREFIX
from evals.arms.gateway.tickets import Step, Ticket, passed_on
from evals.arms.gateway.wire import PATHS, ModelReply, ModelRequest
from evals.arms.scope import current_scope

_KEY_HEADERS = ("authorization", "x-api-key", "api-key")


@cache
def install() -> None:
    for name, wrap in (("httpx", _httpx), ("httpx2", _httpx), ("requests", _requests)):
        if importlib.util.find_spec(name):
            wrap(importlib.import_module(name))


def _begin(request: Any, timeout: object) -> Future[Step] | None:
    """None for a request that is not an agent's call to a model."""
    if (scope := current_scope()) is None or request.method != "POST":
        return None
    path = URL(str(request.url)).path
    if not path.rstrip("/").endswith(tuple(PATHS.values())):
        return None
    key = next(filter(None, map(request.headers.get, _KEY_HEADERS)), "").removeprefix("Bearer ")
    # httpx has `_content` unless the body is still to be read from a stream.
    data = getattr(request, "_content", None) or getattr(request, "body", None)
    if key.startswith(TOKEN_PREFIX) or not isinstance(data, bytes | str):
        return None
    asked = ModelRequest.read(path, data.encode() if isinstance(data, str) else data)
    if asked is None or (meter := scope.meter_of_a_call()) is None:
        return None
    own = Route(str(request.url), key)
    own = replace(own, timeout=timeout) if isinstance(timeout, int | float) else own
    return begin_call(meter, asked, route_of(asked, meter.config.model, own))


def _headers(request: Any, ticket: Ticket) -> dict[str, str]:
    own = {name.lower(): value for name, value in request.headers.items()}
    dropped = ("content-length", *(("host", *_KEY_HEADERS) if ticket.route.is_configured else ()))
    own = {name: value for name, value in own.items() if name not in dropped}
    return own | (ticket.route.auth(ticket.request) if ticket.route.is_configured else {})


def _httpx(httpx: Any) -> None:
    send, send_async = httpx.Client.send, httpx.AsyncClient.send

    def timeout_of(request: Any) -> object:
        return request.extensions.get("timeout", {}).get("read")

    def to_send(request: Any, ticket: Ticket) -> Any:
        own = {"headers": _headers(request, ticket), "extensions": request.extensions}
        return httpx.Request("POST", ticket.route.url, content=ticket.data, **own)

    def response(request: Any, status: int, headers: Any, **body: Any) -> Any:
        made = httpx.Response(status, headers=headers, request=request, **body)
        made.elapsed = timedelta()
        return made

    class Streamed(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, sent: Any, ticket: Ticket, chunks: Any) -> None:
            self._sent, self._ticket, self._chunks = sent, ticket, chunks

        def __iter__(self) -> Iterator[bytes]:
            yield from self._chunks

        async def __aiter__(self) -> AsyncIterator[bytes]:
            async for chunk in self._chunks:
                yield chunk

        def close(self) -> None:
            self._ticket.end()
            self._sent.close()

        async def aclose(self) -> None:
            self._ticket.end()
            await self._sent.aclose()

    def metered(client: Any, request: Any, *, stream: bool = False, **options: Any) -> Any:
        if (coming := _begin(request, timeout_of(request))) is None:
            return send(client, request, stream=stream, **options)
        while isinstance(step := coming.result(), Ticket):
            try:
                is_streamed = stream and step.request.streams
                sent = send(client, to_send(request, step), stream=is_streamed, **options)
                if is_streamed and sent.status_code == 200:
                    chunks = step.relay(sent.iter_bytes(), passed_on(dict(sent.headers)))
                    return response(request, 200, step.headers, stream=Streamed(sent, step, chunks))
                coming = step.answer(_reply(sent, sent.read()))
            except httpx.TransportError as error:
                coming = step.answer(error)
            except BaseException:
                step.end()
                raise
        return response(request, step.status, step.headers, content=step.data)

    async def metered_async(
        client: Any, request: Any, *, stream: bool = False, **options: Any
    ) -> Any:
        if (coming := _begin(request, timeout_of(request))) is None:
            return await send_async(client, request, stream=stream, **options)
        while isinstance(step := await asyncio.wrap_future(coming), Ticket):
            try:
                is_streamed = stream and step.request.streams
                sent = await send_async(
                    client, to_send(request, step), stream=is_streamed, **options
                )
                if is_streamed and sent.status_code == 200:
                    chunks = step.relay_async(sent.aiter_bytes(), passed_on(dict(sent.headers)))
                    return response(request, 200, step.headers, stream=Streamed(sent, step, chunks))
                coming = step.answer(_reply(sent, await sent.aread()))
            except httpx.TransportError as error:
                coming = step.answer(error)
            except BaseException:
                step.end()
                raise
        return response(request, step.status, step.headers, content=step.data)

    httpx.Client.send, httpx.AsyncClient.send = metered, metered_async


def _requests(requests: Any) -> None:
    """A stream is passed on only when it is whole."""
    send = requests.Session.send

    def metered(session: Any, request: Any, **options: Any) -> Any:
        if (coming := _begin(request, options.get("timeout"))) is None:
            return send(session, request, **options)
        while isinstance(step := coming.result(), Ticket):
            own = requests.Request("POST", step.route.url, _headers(request, step), data=step.data)
            try:
                sent = send(session, own.prepare(), **options)
                coming = step.answer(_reply(sent, sent.content))
            except requests.RequestException as error:
                coming = step.answer(error)
            finally:
                step.end()
        made = requests.Response()
        made.status_code, made.raw, made.encoding = step.status, BytesIO(step.data), "utf-8"
        made.url, made.request = request.url, request
        made.headers.update(step.headers)
        return made

    requests.Session.send = metered


def _reply(sent: Any, data: bytes) -> ModelReply:
    return ModelReply(sent.status_code, data, passed_on(dict(sent.headers)))
