"""Tests for one planned look, and tests that may be looked at every day."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from evals.online.summaries import Summary

MIN_USERS = 50
"""In each arm, before a confidence sequence's normal approximation is relied on."""
# Planned users over the mixture's prior users, at which a 95% sequence is narrowest.
_NARROWEST = 8.2
_SPLIT_PRIOR_USERS = 100
_ROUNDING = 1e-12


@dataclass(frozen=True)
class EffectInterval:
    """NaN where the data cannot give one."""

    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan


def welch(control: Summary, treatment: Summary) -> EffectInterval:
    variance = control.variance + treatment.variance
    if not _is_real(variance, control, treatment):
        return EffectInterval()
    freedom = 1 / sum((a.variance / variance) ** 2 / (a.users - 1) for a in (control, treatment))
    difference, error = treatment.value - control.value, math.sqrt(variance)
    reach = float(special.stdtrit(freedom, 0.975)) * error
    p_value = 2 * float(special.stdtr(freedom, -abs(difference) / error))
    return EffectInterval(difference - reach, difference + reach, p_value)


def sequence(
    control: Summary, treatment: Summary, *, alpha: float, planned_users: int
) -> EffectInterval:
    """Robbins's normal-mixture confidence sequence, with an estimated variance."""
    if min(control.users, treatment.users) < MIN_USERS:
        return EffectInterval()
    users, difference = control.users + treatment.users, treatment.value - control.value
    own = control.cautious_variance + treatment.cautious_variance
    # A small arm that has not yet met a rare value looks far too steady, so its variance may not
    # fall below that of both arms taken as one.
    within = sum(arm.cautious_variance * arm.users**2 for arm in (control, treatment))
    variance = max(own, within / (control.users * treatment.users) + difference**2 / users)
    if not _is_real(variance, control, treatment):
        return EffectInterval()
    growth = _NARROWEST * users / planned_users
    reach = math.sqrt(variance * (1 + 1 / growth) * math.log((1 + growth) / alpha**2))
    evidence = (difference**2 / variance * growth / (1 + growth) - math.log1p(growth)) / 2
    return EffectInterval(difference - reach, difference + reach, math.exp(-max(evidence, 0)))


def split_p_value(users: Sequence[int], shares: Sequence[float]) -> float:
    """Pearson's chi-squared test of the arms' sizes."""
    expected = sum(users) * np.array(shares)
    return float(special.chdtrc(len(users) - 1, (np.square(users - expected) / expected).sum()))


def sequential_split_p_value(users: Sequence[int], shares: Sequence[float]) -> float:
    """One over a Dirichlet mixture's likelihood ratio, which Ville's inequality bounds."""
    prior = _SPLIT_PRIOR_USERS * np.array(shares)
    mixture = (special.gammaln(prior + users) - special.gammaln(prior)).sum()
    mixture -= math.lgamma(_SPLIT_PRIOR_USERS + sum(users)) - math.lgamma(_SPLIT_PRIOR_USERS)
    return math.exp(-max(float(mixture - np.log(shares) @ users), 0))


def _is_real(variance: float, *arms: Summary) -> bool:
    """Means of a constant such as 0.1 differ in their last digit, and that is no evidence."""
    return variance > (_ROUNDING * max(abs(arm.value) for arm in arms)) ** 2
