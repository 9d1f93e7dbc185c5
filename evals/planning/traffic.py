"""From what one report takes to a day's bill and the load at its peak."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from evals.planning.model import ReportUsage
from evals.planning.workload import Shape
from evals.stats import arm_mean
from research_system.errors import InputError

_DAY = 86_400


@dataclass(frozen=True, kw_only=True)
class Traffic:
    """What production is like, where that is not as in the pilot."""

    reports_per_day: int = 20_000
    peak: float = 5.0
    """The busiest rate over the day's mean."""
    multi_share: float | None = None
    """Of the questions, the share for which triage chooses multi."""
    cache_hits: float | None = None
    """Of the input that a loop sends again, the share that is billed as cached."""
    call_seconds: float | None = None
    """What a call takes besides writing: the wait for its first token, and its tools."""
    tokens_per_second: float | None = None

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            least = 1 if name in ("reports_per_day", "peak", "tokens_per_second") else 0
            most = 1 if name in ("multi_share", "cache_hits") else 10**9
            if value is not None and not least <= value <= most:
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} is {value!r}; it must be from {least} to {most:,}.")
        if (self.call_seconds is None) != (self.tokens_per_second is None):
            raise InputError("Give both --call-seconds and --tokens-per-second, or neither.")


def project(
    tasks: Sequence[Shape], uses: Sequence[ReportUsage], traffic: Traffic
) -> dict[str, float | None]:
    """Means a report, totals a day, and the peak's load by Little's law. Unknown is None."""
    table = pd.DataFrame(map(asdict, uses)).astype(float)
    to_multi = np.array([task.to_multi for task in tasks])
    share = float(to_multi.mean()) if traffic.multi_share is None else traffic.multi_share
    weights = np.zeros(len(tasks))
    for route, part, own in (("multi", share, to_multi), ("single", 1 - share, ~to_multi)):
        if part and not own.any():
            raise InputError(
                f"Triage chose {route} for no pilot question; leave out --multi-share."
            )
        weights[own] = part / max(own.sum(), 1)
    mean = {str(name): float(weights @ table[name]) for name in table}

    # The interval is for the pilot's choice of questions. A share that was given is not in doubt.
    usd = table["usd"]
    if traffic.multi_share is not None:
        usd = mean["usd"] + len(tasks) * weights * (usd - usd.groupby(to_multi).transform("mean"))
    rows = {"question_id": [t.question_id for t in tasks], "group": [t.group for t in tasks]}
    spread = arm_mean(pd.DataFrame(rows | {"repeat": range(len(tasks)), "usd": usd}), "usd")

    def p95(column: str) -> float:
        return float(np.quantile(table[column], 0.95, weights=weights, method="inverted_cdf"))

    rate = traffic.reports_per_day / _DAY * traffic.peak
    figures = {
        "multi_share": share,
        **{name: value for name, value in mean.items() if name != "loop_seconds"},
        "usd_p95": p95("usd"),
        "seconds_p95": p95("seconds"),
        "usd_per_day": mean["usd"] * traffic.reports_per_day,
        "usd_per_day_low": max(spread.low, 0) * traffic.reports_per_day,
        "usd_per_day_high": spread.high * traffic.reports_per_day,
        "peak_calls_per_minute": 60 * rate * mean["calls"],
        "peak_tokens_per_minute": 60 * rate * (mean["input_tokens"] + mean["output_tokens"]),
        "peak_tasks": rate * mean["seconds"],
        "peak_loops": rate * mean["loop_seconds"],
    }
    if spread.doubts:
        figures |= {"usd_per_day_low": math.nan, "usd_per_day_high": math.nan}
    return {name: value if math.isfinite(value) else None for name, value in figures.items()}
