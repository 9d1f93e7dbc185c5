"""Tasks from production, as draft questions for a suite."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evals.suites.folder import FORMAT_VERSION
from research_system.errors import InputError
from research_system.files import write_jsonl, write_text
from research_system.service.store import reading
from research_system.service.store.database import Database
from research_system.service.store.tables import OPEN
from research_system.tools.page import Page

_NOTE = (
    "Questions from production. Their checklists began as the pipeline's own claims, and the"
    " corpus as only the pages that it quoted."
)


@dataclass(frozen=True)
class DraftQuestion:
    question: dict[str, Any]
    pages: Sequence[Page]


def draft(database: Database, task_id: str) -> DraftQuestion:
    """The claims are `draft_facts`, which nothing grades: a pipeline agrees with itself."""
    task = database.read(reading.task, task_id)
    if task is None:
        raise InputError(f"{database.name}: there is no task {task_id}.")
    if task.status in OPEN:
        raise InputError(f"The task {task_id} is still {task.status}; export it when it has ended.")
    urls = {f.finding_id: f.source_url for f in database.read(reading.findings, task_id)}
    question = {
        "id": task_id,
        "question": task.question,
        "draft_facts": [
            {"text": claim.text, "sources": sorted({urls[name] for name in claim.finding_ids})}
            for claim in database.read(reading.claims, task_id)
            if claim.verified
        ],
        "draft_gaps": database.read(reading.report, task_id).unanswered,
        "user_rating": task.rating,
    }
    if task.follows and (earlier := database.read(reading.task, task.follows)):
        question["earlier_question"] = earlier.question
    return DraftQuestion(question, database.read(reading.pages, task_id))


def write_suite(drafts: Sequence[DraftQuestion], folder: Path) -> list[str]:
    """Returns the URLs that were quoted in several versions. The last task's is kept."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; name a new folder, so that no edit is lost.")
    folder.mkdir(parents=True, exist_ok=True)
    quoted = [page for one in drafts for page in one.pages]
    pages = {page.url: page for page in quoted}
    write_jsonl(folder / "questions.jsonl", (one.question for one in drafts))
    if pages:
        rows = (page.model_dump(exclude_defaults=True) for page in pages.values())
        write_jsonl(folder / "corpus.jsonl", rows)
    write_text(folder / "suite.toml", f'format_version = {FORMAT_VERSION}\nnote = "{_NOTE}"\n')
    return sorted({page.url for page in quoted if page.hash != pages[page.url].hash})
