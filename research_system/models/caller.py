"""The one way to call a model: reserved, traced, retried, repaired, and kept up in an outage."""

import asyncio
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from research_system.budget import Amount, BudgetExhausted, Ledger, Price, Usage
from research_system.config import Role
from research_system.deadlines import nearest_deadline, until
from research_system.errors import FatalError
from research_system.files import digest
from research_system.models import recorded
from research_system.models.catalog import Endpoint
from research_system.models.protocol import (
    InvalidOutput,
    Message,
    RateLimited,
    Rejected,
    Reply,
    Request,
    TimedOut,
    Transient,
    Unavailable,
)
from research_system.models.schemas import Output, parse, parse_start, schema_of
from research_system.prompts import Prompts
from research_system.recording.tape import Player
from research_system.text import BYTES_PER_TOKEN, cut, encodable, to_json
from research_system.trace import Span, Trace

_SMALLEST_REPLY = 200
# Providers put text of their own around tools and schemas.
_PROVIDER_PREAMBLE = 600
CUT_OFF = "the reply was cut off at the token limit; write less"


@dataclass(frozen=True)
class Measured:
    """An earlier request of the same conversation, as its provider counted it."""

    request: Request
    input_tokens: int
    by_fallback: bool = False


def likely_tokens(request: Request, earlier: Measured | None) -> int:
    """A request's input tokens, at the rate at which its conversation has been counted so far."""
    if not earlier:
        return request.estimated_tokens
    return earlier.input_tokens * request.size // earlier.request.size


