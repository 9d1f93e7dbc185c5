"""From a warehouse's count, mean and variance per arm to each arm's summaries."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evals.online.source import ColumnLayout, TaskSource, identifiers, load, numbers
from evals.online.summaries import DailySummary, ExperimentData, Summary
from evals.stats.cells import Floats
from evals.tables import Table, column_name
from research_system.errors import InputError

_NEEDS = ("metric", "users", "mean", "variance")
_RATIO = ("denominator_mean", "denominator_variance", "covariance")


def read_aggregates(
    source: TaskSource, layout: ColumnLayout, *, asked: Sequence[str], guarded: Sequence[str]
) -> ExperimentData:
    try:
        table = load(source, [*_NEEDS, *layout.columns], {*_RATIO, "assigned"})
        metric, names = identifiers(table, "metric", "every row needs its metric", any_case=True)
    except InputError as error:
        raise InputError(f"{error} (With no --unit, it is read as per-arm aggregates.)") from None
    arm, arms, pair = layout.arms(table)
    day, days = layout.days(table)
    table.refuse(
        pd.DataFrame({"day": day, "metric": metric, "arm": arm}).duplicated().to_numpy(),
        "metric",
        "an earlier row has it for the same arm, so keep one, or name the date's column as --day",
    )
    users = _counts(table, "users")
    assigned = _counts(table, "assigned") if "assigned" in table else users
    table.refuse(assigned < users, "users", "it cannot be more than assigned")
    value, variance = _moments(table, users)

    keys = [column_name(name) for name in names]
    for name in (*asked, *guarded):
        if column_name(name) not in keys:
            raise InputError(f"{table.name}: no row has the metric {name}, only {names!s:.200}.")
    chosen = {name: keys.index(column_name(name)) for name in (*(asked or names), *guarded)}
    summaries = {
        (day[at], metric[at], arm[at]): Summary(int(users[at]), float(value[at]), own, own)
        for at, own in enumerate(variance.tolist())
    }
    sizes = np.zeros((len(days), len(arms)))
    np.maximum.at(sizes, (day, arm), assigned)
    so_far = np.maximum.accumulate(sizes)
    for name, code in chosen.items():
        for side in pair:
            if (len(days) - 1, code, side) not in summaries:
                when = f" on {days[-1]}" if days[-1] else ""
                raise InputError(
                    f"{table.name}: {arms[side]} has no row for {name!r:.60}{when}; add it."
                )
    looks = []
    for at, label in enumerate(days):
        metrics = {
            name: (
                summaries.get((at, code, pair[0]), Summary(0)),
                summaries.get((at, code, pair[1]), Summary(0)),
            )
            for name, code in chosen.items()
        }
        # A day that lacks an arm's rows says nothing of that arm's size.
        if sizes[at].all() or at == len(days) - 1:
            looks.append(
                DailySummary(label, dict(zip(arms, map(int, so_far[at]), strict=True)), metrics)
            )
    table.refuse(
        (sizes < so_far)[day, arm],
        "assigned" if "assigned" in table else "users",
        "an earlier day has more, so give totals since the start, not each day's own",
    )
    notes = []
    if "assigned" not in table:
        notes.append("With no assigned column, an arm's size is its largest count of users.")
    return ExperimentData(arms[pair[0]], arms[pair[1]], looks, [], notes)


def _counts(table: Table, column: str) -> Floats:
    counts = numbers(table, column)
    table.refuse(~(counts >= 1) | (counts % 1 != 0), column, "give a whole number above 0")
    return counts


def _moments(table: Table, users: Floats) -> tuple[Floats, Floats]:
    """Each row's value, and the variance of that value."""
    mean, variance = numbers(table, "mean"), numbers(table, "variance")
    table.refuse(np.isnan(mean), "mean", "give the mean over users")
    table.refuse(variance < 0, "variance", "it cannot be negative")
    if any(column in table for column in _RATIO):
        bottom, spread, joint = (numbers(table, column) for column in _RATIO)
        is_ratio = ~np.isnan([bottom, spread, joint]).all(axis=0)
        table.refuse(is_ratio & ~(bottom > 0), _RATIO[0], "a ratio needs one above 0")
        table.refuse(is_ratio & ~(spread >= 0), _RATIO[1], "a ratio needs one of 0 or more")
        impossible = np.isnan(joint) | (joint**2 > 1.001 * variance * spread)
        table.refuse(is_ratio & impossible, _RATIO[2], "a ratio needs one that fits its variances")
        mean = np.where(is_ratio, mean / bottom, mean)
        delta = np.maximum(variance - 2 * mean * joint + mean**2 * spread, 0) / bottom**2
        variance = np.where(is_ratio, delta, variance)
    return mean, np.where(users > 1, variance / users, np.nan)
