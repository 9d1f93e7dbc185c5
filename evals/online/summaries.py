"""One metric in one arm. Its error comes from users, since a user's tasks are alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evals.stats.cells import Codes, Floats


@dataclass(frozen=True)
class Summary:
    users: int
    value: float = math.nan
    variance: float = math.nan
    """Of `value`, not of one user."""
    cautious_variance: float = math.nan
    """The same, allowing for a user so heavy that `value` is drawn towards their own."""


@dataclass(frozen=True)
class DailySummary:
    """All that was known at the end of a day."""

    day: str | None
    users: Mapping[str, int]
    metrics: Mapping[str, tuple[Summary, Summary]]
    """The control's, then the treatment's."""


@dataclass(frozen=True)
class ExperimentData:
    control: str
    treatment: str
    looks: list[DailySummary]
    alerts: list[str]
    notes: list[str]


def mean(values: Floats) -> Summary:
    if (users := len(values)) < 2:
        return Summary(users, float(values[0]) if users else math.nan)
    variance = float(values.var(ddof=1)) / users
    return Summary(users, float(values.mean()), variance, variance)


def ratio(tops: Floats, bottoms: Floats) -> Summary:
    """A ratio of sums over users, with the delta method's variance or the jackknife's, if larger.

    The delta method alone is too sure of a small arm in which a few users have most tasks.
    """
    users, total = int(np.count_nonzero((tops != 0) | (bottoms != 0))), float(bottoms.sum())
    value = float(tops.sum()) / total if total else math.nan
    if np.count_nonzero(bottoms) < 2:
        return Summary(users, value)
    residuals = tops - value * bottoms
    variance = float(np.square(residuals / total).sum()) * users / (users - 1)
    jackknife = float(np.square(residuals / (total - bottoms)).sum())
    return Summary(users, value, max(variance, jackknife), max(variance, jackknife))


def quantile(ordered: Floats, user: Codes, share: float) -> Summary:
    """Woodruff's method: an interval for the share of tasks below, read off the sorted values."""
    if not len(ordered):
        return Summary(0)

    def at(level: float) -> float:
        return float(ordered[min(max(math.ceil(level * len(ordered)) - 1, 0), len(ordered) - 1)])

    def variance(of_share: float, z: float) -> float:
        reach = z * math.sqrt(of_share)
        return ((at(share + reach) - at(share - reach)) / (2 * z)) ** 2

    value, tasks = at(share), np.bincount(user).astype(np.float64)
    # With ties the share jumps at the value, and either side of the jump may be the uncertain one.
    sides = [ratio(_count(user, below), tasks) for below in (ordered < value, ordered <= value)]
    if (users := sides[0].users) < 2:
        return Summary(users, value)
    plain = variance(max(side.variance for side in sides), 1.96)
    far = variance(max(side.cautious_variance for side in sides), 3.5)
    return Summary(users, value, plain, max(plain, far))


def _count(user: Codes, chosen: NDArray[np.bool_]) -> Floats:
    return np.bincount(user, weights=chosen).astype(np.float64)
