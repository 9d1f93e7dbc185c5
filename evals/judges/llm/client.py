"""Calls to the judge's model: in a form that it accepts, with room to think, under the cap."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from evals.judges.config import JudgeConfig
from evals.judges.llm.replies import SCHEMA
from evals.judges.spending import CapReached, judge_cap
from research_system.budget import Usage
from research_system.config import ModelConfig
from research_system.errors import FatalError
from research_system.models.catalog import listing_of, open_endpoint
from research_system.models.estimates import PROVIDER_PREAMBLE
from research_system.models.protocol import (
    ContextOverflow,
    RateLimited,
    Refused,
    Rejected,
    Reply,
    Request,
    TimedOut,
    Unavailable,
)
from research_system.text import count_tokens

_TOKENS_A_VERDICT = 100
_TOKENS_A_REPLY = 200
_THINKING_TOKENS = 16_000
_LEAST_THINKING_TOKENS = 500
_SECONDS_TO_START = 60
_TOKENS_A_SECOND = 40
_ABOUT_LENGTH = re.compile(r"max_(\w+_)?tokens", re.I)


@dataclass(frozen=True)
class _Form:
    """The parts of a request that a server may refuse."""

    thinking: int
    temperature: bool = True


class Client:
    def __init__(self, config: JudgeConfig) -> None:
        shared = config.model_dump(include=set(ModelConfig.model_fields), exclude_none=True)
        endpoint = open_endpoint(ModelConfig(**shared), "judge")
        listed = listing_of(config.name)
        self._config, self.price, self._context = config, endpoint.price, endpoint.context_tokens
        self._longest_reply = listed.output or self._context
        thinks = bool(endpoint.reasoning_tokens)
        # A model that LiteLLM does not list may think too.
        may_think = thinks or (listed.price is None and config.reasoning_effort != "none")
        usual = min(_THINKING_TOKENS, self._context // 4) if may_think else 0
        wanted = usual if config.reasoning_tokens is None else config.reasoning_tokens
        self._thinking = max(wanted, endpoint.thinking_budget)
        self._seconds = config.timeout_seconds or (
            _SECONDS_TO_START + self.reply_tokens(config.batch_size) / _TOKENS_A_SECOND
        )
        # Models that think refuse a temperature, or are worse for it.
        temperature = 0.0 if config.temperature is None and not thinks else config.temperature
        timed = shared | {"timeout_seconds": float(self._seconds)}
        self._with_temperature, self._without_temperature = (
            open_endpoint(ModelConfig(**timed | {"temperature": value}), "judge").model
            for value in (temperature, None)
        )
        self._accepted: _Form | None = None

    def reply_tokens(self, items: int) -> int:
        """The room that a reply about so many items is given, thinking included."""
        return min(answer_tokens(items) + self._thinking, self._longest_reply)

    def fits(self, input_tokens: int, items: int) -> bool:
        return input_tokens + self.reply_tokens(items) <= self._context

    async def ask(self, request: Request, bill: Callable[[float], None]) -> Reply:
        """One reply. What the server refuses is left out, and stays out once that has worked.

        Room to think is added to the request's `max_tokens`. `bill` is told what each call cost.
        Raises `ModelError`, or `FatalError` such as `CapReached`.
        """
        room = self._context - request.estimated_tokens - request.max_tokens
        if room < 0:
            raise ContextOverflow("the text is longer than judge.context_tokens")
        form = replace(self._accepted or _Form(0), thinking=min(self._thinking, room))
        while True:
            try:
                reply = await self._send(request, form, bill)
            except Rejected as error:
                if (plainer := self._plainer(form, error)) is None:
                    raise
                form = plainer
            else:
                self._accepted = form
                if reply.refusal:
                    raise Refused(f"{self._config.name} would not answer: {reply.refusal:.200}")
                return reply

    def _plainer(self, form: _Form, error: Rejected) -> _Form | None:
        """The form to try after `error`, if the form may be what was refused."""
        said = str(error)
        if isinstance(error, ContextOverflow) or _ABOUT_LENGTH.search(said):
            ours = self._config.reasoning_tokens is None and form.thinking > _LEAST_THINKING_TOKENS
            return replace(form, thinking=form.thinking // 4) if ours else None
        if "temperature" in said.lower() and form.temperature:
            if self._config.temperature is not None:
                raise FatalError(f"{said.rstrip('.')}. Leave judge.temperature out.")
            return replace(form, temperature=False)
        return None

    async def _send(self, request: Request, form: _Form, bill: Callable[[float], None]) -> Reply:
        """One call. Where the provider does not say what it cost, that is estimated."""
        limit = min(request.max_tokens + form.thinking, self._longest_reply)
        request = replace(request, max_tokens=limit, output=SCHEMA)
        model = self._with_temperature if form.temperature else self._without_temperature
        cap, sent = judge_cap(), request.estimated_tokens
        # No token is less than a byte.
        worst_case = self.price.worst(request.size + PROVIDER_PREAMBLE, limit).usd
        async with cap.hold(worst_case) as affordable:
            if not affordable:
                raise CapReached(worst_case)
            # A call that is cancelled or times out may have run to its end.
            usage = Usage(sent, request.max_tokens)
            try:
                async with asyncio.timeout(self._seconds):
                    reply = await model.complete(request)
                written = count_tokens(reply.message.content) + form.thinking
                usage = reply.usage or Usage(sent, min(written, request.max_tokens))
                return reply
            except (TimeoutError, TimedOut) as error:
                name = self._config.name
                raise TimedOut(f"{name} did not reply in {self._seconds:g} s") from error
            except (RateLimited, Rejected, FatalError):
                usage = Usage(0, 0)
                raise
            except Unavailable:
                usage = Usage(sent, 0)
                raise
            finally:
                usd = self.price.of(usage).usd
                cap.pay(usd)
                bill(usd)


def answer_tokens(items: int) -> int:
    return _TOKENS_A_REPLY + items * _TOKENS_A_VERDICT
