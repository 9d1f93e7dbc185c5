"""What a user is told before runs start, and while they go on. All of it goes to stderr."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from evals.judges.config import LOCAL
from evals.runner.evaluation import OnTask
from evals.runner.planned import PlannedRun
from evals.runs.external import agents_cap
from evals.terminal import tell
from research_system.config import EMBEDDED_MODEL

_LINES = 10


@contextmanager
def progress_bars(runs: Sequence[PlannedRun]) -> Iterator[list[OnTask]]:
    """Show a bar for each run, and give the function that advances it."""
    console = Console(file=sys.stderr, force_jupyter=False)
    spend = TextColumn("{task.fields[spend]}")
    columns = ("{task.description:6}", BarColumn(), MofNCompleteColumn(), spend)
    hidden = not console.is_terminal or all(run.finished for run in runs)
    with Progress(*columns, TimeRemainingColumn(), console=console, disable=hidden) as bar:
        yield [_Line(bar, run).advance for run in runs]


def announcement(folder: Path, runs: Sequence[PlannedRun]) -> str:
    """How many tasks are left, the most that they can cost, and who judges them."""
    manifest, ours = runs[0].manifest, [run for run in runs if not run.agent]
    agents = [run.agent.info for run in runs if run.agent]
    total, left = sum(run.tasks for run in runs), sum(run.tasks_left for run in runs)
    if all(run.finished for run in runs):
        unseen = any(agent.kind != "reports" for agent in agents)
        again = " If the agent has changed, name a new folder with --out." * unseen
        return f"{folder} is finished already, so nothing is run again.{again}"
    each = "" if agents else f" at most {manifest.max_usd:g} USD each,"
    lines = [f"{total:,} tasks,{each} into {folder}."]
    lines.append(runs[0].setup.cap_note)
    if left < total:
        lines.append(f"Resuming: {total - left:,} are finished.")
    if ours:
        lines += _pipeline_spend(ours, "the pipeline" if agents else "this")
    elif runs[0].recordings:
        lines.append("Calls that were recorded are replayed.")
    lines += (agents_cap(run.manifest) for run in runs if run.agent and not run.finished)
    lines.append(runs[0].setup.judge_note or "")
    if manifest.judge.name not in LOCAL and manifest.stage == "full":
        cap = runs[0].max_total_usd
        capped = f", and all stays under {cap:,.2f} USD" if cap < math.inf else ""
        lines.append(f"The judge, {manifest.judge.name}, is paid for on top of that{capped}.")
    return " ".join(filter(None, lines))


def _pipeline_spend(runs: Sequence[PlannedRun], subject: str) -> Iterator[str]:
    first, left = runs[0], sum(run.tasks_left for run in runs)
    if first.recordings:
        yield "Calls that were recorded are replayed."
    if first.no_calls:
        yield f"No live call is made: {first.no_calls}"
    elif first.free:
        yield f"{EMBEDDED_MODEL} is free; its costs are nominal."
    else:
        most = min(left * first.manifest.max_usd, first.max_total_usd)
        yield f"The most that {subject} can spend is {most:,.2f} USD."


def _name(run: PlannedRun) -> str:
    return run.agent.info.name if run.agent else run.manifest.arm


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
