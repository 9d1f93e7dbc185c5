"""What a run can lack: tasks, a provider that answered, or a judge that was measured."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evals.gate.changes import Change
from evals.gate.policy import Policy
from evals.runs import Run
from evals.stats.cells import Cells
from evals.stats.tables import by_fallback

TaskLabel = tuple[str, str]
"""A question and a repeat."""


def tasks_of(scores: pd.DataFrame) -> list[TaskLabel]:
    cells = Cells.of("scores", scores)
    return list(
        zip(cells.labels("question_id"), cells.labels("repeat", optional=True), strict=True)
    )


def missing_tasks(name: str, run: Run) -> Iterator[str]:
    questions, repeats = run.manifest.suite.questions, run.manifest.repeats
    ids = [question for question, _ in tasks_of(run.scores)]
    kinds = dict(zip(ids, run.scores.reindex(columns=["kind"])["kind"], strict=True))
    asked = Counter(ids)
    is_short = any(n != run.manifest.repeats_of(kinds[id]) for id, n in asked.items())
    if len(asked) != questions or is_short:
        yield (
            f"The {name} has {len(run.scores):,} rows for {len(asked):,} questions, but its"
            f" manifest says {questions:,} questions of {repeats} repeats each."
        )
    if absent := int((run.scores.reindex(columns=["status"])["status"] == "missing").sum()):
        yield f"The {name} was given no report for {absent:,} of its {len(run.scores):,} tasks."


def outage(name: str, run: Run, policy: Policy) -> tuple[set[TaskLabel], list[str]]:
    """The tasks that failed calls may have harmed, and a sentence if they are too many."""
    of_models, of_web = (_outage(name, run, policy, kind) for kind in ("model", "web"))
    covered = _fallen_back(name, run)
    return covered[0] | of_models[0] | of_web[0], covered[1] + of_models[1] + of_web[1]


def _fallen_back(name: str, run: Run) -> tuple[set[TaskLabel], list[str]]:
    """No share is allowed: an outage only lowers a score, but another model can hide a loss."""
    answered = by_fallback(Cells.of(name, run.scores))
    if not answered.any():
        return set(), []
    return {task for task, hit in zip(tasks_of(run.scores), answered, strict=True) if hit}, [
        f"A fallback answered in {answered.sum():,} of the {name}'s {len(answered):,} tasks, so"
        " their scores are no evidence about the first model. Make that run again, into a new"
        " folder."
    ]


def _outage(name: str, run: Run, policy: Policy, kind: str) -> tuple[set[TaskLabel], list[str]]:
    columns = (f"{kind}_errors", f"{kind}_calls")
    if not {*columns, "status"} <= set(run.scores):
        return set(), []
    cells, most = Cells.of(name, run.scores), policy.evidence.max_model_errors
    errors, calls = (np.nan_to_num(cells.numbers(c)) for c in columns)
    widespread = errors.sum() > most * calls.sum()
    # A call that was retried with success leaves its task whole.
    harmed: NDArray[np.bool_] = (errors > 0) & (widespread | (cells.labels("status") != "done"))
    tasks = {task for task, hit in zip(tasks_of(run.scores), harmed, strict=True) if hit}
    if not (widespread or harmed.mean() > most):
        return tasks, []
    who = "The provider" if kind == "model" else "The live web"
    return tasks, [
        f"{who} failed on {errors.sum():,.0f} of the {name}'s {calls.sum():,.0f} {kind}"
        f" calls, in {len(tasks):,} of {len(errors):,} tasks; the policy allows {most * 100:g}%."
        " Make that run again, into a new folder."
    ]


def harmed_tasks(old: Run, new: Run, changed: Sequence[Change], policy: Policy) -> set[TaskLabel]:
    """The tasks whose scores may be a provider's fault."""
    harmed = outage("baseline", old, policy)[0]
    # A call that a time limit ends is an error too, and under a tighter limit it is the change's.
    return harmed if any(map(_tighter, changed)) else harmed | outage("candidate", new, policy)[0]


def _tighter(change: Change) -> bool:
    old, new = change.baseline, change.candidate
    numbers = isinstance(old, int | float) and isinstance(new, int | float) and new < old
    return change.name.endswith("_seconds") and numbers
