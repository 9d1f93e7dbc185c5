"""Carrying out planned runs: what they can cost, then a progress bar with what they have."""

import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from typer import Exit

from evals.cli.output import tell
from evals.runs.folder import Run
from evals.runs.runner import PlannedRun, locked
from research_system.config import EMBEDDED_MODEL

_CONCURRENCY = 8
_LINES = 10


def carry_out(folder: Path, runs: Sequence[PlannedRun], concurrency: int | None) -> list[Run]:
    for run in runs:
        run.check()
    embedded = set(runs[0].manifest.models.values()) == {EMBEDDED_MODEL}
    # The embedded model never waits, so tasks side by side would only inflate each other's time.
    concurrency = concurrency or (1 if embedded else _CONCURRENCY)
    with locked(folder):
        for run in runs:
            run.check()
            run.begin()
        tell(_announce(folder, runs, embedded))
        try:
            return [_with_progress(run, concurrency, embedded) for run in runs]
        except KeyboardInterrupt:
            tell(f"Interrupted. Finished tasks are kept in {folder}; repeat the command to resume.")
            raise Exit(130) from None


def _announce(folder: Path, runs: Sequence[PlannedRun], embedded: bool) -> str:
    manifest = runs[0].manifest
    total, left = sum(run.tasks for run in runs), sum(run.tasks_left for run in runs)
    if all(run.finished for run in runs):
        return f"{folder} is finished already, so nothing is run again."
    lines = [f"{total:,} tasks, at most {manifest.max_usd:g} USD each, into {folder}."]
    if left < total:
        lines.append(f"Resuming: {total - left:,} are finished.")
    if embedded:
        lines.append(f"{EMBEDDED_MODEL} is free; its costs are nominal.")
    else:
        lines.append(f"The most that this can spend is {left * manifest.max_usd:,.2f} USD.")
    if manifest.judge.name not in ("lexical", "nli") and manifest.stage == "full":
        lines.append(f"The judge, {manifest.judge.name}, is paid for on top of that.")
    return " ".join(lines)


def _with_progress(run: PlannedRun, concurrency: int, embedded: bool) -> Run:
    console = Console(file=sys.stderr)
    columns = ("{task.description:6}", BarColumn(), MofNCompleteColumn())
    spend = TextColumn("{task.fields[usd]:.2f} USD" + (" (nominal)" if embedded else ""))
    shown = console.is_terminal and not run.finished
    with Progress(
        *columns, spend, TimeRemainingColumn(), console=console, disable=not shown
    ) as bar:
        line = bar.add_task(run.manifest.arm, total=run.tasks, usd=0.0)
        task = bar.tasks[0]

        def advance(usd: float) -> None:
            bar.update(line, advance=1, usd=task.fields["usd"] + usd)
            done = int(task.completed)
            # A CI log gets a few lines in place of a bar.
            if not shown and done * _LINES // run.tasks > (done - 1) * _LINES // run.tasks:
                tell(f"{run.manifest.arm}: {done}/{run.tasks}, {spend.render(task).plain}")

        return run.execute(concurrency, advance)
