"""A run that is ready to start or resume: its folder, its settings and what is left to do."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import filelock

from evals.arms.agent import Agent
from evals.judges.cards import CardStatus
from evals.judges.config import LOCAL
from evals.runner.journal import Journal
from evals.runner.stopping import Look
from evals.runs.contents import Contents, write_contents
from evals.runs.describe import differences
from evals.runs.folder import load_manifest
from evals.runs.git import commit_of
from evals.runs.manifest import Manifest
from evals.runs.preparation import Setup
from evals.runs.recording import TaskKey
from evals.suites.question import Question
from research_system import InputError
from research_system.config import EMBEDDED_MODEL
from research_system.files import write_text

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


def require_unused(folder: Path) -> None:
    if folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise InputError(f"{folder}: the folder holds other files; name a new one with --out.")


def tasks_of(questions: Iterable[Question], manifest: Manifest) -> list[TaskKey]:
    return [
        (question.id, repeat)
        for question in questions
        for repeat in range(1, manifest.repeats_of(question.kind) + 1)
    ]


@dataclass(frozen=True)
class PlannedRun:
    folder: Path
    setup: Setup
    manifest: Manifest
    record: bool = True
    """Whether to keep a recording of the model's replies."""
    recordings: Sequence[Path] = ()
    """Files to replay. A call comes from the first that has it."""
    no_calls: str | None = None
    """Why no live call may be made, if none may."""
    max_total_usd: float = math.inf
    """For all live calls together, the judge's included."""
    looks: Sequence[Look] = ()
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
        elif edited := self.edited_files:
            raise InputError(
                f"{self.folder}: the agent has changed since this run began, in"
                f" {', '.join(edited[:3])}. Name a new folder with --out."
            )

    @property
    def edited_files(self) -> list[str]:
        """Those that the agent read for the tasks in the folder, and that have changed since."""
        files = self.agent.files if self.agent else None
        return files.changed_since(self.folder) if files else []

    def begin(self) -> None:
        if not (self.folder / "manifest.json").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            made = {"created": datetime.now(UTC), "commit": commit_of(Path())}
            self._store(self.manifest.model_copy(update=made))
            write_contents(self.folder, Contents.of(self.setup.suite))

    def store_card(self, card: CardStatus) -> None:
        """Give the folder's manifest a card that the judge lacked when the run began."""
        self._store(load_manifest(self.folder).with_card(card))

    def _store(self, manifest: Manifest) -> None:
        write_text(self.folder / "manifest.json", manifest.model_dump_json(indent=2) + "\n")

    @property
    def tasks(self) -> int:
        return sum(self.manifest.repeats_of(own.kind) for own in self.setup.suite.questions)

    @property
    def task_keys(self) -> list[TaskKey]:
        """In the order of `scores.csv`."""
        return tasks_of(self.setup.suite.questions, self.manifest)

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
        return not self.no_calls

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
