"""A run's reports with all that is needed to grade them again, and where a baseline keeps them."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from evals.grading import Quote
from evals.grading.trace import quotes_of
from evals.runs.answer import AgentAnswer
from evals.runs.folder import ReportRow, load_manifest
from evals.runs.packed import read_packed, write_packed
from evals.runs.preparation import LIVE_WEB
from evals.runs.recording import TaskKey
from evals.runs.table import read_scores
from evals.runs.traces import TraceRow, has_traces, read_traces
from research_system.files import cache_folder, read_jsonl, write_jsonl
from research_system.tools.page import Page

EVIDENCE = "evidence.jsonl.xz"
"""In a baseline, in place of the traces."""


class _Evidence(BaseModel):
    id: str
    repeat: int
    quotes: list[Quote] | None = None
    pages: list[Page] = []


def text_folder(folder: Path) -> Path:
    """Where the reports and the recording are. Those of a private baseline are in the cache."""
    return private_folder(key) if (key := load_manifest(folder).private_text) else folder


def private_folder(key: str) -> Path:
    return cache_folder() / "baselines" / key


def read_answers(folder: Path) -> dict[TaskKey, AgentAnswer]:
    """Each task's report, as the judge was shown it. Empty where no text was kept."""
    manifest, texts = load_manifest(folder), text_folder(folder)
    file = texts / "reports.jsonl"
    rows = [row for _, row in read_jsonl(file, ReportRow)] if file.is_file() else []
    if not any(row.markdown for row in rows):
        return {}
    scores = read_scores(folder / "scores.csv").set_index(["question_id", "repeat"])
    used_tools = scores.reindex(columns=["searches", "fetches"]).gt(0).any(axis=1).to_dict()
    had_corpus = manifest.suite.corpus_hash != LIVE_WEB.hash
    statuses = scores.reindex(columns=["status"])["status"].dropna().to_dict()
    evidence = {(row.id, row.repeat): row for row in _evidence(texts)}
    answers = {}
    for row in rows:
        key, answer = (row.id, row.repeat), AgentAnswer.of(row.markdown)
        is_held = used_tools.get(key, False) and had_corpus and not row.sources
        answer.sources, answer.had_only_corpus = row.sources, manifest.agent is None or is_held
        answer.status = statuses.get(key, answer.status)
        if key in evidence:
            answer.quotes, answer.pages = evidence[key].quotes, evidence[key].pages
        answers[key] = answer
    return answers


def write_answers(
    folder: Path, answers: Mapping[TaskKey, AgentAnswer], questions: Mapping[str, str]
) -> None:
    rows = (
        ReportRow(id=id, repeat=n, question=questions[id], markdown=a.markdown, sources=a.sources)
        for (id, n), a in answers.items()
    )
    kept = {"id", "repeat", "question", "markdown", "sources"}
    write_jsonl(folder / "reports.jsonl", (row.model_dump(include=kept) for row in rows))
    evidence = (
        _Evidence(id=id, repeat=repeat, quotes=answer.quotes, pages=answer.pages)
        for (id, repeat), answer in answers.items()
    )
    write_packed(folder / EVIDENCE, (e.model_dump_json(exclude_defaults=True) for e in evidence), 4)


def _evidence(folder: Path) -> list[_Evidence]:
    if has_traces(folder):
        return list(map(_of_trace, read_traces(folder)))
    return list(read_packed(folder / EVIDENCE, _Evidence)) if (folder / EVIDENCE).is_file() else []


def _of_trace(row: TraceRow) -> _Evidence:
    own, quotes = row.report or row.answer, row.report and quotes_of(row.report)
    return _Evidence(id=row.id, repeat=row.repeat, quotes=quotes, pages=own.pages if own else [])
