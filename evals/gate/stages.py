"""Which stage of the pipeline accounts for a difference in fact recall."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from evals.diagnosis import diagnose, stage_counts, stage_difference
from evals.gate.pairs import TINY
from evals.gate.result import Result
from evals.runs.rows import Graded
from evals.runs.runner import PlannedRun
from evals.runs.table import read_scores
from evals.runs.traces import has_traces
from evals.stats import StatsError
from research_system.errors import InputError

NAME = "stages.csv"
"""In an accepted baseline, which keeps no traces."""


def counts_in(folder: Path, suite: str | None) -> pd.DataFrame:
    if (folder / NAME).is_file() and not has_traces(folder):
        return read_scores(folder / NAME)
    return diagnose(folder, suite=suite).counts


def with_stages(
    result: Result, planned: PlannedRun | None = None, so_far: Sequence[Graded] = ()
) -> Result:
    """`so_far` are the tasks of a planned run that stopped early. No verdict depends on this."""
    recall = (check.estimate for check in result.decision.checks if check.metric == "fact_recall")
    if not any(abs(estimate or 0) > TINY for estimate in recall):
        return result
    suite = planned and planned.setup.source
    try:
        old = counts_in(result.baseline, suite)
        if planned and so_far and (corpus := planned.setup.suite.corpus):
            new = stage_counts((task.trace for task in so_far), corpus, planned.manifest)
            old = old[old.question_id.isin(new.question_id)]
        else:
            new = counts_in(result.candidate, suite)
        return replace(result, stages=stage_difference(old, new))
    except (InputError, StatsError) as error:
        notes = (*result.decision.notes, f"The difference is not split by stage. {error}")
        return replace(result, decision=replace(result.decision, notes=notes))
