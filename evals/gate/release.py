"""Release mode: citation precision as people labelled it."""

import math
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel
from scipy.special import ndtri

from evals.gate.decision import Check
from evals.gate.policy import Policy, Rule
from evals.gate.rule import LABELS_ALPHA, Outcome
from evals.labels.figures import METRIC, label_figures
from evals.labels.sample import load_runs, open_sample
from evals.labels.store import read_labels
from evals.runs import Run
from evals.runs.folder import compared

LABELS = 100

_HALF_WIDTH = ndtri(0.975)


class Labelled(BaseModel):
    """A run's corrected precision, with its 95% interval."""

    labels: int
    estimate: float
    low: float
    high: float
    doubts: list[str] = []


def read_labelled(folder: Path, run: Run) -> Labelled | None:
    """From labels by people. The store refuses those that were drawn from any other run."""
    parent, name = folder.resolve().parent, folder.resolve().name
    homes = {folder: str(run.manifest.arm)} | ({parent: name} if name in compared(parent) else {})
    found = []
    for home in (home for home in homes if (home / "labels" / "draw.json").is_file()):
        sample = open_sample(home, load_runs(home))
        figures = label_figures(sample, read_labels(sample))
        own = figures and figures["kind"] == "person" and figures["precision"][homes[home]]
        if own and own["corrected"]:
            found.append(Labelled.model_validate(own["corrected"] | {"labels": own["labels"]}))
    return max(found, key=lambda labelled: labelled.labels, default=None)


def lacking_labels(labelled: Labelled | None, folder: Path) -> Iterator[str]:
    if labelled is None or labelled.labels < LABELS:
        yield (
            f"A release needs {LABELS} of the candidate's claims labelled by people, and it has"
            f" {labelled.labels if labelled else 0}. Run `research label {folder}`."
        )
    else:
        yield from (f"The corrected precision cannot be trusted: {d}." for d in labelled.doubts)


def label_checks(
    policy: Policy, judged: float | None, old: Labelled | None, new: Labelled
) -> Iterator[Check]:
    """The policy's lines on citation precision, on corrected figures and with unscaled margins.

    `judged` is the baseline's precision by the judge, which stands in where it has no labels.
    """
    if old and (old.labels < LABELS or old.doubts):
        old = None
    for rule in (rule for rule in policy.rules() if rule.name == METRIC and not rule.kind):
        if rule.role == "floor":
            broken = new.estimate < rule.margin.size
            state = f"{'breaks' if broken else 'keeps'} its floor of {rule.margin.size:g}"
            reason = f"is {new.estimate:.3g}, which {state}."
            yield _check(rule, "block" if broken else "pass", reason, None, new)
        elif old:
            yield _against(rule, old, new)
        elif judged is not None:
            yield _against(rule, Labelled(labels=0, estimate=judged, low=judged, high=judged), new)


def _against(rule: Rule, old: Labelled, new: Labelled) -> Check:
    loss, margin = old.estimate - new.estimate, rule.margin.size
    # The two draws of labels are independent.
    below = math.hypot(old.estimate - old.low, new.high - new.estimate) / _HALF_WIDTH
    above = math.hypot(old.high - old.estimate, new.estimate - new.low) / _HALF_WIDTH
    real = loss > margin and loss > below * ndtri(1 - LABELS_ALPHA)
    bound = float(loss + above * ndtri(0.95))
    moved = f"is {'worse' if loss > 0 else 'better'} by {abs(loss):.3g}"
    outcome: Outcome = "inconclusive"
    if real and old.labels:
        outcome, reason = "block", f"{moved}, past its margin of {margin:g}, and not by chance."
    elif real:
        reason = (
            f"{moved} than the judge found the baseline, past its margin of {margin:g}. That is a"
            " loss or a lenient judge; label the baseline to tell which."
        )
    elif rule.role == "primary" and bound > margin:
        reason = f"{moved}, but the true loss may be {bound:.3g}; label more claims."
    else:
        outcome, reason = "pass", f"{moved}, on {new.labels} labels."
    return _check(rule, outcome, reason, old.estimate, new, -bound)


def _check(
    rule: Rule,
    outcome: Outcome,
    reason: str,
    old: float | None,
    new: Labelled,
    bound: float | None = None,
) -> Check:
    return Check(
        metric="corrected_precision",
        role=rule.role,
        outcome=outcome,
        reason=reason,
        baseline=old,
        candidate=new.estimate,
        estimate=None if old is None else new.estimate - old,
        bound=bound,
        margin=rule.margin.size,
    )
