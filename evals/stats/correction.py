"""Citation precision and fact recall, corrected for the judge's errors with random labels.

This is prediction-powered inference with the judge's weight tuned on the labels (PPI++). For a
judge that says yes or no, that comes to: sort all claims by what the judge said, and weigh each
sort by the share of its labelled claims that are supported. It cannot leave 0 to 1, and a useless
judge gives back the labels' own mean. For fact recall, a claim is a fact held against one report.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evals.stats import bootstrap
from evals.stats.bayesian import reweighted
from evals.stats.bootstrap import ALPHA, RESAMPLES
from evals.stats.cells import Cells, Floats
from evals.stats.display import StatsResult, figure
from evals.stats.errors import StatsError, UndefinedMetricError
from evals.stats.tables import LeftOut, count, question_groups

MIN_LABELS = 20
"""With fewer labelled claims in an arm an interval is flagged."""
UNSEEN = 0.5
"""The questions' worth of contrary labels that each bound allows for, in each sort of claim."""
LEAST_WEIGHT = 1.2
"""The fewest labels that such a question holds, so that no error in n allows a rate of 3 / n."""

CorrectedMetric = Literal["citation_precision", "fact_recall"]

_SUPPORTED, _UNSUPPORTED, _UNJUDGED, _NO_EVIDENCE = _SORTS = range(4)


@dataclass(frozen=True, repr=False, kw_only=True)
class Corrected(StatsResult):
    """One arm's precision or recall, or the candidate's minus the baseline's."""

    estimate: float
    low: float
    high: float
    doubts: tuple[str, ...]
    """Why the interval cannot be trusted. Each is also among the `warnings`."""

    def _table(self) -> tuple[str, dict[str, str]]:
        interval = f"{figure(self.low)} to {figure(self.high)}"
        rows = {"estimate": figure(self.estimate), "95% interval": interval}
        return f"{self.metric}, corrected by labels", rows


def corrected_precision(claims: pd.DataFrame, seed: int = 0) -> Corrected:
    """The share of cited claims that the labellers would call supported, had they read them all.

    `claims` has a row for each cited claim of each repeat, with `question_id`, the judge's
    `supported` (empty if unjudged) and `label` (empty unless the claim was drawn at random and
    labelled; a share where labellers differ). Optional: `group`; `claim`, equal for the copies
    of one claim; `no_evidence`, true for a claim that is unsupported by rule and needs no label.

    >>> claims = pd.DataFrame({"question_id": range(8), "supported": [1] * 4 + [0] * 4})
    >>> corrected_precision(claims.assign(label=[1, 0, None, None, 0, 0, None, None])).estimate
    0.25
    """
    return correct({"claims": claims}, "citation_precision", seed)


def corrected_recall(facts: pd.DataFrame, seed: int = 0) -> Corrected:
    """The fact recall that the labellers would give, had they held every fact against its report.

    `facts` is as for `corrected_precision`, with a row for each fact of each `repeat`. Every
    question weighs the same, however many facts it has. A crashed task needs a row or more with
    `no_evidence`. Where facts were drawn with unequal chances, give each labelled row's `chance`.

    >>> facts = pd.DataFrame({"question_id": list("abbb"), "supported": 1, "label": [0, 1, 1, 1]})
    >>> round(corrected_recall(facts).estimate, 3)
    0.5
    """
    return correct({"facts": facts}, "fact_recall", seed)


def corrected_difference(
    baseline: pd.DataFrame,
    candidate: pd.DataFrame,
    seed: int = 0,
    *,
    metric: CorrectedMetric = "citation_precision",
) -> Corrected:
    """Candidate minus baseline, paired by question. Each arm is corrected by its own labels."""
    return correct({"baseline": baseline, "candidate": candidate}, metric, seed)


def fact_weights(questions: ArrayLike, repeats: ArrayLike, weights: ArrayLike = 1.0) -> Floats:
    """Each fact's part in its question's recall, which is the mean over repeats of a share."""
    rows = pd.DataFrame({"question": np.asarray(questions), "repeat": np.asarray(repeats)})
    rows["weight"] = np.broadcast_to(np.asarray(weights, dtype=float), len(rows))
    facts = rows.groupby(["question", "repeat"])["weight"].transform("sum")
    tasks = rows.groupby("question")["repeat"].transform("nunique")
    return np.asarray(rows["weight"] / (facts * tasks), dtype=float)


def correct(
    tables: Mapping[str, pd.DataFrame], metric: CorrectedMetric, seed: int = 0
) -> Corrected:
    """The metric of one table or, given two, of the second minus the first. Keys are names."""
    if metric not in get_args(CorrectedMetric):
        known = " and ".join(get_args(CorrectedMetric))
        raise StatsError(f"metric is {metric!r}; labels correct {known}.")
    rng = bootstrap.generator(seed)
    cells = [Cells.of(name, table) for name, table in tables.items()]
    arms = [_rows(arm, metric) for arm in cells]
    groups = question_groups(pd.concat(arms).drop_duplicates(["id", "group"]))
    codes = pd.Series(pd.factorize(groups)[0], index=groups.index)
    n_groups = int(codes.max()) + 1
    # By group, arm and sort, and weighted: all claims, the labelled ones, and their labels.
    claims, labelled, yes = sums = np.stack([_sums(arm, codes) for arm in arms], axis=2)

    effective = bootstrap.effective_size(claims.sum(axis=2))
    doubts = bootstrap.too_few(len(codes), n_groups, effective)
    for arm, rows in zip(cells, arms, strict=True):
        doubts += _few_labels(arm.name, rows)

    signs = np.array([-1.0, 1.0][-len(arms) :])
    estimate = float(_estimate(claims.sum(axis=0), labelled.sum(axis=0), yes.sum(axis=0)) @ signs)
    low, high = float(signs.min().clip(max=0)), 1.0
    if n_groups > 1:
        lows, highs = _bounds(sums, rng)
        if len(arms) == 2:
            lows, highs = lows[:, 1] - highs[:, 0], highs[:, 1] - lows[:, 0]
        stretch = bootstrap.expansion(effective)
        below = stretch * max(0.0, estimate - float(np.quantile(lows, ALPHA / 2)))
        above = stretch * max(0.0, float(np.quantile(highs, 1 - ALPHA / 2)) - estimate)
        low, high = max(low, estimate - below), min(high, estimate + above)
    return Corrected(
        metric=metric,
        estimate=estimate,
        low=low,
        high=high,
        n_questions=len(codes),
        n_groups=n_groups,
        left_out=LeftOut(),
        doubts=doubts,
        warnings=bootstrap.as_warnings(doubts),
    )


