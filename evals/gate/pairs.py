"""Two score tables as arrays, paired by question."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evals.gate.metrics import P95
from evals.gate.policy import Rule
from evals.stats.cells import Cells, Codes, Floats
from evals.stats.tables import by_question, question_groups

UNJUDGED = {
    "coverage": ("facts_unjudged", "facts"),
    "support": ("claims_unjudged", "claims_cited"),
}
TINY = 1e-9
"""Figures that are closer than this differ by rounding alone."""


@dataclass(frozen=True)
class ArmScores:
    question: Codes
    """The question of each row."""
    columns: Mapping[str, Floats]

    def has_parts(self, rule: Rule) -> bool:
        parts = rule.metric.parts
        return bool(parts) and all(
            part in self.columns and not np.isnan(self.columns[part]).all() for part in parts
        )

    def rows(self, rule: Rule, ratio: bool) -> tuple[Floats, Floats]:
        """Each row's numerator and denominator. Both are NaN where it has no value."""
        blank = np.full(len(self.question), np.nan)
        if ratio:
            top, *parts = (self.columns.get(part, blank) for part in rule.metric.parts)
            bottom = sum(parts) - np.nan_to_num(self.columns.get(rule.metric.less or "", 0.0))
            top = np.where(bottom == 0, 0.0, top)
        else:
            top, bottom = self.columns.get(column_of(rule), blank), np.ones(len(blank))
        absent = np.isnan(top + bottom)
        return np.where(absent, np.nan, top), np.where(absent, np.nan, bottom)


@dataclass(frozen=True)
class PairedScores:
    ids: list[str]
    groups: Codes
    kinds: NDArray[np.object_]
    sides: tuple[ArmScores, ArmScores]
    """The baseline, then the candidate."""

    def is_ratio(self, rule: Rule) -> bool:
        """A table that has the metric without its counts makes it a plain mean in both."""
        return bool(rule.metric.parts) and all(
            side.has_parts(rule) or np.isnan(side.rows(rule, ratio=False)[0]).all()
            for side in self.sides
        )

    def means(self, rows: Iterable[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """Numerators and denominators over repeats: a row per question, a column per side."""
        means = np.full((2, len(self.ids), 2), np.nan)
        for at, (side, parts) in enumerate(zip(self.sides, rows, strict=True)):
            has = ~np.isnan(parts[0])
            repeats = np.bincount(side.question[has], minlength=len(self.ids))
            for into, part in zip(means, parts, strict=True):
                total = np.bincount(side.question[has], part[has], len(self.ids))
                np.divide(total, repeats, out=into[:, at], where=repeats > 0)
        return means[0], means[1]


def column_of(rule: Rule) -> str:
    return "seconds" if rule.name == P95 else rule.name


def pair_tables(
    baseline: pd.DataFrame, candidate: pd.DataFrame, rules: Iterable[Rule]
) -> PairedScores:
    """Raises `StatsError`, with the row, for a table that cannot be used."""
    tables = {
        "baseline": Cells.of("baseline", baseline),
        "candidate": Cells.of("candidate", candidate),
    }
    # For its checks of ids, repeats and groups.
    by_question({name: cells.table.assign(_row=1) for name, cells in tables.items()}, "_row")
    labels = [
        pd.DataFrame(
            {"id": cells.labels("question_id")}
            | {name: cells.labels(name, optional=True) for name in ("group", "kind")}
        )
        for cells in tables.values()
    ]
    both = pd.concat(labels)
    groups = question_groups(both)
    kinds = both[both["kind"] != ""].drop_duplicates("id").set_index("id")["kind"]
    rules = list(rules)
    old, new = (
        _side(cells, groups.index.get_indexer(pd.Index(rows["id"])), rules)
        for cells, rows in zip(tables.values(), labels, strict=True)
    )
    return PairedScores(
        list(groups.index),
        pd.factorize(groups)[0],
        kinds.reindex(groups.index, fill_value="").str.lower().to_numpy(object),
        (old, new),
    )


def _side(cells: Cells, question: Codes, rules: list[Rule]) -> ArmScores:
    wanted = {"quotes", "quotes_absent", "usd", "cap_usd", "criteria", "scorers_unjudged"}.union(
        *UNJUDGED.values()
    )
    for rule in rules:
        wanted |= {
            column_of(rule),
            *rule.metric.parts,
            *filter(None, [rule.metric.less, rule.metric.most]),
        }
    # A table that was read from a file has its names in lower case.
    found = {name: name if name in cells.table else name.lower() for name in sorted(wanted)}
    columns = {name: cells.numbers(own) for name, own in found.items() if own in cells.table}
    if {"quotes", "quotes_absent"} <= columns.keys():
        columns["quotes_found"] = columns["quotes"] - columns["quotes_absent"]
    if {"usd", "cap_usd"} <= columns.keys():
        over = columns["usd"] - columns["cap_usd"]
        columns["within_cap"] = np.where(np.isnan(over), np.nan, over <= TINY)
    side = ArmScores(question, columns)
    for rule in rules:
        counted = bool(rule.metric.parts) and set(rule.metric.parts) <= columns.keys()
        if rule.role == "primary" and not counted and rule.name not in columns:
            cells.numbers(rule.name)
        if rule.metric.range:
            least, most = rule.metric.range
            for ratio in {False, counted}:
                top, bottom = side.rows(rule, ratio)
                outside = (top < least * bottom - TINY) | (top > most * bottom + TINY)
                cells.refuse(outside, f"{rule.name} is outside {least:g} to {most:g}")
    return side
