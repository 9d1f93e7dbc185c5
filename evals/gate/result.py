"""A verdict on two runs: the decision on their scores, held to all else that is known of them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evals.gate import evidence, release
from evals.gate.changes import Change, changes, require_comparable
from evals.gate.decision import Decision, weigh
from evals.gate.exercise import unexercised
from evals.gate.metrics import CLOCKED
from evals.gate.pairs import TINY
from evals.gate.policy import Policy
from evals.gate.record import Kept
from evals.runs.overview import origin
from research_system.config import EMBEDDED_MODEL

EXIT_CODES = {"pass": 0, "block": 1, "inconclusive": 3}


@dataclass(frozen=True)
class Result:
    decision: Decision
    policy: Policy
    baseline: Path
    candidate: Path
    changes: Sequence[Change]
    live_calls: int | None
    """None for a run that stopped before it had a score table."""
    identical: bool = False
    questions: dict[str, str] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        allowed = self.decision.verdict == "inconclusive" and self.policy.inconclusive == "pass"
        return 0 if allowed and not self.policy.release else EXIT_CODES[self.decision.verdict]

    def to_dict(self) -> dict[str, Any]:
        decision = self.decision
        return (
            {"format_version": 1}
            | decision.to_dict()
            | {
                "losses": [
                    asdict(loss) | {"question": self.questions.get(loss.question_id, "")}
                    for loss in decision.losses
                ],
                "changes": [asdict(change) for change in self.changes],
                "identical": self.identical,
                "release": self.policy.release,
                "model_calls": {"live": self.live_calls, "replayed": 0},
                "exit_code": self.exit_code,
                "baseline": str(self.baseline),
                "candidate": str(self.candidate),
            }
        )


def judge_runs(
    baseline: Kept,
    candidate: Kept,
    policy: Policy,
    *,
    same_machine: bool = False,
    lacking: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Result:
    """Raises `InputError` for runs that cannot be compared."""
    old, new = baseline.run, candidate.run
    require_comparable(old.manifest, new.manifest, policy)
    changed = changes(old.manifest, new.manifest)
    scales, scaled, no_card = evidence.judge_scales(new.manifest, policy)
    unusable = unclocked(baseline, candidate, same_machine)

    def weighed(tables: Sequence[pd.DataFrame]) -> Decision:
        return weigh(tables[0], tables[1], policy, scales=scales, unusable=unusable)

    decision = weighed([old.scores, new.scores])
    harmed, outages = evidence.outage("baseline", old, policy)
    own_harmed, own_outage = evidence.outage("candidate", new, policy)
    outages += own_outage
    # A call that a time limit ends is an error too, and under a tighter limit it is the change's.
    if not any(map(_tighter, changed)):
        harmed |= own_harmed
    if decision.verdict == "block" and harmed:
        whole = [
            run.scores[[task not in harmed for task in evidence.tasks_of(run.scores)]]
            for run in (old, new)
        ]
        if not (all(map(len, whole)) and weighed(whole).verdict == "block"):
            decision = _excused(decision, len(harmed))

    gaps = [
        *lacking,
        *evidence.missing_tasks("baseline", old),
        *evidence.missing_tasks("candidate", new),
        *outages,
        *no_card,
        *unexercised(changed, old, new, candidate.folder),
    ]
    identical = not changed and _same_scores(old.scores, new.scores)
    if identical and decision.verdict == "inconclusive" and not decision.lacking:
        decision = _as_identical(decision)
    if policy.release:
        decision = _with_labels(decision, baseline, candidate, policy)
    gaps += decision.lacking
    unsettled = bool(decision.more_questions)
    decision = replace(
        decision,
        verdict="inconclusive" if gaps and decision.verdict == "pass" else decision.verdict,
        lacking=tuple(gaps),
        notes=(*notes, *scaled, *decision.notes, *_notes(baseline, candidate, changed, unsettled)),
    )
    calls = pd.to_numeric(new.scores.get("model_calls", pd.Series()), errors="coerce").sum()
    asked = {report.id: report.question for report in new.reports}
    return Result(
        decision, policy, baseline.folder, candidate.folder, changed, int(calls), identical, asked
    )


def unclocked(baseline: Kept, candidate: Kept, same_machine: bool) -> dict[str, str]:
    """Why time cannot be judged, for each metric of time."""
    machines = {kept.record.machine for kept in (baseline, candidate)}
    if any(EMBEDDED_MODEL in kept.run.manifest.models.values() for kept in (baseline, candidate)):
        why = f"under {EMBEDDED_MODEL}, time measures only the machine's load"
    elif same_machine or (len(machines) == 1 and None not in machines):
        return {}
    else:
        why = "the runs are not known to come from one machine (if they do, add --same-machine)"
    return dict.fromkeys(CLOCKED, why)


def _tighter(change: Change) -> bool:
    old, new = change.baseline, change.candidate
    numbers = isinstance(old, int | float) and isinstance(new, int | float) and new < old
    return change.name.endswith("_seconds") and numbers


def _excused(decision: Decision, tasks: int) -> Decision:
    """A block that failed calls may have caused."""
    checks = tuple(
        replace(check, outcome="inconclusive") if check.outcome == "block" else check
        for check in decision.checks
    )
    doubt = f"The scores would block, but not without the {tasks:,} tasks in which calls failed."
    return replace(
        decision, verdict="inconclusive", checks=checks, lacking=(doubt, *decision.lacking)
    )


def _same_scores(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    if evidence.tasks_of(old) != evidence.tasks_of(new) or set(old) != set(new):
        return False
    columns = [name for name in old if name not in ("seconds", "judge_usd")]
    a, b = (table[columns].apply(pd.to_numeric, errors="coerce") for table in (old, new))
    return bool(np.allclose(a, b, rtol=TINY, atol=TINY, equal_nan=True))


def _as_identical(decision: Decision) -> Decision:
    """Too few questions cannot prove a change harmless, but here there is no change."""
    reason = "is identical: the same code, prompts and settings gave the same score on every task."
    checks = tuple(
        replace(check, outcome="pass", reason=reason) if check.outcome == "inconclusive" else check
        for check in decision.checks
    )
    return replace(decision, verdict="pass", checks=checks, more_questions=None, more_runs=None)


def _with_labels(decision: Decision, baseline: Kept, candidate: Kept, policy: Policy) -> Decision:
    old, new = (
        release.read_labelled(kept.folder, kept.run) or kept.record.labelled
        for kept in (baseline, candidate)
    )
    lacking = list(release.lacking_labels(new, candidate.folder))
    if lacking or new is None:
        return replace(decision, lacking=(*decision.lacking, *lacking))
    own = (c for c in decision.checks if c.metric == "citation_precision" and not c.slice)
    judged = next((check.baseline for check in own), None)
    checks = list(release.label_checks(policy, judged, old, new))
    doubts = [f"{c.name} {c.reason}" for c in checks if c.outcome == "inconclusive"]
    note = (
        f"Corrected by {new.labels} labels, the candidate's citation precision is"
        f" {new.estimate:.3f} (95% interval {new.low:.3f} to {new.high:.3f})."
    )
    return replace(
        decision,
        verdict="block" if any(c.outcome == "block" for c in checks) else decision.verdict,
        checks=(*decision.checks, *checks),
        lacking=(*decision.lacking, *doubts),
        notes=(*decision.notes, note),
    )


def _notes(
    baseline: Kept, candidate: Kept, changed: Sequence[Change], unsettled: bool
) -> Iterator[str]:
    manifest = candidate.run.manifest
    if baseline.folder.resolve() == candidate.folder.resolve():
        yield "The baseline and the candidate are one folder."
    if manifest.stage == "triage" and any(change.kind == "code" for change in changed):
        yield "The runs stopped after triage, so they say nothing of the code of later steps."
    if unsettled and not any(change.name == "seed" for change in changed):
        yield "Both runs have the same seed for each repeat, so running again adds little evidence."
    yield from origin(manifest)
