"""Writes the files of a run folder from its scored tasks."""

import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from evals.runs.answer import AgentAnswer
from evals.runs.facts import FactRow
from evals.runs.folder import ClaimRow, ReportRow
from evals.runs.packed import packing
from evals.runs.recording import TapeRow, write_recording
from evals.runs.table import write_scores
from evals.runs.traces import NAME as TRACES
from evals.runs.traces import TraceRow
from research_system.files import drafted
from research_system.recording.tape import Tape


@dataclass(frozen=True)
class ScoredSample:
    """What one task adds to each file."""

    scores: dict[str, Any]
    claims: list[ClaimRow]
    trace: TraceRow
    tape: Tape
    facts: Sequence[FactRow]
    answer: AgentAnswer | None


def write_rows(folder: Path, tasks: Iterable[ScoredSample], *, record: bool) -> None:
    """Write every file in one pass, so that memory holds only one task's trace at a time."""
    rest, scores = iter(tasks), []
    first = next(rest)
    with ExitStack() as files:
        reports, claims, facts = (
            files.enter_context(draft.open("w", encoding="utf-8", newline=""))
            for name in ("reports.jsonl", "claims.jsonl", "facts.jsonl")
            for draft in [files.enter_context(drafted(folder / name))]
        )
        traces = None if first.answer else files.enter_context(packing(folder / TRACES))

        def written(task: ScoredSample) -> ScoredSample:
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


def write_tapes(folder: Path, tasks: Iterable[ScoredSample]) -> None:
    tapes = (TapeRow(id=t.trace.id, repeat=t.trace.repeat, calls=t.tape) for t in tasks)
    write_recording(folder, tapes)


def _report_row(task: ScoredSample) -> ReportRow:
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
