"""Triage's sub-questions against those that people wrote for the same question."""

from collections.abc import Sequence

from scipy.optimize import linear_sum_assignment

from evals.suites.question import HumanStep
from research_system.pipeline.steps import Step, count, dependency_waves
from research_system.pipeline.triage import width
from research_system.text import terms

MIN_OVERLAP = 0.5
"""Twice the words that two steps share, over the words of both, for them to be the same step."""


def score_steps(steps: Sequence[Step] | None, human: Sequence[HumanStep]) -> dict[str, float]:
    """Shares from 0 to 1. A failed triage has 0 for all of them."""
    theirs = [Step(id=s.id, text=s.text, depends_on=list(s.depends_on)) for s in human]
    ours = steps or []
    matched = _matched(ours, theirs)
    return {
        "same_width": float(width(ours) == width(theirs)),
        "same_depth": float(len(dependency_waves(ours)) == len(dependency_waves(theirs))),
        "step_recall": matched / len(theirs),
        "step_precision": matched / count(ours) if ours else 0.0,
    }


def _matched(ours: Sequence[Step], theirs: Sequence[Step]) -> int:
    """The most pairs of like steps, with no step in two. A fan-out is one step for each item."""
    wanted = [_words(step) for step in theirs]
    given = [_words(step) for step in ours for _ in range(min(step.fan_out, len(theirs)))]
    alike = [[int(_overlap(one, other) >= MIN_OVERLAP) for other in wanted] for one in given]
    if not alike:
        return 0
    rows, columns = linear_sum_assignment(alike, maximize=True)
    return sum(alike[row][column] for row, column in zip(rows, columns, strict=True))


def _words(step: Step) -> set[str]:
    return set(terms(step.text.replace("{item}", "")))


def _overlap(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)
