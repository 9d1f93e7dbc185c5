"""One task's ledger, tape and trace, for an agent other than the pipeline."""

import asyncio
import contextvars
import time
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from typing import Any, Self, TypeVar

from evals.arms.gateway.history import RequestHistory
from evals.arms.gateway.tickets import Ticket, settle
from research_system import Config
from research_system.background import in_background
from research_system.budget import Amount, Ledger
from research_system.recording.tape import Player, Tape
from research_system.trace import Trace

T = TypeVar("T")

ServedModels = dict[str, "asyncio.Future[str]"]
"""For a whole run: by a model's name, what its provider answers with today."""


class Meter:
    """It lives on the background loop, so an agent that blocks its own loop is still served."""

    def __init__(
        self, config: Config, tapes: Sequence[Tape], may_call: bool, served: ServedModels
    ) -> None:
        self.config, self.tapes, self.may_call, self.served = config, tapes, may_call, served
        self.ledger = Ledger(Amount.of(config.budget.max_usd, config.budget.max_tokens))
        self.trace, self.history = Trace(), RequestHistory()
        self.player = Player(tapes, may_call=may_call, paced=False)
        self.stop: Future[Exception | None] = Future()
        """Set to end the task: with the error that ends the run too, or None at the cap."""
        self.is_open, self.was_cut_off = True, False
        self.refusals = 0
        self.hit_cap = False
        self.checks_usd = 0.0
        """What the gateway's own calls cost."""
        self.departure = ""
        """Where the task first left its recording."""
        self.broken: dict[str, str] = {}
        """By key, the streams that broke off and were not asked for again with success."""
        self.tickets: set[Ticket] = set()
        self.calls: set[asyncio.Task[Any]] = set()
        self._context = contextvars.Context()

    @classmethod
    async def open(
        cls, config: Config, tapes: Sequence[Tape], may_call: bool, served: ServedModels
    ) -> Self:
        async def opened() -> Self:
            meter = cls(config, tapes, may_call, served)
            async with meter.trace.span("task", "agent"):
                meter._context = contextvars.copy_context()
            return meter

        return await asyncio.wrap_future(contextvars.Context().run(in_background, opened()))

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """From any thread."""
        return self._context.copy().run(in_background, work)

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        """From any loop."""
        return await asyncio.wrap_future(self.submit(work))

    def end_task(self, error: Exception | None = None) -> None:
        """An agent may swallow an error and go on, so it is kept here."""
        settle(self.stop, error)

    @property
    def fault(self) -> Exception | None:
        return self.stop.result() if self.stop.done() else None

    @property
    def silence(self) -> float:
        """The longest that a call under way has waited for its provider, in seconds."""
        return max((time.monotonic() - ticket.heard for ticket in list(self.tickets)), default=0.0)

    @property
    def live_usd(self) -> float:
        spans = (span for span in self.trace.spans if not span.details.get("replayed"))
        return self.checks_usd + sum(span.usd for span in spans)

    async def close(self, *, cut_off: bool) -> None:
        """Refuse new calls, and charge those that are under way."""

        async def closed() -> None:
            self.trace.spans[0].seconds = self.trace.elapsed()
            for ticket in list(self.tickets):
                ticket.end()
            for call in self.calls if cut_off else ():
                call.cancel()
            await asyncio.gather(*self.calls, return_exceptions=True)

        self.is_open, self.was_cut_off = False, cut_off
        await self.run(closed())
