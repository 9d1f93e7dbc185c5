"""Runs the pipeline and the judge on Dask workers."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import TypeVar

from evals.judges import CoverageItem, Judgment, SupportItem
from evals.judges.judge import CriterionItem
from evals.judges.spending import SpendCap
from evals.runner.cluster.job import WorkerLost
from evals.runner.cluster.pool import Pool, PoolWorker
from evals.runner.detached import DetachedResult
from evals.runner.executors.base import ActiveSample, Executor
from evals.runner.planned import PlannedRun
from evals.runner.transcript import log_trace
from evals.runs.recording import read_tapes
from research_system import FatalError
from research_system.background import in_background
from research_system.recording.tape import Unrecorded

T = TypeVar("T")

_LEAST_ROOM = 64
# A task that takes this many workers with it may be what kills them.
_MOST_LOSSES = 3


class DaskExecutor(Executor):
    """`concurrency` is for the whole cluster."""

    name = "dask"

    def __init__(self, pool: Pool, run: PlannedRun, concurrency: int | None) -> None:
        self._pool, self._job, self._task_cap = pool, str(run.folder), run.manifest.max_usd
        self._each = concurrency or run.usual_concurrency
        # Inspect must be told a number at the start. This one leaves room for workers to come.
        self.at_once = concurrency or max(_LEAST_ROOM, 2 * self._each * pool.size)
        self._tapes = read_tapes(run.recordings) if run.recordings else None
        # What the command has said that it can spend.
        announced = run.tasks_left * self._task_cap
        self._spending = SpendCap(announced if run.may_call and not run.free else math.inf)
        self._lost = 0
        self._stopping = False
        self.judge = _RemoteJudge(self, run.manifest.judge.name, run.manifest.judge.version)

    async def execute(self, sample: ActiveSample) -> None:
        what = "question {}, repeat {}".format(*sample.key)
        done = await self._on_a_worker(what, lambda member: self._research(member, sample))
        sample.result = done.result
        await log_trace(done)

    async def judge_items(self, method: str, items: Sequence[object]) -> list[Judgment]:
        """Call a method of the judge on a worker."""

        async def call(member: PoolWorker) -> list[Judgment]:
            return list(await self._pool.call(member, "judge", self._job, method, items))

        return await self._on_a_worker("a report to judge", call) if items else []

    async def _on_a_worker(self, what: str, work: Callable[[PoolWorker], Awaitable[T]]) -> T:
        """Do `work` on the least busy worker, and again on another if that one dies."""

        async def attempts() -> T:
            for _ in range(_MOST_LOSSES):
                async with AsyncExitStack() as held:
                    try:
                        place = self._pool.place(each=self._each, total=self.at_once)
                        return await work(await held.enter_async_context(place))
                    except WorkerLost:
                        continue
                    except Unrecorded:
                        raise
                    except Exception:
                        # Before its place is free, so that no waiting task begins.
                        await self._stop()
                        raise
            await self._stop()
            raise FatalError(
                f"{_MOST_LOSSES} Dask workers died while they had {what}. See their logs; they may"
                " need more memory."
            )

        return await asyncio.wrap_future(in_background(attempts()))

    async def _stop(self) -> None:
        """Let only the first error through. Inspect would take a second to draw each other one."""
        await self._halt_if_stopping()
        self._stopping = True

    async def _halt_if_stopping(self) -> None:
        """Wait to be cancelled, once an error has ended the run."""
        if self._stopping:
            await asyncio.Event().wait()

    async def _research(self, member: PoolWorker, sample: ActiveSample) -> DetachedResult:
        tapes = None if self._tapes is None else self._tapes.get(sample.key, [])
        order = sample.state.input_text, sample.state.epoch, tapes, sample.may_call
        async with self._spending.hold(self._task_cap) as affordable:
            if not affordable and self._lost:
                raise FatalError(
                    f"The run stopped at the {self._spending.usd:,.2f} USD that it may spend. Each"
                    f" of the {self._lost:,} tasks lost with a worker counts as its whole cap."
                )
            await self._halt_if_stopping()
            if member.gone.is_set():
                raise WorkerLost
            try:
                done: DetachedResult | str = await self._pool.call(
                    member, "research", self._job, *order
                )
            except WorkerLost:
                # What it had spent has gone with the worker, so the worst is assumed.
                self._spending.pay(self._task_cap)
                self._lost += 1
                raise
            if isinstance(done, str):
                raise Unrecorded(done)
            self._spending.pay(min(done.result.usd if done.result else 0.0, self._task_cap))
        sample.worker = member.address
        return done


class _RemoteJudge:
    def __init__(self, executor: DaskExecutor, name: str, version: str) -> None:
        self._executor, self.name, self.version = executor, name, version

    async def support(self, items: Sequence[SupportItem]) -> list[Judgment]:
        return await self._executor.judge_items("support", items)

    async def coverage(self, items: Sequence[CoverageItem]) -> list[Judgment]:
        return await self._executor.judge_items("coverage", items)

    async def criteria(self, items: Sequence[CriterionItem]) -> list[Judgment]:
        return await self._executor.judge_items("criteria", items)
