"""Watching a candidate as it runs, for a loss that is clear before the end."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from evals.gate import evidence
from evals.gate.changes import changes
from evals.gate.decision import Check, Decision, largest_losses
from evals.gate.looks import batches, clear_losses
from evals.gate.measure import Measure
from evals.gate.metrics import CLOCKED
from evals.gate.pairs import pair_tables
from evals.gate.policy import Policy
from evals.runner.planned import PlannedRun
from evals.runner.stopping import Look, ScoreRow
from evals.runs import Run
from evals.runs.folder import load_manifest


class LossMonitor:
    def __init__(self, baseline: Run, planned: PlannedRun, policy: Policy) -> None:
        self.decision: Decision | None = None
        """The block, once a look has found one."""
        self._baseline, self._manifest, self._policy = baseline, planned.manifest, policy
        self._folder = planned.folder
        setup = planned.setup
        self.looks = [
            Look(ids, self._look) for ids in batches(setup.suite.questions, setup.config.seed)
        ]

    def _look(self, rows: Sequence[ScoreRow]) -> bool:
        old, new = self._baseline, Run(self._manifest, pd.DataFrame(rows), [])
        asked = set(new.scores.question_id)
        old = replace(old, scores=old.scores[old.scores.question_id.isin(asked)])
        harmed = evidence.harmed_tasks(old, new, changes(old.manifest, new.manifest), self._policy)
        usable = set(old.scores.question_id) - {question for question, _ in harmed}
        if not usable:
            return False
        rules = list(self._policy.rules())
        tables = [run.scores[run.scores.question_id.isin(usable)] for run in (old, new)]
        pair = pair_tables(tables[0], tables[1], rules)
        # From the folder: a judge's card may have been made since the run was planned.
        scales, notes, _ = evidence.judge_scales(load_manifest(self._folder), self._policy)
        # Whether two runs' times compare is known only at the end.
        lost = [m for m in clear_losses(pair, rules, scales) if m.rule.name not in CLOCKED]
        if lost:
            stopped = (
                f"The run stopped early, after {len(asked):,} of {self._manifest.suite.questions:,}"
                " questions, so the loss may read larger than it is and no other check was made."
                " Add --no-early-stop to finish it."
            )
            self.decision = Decision(
                verdict="block",
                checks=tuple(map(_check, lost)),
                notes=(stopped, *notes),
                losses=largest_losses(lost[0], pair),
            )
        return bool(lost)


def _check(measure: Measure) -> Check:
    questions = int(measure.kept.sum())
    return Check(
        metric=measure.rule.name,
        role="primary",
        outcome="block",
        reason=(
            f"is worse by {measure.loss:.3g} on the first {questions} questions, past its margin of"
            f" {measure.margin:.3g}, and not by chance (p = {measure.t_test:.2g})."
        ),
        baseline=float(measure.values[0]),
        candidate=float(measure.values[1]),
        estimate=measure.rule.metric.sign * measure.loss,
        margin=measure.margin,
        p_value=measure.t_test,
        n_questions=questions,
    )
