"""What one task adds to the files of its run folder."""

import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from evals.arms.answer import Answer
from evals.grading import Quote, grade_checklist, grade_citations
from evals.grading.checklist import ChecklistGrade
from evals.grading.citations import CitationGrade
from evals.grading.trace import Values, cost_values, routing_values, trajectory_values
from evals.judges import Judge
from evals.preparation import Setup
from evals.runs.columns import CHECKLIST_COLUMNS, CITATION_COLUMNS
from evals.runs.facts import FactRow, fact_rows, judged_facts
from evals.runs.folder import ClaimRow, ReportRow
from evals.runs.journal import Entry
from evals.runs.packed import packing
from evals.runs.recording import TapeRow, write_recording
from evals.runs.table import write_scores
from evals.runs.traces import NAME as TRACES
from evals.runs.traces import TraceRow
from evals.suites.question import Question
from research_system import Report
from research_system.files import drafted
from research_system.recording.tape import Tape


@dataclass(frozen=True)
class Graded:
    scores: dict[str, Any]
    claims: list[ClaimRow]
    trace: TraceRow
    tape: Tape
    answer: Answer | None = None
    facts: Sequence[FactRow] = ()


class Verdicts(NamedTuple):
    facts: ChecklistGrade
    cited: CitationGrade


def checklist_values(grade: ChecklistGrade) -> Values:
    return _values(grade, CHECKLIST_COLUMNS) | {"judge_usd": grade.usd}


def citation_values(grade: CitationGrade) -> Values:
    return _values(grade, CITATION_COLUMNS) | {"judge_usd": grade.usd}


def _values(grade: object, columns: tuple[str, ...]) -> Values:
    values = {column: getattr(grade, column) for column in columns}
    return {key: int(value) if isinstance(value, bool) else value for key, value in values.items()}


def recalled(grade: ChecklistGrade) -> list[bool | None]:
    return [result.judgment.supported for result in grade.fact_results]


def judged_claims(grade: CitationGrade) -> list[dict[str, Any]]:
    return [
        {
            "claim": result.claim,
            "context": list(result.context),
            "urls": list(result.urls),
            "evidence": result.evidence,
            "supported": result.judgment.supported,
            "score": result.judgment.score,
            "reason": result.judgment.reason,
        }
        for result in grade.claim_results
    ]


def quotes_of(report: Report) -> list[Quote]:
    findings = {finding.finding_id: finding for finding in report.findings}
    return [
        Quote(claim.text, findings[name].source_url, findings[name].quote)
        for claim in report.claims
        for name in claim.finding_ids
    ]


def path_taken(report: Report, crash: str | None) -> dict[str, object]:
    return {
        "triage_route": report.triage_route,
        "route": report.mode,
        "status": "crashed" if crash else report.status,
        "usd_source": "measured",
        "searches": sum((span.kind, span.name) == ("tool", "search") for span in report.trace),
    }


async def grade_task(
    setup: Setup, judge: Judge, question: Question, repeat: int, entry: Entry
) -> Graded:
    """What the scorers of `evals.tasks` give, without Inspect."""
    verdicts = await judge_report(setup, judge, question, entry.report)
    return graded_task(setup, question, repeat, entry, verdicts)


async def judge_report(
    setup: Setup, judge: Judge, question: Question, report: Report
) -> Verdicts | None:
    """None where the run has no reports to judge."""
    if setup.stage == "triage" or setup.suite.corpus is None:
        return None
    markdown = report.markdown
    pages = {page.url: page for page in report.pages} or setup.suite.corpus.pages
    facts = await grade_checklist(question, markdown, judge, pass_recall=setup.pass_recall)
    cited = await grade_citations(markdown, quotes_of(report), pages, judge)
    return Verdicts(facts, cited)


def graded_task(
    setup: Setup, question: Question, repeat: int, entry: Entry, verdicts: Verdicts | None
) -> Graded:
    report = entry.report
    scores: dict[str, Any] = {"question_id": question.id, "repeat": repeat}
    scores |= {"kind": question.kind, "group": question.group} | path_taken(report, entry.crash)
    scores |= routing_values(report, question.kind) | trajectory_values(report)
    scores |= cost_values(report, setup.config.budget.max_usd)
    trace = TraceRow(id=question.id, repeat=repeat, question=question, report=report)
    if verdicts is None:
        return Graded(scores, [], trace, entry.tape)
    facts, cited = verdicts
    scores |= checklist_values(facts) | citation_values(cited)
    scores["judge_usd"], trace.recalled = float(facts.usd + cited.usd), recalled(facts)
    claims = [
        ClaimRow(id=question.id, repeat=repeat, number=number, **claim)
        for number, claim in enumerate(judged_claims(cited), start=1)
    ]
    rows = fact_rows(question, repeat, judged_facts(facts))
    return Graded(scores, claims, trace, entry.tape, facts=rows)


def write_rows(folder: Path, tasks: Iterable[Graded], *, record: bool) -> None:
    """In one pass, so that memory holds one task's trace however many tasks a run has."""
    rest, scores = iter(tasks), []
    first = next(rest)
    with ExitStack() as files:
        reports, claims, facts = (
            files.enter_context(draft.open("w", encoding="utf-8", newline=""))
            for name in ("reports.jsonl", "claims.jsonl", "facts.jsonl")
            for draft in [files.enter_context(drafted(folder / name))]
        )
        traces = None if first.answer else files.enter_context(packing(folder / TRACES))

        def written(task: Graded) -> Graded:
            scores.append(task.scores)
            reports.write(_line(_report_row(task)))
            claims.writelines(map(_line, task.claims))
            facts.writelines(map(_line, task.facts))
            if traces:
                traces.write(task.trace.model_dump_json() + "\n")
            return task

        if record and traces:
            write_tapes(folder, map(written, chain([first], rest)))
        else:
            for task in chain([first], rest):
                written(task)
    # Last, since it marks the run as finished.
    write_scores(folder / "scores.csv", scores)


def _line(row: ReportRow | ClaimRow | FactRow) -> str:
    kept = {key: value for key, value in row.model_dump().items() if value or key != "sources"}
    return json.dumps(kept, ensure_ascii=False) + "\n"


def write_tapes(folder: Path, tasks: Iterable[Graded]) -> None:
    tapes = (TapeRow(id=t.trace.id, repeat=t.trace.repeat, calls=t.tape) for t in tasks)
    write_recording(folder, tapes)


def _report_row(task: Graded) -> ReportRow:
    trace, written = task.trace, task.answer or task.trace.report
    spans = trace.report.trace if trace.report else []
    route = next((span for span in spans if (span.kind, span.name) == ("decision", "route")), None)
    return ReportRow(
        id=trace.id,
        repeat=trace.repeat,
        question=trace.question.question,
        markdown=written.markdown if written else "",
        error=task.answer.error if task.answer else None,
        sources=task.answer.sources if task.answer else [],
        triage_steps=route.details["steps"] if route else None,
    )
