"""A task whose stages and agent runs are DBOS steps, and whose spending outlives a crash."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from dbos import DBOS
from pydantic import BaseModel, TypeAdapter

from research_system.budget import Amount, Ledger
from research_system.config import Config
from research_system.pipeline.agent import AgentOutcome
from research_system.pipeline.follow_up import bring_back
from research_system.pipeline.task import Resources, T, Task
from research_system.service.events import Listeners
from research_system.service.holds import Holds
from research_system.service.store import progress
from research_system.service.store.database import Database
from research_system.service.store.progress import AttemptId, Charges, Event, Hold
from research_system.service.telemetry import Telemetry
from research_system.trace import Span

# DBOS knows a step by its number. Drawn in this order beforehand, a name always has the same one,
# whichever worker is quickest and whichever stages run. New names go at the very end.
_STAGES = ("triage", "reuse", "plan", "a", "gap check", "synthesis", "verification")
_AFTER_WORKERS = ("clarification", "reply", "review", "recheck", "rewrite")


@dataclass(frozen=True)
class ServerResources:
    """What the tasks of one server share."""

    database: Database
    holds: Holds
    listeners: Listeners
    telemetry: Telemetry


class Checkpoint(BaseModel):
    """All that a unit gave and changed."""

    result: Any
    cost: dict[str, Amount]
    spans: list[Span]
    notes: list[str]
    ended: float


@dataclass
class _Unit:
    name: str
    cost: defaultdict[str, Amount] = field(default_factory=lambda: defaultdict(Amount))
    spans: list[Span] = field(default_factory=list)


_unit: ContextVar[_Unit | None] = ContextVar("unit", default=None)
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class DurableTask(Task):
    def __init__(
        self,
        question: str,
        config: Config,
        resources: Resources,
        *,
        host: ServerResources,
        attempt: AttemptId,
        spent: Charges,
    ) -> None:
        """Make it inside the workflow. `spent` is what earlier attempts recorded."""
        super().__init__(question, config, resources, self._watch)
        self.stopped = asyncio.Event()
        """Set when the task is cancelled, or another attempt has taken over."""
        self.why_stopped = ""
        """Where that is not the user's own doing."""
        self._host = host
        self._attempt = attempt
        self._unclaimed = dict(spent)
        self._under_way = 0
        workers = (f"w{n + 1}" for n in range(config.workers.max_workers))
        self._steps = {name: DBOS.reserve_step() for name in (*_STAGES, *workers, *_AFTER_WORKERS)}
        self.ledger.journal = self
        self.ledger.owed = sum((a for cost in spent.values() for a in cost.values()), Amount())

    async def unit(
        self, name: str, ledger: Ledger, kind: object, work: Callable[[], Awaitable[T]]
    ) -> T:
        fresh: list[T] = []

        async def step() -> Any:
            _unit.set(unit := _Unit(name))
            noted = len(self.notes)
            unit.cost |= await self._charge_interrupted(name, ledger)
            fresh.append(result := await work())
            if isinstance(result, AgentOutcome) and result.findings:
                pages = [self.evidence.sources[f.source_url] for f in result.findings]
                await self._host.database.write(progress.keep_pages, self._attempt.task_id, pages)
            return Checkpoint(
                result=_adapter(kind).dump_python(result),
                cost=unit.cost,
                spans=unit.spans,
                notes=self.notes[noted:],
                ended=self.trace.elapsed(),
            ).model_dump()

        self._under_way += 1
        token = _unit.set(None)
        try:
            saved = Checkpoint(**await self._steps[name].run_async({"name": name}, step))
        finally:
            _unit.reset(token)
        result: T = fresh[0] if fresh else self._restore(name, ledger, kind, saved)
        self.reached = max(self.reached, saved.ended)
        self._under_way -= 1
        # Not sooner: a worker that starts again keeps the time that it had.
        if not self._under_way:
            self.trace.skip_to(self.reached)
        await self._write(progress.close_unit, name, result, saved.cost)
        return result

    async def settle_up(self) -> None:
        """Charge what earlier attempts spent in units that this one did not reach."""
        for name in list(self._unclaimed):
            await self._charge_interrupted(name, self.ledger)

    async def opening(self, role: str, worst_case: Amount) -> None:
        unit = _current_unit()
        total = unit.cost[role] + worst_case
        if not await self._host.holds.record(Hold(self._attempt, unit.name, role, total)):
            self.stopped.set()
            # An error here would be taken for a fault of the model. Being cancelled is not.
            await asyncio.Future()

    def closed(self, role: str, charge: Amount) -> None:
        _current_unit().cost[role] += charge

    def _claim(self, name: str) -> dict[str, Amount]:
        cost = self._unclaimed.pop(name, {})
        self.ledger.owed -= sum(cost.values(), Amount())
        return cost

    async def _charge_interrupted(self, name: str, ledger: Ledger) -> dict[str, Amount]:
        """Work that a crash threw away comes out of that unit's share, not out of the lead's."""
        cost = self._claim(name)
        for role, amount in cost.items():
            ledger.charge(role, amount)
            about = {"unit": name, "role": role, "tokens": amount.tokens}
            async with self.trace.span("decision", "interrupted", **about) as span:
                span.usd = amount.usd
        return cost

    def _restore(self, name: str, ledger: Ledger, kind: object, saved: Checkpoint) -> Any:
        self._claim(name)
        for role, amount in saved.cost.items():
            ledger.charge(role, amount)
        self.trace.adopt(saved.spans)
        self.notes += saved.notes
        result = _adapter(kind).validate_python(saved.result)
        if isinstance(result, AgentOutcome):
            result.findings = bring_back(self, result.findings)
        return result

    @asynccontextmanager
    async def _watch(self, span: Span) -> AsyncIterator[None]:
        if unit := _unit.get():
            unit.spans.append(span)
        if span.kind == "agent":
            data = {"agent_id": span.name, "question": span.details["question"]}
            await self._write(progress.announce, Event("worker.started", data, span.name))
        with self._host.telemetry.during(span):
            yield

    async def _write(self, change: Callable[..., None], *args: object) -> None:
        await self._host.database.write(change, self._attempt, *args)
        self._host.listeners.wake(self._attempt.task_id)


def _current_unit() -> _Unit:
    if (unit := _unit.get()) is None:
        raise RuntimeError("A paid call was made outside Task.unit, where a crash would lose it.")
    return unit
