"""A verdict on two runs: the decision on their scores, held to all else that is known of them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evals.arms.errors import Outage
from evals.diagnosis import StageDifference
from evals.gate import agents, drift, evidence, extension, release
from evals.gate.candidate import CandidatePlan
from evals.gate.changes import Change, changes, require_comparable
from evals.gate.decision import Decision, apply_policy
from evals.gate.metrics import CLOCKED
from evals.gate.pairs import TINY
from evals.gate.policy import Policy
from evals.gate.record import OpenedRun
from evals.gate.rule import LABELS_ALPHA
from evals.gate.scales import judge_scales
from evals.gate.untested_changes import unexercised
from evals.gate.upkeep import aligned_baseline
from evals.labels.tasks import SUPPORT, TASKS
from evals.runner.evaluation import Unfinished
from evals.runs import recording
from evals.runs.external import departure_note, spend_known
from evals.runs.overview import origin
from evals.runs.recording import ModelCalls
from evals.runs.regrading import Aligned, QuestionCounts, Yardstick
from evals.runs.texts import text_folder
from research_system.config import EMBEDDED_MODEL

EXIT_CODES = {"pass": 0, "block": 1, "inconclusive": 3}

_INCIDENTAL = {"seconds", "judge_usd", "model_calls_replayed", "model_calls_fallback"}
_SETTLED_EARLY = (
    "The first stage of repeats settled it, so the others were not run. Add --no-early-stop or"
    " --accept to run them."
)


@dataclass(frozen=True)
class GateResult:
    decision: Decision
    policy: Policy
    baseline: Path
    candidate: Path
    changes: Sequence[Change]
    counts: QuestionCounts
    calls: ModelCalls | None
    """None for a run that an outage stopped, and for an agent whose calls were not seen."""
    tasks: int | None = None
    """How many were run and scored."""
    identical: bool = False
    questions: dict[str, str] = field(default_factory=dict)
    stages: StageDifference | None = None
    all_seen: bool = True
    """Whether `changes` can be taken for all that changed."""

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
                "questions": asdict(self.counts),
                "stages": self.stages and self.stages.to_dict(),
                "identical": self.identical,
                "release": self.policy.release,
                "model_calls": asdict(self.calls)
                if self.calls
                else {"live": None, "replayed": None},
                "tasks": self.tasks,
                "exit_code": self.exit_code,
                "baseline": str(self.baseline),
                "candidate": str(self.candidate),
            }
        )


def judge_runs(
    baseline: OpenedRun, candidate: OpenedRun, policy: Policy, *, same_machine: bool = False
) -> GateResult:
    """Raises `InputError` for runs that cannot be compared."""
    require_comparable(baseline.run.manifest, candidate.run.manifest)
    today = Yardstick.of_run(candidate.folder, candidate.run)
    aligned, released = aligned_baseline(baseline, today), drift.last_release(baseline, today)
    return judge_aligned(baseline, aligned, released, candidate, policy, same_machine)


def judge_aligned(
    baseline: OpenedRun,
    aligned: Aligned,
    released: pd.DataFrame | str | None,
    candidate: OpenedRun,
    policy: Policy,
    same_machine: bool,
    lacking: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> GateResult:
    """`aligned` is the baseline on the candidate's yardstick, and `released` the last release."""
    old, new = aligned.run, candidate.run
    changed = agents.what_changed(old.manifest, new.manifest)
    changed += agents.changed_files(baseline.folder, candidate.folder)
    if candidate.design == "first":
        old = replace(old, scores=extension.against_fewer(old.scores, new.scores, new.manifest))
        changed = [change for change in changed if not change.name.endswith("repeats")]
        notes = [*notes, _SETTLED_EARLY]
    scales = judge_scales(new.manifest, policy, [baseline, candidate])
    unusable = unclocked(baseline, candidate, same_machine) | agents.unknown(old, new)

    def weighed(tables: Sequence[pd.DataFrame]) -> Decision:
        return apply_policy(
            tables[0],
            tables[1],
            policy,
            scales=scales.factors,
            unusable=unusable,
            design=candidate.design,
        )

    decision = weighed([old.scores, new.scores])
    harmed = evidence.harmed_tasks(old, new, changed, policy)
    if decision.verdict == "block" and harmed:
        whole = [
            run.scores[[task not in harmed for task in evidence.tasks_of(run.scores)]]
            for run in (old, new)
        ]
        if not (all(map(len, whole)) and weighed(whole).verdict == "block"):
            decision = _excused(decision, len(harmed))

    gaps = [
        *lacking,
        *evidence.missing_tasks("baseline", baseline.run),
        *evidence.missing_tasks("candidate", new),
        *evidence.outage("baseline", old, policy)[1],
        *evidence.outage("candidate", new, policy)[1],
        *scales.lacking,
        *agents.lacking(old, new, policy),
        *unexercised(changed, old, new, candidate.folder),
    ]
    shared = new.scores[new.scores["question_id"].isin(set(old.scores["question_id"]))]
    identical = not changed and agents.seen(new) and _same_scores(old.scores, shared)
    if identical and decision.verdict == "inconclusive" and not decision.lacking:
        decision = _as_identical(decision, is_all_seen=new.manifest.agent is None)
    if released is not None:
        decision = drift.with_drift(decision, released, new.scores, policy, scales.factors)
    if policy.release:
        decision = _with_labels(decision, baseline, candidate, policy)
    gaps += decision.lacking
    unsettled = bool(decision.more_questions)
    decision = replace(
        decision,
        verdict="inconclusive" if gaps and decision.verdict == "pass" else decision.verdict,
        lacking=tuple(gaps),
        notes=(
            *notes,
            *aligned.notes,
            *scales.notes,
            *decision.notes,
            *_notes(baseline, candidate, changed, unsettled),
        ),
    )
    asked = {report.id: report.question for report in new.reports}
    return GateResult(
        decision,
        policy,
        baseline.folder,
        candidate.folder,
        changed,
        aligned.counts,
        ModelCalls.of(new.scores) if spend_known(new, "model_calls") else None,
        len(new.scores),
        identical,
        asked,
        all_seen=new.manifest.agent is None,
    )


