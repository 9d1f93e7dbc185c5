"""One call of an agent to a model: replayed, refused at the cap, or sent and charged."""

import asyncio
import math
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

from pydantic import BaseModel, ValidationError

from evals.arms.errors import Outage
from evals.arms.gateway.meter import Meter
from evals.arms.gateway.routes import STAND_IN, Route, endpoint_of
from evals.arms.gateway.tickets import Outcome, Step, Ticket, settle
from evals.arms.gateway.wire import ModelReply, ModelRequest
from research_system import FatalError
from research_system.budget import Amount, BudgetExhausted, Price, Usage
from research_system.errors import describe
from research_system.masking import mask, mask_message
from research_system.models.failures import failure_of
from research_system.models.protocol import TimedOut, Transient
from research_system.recording.tape import Call, Unrecorded
from research_system.text import encodable
from research_system.trace import Span

_FREE = Price(0, 0, 0)
_SHORT_REPLY, _ROOM_TO_THINK, _AMPLE_REPLY, _LONG_REPLY = 256, 1_024, 4_096, 32_768
_GREETING_TOKENS = 16
_FIRST_WAIT, _LONGEST_WAIT = 1.0, 60.0
# An agent that swallows so many is not going to stop.
_MOST_REFUSALS = 20
_OVER = "The task is over."


class _Kept(BaseModel):
    """A call's `result` on a tape."""

    status: int
    content_type: str
    body: str
    request: tuple[str, int, str]
    server: str
    path: str

    @property
    def reply(self) -> ModelReply:
        return ModelReply(self.status, self.body.encode(), {"content-type": self.content_type})


class _ProviderError(Exception):
    """A reply in the shape of the errors that `failure_of` reads."""

    def __init__(self, reply: ModelReply) -> None:
        super().__init__(f"HTTP {reply.status}: {reply.text[-2_000:]}")
        self.status_code = reply.status if reply.status >= 300 else 502
        self.response = SimpleNamespace(headers=reply.headers)


def begin_call(meter: Meter, request: ModelRequest, route: Route) -> Future[Step]:
    """The first step of a call. After a `Ticket`, its `answer` gives the next."""
    call = _ModelCall(meter, request, route)
    first = call.waiting
    meter.submit(call.serve())
    return first


