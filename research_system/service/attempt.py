"""One attempt at a task: from its row in the store to its report."""

import asyncio
import logging
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from dbos import error as dbos

from research_system.budget import Amount
from research_system.pipeline.assemble import assemble
from research_system.pipeline.run import run
from research_system.pipeline.task import EarlierTask, Resources
from research_system.report import Report
from research_system.service.durable import DurableTask
from research_system.service.store import reading
from research_system.service.store.database import UNAVAILABLE
from research_system.service.store.progress import Charges, TaskResult
from research_system.tools.sources import allows

_INTERRUPTIONS = (dbos.DBOSWorkflowConflictIDError, dbos.DBOSException, *UNAVAILABLE)

_log = logging.getLogger("research_system.service")


def earlier_task(
    connection: sa.Connection, task_id: str, task: DurableTask, resources: Resources
) -> EarlierTask:
    """With the findings whose pages `task` could read itself, and that have not changed since."""
    if not (row := reading.task(connection, task_id)):
        return EarlierTask("", [])
    # With what its user clarified, or what it took them to mean.
    asked = " ".join([row.question, *reading.report(connection, task_id).assumptions])
    sources, findings = task.config.sources, reading.findings(connection, task_id)
    if task.config.live:
        return EarlierTask(
            asked,
            [
                f
                for f in findings
                if allows(sources, f.source_url) or f.source_url in resources.corpus.attached
            ],
        )
    pages = resources.corpus.within(sources).pages
    same = [f for f in findings if (page := pages.get(f.source_url)) and page.hash == f.page_hash]
    return EarlierTask(asked, same)


def earlier_report(connection: sa.Connection, task_id: str, task: DurableTask) -> Report:
    """The report that `task` updates. Its pages stand in for any that cannot be fetched now."""
    if not (row := reading.task(connection, task_id)):
        raise LookupError("The task to update has been deleted.")
    task.evidence.sources |= {page.url: page for page in reading.pages(connection, task_id)}
    stored = reading.report(connection, task_id)._asdict()
    return Report(
        **{name: stored[name] for name in ("markdown", "unanswered", "notes", "assumptions")},
        question=row.question,
        status=row.status,
        mode=row.route,
        claims=reading.claims(connection, task_id),
        findings=reading.findings(connection, task_id),
        trace=reading.spans(connection, task_id),
        cost_usd=row.usd,
        cost_by_role={},
        seconds=0,
    )


async def execute_runs(task: DurableTask, row: sa.Row[Any]) -> TaskResult | None:
    """Run the pipeline until it has a report, is stopped, or meets a fault that ends the task.

    None when a checkpoint could not be read or written, which is no fault of the task.
    """
    running = asyncio.create_task(run(task, row.mode))
    stopped = asyncio.create_task(task.stopped.wait())
    try:
        await asyncio.wait([running, stopped], return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopped.cancel()
        running.cancel()
    await asyncio.wait([running])
    await task.settle_up()
    if not running.cancelled():
        if (error := running.exception()) is None:
            return TaskResult.of(running.result(), task)
        if BaseExceptionGroup("", [error]).subgroup(_INTERRUPTIONS):
            _log.warning("Task %s will resume, after %s.", row.task_id, type(error).__name__)
            return None
        _log.error("Task %s failed.", row.task_id, exc_info=error)
    empty = TaskResult.empty(row.question, cancelled=running.cancelled(), why=task.why_stopped)
    told = {
        name: getattr(empty, name)
        for name in ("status", "markdown", "unanswered", "notes", "summary")
    }
    return replace(TaskResult.of(assemble(task, [], []), task), **told)


def given_up(row: sa.Row[Any], spent: Charges) -> TaskResult:
    """For a task that cannot be run at all. What it spent before still counts."""
    by_role: dict[str, Amount] = {}
    for cost in spent.values():
        for role, amount in cost.items():
            by_role[role] = by_role.get(role, Amount()) + amount
    return replace(
        TaskResult.empty(row.question, cancelled=row.cancel_requested),
        usd=sum(by_role.values(), Amount()).usd,
        usd_by_role={role: amount.usd for role, amount in by_role.items()},
    )
