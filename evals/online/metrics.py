"""What a metric's name means for a table with a row per task."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Literal

from evals.tables import column_name
from research_system.config import ROLES

WORKERS = "workers_per_task"
STANDARD = (
    "rating",
    "citation_click_rate",
    "usd_per_task",
    *(f"usd_{role}_per_task" for role in ROLES),
    "seconds_p50",
    "seconds_p95",
    "multi_share",
    "partial_rate",
    "failure_rate",
    "cancel_rate",
    WORKERS,
)
FAILURES = ("failed", "failure", "crashed", "error", "errored", "timeout", "timed_out", "missing")
STATUSES = (
    *("done", "ok", "success", "succeeded", "complete", "completed"),
    *("partial", "insufficient_evidence", "cancelled", "canceled", "queued", "running"),
    *FAILURES,
)


@dataclass(frozen=True)
class OnlineMetric:
    kind: Literal["mean", "total", "ratio", "quantile"]
    column: str
    over: str | None = None
    """A ratio's denominator. None counts tasks."""
    labels: tuple[str, ...] = ()
    """Those to count, in a column of text."""
    share: float = 0.5

    @property
    def columns(self) -> list[str]:
        return [self.column, self.over] if self.over else [self.column]


_NAMED = {
    "citation_click_rate": OnlineMetric("ratio", "citation_clicks", over="citations"),
    "cancel_rate": OnlineMetric("ratio", "cancelled_by_user"),
    "multi_share": OnlineMetric("ratio", "route", labels=("multi",)),
    "partial_rate": OnlineMetric("ratio", "status", labels=("partial",)),
    "failure_rate": OnlineMetric("ratio", "status", labels=FAILURES),
}


def readings(name: str) -> Iterator[OnlineMetric]:
    """What the name may mean. A column of that very name comes first."""
    yield OnlineMetric("mean", key := column_name(name))
    if key in _NAMED:
        yield _NAMED[key]
    elif "/" in name:
        top, _, bottom = name.partition("/")
        yield OnlineMetric("ratio", column_name(top), over=column_name(bottom) or "/")
    elif found := re.fullmatch(r"(.+)_per_(task|user)", key):
        yield OnlineMetric("ratio" if found[2] == "task" else "total", found[1])
    elif found := re.fullmatch(r"(.+)_p([1-9]\d?)", key):
        yield OnlineMetric("quantile", found[1], share=int(found[2]) / 100)


def find(name: str, columns: Container[str]) -> OnlineMetric | None:
    return next((m for m in readings(name) if all(c in columns for c in m.columns)), None)
