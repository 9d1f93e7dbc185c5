"""A difference between two arms, and one arm's mean, each with its 95% interval."""

import math
from dataclasses import dataclass

import pandas as pd

from evals.stats import power
from evals.stats.bootstrap import ALPHA, MIN_QUESTIONS, as_warnings, bootstrap
from evals.stats.cells import Cells
from evals.stats.display import StatsResult, figure
from evals.stats.metrics import SHARES
from evals.stats.tables import by_fallback, by_question, count

MAX_ONE_SIDED = 0.1
"""The share of questions that may lack a partner before the interval is flagged."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Mean(StatsResult):
    estimate: float
    low: float
    high: float
    doubts: tuple[str, ...]
    """Why the interval cannot be trusted. Each is also among the `warnings`."""

    def _table(self) -> tuple[str, dict[str, str]]:
        interval = f"{figure(self.low)} to {figure(self.high)}"
        return self.metric, {"mean": figure(self.estimate), "95% interval": interval}


@dataclass(frozen=True, repr=False, kw_only=True)
class Difference(StatsResult):
    """Candidate minus baseline."""

    estimate: float
    low: float
    high: float
    p_value: float
    baseline_mean: float
    candidate_mean: float
    doubts: tuple[str, ...]
    """Why the interval cannot be trusted. Each is also among the `warnings`."""
    detectable_effect: float
    """The smallest true difference that a comparison like this finds 80 times in 100."""
    target_effect: float
    questions_needed: int | None
    """For 80% power at `target_effect`. None where the data cannot say."""

    def _table(self) -> tuple[str, dict[str, str]]:
        rows = {
            "baseline": figure(self.baseline_mean),
            "candidate": figure(self.candidate_mean),
            "difference": figure(self.estimate, "+"),
            "95% interval": f"{figure(self.low, '+')} to {figure(self.high, '+')}",
            "p": f"{self.p_value:.3g}",
            "detectable effect": f"{figure(self.detectable_effect)} at 80% power",
        }
        if self.questions_needed:
            target = figure(self.target_effect)
            rows["questions needed"] = f"{self.questions_needed:,} to detect {target}"
        return f"{self.metric}: candidate minus baseline", rows


def paired_difference(
    baseline: pd.DataFrame,
    candidate: pd.DataFrame,
    metric: str = "fact_recall",
    seed: int = 0,
    *,
    target_effect: float | None = None,
) -> Difference:
    """Candidate minus baseline, by a bootstrap over questions or their groups.

    Each table has a row per `question_id` and `repeat`. `target_effect` is the difference for
    which `questions_needed` is worked out: by default 0.05 for a share, and otherwise a tenth
    of the baseline's mean.

    >>> old = pd.DataFrame({"question_id": ["a", "b"], "repeat": 1, "fact_recall": [0.5, 0.5]})
    >>> paired_difference(old, old.assign(fact_recall=[0.5, 1.0])).estimate
    0.25
    """
    questions = by_question({"baseline": baseline, "candidate": candidate}, metric)
    interval = bootstrap(questions, share=metric in SHARES, seed=seed)
    n = len(questions.groups)
    means = questions.numerators.sum(axis=0) / questions.denominators.sum(axis=0)

    doubts = _other_model(baseline, candidate) + interval.doubts
    one_sided = questions.left_out.baseline_only + questions.left_out.candidate_only
    if one_sided > MAX_ONE_SIDED * (n + one_sided):
        doubts += (f"{one_sided:,} of {n + one_sided:,} questions are scored in one arm only",)

    if target_effect is None:
        target_effect = 0.05 if interval.is_share else 0.1 * abs(float(means[0]))
    else:
        power.check_positive(target_effect=target_effect)
    needed = None
    if target_effect and math.isfinite(interval.sd) and interval.sd:
        fewest = math.ceil(MIN_QUESTIONS * n / questions.n_groups)
        needed = max(fewest, power.questions_needed(interval.sd, target_effect))
    # From the interval's width, so that an interval that was widened also claims less power.
    error = (interval.high - interval.low) / 2 / power.z(1 - ALPHA / 2)
    detectable = power.detectable_effect(error, 1) if 0 < error < math.inf else error
    if needed and (detectable > target_effect or interval.is_sparse):
        # The widening shrinks no faster than 1 / n, and the two figures must not contradict.
        needed = max(needed, math.ceil(n * detectable / target_effect))
    return Difference(
        metric=metric,
        estimate=interval.estimate,
        low=interval.low,
        high=interval.high,
        p_value=interval.p_value,
        baseline_mean=float(means[0]),
        candidate_mean=float(means[1]),
        n_questions=n,
        n_groups=questions.n_groups,
        left_out=questions.left_out,
        doubts=doubts,
        warnings=as_warnings(doubts) + questions.notes,
        detectable_effect=detectable,
        target_effect=float(target_effect),
        questions_needed=needed,
    )


def arm_mean(scores: pd.DataFrame, metric: str = "fact_recall", seed: int = 0) -> Mean:
    """One arm's mean over questions. To compare arms use `paired_difference`: it is sharper."""
    questions = by_question({"scores": scores}, metric)
    interval = bootstrap(questions, share=metric in SHARES, seed=seed)
    doubts = _other_model(scores) + interval.doubts
    return Mean(
        metric=metric,
        estimate=interval.estimate,
        low=interval.low,
        high=interval.high,
        n_questions=len(questions.groups),
        n_groups=questions.n_groups,
        left_out=questions.left_out,
        doubts=doubts,
        warnings=as_warnings(doubts) + questions.notes,
    )


def _other_model(*tables: pd.DataFrame) -> tuple[str, ...]:
    tasks = sum(int(by_fallback(Cells.of("scores", table)).sum()) for table in tables)
    return (f"a fallback model answered in {count(tasks, 'task')}",) if tasks else ()
