"""`traces.jsonl.xz`: all that each task did, and what the judge made of each fact."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from evals.runs.answer import AgentAnswer
from evals.runs.folder import load_manifest
from evals.runs.packed import read_packed, write_packed
from evals.suites.question import Question
from research_system import InputError, Report

NAME = "traces.jsonl.xz"


class TraceRow(BaseModel):
    id: str
    repeat: int
    question: Question
    report: Report | None
    recalled: list[bool | None] = []
    """The judge's verdict on each of the question's facts. Empty after triage alone."""
    answer: AgentAnswer | None = None
    """In place of `report`, for an agent other than the pipeline."""


def has_traces(folder: Path) -> bool:
    return (folder / NAME).is_file()


def read_traces(folder: str | Path) -> Iterator[TraceRow]:
    if not has_traces(Path(folder)):
        if (Path(folder) / "facts.jsonl").is_file() and load_manifest(Path(folder)).agent:
            raise InputError(
                f"{folder} has no traces: the harness saw no search, read or model call of its"
                " agent."
            )
        raise InputError(
            f"{folder}: it has no {NAME}. Name a finished run's folder; an accepted baseline keeps"
            " no traces."
        )
    return read_packed(Path(folder) / NAME, TraceRow)


def write_traces(folder: Path, rows: Iterable[TraceRow]) -> None:
    write_packed(folder / NAME, (row.model_dump_json() for row in rows))
