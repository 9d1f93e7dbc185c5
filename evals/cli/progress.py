"""Carrying out planned runs: what they can cost, then a progress bar with what they have."""

import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from typer import Exit

from evals.cli.output import tell
from evals.runs.folder import Run
from evals.runs.runner import PlannedRun, locked
from evals.runs.sidecar import beside
from research_system.config import EMBEDDED_MODEL

_CONCURRENCY = 8
_LINES = 10
# With fewer tasks than this, a second process takes longer to start than it saves.
_WORTH_A_PROCESS = 40


def carry_out(folder: Path, runs: Sequence[PlannedRun], concurrency: int | None) -> list[Run]:
    for run in runs:
        run.check()
    embedded = set(runs[0].manifest.models.values()) == {EMBEDDED_MODEL}
    with locked(folder):
        for run in runs:
            run.check()
            run.begin()
        tell(_announce(folder, runs, embedded))
        try:
            return _execute(runs, concurrency, embedded)
        except KeyboardInterrupt:
            tell(f"Interrupted. Finished tasks are kept in {folder}; repeat the command to resume.")
            raise Exit(130) from None


def _execute(runs: Sequence[PlannedRun], concurrency: int | None, embedded: bool) -> list[Run]:
    # The embedded model never waits, so tasks side by side would only inflate each other's time.
    at_once = concurrency or (1 if embedded else _CONCURRENCY)
    console = Console(file=sys.stderr)
    spend = TextColumn("{task.fields[usd]:.2f} USD" + (" (nominal)" if embedded else ""))
    columns = ("{task.description:6}", BarColumn(), MofNCompleteColumn(), spend)
    hidden = not console.is_terminal or all(run.finished for run in runs)
    with Progress(*columns, TimeRemainingColumn(), console=console, disable=hidden) as bar:
        lines = [_Line(bar, spend, run) for run in runs]
        first, last = runs[0], runs[-1]
        # Only what is free and light goes to a second process.
        light = embedded and not concurrency and first.manifest.judge.name == "lexical"
        long = min(first.tasks_left, last.tasks_left) >= _WORTH_A_PROCESS
        if first is not last and light and long and (os.cpu_count() or 1) > 1:
            with beside(first, lines[0].advance):
                last.execute(at_once, lines[-1].advance)
        return [run.execute(at_once, line.advance) for run, line in zip(runs, lines, strict=True)]


def _announce(folder: Path, runs: Sequence[PlannedRun], embedded: bool) -> str:
    manifest = runs[0].manifest
    total, left = sum(run.tasks for run in runs), sum(run.tasks_left for run in runs)
    if all(run.finished for run in runs):
        return f"{folder} is finished already, so nothing is run again."
    lines = [f"{total:,} tasks, at most {manifest.max_usd:g} USD each, into {folder}."]
    if left < total:
        lines.append(f"Resuming: {total - left:,} are finished.")
    replay = runs[0].replay
    if replay and replay.recordings:
        lines.append("Calls that were recorded are replayed.")
    if replay and replay.no_calls:
        lines.append(f"No live call is made: {replay.no_calls}")
    elif embedded:
        lines.append(f"{EMBEDDED_MODEL} is free; its costs are nominal.")
    else:
        most = min(left * manifest.max_usd, replay.max_usd if replay else math.inf)
        lines.append(f"The most that this can spend is {most:,.2f} USD.")
    if manifest.judge.name not in ("lexical", "nli") and manifest.stage == "full":
        lines.append(f"The judge, {manifest.judge.name}, is paid for on top of that.")
    return " ".join(lines)


class _Line:
    """One run's line in the bar. A log that is no terminal gets a few lines of text instead."""

    def __init__(self, bar: Progress, spend: TextColumn, run: PlannedRun) -> None:
        self._bar, self._spend, self._total = bar, spend, run.tasks
        name = "triage" if run.manifest.stage == "triage" else run.manifest.arm
        bar.add_task(name, total=run.tasks, completed=run.tasks * run.finished, usd=0.0)
        self._task = bar.tasks[-1]

    def advance(self, usd: float) -> None:
        task, total = self._task, self._total
        self._bar.update(task.id, advance=1, usd=task.fields["usd"] + usd)
        done = int(task.completed)
        if self._bar.disable and done * _LINES // total > (done - 1) * _LINES // total:
            tell(f"{task.description}: {done}/{total}, {self._spend.render(task).plain}")