class Caller:
    def __init__(
        self,
        endpoints: Mapping[Role, Endpoint],
        prompts: Prompts,
        trace: Trace,
        seed: int,
        player: Player | None = None,
    ) -> None:
        self.endpoints = endpoints
        self._prompts = prompts
        self._trace = trace
        self._seed = seed
        self._player = player
        self._down: set[object] = set()
        """The first models that this task has given up on."""
        self._thoughts: set[str] = set()
        """The signed thinking that fallbacks wrote."""

    def request(self, role: Role, step: str, payload: object, max_tokens: int) -> Request:
        """A step's prompt, then its data as JSON, so that text from pages stays data."""
        data = encodable(to_json(payload))
        messages = (Message("system", self._prompts[step]), Message("user", data))
        seed = int(digest(str(self._seed), step, data), 16) % 2**31
        max_tokens = min(max_tokens, self.endpoints[role].context_tokens // 4)
        thinking = self.endpoints[role].reasoning_tokens
        return Request(role, step, messages, max_tokens + thinking, seed)

    def _serving(self, role: Role) -> Endpoint:
        """The model that the role's next call goes to."""
        first = self.endpoints[role]
        return first.fallback if first.fallback and _provider(first) in self._down else first

    def affordable_output(
        self, request: Request, ledger: Ledger, earlier: Measured | None = None
    ) -> int:
        """The longest reply that fits both the share, as is likely, and the cap, at worst."""
        return _affordable(self._serving(request.role), request, ledger, earlier)

    def affords(self, request: Request, ledger: Ledger, earlier: Measured | None = None) -> bool:
        """Whether the request would be sent, if only with a shorter reply."""
        room = self.affordable_output(request, ledger, earlier)
        return room >= min(request.max_tokens, _SMALLEST_REPLY)

    def cost(self, role: Role, input_tokens: int, output_tokens: int) -> Amount:
        return self._serving(role).price.of(Usage(input_tokens, output_tokens))

    async def structured(
        self,
        request: Request,
        output: type[Output],
        ledger: Ledger,
        enough: Callable[[Output], bool] = lambda start: False,
    ) -> Output:
        """A reply of the given type. Raises `ModelError` or `BudgetExhausted`.

        A small model may run on until it is cut off, and again when it is asked to write less.
        `enough` says whether the start of such a reply will do.
        """
        request = attempt = replace(request, output=schema_of(output, request.step))
        repairs = self.endpoints[request.role].config.max_repairs
        while True:
            reply = await self.send(attempt, ledger)
            try:
                if reply.truncated:
                    if (start := parse_start(reply.message.content, output)) and enough(start):
                        return start
                    raise InvalidOutput(CUT_OFF)
                return parse(reply.message.content, output)
            except InvalidOutput as problem:
                if not repairs:
                    raise
                repairs -= 1
                messages = (*request.messages, *self.repair(reply, problem))
                attempt = replace(request, messages=messages, seed=attempt.seed // 2 + 1)

    def repair(self, reply: Reply, problem: InvalidOutput) -> tuple[Message, Message]:
        """The turn that asks for a bad reply again. Broken calls go back as plain text."""
        calls = [f"{call.name}({call.arguments})" for call in reply.message.tool_calls]
        said = cut(" ".join([reply.message.content, *calls]).strip(), 150) or "(nothing)"
        return Message("assistant", said), Message("user", f"{self._prompts['repair']} {problem}")

    async def send(
        self, request: Request, ledger: Ledger, earlier: Measured | None = None
    ) -> Reply:
        """One reply, after as many attempts as the role's model is allowed, and its fallback.

        Whichever of the two did not fail last is asked first, so an outage is waited out once.
        """
        first, serving = self.endpoints[request.role], self._serving(request.role)
        if not first.fallback:
            return await self._retried(first, request, ledger, earlier)
        try:
            return await self._retried(serving, request, ledger, earlier, hurried=True)
        except Transient:
            if serving is first:
                self._down.add(_provider(first))
            else:
                self._down.discard(_provider(first))
        other = first.fallback if serving is first else first
        return await self._retried(other, request, ledger, earlier)

    async def _retried(
        self,
        endpoint: Endpoint,
        request: Request,
        ledger: Ledger,
        earlier: Measured | None,
        *,
        hurried: bool = False,
    ) -> Reply:
        """`hurried` leaves time for another model."""
        spent = stop_after_attempt(endpoint.config.max_retries + 1)
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Transient),
            stop=lambda state: spent(state) or (hurried and _too_slow(state, endpoint)),
            wait=lambda state: _pause(state, request.seed),
            reraise=True,
        )
        sent = self._fitted(endpoint, request) if self.endpoints[request.role].fallback else request
        reply: Reply = await retrying(self._attempt, endpoint, sent, ledger, earlier)
        if not endpoint.fallback_for:
            return reply
        self._thoughts.add(reply.message.thinking)
        return replace(reply, by_fallback=True)

    def _fitted(self, endpoint: Endpoint, request: Request) -> Request:
        """With this model's room for thinking, and none of the thinking that the other signed."""
        is_fallback = bool(endpoint.fallback_for)
        messages = tuple(
            replace(message, thinking="")
            if message.thinking and (message.thinking in self._thoughts) != is_fallback
            else message
            for message in request.messages
        )
        more = endpoint.reasoning_tokens - self.endpoints[request.role].reasoning_tokens
        return replace(request, messages=messages, max_tokens=request.max_tokens + more)

    async def _attempt(
        self, endpoint: Endpoint, request: Request, ledger: Ledger, earlier: Measured | None
    ) -> Reply:
        # A model that never waits would otherwise keep time limits and other workers out.
        await asyncio.sleep(0)
        role = request.role
        if (room := _affordable(endpoint, request, ledger, earlier)) < request.max_tokens:
            if room < _SMALLEST_REPLY:
                raise BudgetExhausted
            request = replace(request, max_tokens=room)
        bound = _input_bound(endpoint, request, earlier)
        estimate = min(likely_tokens(request, earlier), bound)
        worst_case = endpoint.price.of(Usage(bound, request.max_tokens))
        # Reserve first: parallel workers can each pass a check that is made afterwards.
        async with (
            ledger.reserve(role, worst_case) as reservation,
            self._trace.span("model", request.step, role=role) as span,
        ):
            span.model = endpoint.config.name
            span.prompt_hash = self._prompts.hashes[request.step]
            if endpoint.fallback_for:
                span.details["fallback_for"] = endpoint.fallback_for
            if not endpoint.embedded and (others := self._other_prompts(request)):
                span.details["other_prompts"] = others
            # A call that is cancelled or times out may have run to its end.
            usage, measured = Usage(estimate, request.max_tokens), False
            try:
                reply = await self._complete(endpoint, request, span)
                measured = reply.usage is not None
                # Thinking that is not shown may have used all the room that it was given.
                written = reply.message.size // BYTES_PER_TOKEN + endpoint.reasoning_tokens
                usage = reply.usage or Usage(estimate, min(written, request.max_tokens))
                return reply
            except (RateLimited, Rejected, FatalError):
                usage, measured = Usage(0, 0), True
                raise
            except Unavailable:
                usage = Usage(estimate, 0)
                raise
            finally:
                charge = endpoint.price.of(usage)
                if not reservation.charge.covers(charge):
                    span.details["over_reservation"] = True
                reservation.settle(charge)
                span.input_tokens, span.output_tokens = usage.input_tokens, usage.output_tokens
                span.usd = reservation.charge.usd
                if usage.cached_tokens:
                    span.details["cached_tokens"] = usage.cached_tokens
                if not measured:
                    span.details["estimated"] = True

    async def _complete(self, endpoint: Endpoint, request: Request, span: Span) -> Reply:
        seconds = endpoint.config.timeout_seconds
        try:
            async with until(asyncio.get_running_loop().time() + seconds):
                if self._player:
                    return await recorded.complete(self._player, endpoint, request, span)
                return await endpoint.model.complete(request)
        except TimeoutError as error:
            raise TimedOut(f"{endpoint.config.name} did not reply in {seconds:g} s") from error

    def _other_prompts(self, request: Request) -> list[str]:
        """The hashes of the prompts that a request holds besides its step's."""
        system, *rest = request.messages
        # The rest is the step's data, what tools gave back, and what the model said.
        added = [m.content for m in rest if m.role == "user" and not m.content.startswith("{")]
        added.append(system.content.replace(self._prompts[request.step], "", 1))
        return [
            hash_
            for name, hash_ in self._prompts.hashes.items()
            if name != request.step and any(self._prompts[name] in text for text in added if text)
        ]


