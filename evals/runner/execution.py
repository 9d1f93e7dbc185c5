"""Carries out planned runs: locks their folder, says what they can cost, and evaluates each."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from evals.runner.evaluation import evaluate
from evals.runner.judge_card import ensure_card
from evals.runner.planned import PlannedRun, locked
from evals.runner.progress import announcement, progress_bars
from evals.runner.second_process import in_subprocess
from evals.runs.folder import Run, write_compared
from evals.terminal import tell

if TYPE_CHECKING:
    from evals.runner.cluster.pool import Pool

# With fewer tasks than this, a second process takes longer to start than it saves.
_WORTH_A_PROCESS = 40


def cluster_at(
    scheduler: str | None, runs: Sequence[PlannedRun]
) -> "AbstractContextManager[Pool | None]":
    """Connect to the Dask workers for these runs. Gives None without a scheduler."""
    if scheduler is None:
        return nullcontext()
    from evals.runner.cluster.session import on_cluster

    return on_cluster(scheduler, runs, tell)


def execute_runs(
    folder: Path, runs: Sequence[PlannedRun], concurrency: int | None, cluster: "Pool | None" = None
) -> list[Run]:
    """Finish one run, or the two of a comparison. `folder` is the run's or the comparison's."""
    for run in runs:
        run.check()
    with locked(folder):
        for run in runs:
            run.check()
        if len(runs) == 2:
            write_compared(folder, runs[0].label, runs[1].label)
        for run in runs:
            run.begin()
        tell(announcement(folder, runs))
        try:
            ensure_card(runs)
            return _evaluate_all(runs, concurrency, cluster)
        except KeyboardInterrupt:
            tell(f"Interrupted. Finished tasks are kept in {folder}; repeat the command to resume.")
            raise


def _evaluate_all(
    runs: Sequence[PlannedRun], concurrency: int | None, cluster: "Pool | None"
) -> list[Run]:
    finished = []
    with progress_bars(runs) as bars:
        if not (cluster or concurrency) and _gains_from_second_process(runs):
            with in_subprocess(runs[0], bars[0]):
                evaluate(runs[1], runs[1].usual_concurrency, bars[1])
        for run, advance in zip(runs, bars, strict=True):
            if cluster and not run.finished:
                from evals.runner.cluster.executor import DaskExecutor

                executor = DaskExecutor(cluster, run, concurrency)
                finished.append(evaluate(run, executor.at_once, advance, executor))
            else:
                finished.append(evaluate(run, concurrency or run.usual_concurrency, advance))
    return finished


def _gains_from_second_process(runs: Sequence[PlannedRun]) -> bool:
    """Whether there are two long runs that cost no money and load no model."""
    is_light = all(run.free and run.manifest.judge.name == "lexical" for run in runs)
    is_long = all(run.tasks_left >= _WORTH_A_PROCESS for run in runs)
    is_light = is_light and not any(run.setup.scorers for run in runs)
    return len(runs) == 2 and is_light and is_long and (os.cpu_count() or 1) > 1
