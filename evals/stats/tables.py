"""From score tables to one checked row per question, with a count of all that was left out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evals.stats.cells import Cells, Floats
from evals.stats.errors import StatsError, UndefinedMetricError
from evals.stats.metrics import RATIOS, Ratio

_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")


@dataclass(frozen=True)
class LeftOut:
    """What the tables held that the result does not rest on."""

    baseline_only: int = 0
    """Questions that the candidate lacks, or has no value for."""
    candidate_only: int = 0
    no_value: int = 0
    """Questions with a value in no table."""
    missing_rows: int = 0
    """Rows with no value, of questions that were kept on their other repeats."""


@dataclass(frozen=True)
class Questions:
    """Means over repeats: a row per question, in order of id, and a column per arm."""

    numerators: Floats
    denominators: Floats
    """1 throughout, unless the metric is a ratio."""
    groups: NDArray[np.intp]
    left_out: LeftOut
    notes: tuple[str, ...]

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1


def by_fallback(cells: Cells) -> NDArray[np.bool_]:
    """The rows whose scores are partly a fallback's, and so not the model's that was on trial."""
    if "model_calls_fallback" not in cells.table:
        return np.zeros(len(cells.table), dtype=bool)
    return cells.numbers("model_calls_fallback") > 0


def by_question(arms: Mapping[str, pd.DataFrame], metric: str, binary: bool = False) -> Questions:
    """Average the repeats of one or two tables, and keep the questions that all of them score."""
    tables = [Cells.of(name, table) for name, table in arms.items()]
    ratio = None if binary else RATIOS.get(metric)
    notes = []
    if ratio and not all(has := [ratio.is_in(table) for table in arms.values()]):
        if any(has):
            notes.append(f"One table lacks the counts behind {metric}, so it is a plain mean.")
        if any(metric in table for table in arms.values()) or not all(
            part in table for table in arms.values() for part in ratio.denominator
        ):
            ratio = None
    rows = [checked_rows(cells, metric, ratio, binary) for cells in tables]
    groups = question_groups(pd.concat(rows))
    means = [_average(arm).reindex(groups.index) for arm in rows]
    numerators, denominators, repeats, missing = (
        np.column_stack([arm[column].to_numpy(float) for arm in means])
        for column in ("numerator", "denominator", "repeats", "missing")
    )

    # A report with no citations adds 0 to both sums of its arm, and its partner still counts.
    scored = denominators > 0
    kept = np.asarray((repeats > 0).all(axis=1) & scored.any(axis=1))
    for cells, arm_scored in zip(tables, scored.T, strict=True):
        if not arm_scored.any():
            raise UndefinedMetricError(f"{cells.name}: no question has a value for {metric}.")
    if not scored[kept].any(axis=0).all():
        raise UndefinedMetricError(
            f"No question has a value for {metric} in both tables; run both on one suite."
        )
    left_out = LeftOut(
        baseline_only=int((~kept & scored[:, 0]).sum()),
        candidate_only=int((~kept & scored[:, -1]).sum()),
        no_value=int((~scored.any(axis=1)).sum()),
        missing_rows=int(missing[kept].sum()),
    )
    notes += _notes(left_out, metric, repeats[kept])
    codes = pd.factorize(groups[kept])[0]
    return Questions(numerators[kept], denominators[kept], codes, left_out, tuple(notes))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def checked_rows(cells: Cells, metric: str, ratio: Ratio | None, binary: bool) -> pd.DataFrame:
    """The `id`, `repeat`, `group`, `numerator` and `denominator` of each row."""
    ids = cells.labels("question_id")
    cells.refuse(ids == "", "question_id is empty")
    if len(ids) > 1 and ids[-1] != ids[-2] and ids[-1].lower().rstrip(":") in _SUMMARY_ROWS:
        cells.refuse(ids == ids[-1], f"{ids[-1]!r} sums up the table and is no question; delete it")
    repeats, groups = (cells.labels(column, optional=True) for column in ("repeat", "group"))
    if ratio:
        numerator = cells.numbers(ratio.numerator)
        denominator = np.sum([cells.numbers(part) for part in ratio.denominator], axis=0)
        if ratio.less and ratio.less in cells.table:
            denominator -= np.nan_to_num(cells.numbers(ratio.less))
        numerator = np.where(np.isnan(numerator) & (denominator == 0), 0.0, numerator)
        impossible = (numerator < 0) | (numerator > denominator)
        cells.refuse(impossible, f"the counts put {metric} outside 0 to 1")
    else:
        numerator, denominator = cells.numbers(metric), np.ones(len(ids))
    absent = np.isnan(numerator) | np.isnan(denominator)
    if binary:
        cells.refuse(
            ~absent & (numerator != 0) & (numerator != 1),
            f"{metric} is neither 0 nor 1; use paired_difference for such a metric",
        )
    rows = pd.DataFrame(
        {
            "id": ids,
            "repeat": repeats,
            "group": groups,
            "numerator": np.where(absent, np.nan, numerator),
            "denominator": np.where(absent, np.nan, denominator),
        }
    )
    twice = rows.duplicated(["id", "repeat"]).to_numpy()
    cells.refuse(
        twice,
        f"question {ids[twice.argmax()]!r} is a duplicate of an earlier row; "
        "give each row of a question its own repeat",
    )
    # Sums of floats depend on their order, and the result must not.
    return rows.sort_values(["id", "repeat"])


def question_groups(rows: pd.DataFrame) -> "pd.Series[str]":
    """The group of every question. The prefixes keep a group apart from a question of its name."""
    named = rows.loc[rows["group"] != "", ["id", "group"]].drop_duplicates()
    if named["id"].duplicated().any():
        question = named.loc[named["id"].duplicated(), "id"].iloc[0]
        first, second = named.loc[named["id"] == question, "group"].iloc[:2]
        raise StatsError(
            f"Question {question!r} is in group {first!r} and in group {second!r}; "
            "give it the same group on every row of both tables."
        )
    known = dict(zip(named["id"].tolist(), named["group"].tolist(), strict=True))
    ids = sorted(set(rows["id"].tolist()))
    return pd.Series([f"group {known[i]}" if i in known else f"alone {i}" for i in ids], index=ids)


def _average(rows: pd.DataFrame) -> pd.DataFrame:
    questions = rows.groupby("id")
    repeats = questions["numerator"].count()
    means = questions[["numerator", "denominator"]].mean()
    return means.assign(repeats=repeats, missing=questions.size() - repeats)


def _notes(left_out: LeftOut, metric: str, repeats: Floats) -> list[str]:
    causes = [
        (left_out.baseline_only, "question", f"with {metric} in the baseline only"),
        (left_out.candidate_only, "question", f"with {metric} in the candidate only"),
        (left_out.no_value, "question", f"with no value for {metric}"),
        (left_out.missing_rows, "row", f"with {metric} missing, of questions with other repeats"),
    ]
    notes = [f"Left out: {count(n, noun)} {cause}." for n, noun, cause in causes if n]
    if fewer := int((repeats < repeats.max()).any(axis=1).sum()):
        notes.append(
            f"Repeats are unequal: {count(fewer, 'question')} with fewer than "
            f"{repeats.max():.0f} in a table. Repeats are averaged first, so they weigh no less."
        )
    return notes
