"""The check against the last release, since losses that each pass can add up."""

from dataclasses import replace

import pandas as pd

from evals.gate.decision import Check, Decision
from evals.gate.measure import Measure
from evals.gate.pairs import pair_tables
from evals.gate.policy import Policy
from evals.gate.record import OpenedRun, open_run, releases_in
from evals.gate.rule import GUARD_ALPHA, CheckOutcome
from evals.runs.regrading import Yardstick, align
from research_system import InputError

SINCE = "since the last release"

_LIKELY = 0.05


def last_release(baseline: OpenedRun, today: Yardstick) -> pd.DataFrame | str | None:
    """Its scores, or why there are none. None where it is the baseline itself."""
    releases = releases_in(baseline.folder)
    if baseline.record.release or not releases:
        return None
    try:
        release = open_run(releases[-1])
        return align(release.folder, release.run, today).without_stale().run.scores
    except InputError as error:
        return f"The last release could not be checked. {str(error).rstrip('.')}."


def with_drift(
    decision: Decision,
    release: pd.DataFrame | str,
    scores: pd.DataFrame,
    policy: Policy,
    scales: dict[str, float],
) -> Decision:
    """Add a guard for each primary metric, with the same margin."""
    if isinstance(release, str):
        return replace(decision, notes=(*decision.notes, release))
    rules = [replace(rule, role="guard") for rule in policy.rules() if rule.role == "primary"]
    pair = pair_tables(release, scores, rules)
    measures = (Measure(pair, r, scales.get(r.metric.judge or "", 1.0), 0) for r in rules)
    checks = [_check(measure) for measure in measures if measure.paired]
    doubts = [f"{c.name} {c.reason}" for c in checks if c.outcome == "inconclusive"]
    return replace(
        decision,
        verdict="block" if any(c.outcome == "block" for c in checks) else decision.verdict,
        checks=(*decision.checks, *checks),
        lacking=(*decision.lacking, *doubts),
    )


def _check(measure: Measure) -> Check:
    p = float(measure.swaps[0]) if measure.past_margin else None
    outcome: CheckOutcome = "not_shown_worse" if measure.is_unproven else "pass"
    reason = f"is {'worse' if measure.loss > 0 else 'better'} by {abs(measure.loss):.3g}."
    if p is not None and p <= _LIKELY:
        outcome = "block" if p <= GUARD_ALPHA else "inconclusive"
        reason = (
            f"has lost {measure.loss:.3g} in all, past its margin of {measure.margin:.3g}"
            f" (p = {p:.2g}). If that is meant, accept a run with --accept --release."
        )
    return Check.of(measure, outcome, reason, p, slice=SINCE)