def judge_unfinished(
    baseline: OpenedRun,
    aligned: Aligned,
    plan: CandidatePlan,
    policy: Policy,
    stop: Outage | Unfinished,
    early: Decision | None,
) -> GateResult:
    """The verdict on a run that ended before its last task. Only a look can have settled it."""
    manifest = plan.run.manifest
    decision = early or Decision(verdict="inconclusive", lacking=(str(stop),))
    rows = [task.trace for task in stop.tasks] if isinstance(stop, Unfinished) else []
    left = departure_note({(r.id, r.repeat): r.answer.departure for r in rows if r.answer})
    notes = (*plan.notes, *aligned.notes, *decision.notes, *left, *origin(manifest))
    decision = replace(decision, notes=notes)
    changed = agents.what_changed(baseline.run.manifest, manifest)
    changed += agents.changed_files(baseline.folder, plan.run.folder)
    result = GateResult(
        decision, policy, baseline.folder, plan.run.folder, changed, aligned.counts, None
    )
    result = replace(result, all_seen=manifest.agent is None)
    if isinstance(stop, Outage):
        return result
    asked = {question.id: question.question for question in plan.run.setup.suite.questions}
    is_seen = manifest.agent is None or stop.calls != ModelCalls()
    return replace(
        result, calls=stop.calls if is_seen else None, tasks=len(stop.tasks), questions=asked
    )


def unclocked(baseline: OpenedRun, candidate: OpenedRun, same_machine: bool) -> dict[str, str]:
    """Why time cannot be judged, for each metric of time."""
    machines = {kept.record.machine for kept in (baseline, candidate)}
    if any(EMBEDDED_MODEL in kept.run.manifest.models.values() for kept in (baseline, candidate)):
        why = f"under {EMBEDDED_MODEL}, time measures only the machine's load"
    elif _on_recorded_times(baseline, candidate):
        if changes(baseline.run.manifest, candidate.run.manifest):
            return {}
        why = "nothing changed, and the times are the baseline's own, replayed"
    elif same_machine or (len(machines) == 1 and None not in machines):
        return {}
    else:
        why = "the runs are not known to come from one machine (if they do, add --same-machine)"
    return dict.fromkeys(CLOCKED, why)


def _on_recorded_times(baseline: OpenedRun, candidate: OpenedRun) -> bool:
    """Whether every call took the time that it took the baseline, on whatever machine."""
    if not (used := candidate.run.manifest.recordings):
        return False
    file = text_folder(baseline.folder) / recording.NAME
    replayed = file.is_file() and used == [recording.recording_hash(file)]
    return replayed and not ModelCalls.of(candidate.run.scores).live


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
    columns = [name for name in old if name not in _INCIDENTAL]
    if evidence.tasks_of(old) != evidence.tasks_of(new) or set(columns) != set(new) - _INCIDENTAL:
        return False
    a, b = (table[columns].apply(pd.to_numeric, errors="coerce") for table in (old, new))
    return bool(np.allclose(a, b, rtol=TINY, atol=TINY, equal_nan=True))


def _as_identical(decision: Decision, *, is_all_seen: bool) -> Decision:
    """Too few questions cannot prove a change harmless, but here there is no change."""
    reason = "is identical: the same code, prompts and settings gave the same score on every task."
    if not is_all_seen:
        reason = "is identical on every task, and the gate saw no change to the agent."
    checks = tuple(
        replace(check, outcome="pass", reason=reason) if check.outcome == "inconclusive" else check
        for check in decision.checks
    )
    return replace(decision, verdict="pass", checks=checks, more_questions=None, more_runs=None)


def _with_labels(
    decision: Decision, baseline: OpenedRun, candidate: OpenedRun, policy: Policy
) -> Decision:
    """A release needs labelled claims. It needs labelled facts once a team has begun on those."""
    found = {task: (baseline.labelled(task), candidate.labelled(task)) for task in TASKS.values()}
    tasks = [t for t, (old, new) in found.items() if t is SUPPORT or new or (old and old.enough)]
    for task in tasks:
        decision = release.with_labels(
            decision, policy, task, *found[task], candidate.folder, LABELS_ALPHA / len(tasks)
        )
    return decision


def _notes(
    baseline: OpenedRun, candidate: OpenedRun, changed: Sequence[Change], unsettled: bool
) -> Iterator[str]:
    manifest = candidate.run.manifest
    if baseline.folder.resolve() == candidate.folder.resolve():
        yield "The baseline and the candidate are one folder."
    if manifest.stage == "triage" and any(change.kind == "code" for change in changed):
        yield "The runs stopped after triage, so they say nothing of the code of later steps."
    elif (
        any(c.kind == "code" for c in changed) and ModelCalls.of(candidate.run.scores).all_replayed
    ):
        yield "Every call was replayed, so the run says nothing of the code that calls a provider."
    if unsettled and not manifest.agent and not any(change.name == "seed" for change in changed):
        yield "Both runs have the same seed for each repeat, so running again adds little evidence."
    yield from agents.notes(baseline.run, candidate.run)
    yield from origin(manifest)
