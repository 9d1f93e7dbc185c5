"""Running tasks from recordings, each on a virtual clock, and live where a recording ends.

This goes round Inspect, whose one event loop cannot give each task a clock of its own.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from evals.judges import load_judge
from evals.judges.spending import CapReached, SpendCap, judging_under
from evals.preparation import Setup
from evals.runs.attempt import Attempt, for_repeat
from evals.runs.grader import Grader, second_grader
from evals.runs.journal import Entry, Journal
from evals.runs.manifest import Manifest
from evals.runs.outages import Outage, OutageWatch, provider_fault
from evals.runs.recording import ModelCalls, TaskKey, read_tapes
from evals.runs.rows import Graded, grade_task
from evals.suites.question import Question
from research_system import FatalError
from research_system.config import Role
from research_system.models.catalog import Endpoint, open_endpoints
from research_system.models.protocol import Model, Reply, Request
from research_system.pipeline.task import Resources
from research_system.prompts import Prompts
from research_system.recording.clock import on_virtual_clock
from research_system.recording.tape import Unrecorded
from research_system.tools.corpus import Corpus


@dataclass(frozen=True)
class Look:
    """A pause after some more questions. `enough` sees all tasks so far, and may end the run."""

    questions: Sequence[str]
    enough: Callable[[Sequence[Graded]], bool]


@dataclass(frozen=True)
class Replay:
    recordings: Sequence[Path] = ()
    """Files. A call comes from the first that has it."""
    no_calls: str | None = None
    """Why no live call may be made, if none may."""
    max_usd: float = math.inf
    """For all live calls together, the judge's included."""
    looks: Sequence[Look] = ()


class Unfinished(FatalError):
    """The run ended before its last task. Those that it finished are in its journal."""

    def __init__(self, message: str, tasks: Sequence[Graded], calls: ModelCalls) -> None:
        super().__init__(message)
        self.tasks = tasks
        """Those that were scored."""
        self.calls = calls
        """Of all that were finished."""


@dataclass(frozen=True)
class _OnMainLoop:
    """Clients keep their connections with the loop that made them, and a task's loop is brief."""

    model: Model
    loop: asyncio.AbstractEventLoop

    async def complete(self, request: Request) -> Reply:
        call = asyncio.run_coroutine_threadsafe(self.model.complete(request), self.loop)
        return await asyncio.wrap_future(call)