class _ModelCall:
    def __init__(self, meter: Meter, request: ModelRequest, route: Route) -> None:
        self._meter, self._request, self._route = meter, request, route
        self._endpoint = endpoint = endpoint_of(request, route, meter.config.model)
        self._price = endpoint.price if endpoint else _FREE
        self._reasons = bool(endpoint and endpoint.reasoning_tokens)
        self._has_streamed = False
        self.waiting: Future[Step] = Future()

    async def serve(self) -> None:
        meter, reply, task = self._meter, ModelReply.refusal(400, _OVER), asyncio.current_task()
        assert task
        meter.calls.add(task)
        try:
            if meter.is_open and not meter.stop.done():
                reply = await self._with_retries()
                reply = replace(reply, data=self._request.shown(reply.data))
        except BudgetExhausted:
            meter.hit_cap, meter.refusals = True, meter.refusals + 1
            if meter.refusals > _MOST_REFUSALS:
                meter.end_task()
            cap = meter.config.budget.max_usd
            reply = ModelReply.refusal(402, f"The task has reached its cap of {cap:g} USD.")
        except Exception as error:
            meter.end_task(error)
        finally:
            meter.calls.discard(task)
            settle(self.waiting, reply)

    async def _with_retries(self) -> ModelReply:
        """The provider's bad moment is not the agent's fault, so the agent is not shown it."""
        meter, key, failure = self._meter, self._request.key, None
        for tries in range(meter.config.model.max_retries + 1):
            if failure:
                usual = _FIRST_WAIT * 2 ** (tries - 1)
                wait = usual if failure.retry_after is None else failure.retry_after
                await asyncio.sleep(min(wait, _LONGEST_WAIT))
            try:
                outcome, failure = await self._attempt()
            except BudgetExhausted:
                if failure is None:
                    raise
                break
            if failure is None:
                meter.broken.pop(key, None)
            elif self._has_streamed:
                meter.broken[key] = str(failure)
            if failure is None or self._has_streamed:
                return (
                    outcome if isinstance(outcome, ModelReply) else ModelReply.refusal(400, _OVER)
                )
        # Some servers give 500 for a request that they cannot take.
        if isinstance(outcome, ModelReply) and outcome.status == 500 and await self._served_by():
            last = next(s for s in reversed(meter.trace.spans) if s.details.get("key") == key)
            last.details["retried"] = False
            return outcome
        if isinstance(failure, TimedOut) and (seconds := self._route.timeout) < math.inf:
            raise Outage(f"No reply came within the agent's own time limit of {seconds:g} s.")
        raise Outage(f"The provider is down, retries and all. {failure}")

    async def _attempt(self) -> tuple[Outcome, Transient | None]:
        meter, request = self._meter, self._request
        delta = meter.history.delta(request)
        most = meter.history.most_input(request, delta)
        while True:
            limit, longest = self._limit(most)
            worst = self._price.worst(most, longest * request.replies)
            # A call that ran beside this one may have spent what this one counted on.
            with suppress(BudgetExhausted):
                async with (
                    meter.ledger.reserve("agent", worst) as held,
                    meter.trace.span("model", request.api, role="agent", key=request.key) as span,
                ):
                    held.settle(Amount())
                    call, outcome = await self._answer(limit, span)
                    usage = _billed(outcome, most, longest * request.replies)
                    held.settle(self._price.of(usage))
                    self._note(span, usage, outcome)
                    if call.result is not None:
                        call.result = call.result | {"request": delta}
                        meter.history.add(request, usage if usage.input_tokens else Usage(most, 0))
                    if limit and isinstance(outcome, ModelReply) and outcome.is_cut_off:
                        meter.hit_cap = True
                    return outcome, self._failure(outcome, span)

    def _limit(self, most_input: int) -> tuple[int | None, int]:
        """The limit to send in place of the agent's, if any, and the longest a reply can be."""
        request, endpoint, price = self._request, self._endpoint, self._price
        left = self._meter.ledger.reservable - price.worst(most_input, 0)
        if not left.covers(Amount()):
            raise BudgetExhausted
        if endpoint is None or request.api == "embeddings":
            return None, 0
        affordable = price.output_within(left, most_input) // request.replies
        wanted = request.limit or endpoint.longest_reply or endpoint.context_tokens
        if affordable >= wanted:
            return None, wanted
        thinking = max(request.thinking_budget, _ROOM_TO_THINK * self._reasons)
        if affordable < min(wanted, _SHORT_REPLY + thinking):
            raise BudgetExhausted
        # Half, so that another call can run beside it.
        ample = max(min(affordable // 2, _LONG_REPLY), _AMPLE_REPLY + thinking)
        return (limit := min(affordable, ample)), limit

    async def _answer(self, limit: int | None, span: Span) -> tuple[Call, Outcome]:
        meter, request, route = self._meter, self._request, self._route
        if recorded := await self._recorded(limit):
            span.details["replayed"] = True
            return recorded, _read(recorded).reply
        if meter.tapes and not meter.departure:
            meter.departure = mask_message(meter.history.departure(request, meter.tapes))
        if route.lacks and not meter.tapes:
            raise FatalError(f"The agent calls {request.model}, and {route.lacks} is not set.")
        if route.lacks or not meter.may_call:
            raise Unrecorded("model", route.lacks and f"{route.lacks} is not set.", meter.departure)
        call = Call(key=request.key, step=request.api, max_tokens=limit or 0)
        async with meter.player.live(call):
            outcome = await self._send(request, limit)
            is_refused = isinstance(outcome, ModelReply) and outcome.status in (401, 403)
            if is_refused and route.key == STAND_IN and meter.tapes:
                raise Unrecorded("model", "the provider's key is not set.", meter.departure)
            if isinstance(outcome, ModelReply) and not self._failure(outcome, span):
                call.result = {
                    "status": outcome.status,
                    "content_type": outcome.headers.get("content-type", "application/json"),
                    "body": (mask_message if outcome.has_failed else mask)(outcome.text),
                    "server": route.server,
                    "path": route.path,
                }
        return call, outcome

    async def _recorded(self, limit: int | None) -> Call | None:
        """A recorded reply that still holds, unless its model's name now leads to another."""
        meter, request, route = self._meter, self._request, self._route
        may_call = meter.may_call and not route.lacks
        same = (c for tape in meter.tapes for c in tape if c.key == request.key and c.result)
        if (first := next(same, None)) is None:
            return None
        was, today = _read(first).reply.served_by, ""
        # A name that the provider only repeats says nothing of the model behind it.
        if may_call and not request.model.endswith(was) and request.api != "embeddings":
            if (asked := meter.served.get(request.model)) is None:
                asked = meter.served[request.model] = asyncio.get_running_loop().create_future()
                try:
                    today = await self._served_by()
                finally:
                    asked.set_result(today)
            today = await asyncio.shield(asked)
        if today not in ("", was):
            meter.departure = meter.departure or f"{request.model} was {was}, and is now {today}"
            return None

        def holds(call: Call) -> bool:
            kept = _read(call)
            is_too_slow = not request.streams and call.seconds > route.timeout
            if is_too_slow or kept.path != route.path or (may_call and kept.server != route.server):
                return False
            reply = kept.reply
            fits = not limit or bool(reply.usage and reply.usage.output_tokens <= limit)
            was_cut = bool(call.max_tokens) and reply.is_cut_off
            return call.max_tokens == (limit or 0) or (fits and not was_cut)

        return meter.player.find(request.key, holds)

    async def _served_by(self) -> str:
        """The model that answers a tiny call. Empty where none does."""
        greeting = self._request.greeting()
        reply = await self._send(
            greeting, None if greeting.api == "embeddings" else _GREETING_TOKENS
        )
        if not isinstance(reply, ModelReply) or reply.has_failed:
            return ""
        self._meter.checks_usd += self._price.of(reply.usage or Usage(100, _GREETING_TOKENS)).usd
        return reply.served_by or greeting.model

    async def _send(self, request: ModelRequest, limit: int | None) -> Outcome:
        if not self._meter.is_open:
            return ModelReply.refusal(400, _OVER)
        ticket = Ticket(request, self._route, request.as_sent(limit, reasons=self._reasons))
        waiting, self.waiting = self.waiting, ticket.next
        settle(waiting, ticket)
        if waiting.cancelled():
            return ModelReply.refusal(400, "The agent gave up the call.")
        self._meter.tickets.add(ticket)
        try:
            return await asyncio.shield(asyncio.wrap_future(ticket.outcome))
        except asyncio.CancelledError:
            return None  # It may be billed, so it is charged.
        finally:
            self._meter.tickets.discard(ticket)
            self._has_streamed = ticket.headers is not None

    def _failure(self, outcome: Outcome, span: Span) -> Transient | None:
        """What another attempt may get past. Raises `FatalError` for what none will."""
        if outcome is None or (isinstance(outcome, ModelReply) and not outcome.has_failed):
            return None
        error = _ProviderError(outcome) if isinstance(outcome, ModelReply) else outcome
        failure = failure_of(error, self._request.model)
        if isinstance(failure, FatalError):
            raise failure
        span.error = f"{type(failure).__name__}: {failure}"
        span.details["retried"] = isinstance(failure, Transient)
        return failure if isinstance(failure, Transient) else None

    def _note(self, span: Span, usage: Usage, outcome: Outcome) -> None:
        span.model, span.usd = self._request.model, self._price.of(usage).usd
        span.input_tokens, span.output_tokens = usage.input_tokens, usage.output_tokens
        span.details |= {"cached_tokens": usage.cached_tokens, "priced": bool(self._endpoint)}
        if isinstance(outcome, ModelReply) and span.name != "embeddings" and not outcome.has_failed:
            sent = list(map(encodable, self._meter.history.new_texts(self._request)))
            span.details |= {"served_by": outcome.served_by, "sent": sent, "said": outcome.said}


def _billed(outcome: Outcome, most_input: int, longest: int) -> Usage:
    """Where the provider does not say, the most that it can have billed."""
    if isinstance(outcome, ModelReply):
        if outcome.usage or outcome.status >= 300:
            return outcome.usage or Usage(0, 0)
        return Usage(most_input, min(longest, len(outcome.said.encode())))
    was_not_sent = (
        "Connect" in type(outcome).__name__ and "Disconnect" not in type(outcome).__name__
    )
    return Usage(0, 0) if was_not_sent else Usage(most_input, longest)


def _read(call: Call) -> _Kept:
    try:
        return _Kept.model_validate(call.result)
    except ValidationError as error:
        raise FatalError(f"The recording is damaged: {describe(error)}.") from error
