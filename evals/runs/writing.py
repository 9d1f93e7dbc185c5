"""Writes the files of a run folder from its scored tasks."""

import json
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evals.runs.facts import FactRow
from evals.runs.folder import ClaimRow, ReportRow
from evals.runs.packed import packing
from evals.runs.recording import NAME as RECORDING
from evals.runs.recording import TapeRow, write_recording
from evals.runs.table import write_scores
from evals.runs.traces import NAME as TRACES
from evals.runs.traces import TraceRow
from research_system.files import drafted
from research_system.recording.tape import Tape

_OPTIONAL = ("sources", "departure")


@dataclass(frozen=True)
class ScoredSample:
    """What one task adds to each file."""

    scores: dict[str, Any]
    claims: list[ClaimRow]
    trace: TraceRow
    tape: Tape
    facts: Sequence[FactRow]


def write_rows(folder: Path, tasks: Iterable[ScoredSample], *, record: bool) -> None:
    """Write every file in one pass, so that memory holds only one task's trace at a time."""
    scores, needless = [], {TRACES, RECORDING}
    with ExitStack() as files:
        reports, claims, facts = (
            files.enter_context(draft.open("w", encoding="utf-8", newline=""))
            for name in ("reports.jsonl", "claims.jsonl", "facts.jsonl")
            for draft in [files.enter_context(drafted(folder / name))]
        )
        traces = files.enter_context(packing(folder / TRACES))

        def written(task: ScoredSample) -> ScoredSample:
            scores.append(task.scores)
            reports.write(_line(_report_row(task)))
            claims.writelines(map(_line, task.claims))
            facts.writelines(map(_line, task.facts))
            traces.write(task.trace.model_dump_json() + "\n")
            answer = task.trace.answer
            needless.difference_update([TRACES] * bool(not answer or answer.trace))
            needless.difference_update([RECORDING] * bool(not answer or task.tape))
            return task

        if record:
            write_tapes(folder, map(written, tasks))
        else:
            for task in tasks:
                written(task)
    # Of an agent that was not seen to do anything.
    for name in needless:
        (folder / name).unlink(missing_ok=True)
    given = {name.lower() for row in scores for name in (row.get("scorer_columns") or "").split()}
    for row in scores:
        # The agent's numbers, in rows where the scorer that has their names failed.
        for name in given.intersection(row) - set(
            (row.get("scorer_columns") or "").lower().split()
        ):
            row[f"agent_{name}"] = row.pop(name)
    # Last, since it marks the run as finished.
    write_scores(folder / "scores.csv", scores)


def _line(row: ReportRow | ClaimRow | FactRow) -> str:
    kept = {key: own for key, own in row.model_dump().items() if own or key not in _OPTIONAL}
    return json.dumps(kept, ensure_ascii=False) + "\n"


def write_tapes(folder: Path, tasks: Iterable[ScoredSample]) -> None:
    tapes = (TapeRow(id=t.trace.id, repeat=t.trace.repeat, calls=t.tape) for t in tasks)
    write_recording(folder, tapes)


def _report_row(task: ScoredSample) -> ReportRow:
    trace, answer = task.trace, task.trace.answer
    written = answer or trace.report
    spans = trace.report.trace if trace.report else []
    route = next((span for span in spans if (span.kind, span.name) == ("decision", "route")), None)
    return ReportRow(
        id=trace.id,
        repeat=trace.repeat,
        question=trace.question.question,
        markdown=written.markdown if written else "",
        error=answer.error if answer else None,
        sources=answer.sources if answer else [],
        departure=answer.departure if answer else "",
        triage_steps=route.details["steps"] if route else None,
    )
