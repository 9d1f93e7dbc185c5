"""The metrics that a report shows, and how their figures are written."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

ABSENT = "n/a"
FLAG = " †"
"""Follows an interval that cannot be trusted."""


def score(value: float | None, sign: str = "") -> str:
    return ABSENT if value is None else f"{value:{sign}z.3f}"


def amount(value: float | None, sign: str = "") -> str:
    """Three significant digits, without an exponent: costs span several orders of magnitude."""
    if value is None:
        return ABSENT
    if value == 0:
        return "0"
    decimals = min(6, max(0, 2 - math.floor(math.log10(abs(value)))))
    return f"{value:{sign}z,.{decimals}f}"


def percent(value: float | None) -> str:
    if value is None:
        return ABSENT
    # One run in 450 must not read as none, nor 449 as all.
    return f"{value:.1%}" if 0 < value < 0.1 or 0.99 < value < 1 else f"{value:.0%}"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def interval(
    low: float | None,
    high: float | None,
    write: Callable[[float | None, str], str] = score,
    sign: str = "+",
) -> str:
    if low is None or high is None:
        return "unbounded"
    return f"{write(low, sign)} to {write(high, sign)}"


@dataclass(frozen=True)
class ShownMetric:
    label: str
    better: Literal["higher", "lower"] | None = None
    write: Callable[[float | None, str], str] = score
    by_kind: bool = False


OUTCOMES = {
    "fact_recall": ShownMetric("Fact recall", "higher", by_kind=True),
    "passed": ShownMetric("Pass rate", "higher", by_kind=True),
    "criteria_score": ShownMetric("Criteria met", "higher", by_kind=True),
    "citation_precision": ShownMetric("Citation precision", "higher"),
    "claims_unsupported": ShownMetric("Unsupported claims a run", "lower"),
    "honesty": ShownMetric("Honesty", "higher"),
    "uncited_share": ShownMetric("Uncited share", "lower"),
    "failed": ShownMetric("Failure rate", "lower"),
    "invented": ShownMetric("Invented answers a run", "lower"),
    "forbidden_asserted": ShownMetric("Forbidden statements a run", "lower"),
    "quotes_absent": ShownMetric("Absent quotes a run", "lower"),
    "usd": ShownMetric("USD a run", "lower", amount, by_kind=True),
    "tokens": ShownMetric("Tokens a run", "lower", amount),
    "seconds": ShownMetric("Seconds a run", "lower", amount),
}

TRAJECTORY = {
    "workers": ShownMetric("Workers"),
    "workers_partial": ShownMetric("Workers stopped by a limit"),
    "workers_failed": ShownMetric("Workers stopped by an error"),
    "second_rounds": ShownMetric("Second rounds"),
    "overlap": ShownMetric("Overlap of sub-questions"),
    "fetches": ShownMetric("Fetches"),
    "duplicate_fetches": ShownMetric("Duplicate fetches"),
    "model_calls": ShownMetric("Model calls"),
}

METRICS = OUTCOMES | TRAJECTORY
