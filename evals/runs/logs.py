"""From an Inspect log to the rows of a run folder."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from inspect_ai.log import EvalLog, EvalSample, read_eval_log, read_eval_log_samples_by_id
from inspect_ai.scorer import value_to_float

from evals.runs.facts import fact_rows
from evals.runs.folder import ClaimRow
from evals.runs.rows import Graded, path_taken
from evals.runs.traces import TraceRow
from evals.solver import Research
from evals.suites.question import Question
from research_system import FatalError, InputError
from research_system.recording.tape import Tape

_to_float = value_to_float()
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


def each_sample(path: Path, keys: Sequence[tuple[str, int]]) -> Iterator[EvalSample]:
    """The samples with these ids and repeats, read a few at a time and without transcripts."""
    for start in range(0, len(keys), _SAMPLES_AT_ONCE):
        some = keys[start : start + _SAMPLES_AT_ONCE]
        try:
            yield from read_eval_log_samples_by_id(path, some, exclude_fields=_TRANSCRIPT)
        except IndexError as lacking:
            raise FatalError(f"{lacking}; repeat the command to resume.") from lacking


def score_row(sample: EvalSample) -> dict[str, Any]:
    row: dict[str, Any] = {"question_id": str(sample.id), "repeat": sample.epoch}
    row |= {key: sample.metadata.get(key) for key in ("kind", "group")}
    stored = sample.store_as(Research)
    if report := stored.report:
        row |= path_taken(report, stored.crash)
    judge_usd = 0.0
    for name, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            judge_usd += float(score.value.get("judge_usd") or 0)
            row |= score.value
        elif not isinstance(score.value, list):
            row[name] = _to_float(score.value)
    if answer := stored.answer:
        row |= answer.columns()
    if sample.error and not sample.scores and sample.metadata.get("checklist", {}).get("facts"):
        row |= {"status": "crashed", "failed": 1, "fact_recall": 0.0, "passed": 0}
    return row | ({"judge_usd": judge_usd} if "judge_usd" in row else {})


def graded(sample: EvalSample, question: Question, tape: Tape) -> Graded:
    said = {k: v for s in (sample.scores or {}).values() for k, v in (s.metadata or {}).items()}
    task: dict[str, Any] = {"id": question.id, "repeat": sample.epoch}
    claims = enumerate(said.get("claims", ()), start=1)
    stored = sample.store_as(Research)
    report = stored.report
    return Graded(
        score_row(sample),
        [ClaimRow(**task, number=number, **claim) for number, claim in claims],
        TraceRow(**task, question=question, report=report, recalled=said.get("recalled", [])),
        tape,
        stored.answer,
        fact_rows(question, sample.epoch, said.get("facts", ())),
    )
