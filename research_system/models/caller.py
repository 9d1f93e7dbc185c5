"""The one way to call a model: reserved, traced, retried, repaired, and kept up in an outage."""

import asyncio
import random
from collections.abc import Callable, Mapping
from dataclasses import replace

from pydantic import BaseModel
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from research_system.budget import BudgetExhausted, Ledger, Usage
from research_system.config import Role
from research_system.deadlines import nearest_deadline, until
from research_system.errors import FatalError
from research_system.files import digest
from research_system.models import recorded
from research_system.models.catalog import Endpoint
from research_system.models.estimates import Cost, Estimator, Input, Measured
from research_system.models.protocol import (
    InvalidOutput,
    Message,
    RateLimited,
    Refused,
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

CUT_OFF = "the reply was cut off at the token limit; write less"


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
        self._estimator = Estimator()
        self._down: set[object] = set()
        """The first models that this task has given up on."""
        self._thoughts: set[str] = set()
        """The signed thinking that fallbacks wrote."""

    def request(
        self,
        role: Role,
        step: str,
        payload: object,
        max_tokens: int,
        output: type[BaseModel] | None = None,
    ) -> Request:
        """A step's prompt, then its data as JSON, so that text from pages stays data.

        `output` is the type that `structured` will be given. Its schema adds to the cost.
        """
        data = encodable(to_json(payload))
        messages = (Message("system", self._prompts[step]), Message("user", data))
        seed = int(digest(str(self._seed), step, data), 16) % 2**31
        max_tokens = min(max_tokens, self.endpoints[role].context_tokens // 4)
        schema = schema_of(output, step) if output else None
        return Request(role, step, messages, max_tokens, seed, output=schema)

    def _serving(self, role: Role) -> Endpoint:
        """The model that the role's next call goes to."""
        first = self.endpoints[role]
        return first.fallback if first.fallback and _provider(first) in self._down else first

    def affordable_output(self, request: Request, ledger: Ledger) -> int:
        """The longest answer that can be paid for, besides the thinking before it."""
        endpoint = self._serving(request.role)
        return self._estimator.longest_answer(endpoint, Input.of(endpoint, request), ledger)

    def affords(self, request: Request, ledger: Ledger, earlier: Measured | None = None) -> bool:
        """Whether the request would be sent."""
        endpoint = self._serving(request.role)
        sent = Input.of(endpoint, request, earlier)
        try:
            self._estimator.reply_limit(endpoint, sent, request.max_tokens, ledger)
        except BudgetExhausted:
            return False
        return True

    def cost(
        self, request: Request, answer: int, earlier: Measured | None = None, added: int = 0
    ) -> Cost:
        """Of a request with a likely `answer` of so many tokens.

        With `added`, of the next call of its conversation, which is longer by so many bytes.
        """
        endpoint = self._serving(request.role)
        sent = Input.of(endpoint, request, earlier)
        sent = sent.grown(endpoint, added) if added else sent
        return self._estimator.cost(endpoint, sent, answer, request.max_tokens)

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
        if reply.refusal:
            raise Refused(f"{endpoint.config.name} would not answer: {cut(reply.refusal, 50)}")
        if not endpoint.fallback_for:
            return reply
        self._thoughts.add(reply.message.thinking)
        return replace(reply, by_fallback=True)

    def _fitted(self, endpoint: Endpoint, request: Request) -> Request:
        """Without the thinking that the other model signed."""
        is_fallback = bool(endpoint.fallback_for)
        messages = tuple(
            replace(message, thinking="")
            if message.thinking and (message.thinking in self._thoughts) != is_fallback
            else message
            for message in request.messages
        )
        return replace(request, messages=messages)

    async def _attempt(
        self, endpoint: Endpoint, request: Request, ledger: Ledger, earlier: Measured | None
    ) -> Reply:
        # A model that never waits would otherwise keep time limits and other workers out.
        await asyncio.sleep(0)
        role, answer, sent = request.role, request.max_tokens, Input.of(endpoint, request, earlier)
        limit = self._estimator.reply_limit(endpoint, sent, answer, ledger)
        request, estimate = replace(request, max_tokens=limit), sent.likely
        worst_case = endpoint.price.worst(sent.most, limit)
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
                written = reply.message.size // BYTES_PER_TOKEN + max(limit - answer, 0)
                usage = reply.usage or Usage(estimate, min(written, limit))
                if reply.usage:
                    self._estimator.observe(endpoint, reply.usage)
                if reply.served_by:
                    span.details["served_by"] = reply.served_by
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
                for name in ("cached_tokens", "cache_write_tokens", "thinking_tokens"):
                    if count := getattr(usage, name):
                        span.details[name] = count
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
    if isinstance(error, Transient) and error.retry_after is not None:
        return error.retry_after
    return 2.0 ** (state.attempt_number - 1) * random.Random(seed).uniform(0.25, 0.75)