class Replayer:
    def __init__(
        self,
        setup: Setup,
        manifest: Manifest,
        replay: Replay,
        journal: Journal,
        on_task: Callable[[float], None],
    ) -> None:
        self._setup, self._manifest, self._replay = setup, manifest, replay
        self._journal, self._on_task = journal, on_task
        self._tapes = read_tapes(replay.recordings)
        self._judge = load_judge(setup.judge)
        self._outages = OutageWatch(journal)
        self._cap = SpendCap(replay.max_usd, journal.spent(), journal.pay)
        self._grader: Grader | None = None
        self._graded: dict[TaskKey, Graded] = {}
        self._unrecorded: Counter[str] = Counter()
        self._calls: Counter[str] = Counter()
        self._out_of_money = False
        self._next_cost = f"the next may cost {manifest.max_usd:g}"
        self._total = manifest.suite.questions * manifest.repeats

    async def run(self, concurrency: int) -> list[Graded]:
        """Every task, in the suite's order. Raises `Unfinished`, `Outage` or `FatalError`."""
        left = {question.id: question for question in self._setup.suite.questions}
        # Without a recording the run waits for its model, not for the processor.
        replayed = self._total if self._replay.recordings else 0
        with (
            second_grader(self._setup, self._judge, replayed) as self._grader,
            ThreadPoolExecutor(concurrency) as threads,
            judging_under(self._cap),
        ):
            resources = self._resources()
            for look in (*self._replay.looks, None):
                batch = [left.pop(name) for name in (look.questions if look else list(left))]
                await self._run_batch(batch, resources, threads, concurrency)
                if self._out_of_money and len(self._graded) < self._total:
                    raise self._unfinished(self._over_cap())
                # The tasks that happen to be recorded are no fair sample.
                if look and not self._unrecorded and look.enough(self._tasks()):
                    raise self._unfinished("The run was stopped early.")
        if self._unrecorded:
            raise self._unfinished(self._lacking())
        tasks = self._tasks()
        if not self._journal.count() and (report := tasks[0].trace.report):
            raise Outage(f"The provider is down: every task failed. {provider_fault(report)}")
        return tasks

    def _resources(self) -> Resources:
        config, loop = self._setup.config, asyncio.get_running_loop()
        endpoints: dict[Role, Endpoint] = {
            role: e if e.embedded else e.through(lambda model: _OnMainLoop(model, loop))
            for role, e in open_endpoints(config, keyless=bool(self._replay.no_calls)).items()
        }
        corpus = self._setup.suite.corpus or Corpus([])
        if self._setup.stage == "full":
            corpus.prepare()
        return Resources(endpoints, Prompts(config.prompts), corpus)

    def _keys(self, questions: Sequence[Question]) -> Iterator[tuple[Question, int]]:
        repeats = range(1, self._manifest.repeats + 1)
        return ((question, repeat) for question in questions for repeat in repeats)

    def _tasks(self) -> list[Graded]:
        keys = ((q.id, repeat) for q, repeat in self._keys(self._setup.suite.questions))
        return [self._graded[key] for key in keys if key in self._graded]

    async def _run_batch(
        self, batch: Sequence[Question], resources: Resources, threads: Executor, concurrency: int
    ) -> None:
        waiting = self._keys(batch)

        async def work() -> None:
            for question, repeat in waiting:
                if not self._out_of_money:
                    await self._run_task(question, repeat, resources, threads)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(concurrency):
                    group.create_task(work())
        except* Exception as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        if self._grader:
            self._graded |= await self._grader.collect()

    async def _run_task(
        self, question: Question, repeat: int, resources: Resources, threads: Executor
    ) -> None:
        key, paid = (question.id, repeat), 0.0

        async def attempt(may_call: bool) -> Entry:
            nonlocal paid
            config = for_repeat(self._setup.config, repeat)
            tapes = self._tapes.get(key, ())
            made = Attempt(question.question, config, resources, tapes=tapes, may_call=may_call)
            try:
                await made.run(self._manifest.mode, triage_only=self._setup.stage == "triage")
            finally:
                # A task that is interrupted has cost money too.
                entry = made.entry()
                paid = entry.report.live_usd
            return entry

        if (entry := self._journal.read(*key)) is None:
            # With only the remainder, a task would score worse for that, and not for the change.
            async with self._cap.hold(self._manifest.max_usd) as affordable:
                may_call = affordable and not self._replay.no_calls
                try:
                    entry = await on_virtual_clock(attempt(may_call), threads)
                except Unrecorded as miss:
                    self._unrecorded[miss.step] += 1
                    self._out_of_money |= not self._replay.no_calls
                    return
                finally:
                    self._cap.pay(paid)
            self._outages.record(key, entry)
        calls = (span for span in entry.report.trace if span.kind == "model")
        self._calls.update("replayed" if c.details.get("replayed") else "live" for c in calls)
        if not (self._unrecorded and self._replay.no_calls):
            if not (self._grader and self._grader.take(question, repeat, entry)):
                try:
                    graded = await grade_task(self._setup, self._judge, question, repeat, entry)
                except CapReached as stop:
                    # The report is in the journal, and is judged when the run goes on.
                    self._out_of_money, self._next_cost = True, str(stop)
                    return
                self._graded[key] = graded
            self._out_of_money |= self._cap.spent > self._cap.usd
        self._on_task(paid)

    def _unfinished(self, why: str) -> Unfinished:
        return Unfinished(why, self._tasks(), ModelCalls(**self._calls))

    def _over_cap(self) -> str:
        return (
            f"The run stopped at its cap of {self._replay.max_usd:g} USD, with"
            f" {self._cap.spent:.2f} spent on {len(self._graded):,} of {self._total:,} tasks:"
            f" {self._next_cost}. Raise --max-total-usd to go on."
        )

    def _lacking(self) -> str:
        steps = ", ".join(f"{step}: {tasks:,}" for step, tasks in self._unrecorded.most_common())
        return (
            f"{self._unrecorded.total():,} of {self._total:,} tasks need a call that no recording"
            f" has ({steps}), and no live call may be made: {self._replay.no_calls}"
        )