def _input_bound(endpoint: Endpoint, request: Request, earlier: Measured | None) -> int:
    """The most input tokens that the request can be billed: no token is less than a byte."""
    if endpoint.embedded:
        return request.estimated_tokens
    bound = request.size
    # Another model's count bounds nothing.
    if earlier and earlier.by_fallback == bool(endpoint.fallback_for):
        counted = set(earlier.request.parts)
        new = sum(part.size for part in request.parts if part not in counted)
        bound = min(bound, earlier.input_tokens + new)
    return bound + _PROVIDER_PREAMBLE


def _affordable(
    endpoint: Endpoint, request: Request, ledger: Ledger, earlier: Measured | None
) -> int:
    likely = _output_for(endpoint.price, ledger.left, likely_tokens(request, earlier))
    bound = _input_bound(endpoint, request, earlier)
    return min(likely, _output_for(endpoint.price, ledger.reservable, bound))


def _output_for(price: Price, left: Amount, input_tokens: int) -> int:
    left -= price.of(Usage(input_tokens, 0))
    if left.picodollars < 0:
        return 0
    each = price.of(Usage(0, 1)).picodollars
    return min(left.tokens, left.picodollars // each if each else left.tokens)


def _provider(endpoint: Endpoint) -> object:
    """What one role finds out holds for each that calls the same model with the same patience."""
    own = endpoint.config
    return own.name, own.api_base, own.api_key_env, own.timeout_seconds, own.max_retries


def _too_slow(state: RetryCallState, endpoint: Endpoint) -> bool:
    """Whether failing once more in the same way would take half of the time that is left."""
    hung = isinstance(state.outcome and state.outcome.exception(), TimedOut)
    needed = state.upcoming_sleep + hung * endpoint.config.timeout_seconds
    return needed > (nearest_deadline() - asyncio.get_running_loop().time()) / 2


def _pause(state: RetryCallState, seed: int) -> float:
    """What the provider asked for, or else exponential backoff with jitter."""
    error = state.outcome and state.outcome.exception()
    if isinstance(error, RateLimited) and error.retry_after is not None:
        return error.retry_after
    return 2.0 ** (state.attempt_number - 1) * random.Random(seed).uniform(0.25, 0.75)
