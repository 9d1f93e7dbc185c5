"""Keeps each task as soon as it ends, for resuming. Inspect writes its log only now and then."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from evals.runs.answer import AgentAnswer
from research_system import Report
from research_system.files import digest, read_text, write_text
from research_system.recording.tape import Tape

T = TypeVar("T", bound=BaseModel)


class SampleResult(BaseModel):
    """What came of a task: the pipeline's report, or another agent's answer."""

    report: Report | None = None
    crash: str | None = None
    tape: Tape = []
    answer: AgentAnswer | None = None

    @property
    def markdown(self) -> str:
        written = self.report or self.answer
        return written.markdown if written else ""

    @property
    def usd(self) -> float:
        """What the pipeline's live calls cost."""
        return self.report.live_usd if self.report else 0.0


class _TapeOnly(BaseModel):
    tape: Tape = []


@dataclass(frozen=True)
class Journal:
    folder: Path

    def read(self, question_id: str, repeat: int) -> SampleResult | None:
        return self.read_as(SampleResult, question_id, repeat)

    def tape(self, question_id: str, repeat: int) -> Tape:
        """The calls of a task, even of one that the provider failed."""
        key = question_id, repeat
        kept = self.read_as(_TapeOnly, *key) or self.read_as(_TapeOnly, *key, failed=True)
        return kept.tape if kept else []

    def read_as(
        self, kind: type[T], question_id: str, repeat: int, *, failed: bool = False
    ) -> T | None:
        path = self._path(question_id, repeat, failed)
        try:
            return kind.model_validate_json(read_text(path)) if path.exists() else None
        except ValidationError:
            # A power cut can leave an empty file. That task is run again.
            return None

    def write(
        self, question_id: str, repeat: int, entry: BaseModel, *, failed: bool = False
    ) -> None:
        """A task that the provider `failed` is kept apart, so that resuming runs it again."""
        self.folder.mkdir(exist_ok=True)
        write_text(self._path(question_id, repeat, failed), entry.model_dump_json())

    def forget(self, question_id: str, repeat: int) -> None:
        self._path(question_id, repeat).unlink(missing_ok=True)

    def spent(self) -> float:
        """What `pay` was told, by every command that has worked on this run."""
        path = self.folder / "spent.txt"
        return sum(map(float, read_text(path).split())) if path.exists() else 0.0

    def pay(self, usd: float) -> None:
        self.folder.mkdir(exist_ok=True)
        with (self.folder / "spent.txt").open("a") as file:
            file.write(f"{usd:.12f}\n")

    def of_scorer(self, name: str) -> "Journal":
        """Where the scores of the finished reports are kept."""
        return Journal(self.folder / name)

    def count(self) -> int:
        return sum(1 for _ in self.folder.glob("*.json"))

    def _path(self, question_id: str, repeat: int, failed: bool = False) -> Path:
        return self.folder / f"{digest(question_id)}-{repeat}.{'failed' if failed else 'json'}"
