"""The questions and repeats that a comparison needs, from a pilot's variance.

A question's difference, averaged over r repeats, has the variance `between + within / r`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evals.stats import power as normal
from evals.stats.bootstrap import AMPLE_VARYING, MIN_QUESTIONS, MIN_VARYING, generator
from evals.stats.cells import Cells, Floats
from evals.stats.display import StatsResult, figure
from evals.stats.errors import StatsError, UndefinedMetricError
from evals.stats.metrics import RATIOS, SHARES
from evals.stats.tables import by_question, checked_rows, count, question_groups

CORRELATION = 0.8
"""Assumed between two arms' true scores on a question, where the pilot has only one arm."""
REPEATS = (1, 2, 3, 5)

_RESAMPLES = 500


@dataclass(frozen=True)
class Design:
    repeats: int
    questions: int
    questions_high: int
    """With the variance at the top of its 90% interval: what a lucky pilot may be hiding."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Sizing(StatsResult):
    effect: float
    alpha: float
    power: float
    between: float
    """The variance of the questions' true differences, which no repeat removes."""
    within: float | None
    """That of one question's difference over repeats. None: not known, and part of `between`."""
    correlation: float | None
    """What was assumed for want of a second arm."""
    designs: tuple[Design, ...]

    def power_at(self, questions: int, repeats: int) -> float:
        """The chance of detecting `effect` with so many questions and repeats."""
        from scipy.stats import nct, t  # Slow to import, and only needed here.

        normal.check_positive(questions=questions - 1, repeats=repeats)
        error = math.sqrt((self.between + (self.within or 0) / repeats) / questions)
        critical = t.isf(self.alpha / 2, questions - 1)
        return float(nct.sf(critical, questions - 1, self.effect / error))

    def _table(self) -> tuple[str, dict[str, str]]:
        rows = {"SD between questions": figure(self.between**0.5)}
        if self.within is not None:
            rows["SD within a question"] = figure(self.within**0.5)
        for d in self.designs:
            rows[f"with {count(d.repeats, 'repeat')}"] = (
                f"{d.questions:,} questions (up to {d.questions_high:,})"
            )
        return f"{self.metric}: to detect {self.effect:g} with {self.power:.0%} power", rows


def size_experiment(
    pilot: pd.DataFrame,
    second: pd.DataFrame | None = None,
    metric: str = "fact_recall",
    *,
    effect: float | None = None,
    repeats: Sequence[int] = REPEATS,
    alpha: float = 0.05,
    power: float = 0.8,
    correlation: float = CORRELATION,
    seed: int = 0,
) -> Sizing:
    """How many questions `paired_difference` needs to detect `effect`, for each of `repeats`.

    `pilot` and `second` are the score tables of two arms. Without `second`, the other arm is taken
    to vary as much, with `correlation` between the arms. `effect` is by default 0.05 for a share,
    and otherwise a tenth of the pilot's mean.
    """
    if not 0 <= correlation <= 1:
        raise StatsError(f"correlation is {correlation!r}; it must be from 0 to 1.")
    if not repeats or any(number < 1 or number != int(number) for number in repeats):
        raise StatsError(f"repeats is {repeats!r}; use whole numbers from 1.")
    tables = {"pilot": pilot} | ({} if second is None else {"second": second})
    questions = by_question(tables, metric)
    if effect is None:
        mean = questions.numerators[:, 0].sum() / questions.denominators[:, 0].sum()
        effect = 0.05 if metric in SHARES else 0.1 * abs(float(mean))
    normal.check_positive(effect=effect)
    if metric in SHARES and effect > 1:
        raise StatsError(f"effect is {effect:g}, and {metric} is a share; write 5% as 0.05.")

    sums, varying = _group_sums(tables, metric)
    n_groups, n = len(sums), int(sums[:, 0].sum())
    if n_groups < 3 or not varying:
        cause = "has fewer than 3 independent questions" if n_groups < 3 else "does not vary"
        raise UndefinedMetricError(f"The pilot {cause} in {metric}, so it cannot size anything.")
    split = bool(sums[:, 3].sum())
    # One repeat cannot say how much of the spread is chance, which pairing does not remove.
    assumed = (correlation if split else 0.0) if second is None else None
    draws = generator(seed).multinomial(n_groups, np.full(n_groups, 1 / n_groups), _RESAMPLES)
    between, within = _components(sums, np.vstack([np.ones(n_groups), draws]))
    if assumed is not None:
        between, within = 2 * (1 - assumed) * between, 2 * within
    if not between[0] + within[0] > 0:
        raise UndefinedMetricError(
            "The pilot's repeats agree, so a correlation of 1 leaves no variance; lower it."
        )

    def needed(variance: float) -> int:
        plain = normal.questions_needed(variance**0.5, effect, alpha=alpha, power=power)
        # The variance is estimated, which costs z² / 2 more groups (Guenther, 1981).
        groups = plain * n_groups / n + normal.z(1 - alpha / 2) ** 2 / 2
        # Below that many, the interval is widened and has less power than the formula says.
        return math.ceil(max(groups, AMPLE_VARYING) * n / n_groups)

    designs = []
    for number in sorted(set(repeats)) if split else [1]:
        variance = between + within / number
        spread = float(np.log(np.maximum(variance[1:], variance[0] / 10)).std())
        high = variance[0] * math.exp(normal.z(0.95) * spread)
        designs.append(Design(int(number), needed(variance[0]), needed(high)))
    warnings = _doubts(n_groups, varying, split, assumed)
    if assumed and assumed < 1 and within[0]:
        first = designs[0].repeats
        warnings[-1] += (
            f" Arms that differ by chance alone would need {needed(within[0] / first):,} questions"
            f" with {count(first, 'repeat')}."
        )
    warnings += questions.notes
    if n > len(questions.groups):
        warnings.append(f"The numbers of questions count those with no value for {metric} as well.")
    return Sizing(
        metric=metric,
        effect=effect,
        alpha=alpha,
        power=power,
        between=float(between[0]),
        within=float(within[0]) if split else None,
        correlation=assumed,
        designs=tuple(designs),
        n_questions=n,
        n_groups=n_groups,
        left_out=questions.left_out,
        warnings=tuple(warnings),
    )


