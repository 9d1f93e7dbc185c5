"""Watching a candidate as it runs, for a verdict that is clear before the end."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from evals.gate import evidence, extension
from evals.gate.changes import changes
from evals.gate.decision import Check, Decision, largest_losses
from evals.gate.looks import batches, clear_losses
from evals.gate.measure import Measure
from evals.gate.metrics import CLOCKED
from evals.gate.pairs import PairedScores, pair_tables
from evals.gate.policy import Policy
from evals.gate.record import OpenedRun
from evals.gate.rule import PolicyChecks
from evals.gate.scales import Scales, judge_scales
from evals.runner.planned import PlannedRun, tasks_of
from evals.runner.stopping import Look, ScoreRow
from evals.runs import Run
from evals.runs.folder import load_manifest
from evals.runs.recording import ModelCalls


class LossMonitor:
    """`old` is the baseline's run, on the questions that the two have in common."""

    def __init__(self, baseline: OpenedRun, old: Run, planned: PlannedRun, policy: Policy) -> None:
        self.decision: Decision | None = None
        """The block, once a look has found one."""
        self.first_stage_settled: bool | None = None
        """None unless the first stage was judged."""
        self._baseline, self._old, self._planned, self._policy = baseline, old, planned, policy
        self._rules = list(policy.rules())
        questions = planned.setup.suite.questions
        # A release needs labels, and those are given to a whole run.
        first = planned.manifest if policy.release else extension.first_stage(planned.manifest)
        left, self.looks = tasks_of(questions, first), []
        is_staged = len(left) < planned.tasks
        for ids in map(set, batches(questions, planned.setup.config.seed)):
            self.looks.append(Look([task for task in left if task[0] in ids], self._look))
            left = [task for task in left if task[0] not in ids]
        self.looks += [Look(left, self._first_stage)] * is_staged

    @property
    def _scales(self) -> Scales:
        # From the folder: a judge's card may have been made since the run was planned.
        return judge_scales(load_manifest(self._planned.folder), self._policy, [self._baseline])

    def _look(self, rows: Sequence[ScoreRow]) -> bool:
        pair, _ = self._paired(pd.DataFrame(rows))
        if pair is None:
            return False
        scales = self._scales
        # Whether two runs' times compare is known only at the end.
        lost = clear_losses(pair, self._rules, scales.factors)
        if lost := [measure for measure in lost if measure.rule.name not in CLOCKED]:
            asked = len({row["question_id"] for row in rows})
            stopped = (
                f"The run stopped early, after {asked:,} of"
                f" {self._planned.manifest.suite.questions:,} questions, so the loss may read"
                " larger than it is and no other check was made. Add --no-early-stop to finish it."
            )
            self.decision = Decision(
                verdict="block",
                checks=tuple(map(_check, lost)),
                notes=(stopped, *scales.notes),
                losses=largest_losses(lost[0], pair),
            )
        return bool(lost)

    def _first_stage(self, rows: Sequence[ScoreRow]) -> bool:
        scores = pd.DataFrame(rows)
        pair, is_whole = self._paired(scores)
        # Where every call is replayed, the other repeats are free.
        if pair is None or not is_whole or ModelCalls.of(scores).all_replayed:
            return False
        checks = PolicyChecks(pair, self._rules, self._scales.factors, 0, CLOCKED, design="first")
        self.first_stage_settled = extension.is_settled(checks)
        return self.first_stage_settled

    def _paired(self, scores: pd.DataFrame) -> tuple[PairedScores | None, bool]:
        """The questions so far that no failed call has harmed, and whether that is all of them."""
        manifest, before = self._planned.manifest, self._old.scores
        before = before[before.question_id.isin(set(scores.question_id))]
        old = replace(self._old, scores=extension.against_fewer(before, scores, manifest))
        changed = changes(old.manifest, manifest)
        harmed = evidence.harmed_tasks(old, Run(manifest, scores, []), changed, self._policy)
        usable = set(before.question_id) - {question for question, _ in harmed}
        if not usable:
            return None, False
        first, second = (table[table.question_id.isin(usable)] for table in (old.scores, scores))
        return pair_tables(first, second, self._rules), not harmed


def _check(measure: Measure) -> Check:
    reason = (
        f"is worse by {measure.loss:.3g} on the first {int(measure.kept.sum())} questions, past its"
        f" margin of {measure.margin:.3g}, and not by chance (p = {measure.t_test:.2g})."
    )
    return replace(Check.of(measure, "block", reason, measure.t_test), bound=None)
