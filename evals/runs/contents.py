"""`contents.json`: a hash of each question and document that a run had, to tell later what changed.

It holds no text, not even a document's name.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from evals.runs.folder import Run
from evals.runs.traces import has_traces, read_traces
from evals.suites import Suite
from evals.suites.question import CHECKLIST, Question
from research_system.errors import InputError, describe
from research_system.files import digest, read_text, write_text

NAME = "contents.json"


class Contents(BaseModel):
    format_version: Literal[1] = 1
    wordings: dict[str, str]
    """By the question's id."""
    checklists: dict[str, str] = {}
    """Empty where they are not known."""
    documents: dict[str, str] | None = None
    """By a hash of the URL."""

    @classmethod
    def of(cls, suite: Suite) -> Self:
        pages = suite.corpus.pages.values() if suite.corpus else ()
        documents = {digest(p.url): digest(p.title, p.date, p.hash, p.collection) for p in pages}
        own = cls.of_questions(suite.questions)
        return own.model_copy(update={"documents": dict(sorted(documents.items()))})

    @classmethod
    def of_questions(cls, questions: Iterable[Question]) -> Self:
        asked = {question.id: question for question in questions}
        return cls(
            wordings={id: _wording(question.question) for id, question in asked.items()},
            checklists={
                id: digest(question.model_dump_json(include=CHECKLIST, exclude_defaults=True))
                for id, question in asked.items()
            },
        )


def write_contents(folder: Path, contents: Contents) -> None:
    write_text(folder / NAME, contents.model_dump_json(indent=0) + "\n")


def read_contents(folder: Path, run: Run) -> Contents:
    """Where the file is absent, what the run's traces or reports show of its questions."""
    if (path := folder / NAME).is_file():
        try:
            return Contents.model_validate_json(read_text(path))
        except ValidationError as error:
            raise InputError(f"{path}: {describe(error)}.") from error
    if has_traces(folder):
        return Contents.of_questions(row.question for row in read_traces(folder))
    return Contents(wordings={row.id: _wording(row.question) for row in run.reports})


def _wording(question: str) -> str:
    return digest(*question.split())
