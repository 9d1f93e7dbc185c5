"""Making a run folder, or finishing one that was interrupted."""

import ast
import asyncio
import gc
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import filelock
import inspect_ai
from inspect_ai.model import Model
from inspect_ai.solver import TaskState

from evals.arms.agent import Agent
from evals.arms.task import agent_task
from evals.inspect_models import inspect_name
from evals.judges.cards import CardStatus
from evals.judges.config import LOCAL
from evals.preparation import Setup
from evals.runs import logs
from evals.runs.describe import differences
from evals.runs.folder import Run, load_manifest, load_run
from evals.runs.journal import Journal
from evals.runs.manifest import Manifest
from evals.runs.outages import Outage, provider_fault
from evals.runs.replaying import Replay, Replayer, Unfinished
from evals.runs.rows import Graded, write_rows, write_tapes
from evals.scorers.kept import keeping_scores
from evals.solver import Research
from evals.tasks import build_task
from research_system import FatalError, InputError
from research_system.config import EMBEDDED_MODEL
from research_system.files import write_text

RESUME = "Finished tasks are kept; repeat the command to resume."
# Inspect holds this many whole transcripts in memory between writes.
_LOG_BUFFER = 50
_CONCURRENCY = 8


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder, so that two commands cannot both pay for the same tasks."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder / ".lock", blocking=False):
            yield
    except filelock.Timeout as error:
        raise InputError(f"{folder}: another command is writing to this folder.") from error


@contextmanager
def _rarer_collections() -> Iterator[None]:
    """At its default rate the garbage collector spends its time walking the index and the log."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _stopped(logged: str) -> FatalError:
    """The error that ended an evaluation. Inspect keeps only its repr."""
    name, message = "", logged
    with suppress(ValueError, SyntaxError):
        if match := re.fullmatch(r"(Outage|FatalError|InputError)\((.*)\)", logged, re.DOTALL):
            name, message = match[1], ast.literal_eval(match[2])
    return (Outage if name == "Outage" else FatalError)(f"{message}\n{RESUME}")


def require_unused(folder: Path) -> None:
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(f"{folder}: the folder holds other files; name a new one with --out.")


@dataclass(frozen=True)
class Elsewhere:
    """What does a run's tasks on other machines."""

    task: Callable[[], inspect_ai.Task]
    """For a run that is all live."""
    replay: Callable[[], list[Graded]]


