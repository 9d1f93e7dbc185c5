"""From a row per task to each arm's summaries, day by day."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evals.online import summaries
from evals.online.metrics import STANDARD, STATUSES, WORKERS, OnlineMetric, find, readings
from evals.online.source import ColumnLayout, TaskSource, identifiers, load, numbers
from evals.online.summaries import DailySummary, ExperimentData, Summary
from evals.stats.cells import Codes, Floats
from evals.tables import Table, label_key
from research_system.errors import InputError

MAX_CROSSED = 0.01
"""The share of users that may be in several arms. Leaving out more would bias the result."""
_BLANKS = ("", "null", "\\n")


@dataclass(frozen=True)
class _Values:
    """One metric's rows in one arm."""

    metric: OnlineMetric
    user: Codes
    day: Codes
    top: Floats
    bottom: Floats

    def until(self, day: int) -> Summary:
        known = self.day <= day
        user, top = self.user[known], self.top[known]
        if self.metric.kind == "quantile":
            return summaries.quantile(top, user, self.metric.share)
        tops, bottoms = (np.bincount(user, v).astype(np.float64) for v in (top, self.bottom[known]))
        if self.metric.kind == "ratio":
            return summaries.ratio(tops, bottoms)
        seen = bottoms > 0
        return summaries.mean(tops[seen] / (bottoms[seen] if self.metric.kind == "mean" else 1))


def read_tasks(
    source: TaskSource,
    layout: ColumnLayout,
    *,
    unit: str,
    asked: Sequence[str],
    guarded: Sequence[str],
    max_usd: float | None,
) -> ExperimentData:
    wanted = [*(asked or STANDARD), *guarded, WORKERS]
    optional = {column for name in wanted for m in readings(name) for column in m.columns}
    table = load(source, [unit, *layout.columns], optional | {"usd", "cap_usd", "task_id"})
    metrics = _choose(table, wanted, needed=[*asked, *guarded])
    arm, arms, pair = layout.arms(table)
    user, _ = identifiers(table, unit, "every row needs its user")
    day, days = layout.days(table)
    if "task_id" in table:
        ids = pd.Series(table.text("task_id").astype(object))
        table.refuse((ids.duplicated() & (ids != "")).to_numpy(), "task_id", "keep one row a task")
    kept, notes = _in_one_arm(table, unit, user, arm)

    values = {}
    sides = [kept & (arm == at) for at in pair]
    for name, metric in metrics.items():
        top, bottom = _parts(table, metric)
        given = ~np.isnan(top + bottom)
        chosen = [np.flatnonzero(side & given) for side in sides]
        if metric.kind == "quantile":
            chosen = [rows[np.argsort(top[rows])] for rows in chosen]
        values[name] = [_Values(metric, user[at], day[at], top[at], bottom[at]) for at in chosen]
        if any(empty := [int((side & ~given).sum()) for side in sides]):
            counts = " and ".join(
                f"{count:,} of {side.sum():,} rows in {arms[at]}"
                for count, side, at in zip(empty, sides, pair, strict=True)
            )
            notes.append(f"{name} has no value in {counts}; they are left out of it.")

    first = pd.DataFrame({"arm": arm[kept], "day": day[kept]}).groupby(user[kept]).min()
    arrived = np.zeros((len(days), len(arms)), np.intp)
    np.add.at(arrived, (first["day"].to_numpy(), first["arm"].to_numpy()), 1)
    looks = [
        DailySummary(
            days[at],
            dict(zip(arms, users, strict=True)),
            {name: (own[0].until(at), own[1].until(at)) for name, own in values.items()},
        )
        for at, users in enumerate(arrived.cumsum(axis=0).tolist())
        if any(users)
    ]
    return ExperimentData(arms[pair[0]], arms[pair[1]], looks, _over_cap(table, max_usd), notes)


def _choose(table: Table, wanted: Sequence[str], needed: Sequence[str]) -> dict[str, OnlineMetric]:
    metrics = {name: metric for name in wanted if (metric := find(name, table.columns))}
    for name in needed:
        if name not in metrics:
            *_, meant = readings(name)
            lacks = next(column for column in meant.columns if column not in table)
            raise InputError(f'{table.name}: there is no column "{lacks}" for the metric {name}.')
    if not metrics:
        raise InputError(f"{table.name}: no standard metric has its columns; name one as --metric.")
    return metrics


def _in_one_arm(
    table: Table, unit: str, user: Codes, arm: Codes
) -> tuple[NDArray[np.bool_], list[str]]:
    first_arm = arm[np.unique(user, return_index=True)[1]]
    strays = arm != first_arm[user]
    crossed = np.unique(user[strays])
    count = f"{len(crossed):,} of {len(first_arm):,} users are in more than one arm"
    if len(crossed) > MAX_CROSSED * len(first_arm):
        cause = f"an earlier row has it in another arm. {count}; assign by user, not by task"
        table.refuse(strays, unit, cause)
    if not len(crossed):
        return ~strays, []
    return ~np.isin(user, crossed), [
        f"{count} and are left out; see row {table.rows[strays.argmax()]}."
    ]


def _parts(table: Table, metric: OnlineMetric) -> tuple[Floats, Floats]:
    """Each row's numerator and denominator."""
    if metric.labels:
        codes, labels = table.labels(metric.column, any_case=True)
        keys = [re.sub(r"[ -]", "_", label_key(label)) for label in labels]
        if metric.column == "status":
            unknown = np.array([key not in (*STATUSES, *_BLANKS) for key in keys])
            fix = "it could be a failure or a success; write done, partial, cancelled or failed"
            table.refuse(unknown[codes], "status", fix)
        found = [np.nan if key in _BLANKS else key in metric.labels for key in keys]
        top = np.array(found, np.float64)[codes]
    else:
        top = numbers(table, metric.column)
    if metric.over is None:
        return top, np.ones(len(top))
    bottom = numbers(table, metric.over)
    table.refuse(bottom < 0, metric.over, "a denominator cannot be negative")
    # A join leaves no clicks empty, and leaving those rows out would inflate the rate.
    fix = "has a value; write 0 if there were none, or empty both"
    table.refuse(np.isnan(top) & (bottom > 0), metric.column, f"{metric.over} {fix}")
    table.refuse(np.isnan(bottom) & (np.abs(top) > 0), metric.over, f"{metric.column} {fix}")
    return top, bottom


def _over_cap(table: Table, max_usd: float | None) -> list[str]:
    if max_usd is None and not ("usd" in table and "cap_usd" in table):
        return []
    usd = numbers(table, "usd")
    cap = np.full(len(table), np.nan if max_usd is None else max_usd)
    if "cap_usd" in table:
        own = numbers(table, "cap_usd")
        cap = np.where(np.isnan(own), cap, own)
    if not (over := usd > cap + 1e-9).any():
        return []
    worst = np.where(over, usd - cap, 0).argmax()
    return [
        f"Tasks over their cap: {over.sum():,}. The furthest over is row {table.rows[worst]},"
        f" at {usd[worst]:g} USD against {cap[worst]:g}."
    ]
