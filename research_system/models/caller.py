"""The one way to call a model: reserved, traced, retried and repaired."""

import asyncio
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from research_system.budget import Amount, BudgetExhausted, Ledger, Usage
from research_system.config import Role
from research_system.deadlines import until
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

    def request(self, role: Role, step: str, payload: object, max_tokens: int) -> Request:
        """A step's prompt, then its data as JSON, so that text from pages stays data."""
        data = encodable(to_json(payload))
        messages = (Message("system", self._prompts[step]), Message("user", data))
        seed = int(digest(str(self._seed), step, data), 16) % 2**31
        max_tokens = min(max_tokens, self.endpoints[role].context_tokens // 4)
        thinking = self.endpoints[role].reasoning_tokens
        return Request(role, step, messages, max_tokens + thinking, seed)

    def _input_bound(self, request: Request, earlier: Measured | None) -> int:
        """The most input tokens that the request can be billed: no token is less than a byte."""
        if self.endpoints[request.role].embedded:
            return request.estimated_tokens
        bound = request.size
        if earlier:
            counted = set(earlier.request.parts)
            new = sum(part.size for part in request.parts if part not in counted)
            bound = min(bound, earlier.input_tokens + new)
        return bound + _PROVIDER_PREAMBLE

    def affordable_output(
        self, request: Request, ledger: Ledger, earlier: Measured | None = None
    ) -> int:
        """The longest reply that fits both the share, as is likely, and the cap, at worst."""
        likely = self._output_for(request.role, ledger.left, likely_tokens(request, earlier))
        bound = self._input_bound(request, earlier)
        return min(likely, self._output_for(request.role, ledger.reservable, bound))

    def affords(self, request: Request, ledger: Ledger, earlier: Measured | None = None) -> bool:
        """Whether the request would be sent, if only with a shorter reply."""
        room = self.affordable_output(request, ledger, earlier)
        return room >= min(request.max_tokens, _SMALLEST_REPLY)

    def _output_for(self, role: Role, left: Amount, input_tokens: int) -> int:
        left -= self.cost(role, input_tokens, 0)
        if left.picodollars < 0:
            return 0
        each = self.cost(role, 0, 1).picodollars
        return min(left.tokens, left.picodollars // each if each else left.tokens)

    def cost(self, role: Role, input_tokens: int, output_tokens: int) -> Amount:
        return self.endpoints[role].price.of(Usage(input_tokens, output_tokens))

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
        """One reply, after as many attempts as the role's model is allowed."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Transient),
            stop=stop_after_attempt(self.endpoints[request.role].config.max_retries + 1),
            wait=lambda state: _pause(state, request.seed),
            reraise=True,
        )
        return await retrying(self._attempt, request, ledger, earlier)

    async def _attempt(self, request: Request, ledger: Ledger, earlier: Measured | None) -> Reply:
        # A model that never waits would otherwise keep time limits and other workers out.
        await asyncio.sleep(0)
        role, endpoint = request.role, self.endpoints[request.role]
        if (room := self.affordable_output(request, ledger, earlier)) < request.max_tokens:
            if room < _SMALLEST_REPLY:
                raise BudgetExhausted
            request = replace(request, max_tokens=room)
        bound = self._input_bound(request, earlier)
        estimate = min(likely_tokens(request, earlier), bound)
        # Reserve first: parallel workers can each pass a check that is made afterwards.
        async with (
            ledger.reserve(role, self.cost(role, bound, request.max_tokens)) as reservation,
            self._trace.span("model", request.step, role=role) as span,
        ):
            span.model = endpoint.config.name
            span.prompt_hash = self._prompts.hashes[request.step]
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


def _pause(state: RetryCallState, seed: int) -> float:
    """What the provider asked for, or else exponential backoff with jitter."""
    error = state.outcome and state.outcome.exception()
    if isinstance(error, RateLimited) and error.retry_after is not None:
        return error.retry_after
    return 2.0 ** (state.attempt_number - 1) * random.Random(seed).uniform(0.25, 0.75)
