"""Release mode: citation precision and fact recall as people labelled them."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
from pydantic import BaseModel
from scipy.special import ndtri

from evals.gate.decision import Check, Decision
from evals.gate.policy import Policy, Rule
from evals.gate.rule import CheckOutcome
from evals.labels.figures import corrected, labelled_run
from evals.labels.tasks import COVERAGE, LabelTask

LABELS = 100

_LEAST_OF_EACH = 10
_POWER = ndtri(0.8)
_HALF_WIDTH = ndtri(0.975)
_ONE_SIDED = ndtri(0.95)


class LabelledScore(BaseModel):
    """A run's corrected precision or recall, with its 95% interval."""

    labels: int
    estimate: float
    low: float
    high: float
    doubts: list[str] = []
    complete: bool = False
    """Whether the run has nothing left to label."""
    scale: float | None = None
    """The judge's sensitivity + specificity - 1 on these labels, if they have enough of each."""

    @property
    def enough(self) -> bool:
        return self.labels >= LABELS or self.complete


def read_labelled(folder: Path, task: LabelTask) -> LabelledScore | None:
    """From labels by people. The store refuses those that were drawn from any other run."""
    arm = labelled_run(folder, task)
    if arm is None or arm.kind != "person":
        return None
    counts = {"labels": arm.labels, "complete": arm.complete, "scale": _scale(arm.table)}
    return LabelledScore.model_validate(corrected(arm).to_dict() | counts)


def _scale(table: pd.DataFrame) -> float | None:
    rows = table.dropna(subset=["label", "supported"]).drop_duplicates("claim")
    yes, no = rows["label"], 1 - rows["label"]
    if min(yes.sum(), no.sum()) < _LEAST_OF_EACH:
        return None
    accepted = [float((rows["supported"] * own).sum() / own.sum()) for own in (yes, no)]
    return max(accepted[0] - accepted[1], 0.0)


def with_labels(
    decision: Decision,
    policy: Policy,
    task: LabelTask,
    old: LabelledScore | None,
    new: LabelledScore | None,
    folder: Path,
    alpha: float,
) -> Decision:
    """Add the policy's lines on the task's metric, on corrected figures and with unscaled margins.

    `folder` is the candidate's, and `alpha` the share of false alarms that this task may use.
    """
    lacking = list(_lacking(task, new, folder))
    if lacking or new is None:
        return replace(decision, lacking=(*decision.lacking, *lacking))
    if old and (old.doubts or not old.enough):
        old = None
    # Where the baseline has no labels, the judge's figure stands in.
    own = (c.baseline for c in decision.checks if c.metric == task.metric and not c.slice)
    if old is None and (judged := next(own, None)) is not None:
        old = LabelledScore(labels=0, estimate=judged, low=judged, high=judged)
    checks = []
    for rule in (rule for rule in policy.rules() if rule.name == task.metric and not rule.kind):
        if rule.role == "floor":
            checks.append(_floor(task, rule, new))
        elif old:
            checks.append(_against(task, rule, old, new, alpha))
    doubts = [f"{c.name} {c.reason}" for c in checks if c.outcome == "inconclusive"]
    notes = [
        f"Corrected by {side.labels} labels, the {name}'s {task.title} is"
        f" {side.estimate:.3f} (95% interval {side.low:.3f} to {side.high:.3f})."
        for name, side in (("baseline", old), ("candidate", new))
        if side and side.labels
    ]
    if old and old.labels and (error := _errors(old, new)[0]):
        notes.append(
            f"These labels would block a loss of {error * (ndtri(1 - alpha) + _POWER):.2f} in"
            f" {task.title} 4 times in 5. They will often miss a smaller one."
        )
    return replace(
        decision,
        verdict="block" if any(c.outcome == "block" for c in checks) else decision.verdict,
        checks=(*decision.checks, *checks),
        lacking=(*decision.lacking, *doubts),
        notes=(*decision.notes, *notes),
    )


def _lacking(task: LabelTask, labelled: LabelledScore | None, folder: Path) -> Iterator[str]:
    if labelled is None or not labelled.enough:
        release = "Once facts have labels, a release" if task is COVERAGE else "A release"
        command = shlex.join(["research", "label", str(folder), *task.flags])
        yield (
            f"{release} needs {LABELS} of the candidate's {task.noun}s labelled by people, and it"
            f" has {labelled.labels if labelled else 0}. Run `{command}`."
        )
    else:
        yield from (f"The corrected {task.short} cannot be trusted: {d}." for d in labelled.doubts)


def _floor(task: LabelTask, rule: Rule, new: LabelledScore) -> Check:
    broken = new.estimate < rule.margin.size
    state = f"{'breaks' if broken else 'keeps'} its floor of {rule.margin.size:g}"
    return Check(
        metric=f"corrected_{task.short}",
        role="floor",
        outcome="block" if broken else "pass",
        reason=f"is {new.estimate:.3g}, which {state}.",
        candidate=new.estimate,
        margin=rule.margin.size,
    )


def _errors(old: LabelledScore, new: LabelledScore) -> tuple[float, float]:
    """The loss's standard error downwards and upwards. The two draws of labels are independent."""
    below = math.hypot(old.estimate - old.low, new.high - new.estimate)
    above = math.hypot(old.high - old.estimate, new.estimate - new.low)
    return below / _HALF_WIDTH, above / _HALF_WIDTH


def _against(
    task: LabelTask, rule: Rule, old: LabelledScore, new: LabelledScore, alpha: float
) -> Check:
    loss, margin = old.estimate - new.estimate, rule.margin.size
    below, above = _errors(old, new)
    real = loss > margin and loss > below * ndtri(1 - alpha)
    likely = loss > margin and loss > below * _ONE_SIDED
    bound = min(float(loss + above * _ONE_SIDED), max(old.estimate, margin))
    # To prove a margin of 0.05 takes thousands of labels, so on recall they only guard.
    role = "guard" if task is COVERAGE else rule.role
    moved = f"is {'worse' if loss > 0 else 'better'} by {abs(loss):.3g}"
    outcome: CheckOutcome = "inconclusive"
    if real and old.labels:
        outcome, reason = "block", f"{moved}, past its margin of {margin:g}, and not by chance."
    elif not old.labels and (real or (likely and rule.role == "primary")):
        reason = (
            f"{moved} than the judge found the baseline, past its margin of {margin:g}. That is a"
            " loss or a lenient judge; label the baseline to tell which."
        )
    elif (role == "primary" and bound > margin) or (rule.role == "primary" and likely):
        reason = f"{moved}, but the true loss may be {bound:.3g}; label more {task.noun}s."
    elif not old.labels:
        # A harsh judge puts the baseline too low, and would hide a loss.
        reason = f"was not judged: the baseline needs {LABELS} {task.noun}s labelled by people."
        outcome = "not_judged"
    else:
        outcome = "not_shown_worse" if loss > 0 and bound > margin else "pass"
        reason = f"{moved}, on {new.labels} labels."
    found = Check(
        metric=f"corrected_{task.short}",
        role=role,
        outcome=outcome,
        reason=reason,
        candidate=new.estimate,
        margin=margin,
    )
    if outcome == "not_judged":
        return found
    return replace(found, baseline=old.estimate, estimate=-loss, bound=-bound)
