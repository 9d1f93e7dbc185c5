"""`facts.jsonl`: what the judge made of each fact in each report."""

import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evals.grading.checklist import ChecklistGrade
from evals.runs.folder import load_manifest
from evals.runs.traces import has_traces, read_traces
from evals.suites.question import Question
from research_system.errors import InputError
from research_system.files import read_jsonl

NAME = "facts.jsonl"


class FactRow(BaseModel):
    """A fact of a question's checklist, and whether one report states it."""

    id: str
    repeat: int = 1
    number: int
    """Its place in the checklist, from 1."""
    fact: str
    subject: str | None = None
    aliases: list[str] = []
    values: list[str] = []
    weight: float = 1.0
    recalled: bool | None
    score: float | None = None
    reason: str = ""


def judged_facts(grade: ChecklistGrade) -> list[dict[str, Any]]:
    """The judge's word on each fact, as plain values that an Inspect log can hold."""
    judgments = (result.judgment for result in grade.fact_results)
    return [{"recalled": j.supported, "score": j.score, "reason": j.reason} for j in judgments]


def fact_rows(
    question: Question, repeat: int, judged: Iterable[Mapping[str, Any]]
) -> list[FactRow]:
    """A task's rows, from `judged_facts`. One that was never graded has none."""
    return [
        FactRow(
            id=question.id,
            repeat=repeat,
            number=number,
            fact=fact.text,
            **fact.model_dump(include={"subject", "aliases", "values", "weight"}),
            **said,
        )
        for number, (fact, said) in enumerate(zip(question.facts, judged, strict=False), start=1)
    ]


def read_facts(folder: Path) -> list[FactRow]:
    """A run's rows. Where the file is absent, traces hold the verdicts without their reasons."""
    if (folder / NAME).is_file():
        return [row for _, row in read_jsonl(folder / NAME, FactRow)]
    if has_traces(folder):
        return [
            row
            for task in read_traces(folder)
            for row in fact_rows(
                task.question, task.repeat, ({"recalled": r} for r in task.recalled)
            )
        ]
    raise InputError(f"{folder}: it has no {NAME}, and no traces. {how_to_regrade(folder)}")


def how_to_regrade(folder: Path) -> str:
    """A sentence with the command that gives a run's reports a new `facts.jsonl`."""
    suite = load_manifest(folder).suite.name
    command = ["research", "score", str(folder / "reports.jsonl"), "--suite", suite, "--out", "NEW"]
    return f"Grade its reports again, and label the folder NEW: {shlex.join(command)}"
