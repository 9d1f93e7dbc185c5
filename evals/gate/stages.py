"""Which stage of the pipeline accounts for a difference in fact recall."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from evals import diagnosis
from evals.diagnosis import diagnose, stage_counts, stage_difference
from evals.gate.drift import SINCE
from evals.gate.pairs import TINY
from evals.gate.record import read_record
from evals.gate.result import GateResult
from evals.judges.spending import SpendCap, judging_under
from evals.runner.planned import PlannedRun
from evals.runs.table import read_scores
from evals.runs.traces import has_traces
from evals.runs.writing import ScoredSample
from evals.stats import StatsError
from research_system.errors import InputError
from research_system.files import digest, read_text

NAME = "stages.csv"
"""In an accepted baseline, which keeps no traces."""

_OTHER_RULES = (
    "The stages of an accepted run were named by other rules than today's, which can move facts"
    " between stages. A new baseline ends that."
)


def rules_hash() -> str:
    return digest(*map(read_text, sorted(Path(diagnosis.__file__).parent.glob("*.py"))))


def counts_in(folder: Path, suite: str | None) -> pd.DataFrame:
    if (folder / NAME).is_file() and not has_traces(folder):
        return read_scores(folder / NAME)
    return diagnose(folder, suite=suite).counts


def with_stages(
    result: GateResult, planned: PlannedRun | None = None, so_far: Sequence[ScoredSample] = ()
) -> GateResult:
    """`so_far` are the tasks of a planned run that stopped early. No verdict depends on this."""
    checks = (check for check in result.decision.checks if check.slice != SINCE)
    recall = (check.estimate for check in checks if check.metric == "fact_recall")
    # The stages of a regraded baseline are those of its earlier grades.
    if result.counts.regraded or not any(abs(estimate or 0) > TINY for estimate in recall):
        return result
    suite = planned.setup.source if planned else None
    try:
        # The gate has said what it can spend, so a paid judge answers from its cache alone.
        with judging_under(SpendCap(0.0)):
            old = counts_in(result.baseline, suite)
            if planned and so_far and (corpus := planned.setup.suite.corpus):
                new = stage_counts((task.trace for task in so_far), corpus, planned.manifest)
            else:
                new = counts_in(result.candidate, suite)
        old = old[old.question_id.isin(new.question_id)]
        result = replace(result, stages=stage_difference(old, new))
    except (InputError, StatsError) as error:
        return _noted(result, f"The difference is not split by stage. {error}")
    used = {read_record(folder).diagnosed_by for folder in (result.baseline, result.candidate)}
    if used - {None, rules_hash()}:
        return _noted(result, _OTHER_RULES)
    return result


def _noted(result: GateResult, note: str) -> GateResult:
    return replace(result, decision=replace(result.decision, notes=(*result.decision.notes, note)))
