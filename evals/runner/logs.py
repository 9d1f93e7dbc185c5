"""From the samples of an Inspect log to the rows of a run folder."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from inspect_ai.log import (
    EvalLog,
    EvalSample,
    read_eval_log,
    read_eval_log_samples_by_id,
    write_eval_log,
)
from inspect_ai.solver import TaskState

from evals.grading.trace import path_taken
from evals.runner.journal import Journal
from evals.runner.solver import Research
from evals.runs.facts import fact_rows
from evals.runs.folder import ClaimRow
from evals.runs.recording import TaskKey
from evals.runs.traces import TraceRow
from evals.runs.writing import ScoredSample
from evals.suites.question import Question
from research_system import FatalError, InputError
from research_system.masking import mask

_TRANSCRIPT = {"events", "events_data", "attachments"}
_SAMPLES_AT_ONCE = 50


def read_log(path: Path) -> tuple[EvalLog, list[EvalSample]]:
    """A log and its samples, without their transcripts."""
    try:
        log = read_eval_log(path, exclude_fields=_TRANSCRIPT)
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not an Inspect log ({str(error).splitlines()[0]}).") from error
    if log.status != "success" or not log.samples:
        raise InputError(f"{path}: the evaluation did not finish, or it logged no samples.")
    order = {str(name): at for at, name in enumerate(log.eval.dataset.sample_ids or ())}
    return log, sorted(log.samples, key=lambda sample: (order.get(str(sample.id), 0), sample.epoch))


def mask_log(path: Path) -> None:
    """For a log that holds what someone else's solver and Inspect's own providers put there."""
    text = read_eval_log(path).model_dump_json()
    if (hidden := mask(text)) != text:
        write_eval_log(EvalLog.model_validate_json(hidden), path)


def score_row(question_id: str, sample: EvalSample | TaskState) -> dict[str, Any]:
    """A sample's row of `scores.csv`, from what this package's solver and scorers left on it."""
    row: dict[str, Any] = {"question_id": question_id, "repeat": sample.epoch}
    row |= {key: sample.metadata.get(key) for key in ("kind", "group")}
    stored = sample.store_as(Research)
    if report := stored.report:
        row |= path_taken(report, stored.crash)
    judge_usd = 0.0
    for score in (sample.scores or {}).values():
        if isinstance(score.value, dict):
            judge_usd += float(score.value.get("judge_usd") or 0)
            row |= score.value
        row |= (score.metadata or {}).get("text_columns", {})
    if answer := stored.answer:
        row |= answer.columns()
        # A scorer that failed gave no column, and the agent's number must not stand in for it.
        failed = [error.partition(",")[0] for error in (row.get("scorer_error") or "").split("; ")]
        scored = {name.lower() for name in (*row, *failed)}
        row |= {f"agent_{k}" if k in scored else k: v for k, v in answer.numbers.items()}
    return row | ({"judge_usd": judge_usd} if "judge_usd" in row else {})


def scored_samples(
    path: Path, keys: Sequence[TaskKey], questions: Sequence[Question], journal: Journal
) -> Iterator[ScoredSample]:
    """Read the samples with these keys, a few at a time. Their tapes come from the journal."""
    by_id = {question.id: question for question in questions}
    for start in range(0, len(keys), _SAMPLES_AT_ONCE):
        some = keys[start : start + _SAMPLES_AT_ONCE]
        try:
            samples = read_eval_log_samples_by_id(path, some, exclude_fields=_TRANSCRIPT)
        except IndexError as lacking:
            raise FatalError(f"{lacking}; repeat the command to resume.") from lacking
        for sample in samples:
            yield _scored(sample, by_id[str(sample.id)], journal)


def _scored(sample: EvalSample, question: Question, journal: Journal) -> ScoredSample:
    said = {k: v for s in (sample.scores or {}).values() for k, v in (s.metadata or {}).items()}
    task: dict[str, Any] = {"id": question.id, "repeat": sample.epoch}
    claims = enumerate(said.get("claims", ()), start=1)
    stored = sample.store_as(Research)
    report, recalled = stored.report, said.get("recalled", [])
    return ScoredSample(
        score_row(question.id, sample),
        [ClaimRow(**task, number=number, **claim) for number, claim in claims],
        TraceRow(**task, question=question, report=report, answer=stored.answer, recalled=recalled),
        journal.tape(question.id, sample.epoch),
        fact_rows(question, sample.epoch, said.get("facts", ())),
    )
