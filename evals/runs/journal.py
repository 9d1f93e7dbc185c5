"""Each report, written as soon as it is finished. Inspect's log is written only now and then."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from research_system import Report
from research_system.files import digest, read_text, write_text
from research_system.recording.tape import Tape

Kept = TypeVar("Kept", bound=BaseModel)


class Entry(BaseModel):
    report: Report
    crash: str | None = None
    tape: Tape = []


@dataclass(frozen=True)
class Journal:
    folder: Path

    def read(self, question_id: str, repeat: int, *, failed: bool = False) -> Entry | None:
        return self.read_as(Entry, question_id, repeat, failed=failed)

    def read_as(
        self, kind: type[Kept], question_id: str, repeat: int, *, failed: bool = False
    ) -> Kept | None:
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
