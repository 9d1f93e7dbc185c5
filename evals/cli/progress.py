"""Carrying out planned runs: what they can cost, then a progress bar with what they have."""

import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from typer import Exit

from evals.cli.judge_card import ensure_card
from evals.cli.output import tell
from evals.judges.config import LOCAL
from evals.runs.external import uncapped
from evals.runs.folder import Run, write_compared
from evals.runs.runner import PlannedRun, locked
from evals.runs.sidecar import beside
from research_system.config import EMBEDDED_MODEL

if TYPE_CHECKING:
    from evals.runs.cluster.session import Cluster

_LINES = 10
# With fewer tasks than this, a second process takes longer to start than it saves.
_WORTH_A_PROCESS = 40


def cluster_at(
    scheduler: str | None, runs: Sequence[PlannedRun]
) -> "AbstractContextManager[Cluster | None]":
    if scheduler is None:
        return nullcontext()
    from evals.runs.cluster.session import on_cluster

    return on_cluster(scheduler, runs, tell)


def carry_out(
    folder: Path,
    runs: Sequence[PlannedRun],
    concurrency: int | None,
    cluster: "Cluster | None" = None,
) -> list[Run]:
    for run in runs:
        run.check()
    with locked(folder):
        for run in runs:
            run.check()
        if len(runs) == 2:
            write_compared(folder, runs[0].label, runs[1].label)
        for run in runs:
            run.begin()
        tell(_announce(folder, runs))
        try:
            ensure_card(runs)
            return _execute(runs, concurrency, cluster)
        except KeyboardInterrupt:
            tell(f"Interrupted. Finished tasks are kept in {folder}; repeat the command to resume.")
            raise Exit(130) from None


def _execute(
    runs: Sequence[PlannedRun], concurrency: int | None, cluster: "Cluster | None"
) -> list[Run]:
    def at_once(run: PlannedRun) -> int:
        return concurrency or run.usual_concurrency

    console = Console(file=sys.stderr)
    spend = TextColumn("{task.fields[spend]}")
    columns = ("{task.description:6}", BarColumn(), MofNCompleteColumn(), spend)
    hidden = not console.is_terminal or all(run.finished for run in runs)
    with Progress(*columns, TimeRemainingColumn(), console=console, disable=hidden) as bar:
        lines = [_Line(bar, run) for run in runs]
        pairs = zip(runs, lines, strict=True)
        if cluster:
            return [cluster.execute(run, concurrency, line.advance) for run, line in pairs]
        first, last = runs[0], runs[-1]
        # Only what is free and light goes to a second process.
        free = all(run.free for run in runs)
        light = free and not concurrency and first.manifest.judge.name == "lexical"
        long = min(first.tasks_left, last.tasks_left) >= _WORTH_A_PROCESS
        if first is not last and light and long and (os.cpu_count() or 1) > 1:
            with beside(first, lines[0].advance):
                last.execute(at_once(last), lines[-1].advance)
        return [run.execute(at_once(run), line.advance) for run, line in pairs]


def _announce(folder: Path, runs: Sequence[PlannedRun]) -> str:
    manifest, ours = runs[0].manifest, [run for run in runs if not run.agent]
    agents = [run.agent.info for run in runs if run.agent]
    total, left = sum(run.tasks for run in runs), sum(run.tasks_left for run in runs)
    if all(run.finished for run in runs):
        unseen = any(agent.kind != "reports" for agent in agents)
        again = " If the agent has changed, name a new folder with --out." * unseen
        return f"{folder} is finished already, so nothing is run again.{again}"
    each = "" if agents else f" at most {manifest.max_usd:g} USD each,"
    lines = [f"{total:,} tasks,{each} into {folder}."]
    if left < total:
        lines.append(f"Resuming: {total - left:,} are finished.")
    if ours:
        lines += _pipeline_spend(ours, "the pipeline" if agents else "this")
    lines += (uncapped(run.manifest) for run in runs if run.agent and not run.finished)
    lines.append(runs[0].setup.judge_note or "")
    if manifest.judge.name not in LOCAL and manifest.stage == "full":
        cap = runs[0].replay.max_usd if runs[0].replay else math.inf
        capped = f", and all stays under {cap:,.2f} USD" if cap < math.inf else ""
        lines.append(f"The judge, {manifest.judge.name}, is paid for on top of that{capped}.")
    return " ".join(filter(None, lines))


def _pipeline_spend(runs: Sequence[PlannedRun], subject: str) -> Iterator[str]:
    replay, left = runs[0].replay, sum(run.tasks_left for run in runs)
    if replay and replay.recordings:
        yield "Calls that were recorded are replayed."
    if replay and replay.no_calls:
        yield f"No live call is made: {replay.no_calls}"
    elif runs[0].free:
        yield f"{EMBEDDED_MODEL} is free; its costs are nominal."
    else:
        most = min(left * runs[0].manifest.max_usd, replay.max_usd if replay else math.inf)
        yield f"The most that {subject} can spend is {most:,.2f} USD."


def _name(run: PlannedRun) -> str:
    return run.agent.info.kind if run.agent else run.manifest.arm


class _Line:
    """One run's line in the bar. A log that is no terminal gets a few lines of text instead."""

    def __init__(self, bar: Progress, run: PlannedRun) -> None:
        self._bar, self._run, self._usd = bar, run, 0.0
        name = "triage" if run.manifest.stage == "triage" else run.label or _name(run)
        bar.add_task(name, total=run.tasks, completed=run.tasks * run.finished, spend=self._spend)
        self._task = bar.tasks[-1]

    @property
    def _spend(self) -> str:
        if self._run.agent:
            return f"at least {self._usd:.2f} USD" if self._usd else ""
        return f"{self._usd:.2f} USD" + (" (nominal)" if self._run.embedded else "")

    def advance(self, usd: float) -> None:
        task, total = self._task, self._run.tasks
        self._usd += usd
        self._bar.update(task.id, advance=1, spend=self._spend)
        done = int(task.completed)
        if self._bar.disable and done * _LINES // total > (done - 1) * _LINES // total:
            tell(f"{task.description}: {done}/{total}, {self._spend}".removesuffix(", "))
