"""Who is calling, and how much they may send."""

import hashlib
import re
import secrets
import sys
from dataclasses import dataclass
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from research_system.service.refusal import Refusal
from research_system.service.settings import NAME_RULE, USER_NAME, ServiceSettings, UserLimits

_PUBLIC = ("/health", "/openapi.json")
_NO_LIMITS = UserLimits(open_tasks=sys.maxsize, daily_usd=sys.float_info.max)


@dataclass(frozen=True)
class User:
    user_id: str
    limits: UserLimits
    sources: tuple[str, ...] = ()
    """Empty allows all."""
    monitor: bool = False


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
        self._keys = {key.sha256.lower(): key for key in settings.keys}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["path"] in _PUBLIC and scope["method"] == "GET"):
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            request.state.user = user = self._user(request.headers)
            waiting = [await _body(request, user.limits.body_bytes)]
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
            return User(user_id, _over(_NO_LIMITS, self._limits), monitor=True)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        key = self._keys.get(fingerprint(given.strip()))
        if scheme.lower() != "bearer" or key is None:
            raise Refusal(401, "Send a valid API key, as Authorization: Bearer KEY.")
        if named and not key.front_end:
            raise Refusal(403, "Only a front end's key may name a user in X-User.")
        user_id = f"{key.user}/{named}" if named else key.user
        limits = _over(self._limits, key.limits)
        return User(user_id, limits, key.sources or (), key.monitor and not named)


def answer(refusal: Refusal) -> JSONResponse:
    return JSONResponse({"detail": str(refusal)}, refusal.status, refusal.headers)


def _over(base: UserLimits, given: UserLimits) -> UserLimits:
    return base.model_copy(update=given.model_dump(exclude_unset=True))


async def _body(request: Request, limit: int) -> bytes:
    too_long = Refusal(413, f"The body may have up to {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_long
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_long
    return bytes(body)