@dataclass(frozen=True)
class PlannedRun:
    folder: Path
    setup: Setup
    manifest: Manifest
    record: bool = True
    replay: Replay | None = None
    """None for a run that is all live, through Inspect."""
    agent: Agent | None = None
    """What runs in place of the pipeline."""
    label: str = ""
    """Its name in a comparison."""

    def check(self) -> None:
        """Refuse a folder that holds anything but this very run, finished or not."""
        if not (self.folder / "manifest.json").exists():
            require_unused(self.folder)
        elif changed := differences(load_manifest(self.folder), self.manifest):
            raise InputError(
                f"{self.folder}: it was made with other settings ({'; '.join(changed[:3])})."
                " Name a new folder with --out."
            )

    def begin(self) -> None:
        if not (self.folder / "manifest.json").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            self._store(self.manifest)

    def store_card(self, card: CardStatus) -> None:
        """Give the folder's manifest a card that the judge lacked when the run began."""
        self._store(load_manifest(self.folder).with_card(card))

    def _store(self, manifest: Manifest) -> None:
        write_text(self.folder / "manifest.json", manifest.model_dump_json(indent=2) + "\n")

    @property
    def tasks(self) -> int:
        return self.manifest.suite.questions * self.manifest.repeats

    @property
    def finished(self) -> bool:
        return (self.folder / "scores.csv").exists()

    @property
    def tasks_left(self) -> int:
        # Given reports are there from the start, and finished once the last scorer has run.
        journal = self.journal.of_scorer("citations") if self._only_grades else self.journal
        return 0 if self.finished else self.tasks - journal.count()

    @property
    def _only_grades(self) -> bool:
        return bool(self.agent and self.agent.info.kind == "reports")

    @property
    def embedded(self) -> bool:
        return set(self.manifest.models.values()) == {EMBEDDED_MODEL}

    @property
    def free(self) -> bool:
        return self.embedded and not self.setup.config.live

    @property
    def may_call(self) -> bool:
        return not (self.replay and self.replay.no_calls)

    @property
    def usual_concurrency(self) -> int:
        """Tasks at once in one process."""
        # The embedded model never waits, so tasks side by side would inflate each other's time.
        # Nor does a local judge: reports side by side would only all finish late.
        is_local = self.manifest.judge.name in LOCAL and not self.setup.config.live
        return 1 if self.free or (self._only_grades and is_local) else _CONCURRENCY

    @property
    def journal(self) -> Journal:
        return Journal(self.folder.resolve() / "journal")

    def execute(
        self, concurrency: int, on_task: Callable[[float], None], elsewhere: Elsewhere | None = None
    ) -> Run:
        """Run what is left. `on_task` is told what each task cost."""
        if not self.finished:
            with _rarer_collections():
                tasks: Iterable[Graded]
                if self.replay and elsewhere:
                    tasks = elsewhere.replay()
                elif self.replay:
                    tasks = self._replay(self.replay, concurrency, on_task)
                else:
                    tasks = self._read(self._evaluate(concurrency, on_task, elsewhere))
                write_rows(self.folder, tasks, record=self.record)
        shutil.rmtree(self.journal.folder, ignore_errors=True)
        return load_run(self.folder)

    def _replay(
        self, replay: Replay, at_once: int, on_task: Callable[[float], None]
    ) -> list[Graded]:
        player = Replayer(self.setup, self.manifest, replay, self.journal, on_task)
        try:
            return asyncio.run(player.run(at_once))
        except Unfinished as stop:
            # So that what was paid for can be replayed by another run.
            if self.record:
                write_tapes(self.folder, stop.tasks)
            raise

    def _evaluate(
        self, concurrency: int, on_task: Callable[[float], None], elsewhere: Elsewhere | None
    ) -> Path:
        async def done(state: TaskState) -> None:
            stored = state.store_as(Research)
            if report := stored.report:
                on_task(report.cost_usd)
            elif answer := stored.answer:
                on_task(answer.usd or 0.0)

        log_dir = self.folder.resolve() / "logs"
        for earlier in sorted(log_dir.glob("*.eval")):
            (log_dir / "interrupted").mkdir(exist_ok=True)
            earlier.rename(log_dir / "interrupted" / earlier.name)
        repeats, journal, config = self.manifest.repeats, self.journal.folder, self.setup.config
        model: str | Model
        if self.agent:
            task = agent_task(self.setup, self.agent, repeats, journal)
            model = self.agent.model(config) or "none/none"
        else:
            mode = self.manifest.mode
            task = elsewhere.task() if elsewhere else build_task(self.setup, mode, repeats, journal)
            model = inspect_name(config.model.name)
        with (
            self.agent.running() if self.agent else nullcontext(),
            keeping_scores(Journal(journal) if self.agent else None),
        ):
            written = inspect_ai.eval(
                inspect_ai.task_with(task, name=self.manifest.arm, cleanup=done),
                model=model,
                log_dir=str(log_dir),
                log_format="eval",
                display="none",
                max_samples=concurrency,
                log_realtime=False,
                log_buffer=_LOG_BUFFER,
                log_header_only=True,
                ctl_server=False,
            )
        if not written or written[0].status == "cancelled":
            raise KeyboardInterrupt
        if written[0].error:
            raise _stopped(written[0].error.message)
        return Path(written[0].location)

    def _read(self, log: Path) -> Iterator[Graded]:
        questions = {question.id: question for question in self.setup.suite.questions}
        keys = list(product(questions, range(1, self.manifest.repeats + 1)))
        all_failed = not self.journal.count()
        for key, sample in zip(keys, logs.each_sample(log, keys), strict=True):
            if all_failed and (report := sample.store_as(Research).report):
                raise Outage(f"The provider is down: every task failed. {provider_fault(report)}")
            entry = None
            if not self.agent:
                entry = self.journal.read(*key) or self.journal.read(*key, failed=True)
            yield logs.graded(sample, questions[key[0]], entry.tape if entry else [])
