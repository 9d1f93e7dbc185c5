"""Choosing triage's threshold on one half of the questions, and measuring it on the other."""

from dataclasses import dataclass

import pandas as pd

from evals.reporting.routing.summary import RIGHT_ROUTE, THRESHOLDS
from evals.runs.folder import Run
from evals.stats import Difference, Mean, arm_mean, paired_difference
from research_system.errors import InputError
from research_system.files import digest
from research_system.pipeline.triage import choose_route


@dataclass(frozen=True)
class Tuning:
    in_use: int
    chosen: int
    accuracy: pd.DataFrame
    """A row for each threshold, and a column for each half: `choosing` and `held out`."""
    to_multi: "pd.Series[float]"
    """For each threshold, the share of all the questions that it sends to multi."""
    held_out: Mean
    gain: Difference
    """The chosen threshold minus the one in use, on the held-out half."""


def tune_threshold(run: Run) -> Tuning:
    """Route a run's sub-questions again at each threshold. A group stays in one half.

    A failed triage is wrong at every threshold. A tie goes to the one nearest to that in use.
    """
    in_use = run.manifest.config["triage"]["min_subquestions"]
    steps = {(report.id, report.repeat): report.triage_steps for report in run.reports}
    rows = run.scores.loc[run.scores["kind"].isin(RIGHT_ROUTE)]
    rows = rows[["question_id", "repeat", "kind", "group"]]
    units = rows["group"].fillna(rows["question_id"])
    shuffled = sorted(set(units), key=digest)
    if len(shuffled) < 2:
        raise InputError('Tuning needs questions with a kind; mark them "broad" or "narrow".')
    rows = rows.assign(half=units.isin(shuffled[::2]).map({True: "choosing", False: "held out"}))
    outlines = [steps.get(key) for key in zip(rows["question_id"], rows["repeat"], strict=True)]
    tables = {}
    for threshold in sorted({*THRESHOLDS, in_use}):
        routes = [own and choose_route(own, min_subquestions=threshold) for own in outlines]
        right = [route == RIGHT_ROUTE[k] for route, k in zip(routes, rows["kind"], strict=True)]
        tables[threshold] = rows.assign(route_correct=right, multi=[r == "multi" for r in routes])
    every = pd.concat(tables, names=["threshold", None]).reset_index("threshold")
    accuracy = every.pivot_table("route_correct", "threshold", "half")
    best = accuracy["choosing"].round(10)
    chosen = min(map(int, best.index[best == best.max()]), key=lambda at: abs(at - in_use))
    old, new = (tables[at][rows["half"] == "held out"] for at in (in_use, chosen))
    return Tuning(
        in_use,
        chosen,
        accuracy,
        every.groupby("threshold")["multi"].mean(),
        arm_mean(new, "route_correct"),
        paired_difference(old, new, "route_correct"),
    )
