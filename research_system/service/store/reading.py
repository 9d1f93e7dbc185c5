"""Reading a task and what it made. Callers begin at `task_of`, which knows whose it is."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from research_system.budget import Amount
from research_system.evidence import Finding
from research_system.files import Json
from research_system.report import Claim
from research_system.service.store import tables
from research_system.service.store.tables import OPEN, tasks
from research_system.tools.page import Page
from research_system.trace import Span


def task_of(connection: sa.Connection, user_id: str, task_id: str) -> sa.Row[Any] | None:
    mine = sa.select(tasks).where(tasks.c.task_id == task_id, tasks.c.user_id == user_id)
    return connection.execute(mine).first()


def task(connection: sa.Connection, task_id: str) -> sa.Row[Any] | None:
    return connection.execute(_rows(tasks, task_id)).first()


def release(connection: sa.Connection, release_id: str) -> sa.Row[Any]:
    query = sa.select(tables.releases).where(tables.releases.c.release_id == release_id)
    return connection.execute(query).one()


def report(connection: sa.Connection, task_id: str) -> sa.Row[Any]:
    return connection.execute(_rows(tables.reports, task_id)).one()


def claims(connection: sa.Connection, task_id: str) -> list[Claim]:
    rows = connection.execute(_rows(tables.report_claims, task_id).order_by("position"))
    return [Claim.model_validate(row._asdict()) for row in rows]


def findings(connection: sa.Connection, task_id: str) -> list[Finding]:
    """In the pipeline's order. Their `fetch_span_id` is not kept."""
    rows = connection.execute(_rows(tables.findings, task_id))
    found = [Finding.model_validate(row._asdict() | {"fetch_span_id": 0}) for row in rows]
    return sorted(
        found, key=lambda f: (len(f.agent_id), f.agent_id, len(f.finding_id), f.finding_id)
    )


def pages(connection: sa.Connection, task_id: str) -> list[Page]:
    """Those that the task's findings quote."""
    quoted = sa.select(tables.findings.c.page_id).where(tables.findings.c.task_id == task_id)
    rows = connection.scalars(
        sa.select(tables.pages.c.page).where(tables.pages.c.page_id.in_(quoted))
    )
    return sorted(map(Page.model_validate, rows), key=lambda page: page.url)


def page_of(connection: sa.Connection, task_id: str, finding_id: str) -> Page | None:
    findings = tables.findings.c
    query = sa.select(tables.pages.c.page).join(tables.findings)
    found = connection.scalar(
        query.where(findings.task_id == task_id, findings.finding_id == finding_id)
    )
    return found and Page.model_validate(found)


def attachments(connection: sa.Connection, task_id: str) -> list[Json]:
    """The name of each file that came with the task, and what of it could not be read."""
    own = tables.task_pages.c
    query = sa.select(own.attachment).where(own.task_id == task_id, own.attachment.is_not(None))
    return sorted(connection.scalars(query), key=lambda file: file["name"])


def attached_pages(connection: sa.Connection, task_id: str) -> list[tuple[Page, Json]]:
    own = tables.task_pages.c
    query = sa.select(tables.pages.c.page, own.attachment).join(tables.task_pages)
    rows = connection.execute(query.where(own.task_id == task_id, own.attachment.is_not(None)))
    return sorted(
        ((Page.model_validate(page), file) for page, file in rows), key=lambda p: p[0].url
    )


def tasks_of(
    connection: sa.Connection,
    user_id: str,
    words: Sequence[str],
    after: sa.Row[Any] | None,
    most: int,
) -> Sequence[sa.Row[Any]]:
    """A user's tasks whose questions have all these words, the latest first."""
    query = sa.select(tasks).where(tasks.c.user_id == user_id)
    for word in words:
        query = query.where(tasks.c.question.icontains(word, autoescape=True))
    if after:
        at_once = (tasks.c.created_at == after.created_at) & (tasks.c.task_id < after.task_id)
        query = query.where((tasks.c.created_at < after.created_at) | at_once)
    latest = query.order_by(tasks.c.created_at.desc(), tasks.c.task_id.desc())
    return connection.execute(latest.limit(most)).all()


def spent_usd(connection: sa.Connection, task_id: str) -> float:
    """With the calls that are under way at their worst case."""
    charges = tables.charges.c
    total = sa.select(sa.func.sum(charges.picodollars)).where(charges.task_id == task_id)
    return Amount(int(connection.scalar(total) or 0), 0).usd


def spans(connection: sa.Connection, task_id: str) -> list[Span]:
    rows = connection.execute(_rows(tables.spans, task_id).order_by("span_id"))
    return [Span.model_validate(row._asdict()) for row in rows]


def events(connection: sa.Connection, task_id: str, after: int) -> Sequence[sa.Row[Any]]:
    later = _rows(tables.events, task_id).where(tables.events.c.event_id > after)
    return connection.execute(later.order_by("event_id")).all()


def latest_events(connection: sa.Connection, task_ids: Sequence[str]) -> dict[str, int]:
    events = tables.events.c
    query = sa.select(events.task_id, sa.func.max(events.event_id)).group_by(events.task_id)
    return dict(connection.execute(query.where(events.task_id.in_(task_ids))).all())


def attempts(connection: sa.Connection, task_ids: Sequence[str]) -> dict[str, int]:
    """For each task that should go on, the attempt that may."""
    query = sa.select(tasks.c.task_id, tasks.c.attempt).where(
        tasks.c.task_id.in_(task_ids), sa.not_(tasks.c.cancel_requested)
    )
    return dict(connection.execute(query).all())


def open_tasks(connection: sa.Connection) -> dict[str, int]:
    """How many are queued, and how many running."""
    query = sa.select(tasks.c.status, sa.func.count()).group_by(tasks.c.status)
    counted = connection.execute(query.where(tasks.c.status.in_(OPEN)))
    return dict.fromkeys(OPEN, 0) | dict(counted.all())


def _rows(table: sa.Table, task_id: str) -> sa.Select[Any]:
    return sa.select(table).where(table.c.task_id == task_id)
