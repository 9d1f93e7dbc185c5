"""An HTTP endpoint as an arm."""

import json
import os
import re
from urllib.parse import parse_qsl, urlsplit

import aiohttp

from evals.arms.agent import Agent, AgentRequest
from evals.arms.errors import Down
from evals.arms.gateway.server import serving
from evals.runs.answer import MAX_REPORT_CHARS, AgentAnswer, BadReply
from evals.runs.manifest import AgentInfo
from research_system import FatalError, InputError
from research_system.masking import mask, remember

FORMAT_VERSION = 1

_MAX_BYTES = 12 * MAX_REPORT_CHARS
_CONNECT_SECONDS = 10.0
_SECRET = re.compile(r"key|token|secret|password|^(code|sig|auth)$", re.IGNORECASE)
_BUSY = (429, 503)
_BAD_GATEWAY, _GATEWAY_TIMEOUT = 502, 504


class EndpointAgent(Agent):
    def __init__(self, url: str, key_env: str | None) -> None:
        try:
            parts = urlsplit(url)
            usable = bool(parts.hostname) and parts.port != 0 and url.split() == [url]
        except ValueError:
            usable = False
        if not usable:
            raise InputError("An agent's address is written as http://host:port/path.")
        if "@" in parts.netloc or any(_SECRET.search(name) for name, _ in parse_qsl(parts.query)):
            raise InputError(
                f"{parts.hostname}: the address holds a key, and would be stored with the run."
                " Put the key in a variable, and name that with --key-env."
            )
        self.info = AgentInfo(kind="endpoint", name=url, source=url)
        self._key = os.environ.get(key_env, "").strip() if key_env else ""
        if key_env and not self._key:
            # Not echoed: it may be the key itself.
            raise InputError(f"{url}: the variable that is named for its key is not set.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{key_env} holds characters that no key has.")
        remember(self._key)

    async def ask(self, job: AgentRequest) -> AgentAnswer:
        url, seconds = self.info.source, min(_CONNECT_SECONDS, job.config.budget.max_seconds / 2)
        session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(connect=seconds),
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
        )
        async with session, serving(job.meter, job.tools) as access:
            asked = {"format_version": FORMAT_VERSION, "question": job.state.input_text}
            asked |= job.terms | {"tools": access.tools, "llm": access.llm}
            try:
                async with session.post(url, json=asked, allow_redirects=False) as response:
                    if response.status != _BAD_GATEWAY:
                        return self._answer(response, await self._text(response))
                    cause = f"HTTP {_BAD_GATEWAY}"
            except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
                raise Down(f"no connection could be made ({error})") from None
            except aiohttp.ClientError as error:
                cause = f"it dropped the request: {type(error).__name__}"
            # A crash on this question and a server that went away look alike, so ask again.
            if await self._is_up(session, seconds):
                raise BadReply(cause)
            raise Down(cause)

    async def _is_up(self, session: aiohttp.ClientSession, seconds: float) -> bool:
        limit = aiohttp.ClientTimeout(total=seconds)
        try:
            async with session.options(self.info.source, timeout=limit, allow_redirects=False) as r:
                return r.status not in (*_BUSY, _BAD_GATEWAY, _GATEWAY_TIMEOUT)
        except (aiohttp.ClientError, TimeoutError):
            return False

    async def _text(self, response: aiohttp.ClientResponse) -> str:
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > _MAX_BYTES:
                raise BadReply(f"its reply is larger than {_MAX_BYTES // 10**6} MB")
        text = body.decode(response.charset or "utf-8-sig", "strict" if response.ok else "replace")
        return mask(text)

    def _answer(self, response: aiohttp.ClientResponse, text: str) -> AgentAnswer:
        status, url = response.status, self.info.source
        if status in _BUSY:
            wait = response.headers.get("Retry-After", "")
            raise Down(f"HTTP {status}", float(wait) if wait.isdecimal() else 0.0)
        if status in (401, 402, 403):
            fix = "Check its key." if self._key else "Name its key's variable with --key-env."
            raise FatalError(f"{url} refuses the request with HTTP {status}. {fix}")
        if status in (404, 405, 501) or 300 <= status < 400:
            raise FatalError(f"{url} answers a POST with HTTP {status}. Check the address.")
        if status == _GATEWAY_TIMEOUT:
            return AgentAnswer(
                status="failed", error=f"It timed out: HTTP {status}.", hit_other_limit=1
            )
        if not response.ok:
            raise BadReply(f"HTTP {status}: {text[:300]}")
        declared = response.content_type
        try:
            reply = json.loads(text)
        except ValueError:
            if declared not in ("text/markdown", "text/plain"):
                raise BadReply(f"its reply, sent as {declared}, is not JSON") from None
            reply = text
        return AgentAnswer.of(
            reply if isinstance(reply, dict | str) or "json" in declared else text
        )