def _rows(cells: Cells, metric: CorrectedMetric) -> pd.DataFrame:
    ids = cells.labels("question_id")
    cells.refuse(ids == "", "question_id is empty")
    supported, label = cells.numbers("supported"), cells.numbers("label")
    cells.refuse(~np.isnan(supported) & ~np.isin(supported, (0, 1)), "supported is neither 0 nor 1")
    cells.refuse((label < 0) | (label > 1), "label is outside 0 to 1")
    sort = np.select([supported == 1, supported == 0], [_SUPPORTED, _UNSUPPORTED], _UNJUDGED)
    if "no_evidence" in cells.table:
        sort[cells.numbers("no_evidence") == 1] = _NO_EVIDENCE
    chance = cells.numbers("chance") if "chance" in cells.table else np.ones(len(ids))
    labelled = ~np.isnan(label) & (sort != _NO_EVIDENCE)
    cells.refuse(labelled & ~((chance > 0) & (chance <= 1)), "chance must be above 0 and at most 1")
    weight = np.ones(len(ids))
    if metric == "fact_recall":
        weight = cells.numbers("weight") if "weight" in cells.table else weight
        cells.refuse(~(weight > 0), "weight must be above 0")
        weight = fact_weights(ids, cells.labels("repeat", optional=True), weight)
    # A label stands for the rows that were not drawn, too. `_bounds` needs their mean to be 1.
    stands_for = np.divide(weight, chance, out=np.zeros(len(ids)), where=labelled)
    if labelled.any():
        stands_for /= stands_for.max()
        stands_for /= stands_for[labelled].mean()
    return pd.DataFrame(
        {
            "id": ids,
            "group": cells.labels("group", optional=True),
            "claim": cells.labels("claim") if "claim" in cells.table else np.arange(len(ids)),
            "sort": sort,
            "label": np.where(labelled, label, np.nan),
            "weight": weight,
            "stands_for": stands_for,
        }
    )


def _few_labels(name: str, rows: pd.DataFrame) -> tuple[str, ...]:
    distinct = rows[rows["sort"] != _NO_EVIDENCE].groupby(["id", "claim"])["label"].count()
    labels = int((distinct > 0).sum())
    if len(distinct) and not labels:
        raise UndefinedMetricError(f"{name}: no claim has a label.")
    if labels < min(MIN_LABELS, len(distinct)):
        return (f"{name} has only {count(labels, 'label')} (it needs {MIN_LABELS})",)
    return ()


def _sums(rows: pd.DataFrame, codes: "pd.Series[int]") -> Floats:
    sums = np.zeros((3, int(codes.max()) + 1, len(_SORTS)))
    at = (rows["id"].map(codes).to_numpy(), rows["sort"].to_numpy())
    parts = rows["weight"], rows["stands_for"], rows["stands_for"] * rows["label"].fillna(0)
    for total, values in zip(sums, parts, strict=True):
        np.add.at(total, at, np.asarray(values, dtype=float))
    return sums


def _estimate(claims: Floats, labelled: Floats, yes: Floats) -> Floats:
    """Each arm's share. In a sort that has no label, the judge is taken at its word."""
    word = np.zeros_like(claims)
    word[:, _SUPPORTED] = 1
    word[:, _UNJUDGED] = yes.sum(axis=1) / labelled.sum(axis=1).clip(min=1)
    rates = np.divide(yes, labelled, out=word, where=labelled > 0)
    return np.asarray((claims * rates).sum(axis=1) / claims.sum(axis=1))


def _bounds(sums: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Draws of each arm's share for the lower bound, and for the upper.

    A Bayesian bootstrap of groups: its weights are never 0, so no draw loses a sort's few labels.
    """
    n_groups = sums.shape[1]
    flat = np.moveaxis(sums, 1, 0).reshape(n_groups, -1)
    totals = reweighted(flat, RESAMPLES, rng)
    claims, labelled, yes = np.moveaxis(totals.reshape(RESAMPLES, 3, -1, len(_SORTS)), 1, 0)

    # Fifty labels often hold none of a good judge's errors, and no resample can then show one.
    per_group = sums[1].sum(axis=0) / (sums[1] > 0).sum(axis=0).clip(min=1)
    unseen = per_group.clip(min=LEAST_WEIGHT) * rng.standard_gamma(UNSEEN, claims.shape).clip(
        min=1e-300
    )
    shares = claims / claims.sum(axis=2, keepdims=True)
    shares[:, :, _NO_EVIDENCE] = 0
    lows, highs = (
        (shares * (yes + more) / (labelled + unseen)).sum(axis=2) for more in (0, unseen)
    )
    return lows, highs
