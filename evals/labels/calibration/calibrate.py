"""Fit on one split, report the other, and make the card."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evals.judges import Judge, JudgeConfig, Judgment, load_judge
from evals.judges.cards import Agreement, Card, card_status, find_card
from evals.judges.judge import JudgeTask, Thresholds
from evals.judges.pairs import judge_pairs
from evals.judges.split import in_fit_split
from evals.labels.calibration.agreement import JudgedPair, fit_threshold, measure
from evals.labels.calibration.labels import LabelledPair, LabelledSet
from research_system.errors import InputError
from research_system.files import digest

Progress = Callable[[str, int, int], None]
"""Told what is being judged, how many items are done and how many there are."""


@dataclass(frozen=True)
class SetResult:
    figures: Agreement
    outcomes: tuple[JudgedPair, ...]
    fitted_on: int
    """How many other items the threshold was fitted on; 0 if it was kept as it was."""

    @property
    def disagreements(self) -> list[JudgedPair]:
        """The worst first: those furthest on the wrong side of the threshold."""
        threshold = self.figures.threshold or 0.5

        def distance(outcome: JudgedPair) -> float:
            room = (1 - threshold if outcome.accepted else threshold) or 1
            return abs(outcome.score - threshold) / room

        wrong = [outcome for outcome in self.outcomes if outcome.accepted != outcome.positive]
        return sorted(wrong, key=distance, reverse=True)


@dataclass(frozen=True)
class Calibration:
    card: Card
    results: tuple[SetResult, ...]
    usd: float


async def calibrate(
    config: JudgeConfig,
    sets: Sequence[LabelledSet],
    *,
    fit: bool = True,
    limit: int | None = None,
    progress: Progress = lambda *_: None,
) -> Calibration:
    """Measure a judge on `sets`. The first set of each task fits that task's threshold.

    A task without a set keeps its figures from the judge's present card, if that is current.
    `limit` is the most items judged in each split, drawn by claim.
    """
    judge = load_judge(config)
    before = card_status(config, judge)
    # The threshold of a user's card may have been fitted on these very labels.
    card = find_card(config) if config.card else None
    seen = {figures.data_set for figures in card.tasks.values()} if card else set()
    sets = [replace(labels, fitted=True) if labels.name in seen else labels for labels in sets]
    firsts = {labels.task: labels for labels in reversed(sets)}
    can_fit = fit and isinstance(judge, Thresholds)
    # All splits first, so that a set that is too thin is refused before anything is spent.
    plans = [(s, *_split(s, can_fit and s is firsts[s.task], limit)) for s in sets]
    results, usd = [], 0.0
    for labels, fitting, held_out in plans:
        judgments = await _judge(judge, labels, [*fitting, *held_out], progress)
        usd += sum(judgment.usd for judgment in judgments)
        if fitting and isinstance(judge, Thresholds):
            fitted = fit_threshold(_outcomes(labels, fitting, judgments[: len(fitting)], None))
            changed: dict[str, Any] = {f"{labels.task}_threshold": fitted}
            judge = replace(judge, **changed)
        threshold = judge.threshold(labels.task) if isinstance(judge, Thresholds) else None
        outcomes = _outcomes(labels, held_out, judgments[len(fitting) :], threshold)
        figures = measure(labels, outcomes, threshold, len(held_out) - len(outcomes))
        results.append(SetResult(figures, outcomes, len(fitting)))
    measured: dict[JudgeTask, Agreement] = {r.figures.task: r.figures for r in reversed(results)}
    others = [r.figures for r in results if r.figures is not measured[r.figures.task]]
    card = Card(
        judge=judge.name,
        model=getattr(judge, "model", ""),
        prompt=getattr(judge, "prompt", ""),
        version=judge.version,
        tasks=dict(sorted((before.tasks | measured).items(), reverse=True)),
        others=(*others, *(kept for kept in before.others if kept.task not in measured)),
    )
    return Calibration(card, tuple(results), usd)


def _split(
    labels: LabelledSet, fit: bool, limit: int | None
) -> tuple[list[LabelledPair], list[LabelledPair]]:
    """The rows to fit on and those to report. A user's rows are all reported if none fit."""
    if not (fit or labels.fitted):
        return [], _sample(labels, list(labels.rows), limit, "the labels")
    fitting = [row for row in labels.rows if in_fit_split(row.claim)]
    rest = [row for row in labels.rows if not in_fit_split(row.claim)]
    to_fit, to_measure = limit or labels.fit_limit, limit or labels.limit
    return (
        _sample(labels, fitting, to_fit, "the claims set aside for fitting") if fit else [],
        _sample(labels, rest, to_measure, "the claims set aside for measuring"),
    )


def _sample(
    labels: LabelledSet, rows: list[LabelledPair], limit: int | None, what: str
) -> list[LabelledPair]:
    if limit is not None:
        rows = sorted(rows, key=lambda row: digest("sample", row.claim))[:limit]
    if len(set(map(labels.is_positive, rows))) < 2:
        can_help = len(set(map(labels.is_positive, labels.rows))) > 1 and not labels.fitted
        fix = "raise --limit" if limit else "add labels"
        raise InputError(
            f"{labels.name}: {what} ({len(rows)} rows) must hold both a yes and a no; {fix}"
            + (", or measure on all of them with --no-fit." if can_help and not limit else ".")
        )
    return rows


async def _judge(
    judge: Judge, labels: LabelledSet, rows: Sequence[LabelledPair], progress: Progress
) -> list[Judgment]:
    judgments: list[Judgment] = []
    progress(labels.name, 0, len(rows))
    async for chunk in judge_pairs(judge, labels.task, rows):
        judgments += chunk
        progress(labels.name, len(judgments), len(rows))
    return judgments


def _outcomes(
    labels: LabelledSet,
    rows: Sequence[LabelledPair],
    judgments: Sequence[Judgment],
    threshold: float | None,
) -> tuple[JudgedPair, ...]:
    outcomes = tuple(
        JudgedPair(row, labels.is_positive(row), j.score >= (threshold or 0.5), j.score, j.reason)
        for row, j in zip(rows, judgments, strict=True)
        if j.score is not None
    )
    if len({outcome.positive for outcome in outcomes}) < 2:
        reason = next(judgment.reason for judgment in judgments if judgment.score is None)
        raise InputError(
            f"{labels.name}: the judge failed on {len(rows) - len(outcomes)} of {len(rows)} items,"
            f" which leaves too few to measure it. The first cause: {reason}."
        )
    return outcomes
