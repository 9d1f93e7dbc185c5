"""Agreement between a judge and labels, with intervals that resample claims."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evals.judges.cards import Agreement, Estimate, LabelResult, MeanError, SystemErrors
from evals.judges.judge import VETOED
from evals.labels.calibration.labels import LabelledPair, LabelledSet
from evals.stats.agreement import kappa
from evals.stats.bayesian import reweighted
from evals.stats.cells import Floats

_DRAWS = 4_000
_SMOOTHING = 0.02
MIN_SYSTEM_ITEMS = 10


@dataclass(frozen=True)
class JudgedPair:
    """A labelled item that was judged."""

    row: LabelledPair
    positive: bool
    accepted: bool
    score: float
    reason: str


def fit_threshold(outcomes: Sequence[JudgedPair]) -> float:
    """The hundredth with the best balanced accuracy, smoothed so that one lucky item cannot win.

    It stays above the scores of vetoed items: no set of labels may let a wrong number through.
    """
    scores = np.array([outcome.score for outcome in outcomes])
    positive = np.array([outcome.positive for outcome in outcomes])
    grid = np.arange(round(VETOED * 100) + 1, 100) / 100
    accepted = scores >= grid[:, None]
    accuracy = accepted[:, positive].mean(axis=1) - accepted[:, ~positive].mean(axis=1)
    kernel = np.exp(-(((grid[:, None] - grid) / _SMOOTHING) ** 2) / 2)
    smoothed = (kernel @ accuracy / kernel.sum(axis=1)).round(6)
    best = grid[smoothed == smoothed.max()]
    return float(best[len(best) // 2])


def measure(
    labels: LabelledSet, outcomes: Sequence[JudgedPair], threshold: float | None, unjudged: int
) -> Agreement:
    cells = [2 * outcome.positive + outcome.accepted for outcome in outcomes]
    true_no, false_yes, false_no, true_yes = _counts(outcomes, cells, 4)
    yes, no = true_yes + false_no, true_no + false_yes
    names = sorted({outcome.row.label for outcome in outcomes})
    return Agreement(
        task=labels.task,
        data_set=labels.name,
        labelled_by=labels.labelled_by,
        human=labels.human,
        n=len(outcomes),
        claims=len({outcome.row.claim for outcome in outcomes}),
        unjudged=unjudged,
        threshold=threshold,
        sensitivity=_interval(true_yes / yes),
        specificity=_interval(true_no / no),
        balanced_accuracy=_interval((true_yes / yes + true_no / no) / 2),
        kappa=_interval(kappa(true_yes, false_no, false_yes, true_no)),
        by_label={name: _result([o for o in outcomes if o.row.label == name]) for name in names},
        mean=mean_error(outcomes),
        systems=system_errors(outcomes),
    )


def mean_error(outcomes: Sequence[JudgedPair]) -> MeanError:
    cells = [2 * outcome.positive + outcome.accepted for outcome in outcomes]
    true_no, false_yes, false_no, true_yes = _counts(outcomes, cells, 4)
    n = true_no + false_yes + false_no + true_yes
    return MeanError(
        n=len(outcomes),
        labels=round(float((true_yes + false_no)[0] / n[0]), 4),
        judge=round(float((true_yes + false_yes)[0] / n[0]), 4),
        error=_interval((false_yes - false_no) / n),
    )


def system_errors(outcomes: Sequence[JudgedPair]) -> SystemErrors | None:
    """None unless two systems have enough items. A tie by the judge is not the labels' order."""
    written: dict[str, list[JudgedPair]] = {}
    for outcome in outcomes:
        if outcome.row.system:
            written.setdefault(outcome.row.system, []).append(outcome)
    enough = sorted(name for name, own in written.items() if len(own) >= MIN_SYSTEM_ITEMS)
    if len(enough) < 2:
        return None
    means = {name: mean_error(written[name]) for name in enough}
    sizes = [abs(mean.error.estimate) for mean in means.values()]
    ordered = [(a, b) for a, b in combinations(means.values(), 2) if a.labels != b.labels]
    return SystemErrors(
        by_system=means,
        left_out=len(written) - len(means),
        mean_absolute=round(sum(sizes) / len(sizes), 4),
        largest_absolute=max(sizes),
        pairs=len(ordered),
        pairs_in_order=sum((a.labels - b.labels) * (a.judge - b.judge) > 0 for a, b in ordered),
    )


def share(outcomes: Sequence[JudgedPair], hits: Sequence[bool]) -> Estimate:
    misses, found = _counts(outcomes, hits, 2)
    return _interval(found / (found + misses))


def _result(outcomes: Sequence[JudgedPair]) -> LabelResult:
    accepted = share(outcomes, [outcome.accepted for outcome in outcomes])
    return LabelResult(n=len(outcomes), positive=outcomes[0].positive, accepted=accepted)


def _counts(outcomes: Sequence[JudgedPair], cells: Sequence[int], size: int) -> list[Floats]:
    """For each cell, its count and then its counts in a Bayesian bootstrap over claims.

    Each cell gets half a claim more (Jeffreys' prior), or a judge that made no error on a few
    items would seem certain never to make one.
    """
    claims = {claim: n for n, claim in enumerate(dict.fromkeys(o.row.claim for o in outcomes))}
    table = np.zeros((len(claims), size))
    for outcome, cell in zip(outcomes, cells, strict=True):
        table[claims[outcome.row.claim], int(cell)] += 1
    rng = np.random.default_rng(0)
    draws = reweighted(table, _DRAWS, rng)
    draws += rng.gamma(0.5, table[table > 0].mean(), draws.shape)
    return list(np.vstack([table.sum(axis=0), draws]).T)


def _interval(values: Floats) -> Estimate:
    estimate, (low, high) = values[0], np.quantile(values[1:], [0.025, 0.975])
    return Estimate(
        estimate=round(float(estimate), 4),
        low=round(float(min(low, estimate)), 4),
        high=round(float(max(high, estimate)), 4),
    )
