"""`recording.jsonl.xz`: a tape for each question and repeat."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from evals.runs.packed import read_packed, write_packed
from research_system import InputError
from research_system.recording.tape import Tape

NAME = "recording.jsonl.xz"

TaskKey = tuple[str, int]
"""A question's id and a repeat."""


class TapeRow(BaseModel):
    id: str
    repeat: int
    calls: Tape


@dataclass(frozen=True)
class ModelCalls:
    live: int = 0
    replayed: int = 0

    @classmethod
    def of(cls, scores: pd.DataFrame) -> "ModelCalls":
        made, replayed = (
            int(pd.to_numeric(scores.get(column, pd.Series()), errors="coerce").sum())
            for column in ("model_calls", "model_calls_replayed")
        )
        return cls(made - replayed, replayed)

    @property
    def all_replayed(self) -> bool:
        """False where no call was seen."""
        return bool(self.replayed) and not self.live


def find_recording(path: Path) -> Path:
    """The file itself, or the one in a run folder."""
    file = path / NAME if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"{path}: no recording is there. Name a run folder, or its {NAME}.")
    return file


def recording_hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16]


def read_tapes(files: Iterable[Path]) -> dict[TaskKey, list[Tape]]:
    """Each task's tapes, in the order of the files."""
    tapes = defaultdict(list)
    for file in files:
        for row in read_packed(file, TapeRow):
            tapes[row.id, row.repeat].append(row.calls)
    return dict(tapes)


def write_recording(folder: Path, rows: Iterable[TapeRow]) -> None:
    # Recordings are committed, so they get the slower, tighter setting.
    write_packed(folder / NAME, (row.model_dump_json(exclude_defaults=True) for row in rows), 4)
