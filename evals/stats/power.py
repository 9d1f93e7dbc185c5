"""What a comparison can detect, and how many questions it needs. All tests are two-sided."""

import math

import numpy as np
from scipy import special

from evals.stats.errors import StatsError


def detectable_effect(
    sd: float, questions: int, *, alpha: float = 0.05, power: float = 0.8
) -> float:
    """The smallest detectable mean difference; `sd` is that of the questions' differences."""
    check_positive(sd=sd, questions=questions)
    return sum(_quantiles(alpha, power)) * sd / math.sqrt(questions)


def questions_needed(sd: float, effect: float, *, alpha: float = 0.05, power: float = 0.8) -> int:
    """Questions needed to detect a mean difference of `effect`, by the normal approximation.

    >>> questions_needed(0.2, 0.05)
    126
    """
    check_positive(sd=sd, effect=abs(effect))
    return math.ceil((sum(_quantiles(alpha, power)) * sd / effect) ** 2)


def mcnemar_questions_needed(
    discordant: float, gap: float, *, alpha: float = 0.05, power: float = 0.8
) -> int:
    """Questions needed to detect a `gap` in pass rate, by the normal approximation.

    `discordant` is the share of questions that exactly one arm passes. The exact test is
    conservative and needs a few percent more; `mcnemar_power` gives its power.
    """
    _check_shares(discordant, gap)
    check_positive(gap=abs(gap))
    z_alpha, z_power = _quantiles(alpha, power)
    spread = z_alpha * math.sqrt(discordant) + z_power * math.sqrt(discordant - gap**2)
    return math.ceil((spread / gap) ** 2)


def mcnemar_power(discordant: float, gap: float, questions: int, *, alpha: float = 0.05) -> float:
    """The chance that the exact McNemar test rejects, summed over every possible outcome."""
    from scipy.stats import binom  # Slow to import, and only needed here.

    _check_shares(discordant, gap)
    check_positive(questions=questions)
    _check_chance(alpha=alpha)
    if questions != int(questions):
        raise StatsError(f"questions is {questions!r}; use a whole number.")
    totals = np.arange(int(questions) + 1)
    # The largest minority that still rejects; -1 where none does.
    quantile = binom.ppf(alpha / 2, totals, 0.5)
    critical = quantile - (binom.cdf(quantile, totals, 0.5) > alpha / 2)
    lean = (1 + gap / discordant) / 2
    rejects = binom.cdf(critical, totals, lean) + binom.cdf(critical, totals, 1 - lean)
    return min(1.0, float(binom.pmf(totals, int(questions), discordant) @ rejects))


def z(quantile: float) -> float:
    return float(special.ndtri(quantile))


def check_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise StatsError(f"{name} is {value!r}; it must be finite and above 0.")


def _check_chance(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < 1:
            raise StatsError(f"{name} is {value!r}; it must lie between 0 and 1.")


def _quantiles(alpha: float, power: float) -> tuple[float, float]:
    _check_chance(alpha=alpha, power=power)
    if power <= alpha:
        raise StatsError(f"power is {power!r}; it must be above alpha, {alpha!r}.")
    return z(1 - alpha / 2), z(power)


def _check_shares(discordant: float, gap: float) -> None:
    if not 0 < discordant <= 1:
        raise StatsError(f"discordant is {discordant!r}; it must be above 0 and at most 1.")
    if not abs(gap) <= discordant:
        raise StatsError(f"gap is {gap!r}; it cannot exceed the discordant share, {discordant!r}.")
