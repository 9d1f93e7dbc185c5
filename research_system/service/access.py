"""Who is calling, and how much they may send."""

import asyncio
import hashlib
import re
import secrets
import sys
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

import sqlalchemy as sa
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from research_system.service.refusal import Refusal
from research_system.service.settings import NAME_RULE, USER_NAME, ServiceSettings, UserLimits
from research_system.tools.sources import lie_within

UPLOADS = "/v1/research/with-files"

_PUBLIC = re.compile(r"/(health|openapi\.json|static/[\w.-]+)?")
_NO_LIMITS = UserLimits(
    open_tasks=sys.maxsize,
    daily_usd=sys.float_info.max,
    all_open_tasks=sys.maxsize,
    all_daily_usd=sys.float_info.max,
)
_SLOWEST_BYTES_A_SECOND = 20_000


@dataclass(frozen=True)
class User:
    user_id: str
    limits: UserLimits
    sources: tuple[str, ...] = ()
    """Empty allows all."""
    monitor: bool = False
    front_end: str = ""
    """The user of the key that acts for this one, if its users have limits in common."""

    @property
    def daily_usd(self) -> float:
        own, shared = self.limits.daily_usd, self.limits.all_daily_usd
        return min(own, shared) if self.front_end else own

    def may_read(self, task: sa.Row[Any]) -> bool:
        """Whether this key allows all that the key which made one of its user's tasks did.

        What the task asked for is no guide: its files and earlier tasks lie outside that.
        """
        made_with = task.allowed_sources
        return not self.sources or bool(made_with and lie_within(self.sources, made_with))


def new_key() -> str:
    return f"rs_{secrets.token_urlsafe(32)}"


def fingerprint(key: str) -> str:
    """Keys are long and random, so a quick hash is enough."""
    return hashlib.sha256(key.encode()).hexdigest()


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Names the user before a byte of the body is read, and reads no more than they may send."""

    def __init__(self, app: ASGIApp, settings: ServiceSettings) -> None:
        self._app = app
        self._limits = settings.limits
        self._seconds = settings.server.request_seconds
        self._keys = {key.sha256.lower(): key for key in settings.keys}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (
            scope["method"] in ("GET", "HEAD") and _PUBLIC.fullmatch(scope["path"])
        ):
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            request.state.user = user = self._user(request.headers)
            # Base64 makes a file a third longer.
            files = user.limits.upload_bytes * 4 // 3 * (scope["path"] == UPLOADS)
            waiting = [await _body(request, user.limits.body_bytes + files, self._seconds)]
        except Refusal as refusal:
            return await answer(refusal)(scope, receive, send)
        except ClientDisconnect:
            return None

        async def again() -> Message:
            return {"type": "http.request", "body": waiting.pop()} if waiting else await receive()

        return await self._app(scope, again, send)

    def _user(self, headers: Headers) -> User:
        named = headers.get("x-user")
        if named is not None and not re.fullmatch(USER_NAME, named):
            raise Refusal(422, f"X-User: {NAME_RULE}.")
        if not self._keys:
            # A web page can make a browser call loopback under a name that the page controls.
            host = re.sub(r":\d*$", "", headers.get("host", "")).strip("[]")
            if not is_loopback(host):
                raise Refusal(403, "A server with no API keys answers only at a loopback address.")
            user_id = f"local/{named}" if named else "local"
            return User(user_id, _over(_NO_LIMITS, self._limits), monitor=True, front_end="local")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        key = self._keys.get(fingerprint(given.strip()))
        if scheme.lower() != "bearer" or key is None:
            raise Refusal(401, "Send a valid API key, as Authorization: Bearer KEY.")
        if named and not key.front_end:
            raise Refusal(403, "Only a front end's key may name a user in X-User.")
        user_id = f"{key.user}/{named}" if named else key.user
        limits = _over(self._limits, key.limits)
        monitor, front_end = key.monitor and not named, key.user if key.front_end else ""
        return User(user_id, limits, key.sources or (), monitor, front_end)


def answer(refusal: Refusal) -> JSONResponse:
    return JSONResponse({"detail": str(refusal)}, refusal.status, refusal.headers)


def _over(base: UserLimits, given: UserLimits) -> UserLimits:
    return base.model_copy(update=given.model_dump(exclude_unset=True))


async def _body(request: Request, limit: int, seconds: float) -> bytes:
    too_long = Refusal(413, f"The body may have up to {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_long
    body = bytearray()
    try:
        async with asyncio.timeout(seconds) as deadline:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_long
                deadline.reschedule((deadline.when() or 0) + len(chunk) / _SLOWEST_BYTES_A_SECOND)
    except TimeoutError:
        raise Refusal(408, "The body came too slowly.") from None
    return bytes(body)
