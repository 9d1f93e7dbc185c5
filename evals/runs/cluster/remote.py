"""The tasks of one run, each researched and then judged on a worker."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

from evals.background import in_background
from evals.judges.spending import SpendCap
from evals.runs.cluster.job import Exchange, Lost, Researched
from evals.runs.cluster.pool import Member, Pool
from evals.runs.journal import Entry
from evals.runs.outages import Outage, OutageWatch, provider_fault
from evals.runs.recording import TaskKey, read_tapes
from evals.runs.rows import Graded, Verdicts, graded_task
from evals.runs.runner import PlannedRun
from evals.suites.question import Question
from research_system import FatalError
from research_system.recording.tape import Unrecorded

_LEAST_ROOM = 64
# A task that takes this many workers with it may be what kills them.
_MOST_LOSSES = 3


@dataclass
class Outcome:
    entry: Entry
    resumed: bool = True
    exchanges: dict[int, Exchange] = field(default_factory=dict)
    verdicts: Verdicts | None = None


class RemoteRun:
    def __init__(self, pool: Pool, job: str, run: PlannedRun, concurrency: int | None) -> None:
        self.run = run
        self._pool, self._job = pool, job
        self._each = concurrency or run.usual_concurrency
        # Inspect must be told a number at the start. This one leaves room for workers to come.
        self.at_once = concurrency or max(_LEAST_ROOM, 2 * self._each * pool.size)
        self._tapes = read_tapes(run.replay.recordings) if run.replay else None
        self._keys = list(product(run.setup.suite.questions, range(1, run.manifest.repeats + 1)))
        self._left = run.tasks_left
        # What the command has said that it can spend.
        self._cap = self._left * run.manifest.max_usd
        limited = run.may_call and not run.free
        self._spending = SpendCap(self._cap if limited else math.inf)
        self._lost = 0
        self._stopping = False
        self._outages = OutageWatch(run.journal)
        # One worker may be cut off from the provider while the others are not.
        self._watches: defaultdict[str, OutageWatch] = defaultdict(lambda: OutageWatch(run.journal))
        self._only_faults: dict[str, str | None] = {}

    async def task(self, question: Question, repeat: int) -> Outcome:
        """From any event loop. Cancelling it cancels the work."""
        return await asyncio.wrap_future(in_background(self._or_stop(question, repeat)))

    async def replay(self, on_task: Callable[[float], None]) -> list[Graded]:
        """Every task of a run that has recordings, in the suite's order."""
        graded: dict[TaskKey, Graded] = {}
        unrecorded: Counter[str] = Counter()
        waiting = iter(self._keys)

        async def work() -> None:
            for question, repeat in waiting:
                try:
                    done = await self.task(question, repeat)
                except Unrecorded as miss:
                    unrecorded[miss.step] += 1
                    continue
                row = graded_task(self.run.setup, question, repeat, done.entry, done.verdicts)
                graded[question.id, repeat] = row
                on_task(0.0 if done.resumed else done.entry.report.live_usd)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(self.at_once):
                    group.create_task(work())
        except* Exception as errors:
            raise errors.exceptions[0] from None
        if unrecorded:
            steps = ", ".join(f"{step}: {tasks:,}" for step, tasks in unrecorded.most_common())
            raise FatalError(
                f"{unrecorded.total():,} of {len(self._keys):,} tasks need a call that no"
                f" recording has ({steps}), and --calls replay allows no live call."
            )
        return [graded[question.id, repeat] for question, repeat in self._keys]

    async def _or_stop(self, question: Question, repeat: int) -> Outcome:
        try:
            return await self._task(question, repeat)
        except Unrecorded:
            raise
        except Exception:
            # The first error ends the run. Inspect would take a second to draw each of the rest.
            await self._halt_if_stopping()
            self._stopping = True
            raise

    async def _halt_if_stopping(self) -> None:
        """Until the task is cancelled."""
        if self._stopping:
            await asyncio.Event().wait()

    async def _task(self, question: Question, repeat: int) -> Outcome:
        entry = self.run.journal.read(question.id, repeat)
        done = Outcome(entry) if entry else None
        for _ in range(_MOST_LOSSES):
            try:
                async with self._pool.place(each=self._each, total=self.at_once) as member:
                    # Two steps, so that a report which was paid for is kept if judging it fails.
                    done = done or await self._research(member, question, repeat)
                    if self.run.setup.stage == "full":
                        report = done.entry.report
                        done.verdicts = await self._pool.call(
                            member, "judge", self._job, question, report
                        )
                    return done
            except Lost:
                continue
        raise FatalError(
            f"{_MOST_LOSSES} Dask workers died while they had question {question.id}, repeat"
            f" {repeat}. See their logs; they may need more memory."
        )

    async def _research(self, member: Member, question: Question, repeat: int) -> Outcome:
        key, task_cap = (question.id, repeat), self.run.manifest.max_usd
        tapes = None if self._tapes is None else self._tapes.get(key, [])
        async with self._spending.hold(task_cap) as affordable:
            if not affordable and self._lost:
                raise FatalError(
                    f"The run stopped at the {self._cap:,.2f} USD that it may spend. Each of the"
                    f" {self._lost:,} tasks lost with a worker counts as its whole cap."
                )
            await self._halt_if_stopping()
            if member.gone.is_set():
                raise Lost
            try:
                made: Researched | str = await self._pool.call(
                    member, "research", self._job, question.question, repeat, tapes
                )
            except Lost:
                # What it had spent has gone with the worker, so the worst is assumed.
                self._spending.pay(task_cap)
                self._lost += 1
                raise
            if isinstance(made, str):
                raise Unrecorded(made)
            self._spending.pay(min(made.entry.report.live_usd, task_cap))
        self._record(member.address, key, made.entry)
        return Outcome(made.entry, resumed=False, exchanges=made.exchanges)

    def _record(self, worker: str, key: TaskKey, entry: Entry) -> None:
        try:
            self._watches[worker].record(key, entry)
        except Outage as outage:
            raise Outage(f"Dask worker {worker}: {outage}") from None
        self._outages.record(key, entry)
        fault = provider_fault(entry.report) if entry.report.status == "failed" else None
        self._only_faults[worker] = self._only_faults.get(worker, fault) and fault
        self._left -= 1
        for address, cause in () if self._left else self._only_faults.items():
            if cause:
                raise Outage(
                    f"Dask worker {address}: The provider is down: every task failed. {cause}"
                )
