"""The `fanoutqa` suite: broad questions that people wrote and broke into steps."""

import json
from typing import Any

from evals.suites.groups import grouped
from evals.suites.public import public_file
from evals.suites.question import Fact, HumanStep, Question
from evals.suites.suite import Suite, make_suite
from research_system.files import read_text

_NOTE = (
    "Questions, steps and answers from FanOutQA, by its authors (CC BY-SA 4.0). It has no corpus:"
    " a full run needs live search, and some answers have changed since it was written."
)


def load() -> Suite:
    rows = json.loads(read_text(public_file("fanoutqa/fanout-final-dev.json")))
    questions = [_question(row) for row in rows]
    steps = [[step.text.casefold() for step in question.human_steps] for question in questions]
    return make_suite("fanoutqa", _NOTE, grouped(questions, steps))


def _question(row: dict[str, Any]) -> Question:
    steps: list[HumanStep] = []
    _add_steps(steps, row["decomposition"], ())
    return Question(
        id=row["id"],
        question=row["question"],
        kind="broad",
        facts=_facts(row["question"], row["answer"]),
        human_steps=tuple(steps),
    )


def _add_steps(steps: list[HumanStep], rows: list[dict[str, Any]], after: tuple[int, ...]) -> None:
    """A step that was broken down further is replaced by its parts."""
    parts: dict[str, range] = {}
    for row in rows:
        needs = tuple(sorted({*after, *(n for key in row["depends_on"] for n in parts[key])}))
        first = len(steps) + 1
        if row["decomposition"]:
            _add_steps(steps, row["decomposition"], needs)
        else:
            steps.append(HumanStep(id=first, text=row["question"], depends_on=needs))
        parts[row["id"]] = range(first, len(steps) + 1)


def _facts(question: str, answer: Any) -> tuple[Fact, ...]:
    if isinstance(answer, dict):
        return tuple(
            Fact(text=f"{subject}: {_spell(value)}", subject=subject, values=(_spell(value),))
            for subject, value in answer.items()
        )
    values = dict.fromkeys(map(_spell, answer if isinstance(answer, list) else [answer]))
    return tuple(Fact(text=f"{question} {value}", values=(value,)) for value in values)


def _spell(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