def _group_sums(tables: dict[str, pd.DataFrame], metric: str) -> tuple[Floats, int]:
    """A row a group: questions, sum of their means, squares within them, df, and sum of 1 / r.

    Also how many questions show any variation. Arms share a repeat's seed and may share its luck,
    so their difference is taken repeat by repeat.
    """
    ratio = RATIOS.get(metric)
    ratio = ratio if ratio and all(map(ratio.is_in, tables.values())) else None
    arms = [checked_rows(Cells.of(*table), metric, ratio, False) for table in tables.items()]
    values = [_linear(rows.dropna().set_index(["id", "repeat"]), bool(ratio)) for rows in arms]
    paired = (values[1] - values[0] if len(values) == 2 else values[0]).dropna()
    if paired.empty:
        raise UndefinedMetricError("The two tables have no repeat of a question in common.")
    by_id = paired.groupby("id")
    repeats, means = by_id.count(), by_id.mean()
    squares = by_id.var(ddof=0) * repeats
    parts = pd.concat([repeats * 0 + 1, means, squares, repeats - 1, 1 / repeats], axis=1)
    sums = parts.groupby(question_groups(pd.concat(arms))).sum().to_numpy(float)
    rounded = (paired / (paired.abs().max() or 1)).round(9)
    return sums, int((rounded != rounded.mode().iloc[0]).groupby("id").any().sum())


def _linear(rows: pd.DataFrame, is_ratio: bool) -> "pd.Series[float]":
    """Values whose mean varies as the metric does: for a ratio of sums, by the delta method."""
    if not is_ratio:
        return rows["numerator"]
    top, bottom = rows[["numerator", "denominator"]].groupby("id").mean().mean()
    return (rows["numerator"] - rows["denominator"] * float(top / bottom)) / float(bottom)


def _components(sums: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Both variances under each row of weights on the groups. What a group shares is `between`."""
    sizes, totals = sums[:, 0], sums[:, 1]
    n, total, squares, df, inverse = (weights @ sums).T
    residuals = totals - np.outer(total / n, sizes)
    of_means = (weights * residuals**2).sum(axis=1) / n * len(sums) / (len(sums) - 1)
    within = squares / np.maximum(df, 1)
    return np.maximum(of_means - within * inverse / n, 0), within


def _doubts(n_groups: int, varying: int, split: bool, assumed: float | None) -> list[str]:
    doubts = []
    if n_groups < MIN_QUESTIONS or varying < MIN_VARYING:
        doubts.append(
            f"The pilot is too small to rely on: it has {n_groups} independent questions, of which"
            f" {varying} vary (it needs {MIN_QUESTIONS} and {MIN_VARYING})."
        )
    if not split:
        doubts.append("The pilot has one repeat, so it cannot say what more repeats would save.")
    if assumed is not None:
        doubts.append(
            "The pilot has one arm. The other is assumed to vary as much, with a correlation of"
            f" {assumed:g} between their true scores; a pilot of two arms needs no assumption."
        )
    return doubts
