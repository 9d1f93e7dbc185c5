"""What a running task writes. Each write can be repeated, and only its latest attempt may write."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from research_system.budget import Amount
from research_system.evidence import Finding
from research_system.files import Json, digest
from research_system.pipeline.agent import AgentOutcome
from research_system.pipeline.render import ReportLayout
from research_system.pipeline.task import Task
from research_system.report import Claim, Confidence, Report
from research_system.service.store import tables
from research_system.service.store.database import add_new
from research_system.service.store.tables import OPEN, charges, events, tasks
from research_system.tools.page import Page
from research_system.trace import Span

Charges = dict[str, dict[str, Amount]]
"""By unit, then by role."""

_CANCELLED = "The task was cancelled, so there is no answer."
_CRASHED = "The task failed, so there is no answer."

_LATEST = (
    sa.select(tasks.c.task_id)
    .where(tasks.c.task_id == sa.bindparam("task_id"), tasks.c.attempt == sa.bindparam("number"))
    .where(tasks.c.status == "running")
    .with_for_update(key_share=True)
)
# Locked in one order everywhere, or two servers could deadlock.
_MAY_SPEND = (
    sa.select(tasks.c.task_id, tasks.c.attempt)
    .where(tasks.c.task_id.in_(sa.bindparam("task_ids", expanding=True)))
    .where(tasks.c.status == "running", sa.not_(tasks.c.cancel_requested))
    .order_by(tasks.c.task_id)
    .with_for_update(key_share=True)
)
# As text, since SQLAlchemy's own upsert differs by database and is slow to build each time.
_CHARGE = sa.text(
    "INSERT INTO charges (task_id, unit, role, picodollars, tokens)"
    " VALUES (:task_id, :unit, :role, :picodollars, :tokens)"
    " ON CONFLICT (task_id, unit, role)"
    " DO UPDATE SET picodollars = excluded.picodollars, tokens = excluded.tokens"
)


class AttemptId(NamedTuple):
    task_id: str
    number: int


class Hold(NamedTuple):
    """What a role has spent in a unit, with any call that it is about to send at its worst."""

    attempt: AttemptId
    unit: str
    role: str
    total: Amount


class Event(NamedTuple):
    name: str
    data: Mapping[str, Any]
    subject: str = ""
    """Tells apart the events of one name."""


@dataclass
class TaskResult:
    status: str
    markdown: str
    unanswered: Sequence[str]
    notes: Sequence[str]
    route: str | None = None
    usd: float = 0.0
    usd_by_role: Mapping[str, float] = field(default_factory=dict)
    claims: Sequence[Claim] = ()
    citations: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    pages: Sequence[Page] = ()
    spans: Sequence[Span] = ()
    summary: str = ""
    confidence: Confidence = "low"
    assumptions: Sequence[str] = ()
    changes: Sequence[Json] = ()

    @classmethod
    def of(cls, report: Report, task: Task) -> "TaskResult":
        """The cost is the task's, which may have been charged for a crash since the report."""
        layout = ReportLayout(report.question, {f.finding_id: f for f in report.findings}, (), ())
        return cls(
            status=report.status,
            markdown=report.markdown,
            unanswered=report.unanswered,
            notes=report.notes,
            route=report.mode,
            usd=task.ledger.spent.usd,
            usd_by_role={role: amount.usd for role, amount in task.ledger.by_role.items()},
            claims=report.claims,
            citations=layout.references(report.claims),
            findings=report.findings,
            pages=list(task.evidence.sources.values()),
            spans=task.trace.spans,
            summary=report.summary,
            confidence=report.confidence or "low",
            assumptions=report.assumptions,
            changes=[change.model_dump() for change in report.changes],
        )

    @classmethod
    def empty(cls, question: str, *, cancelled: bool, why: str = "") -> "TaskResult":
        note = why or (_CANCELLED if cancelled else _CRASHED)
        markdown = ReportLayout(question, {}, [question], [note]).render([])
        return cls(
            "cancelled" if cancelled else "failed", markdown, [question], [note], summary=note
        )


def begin(connection: sa.Connection, task_id: str) -> sa.Row[Any] | None:
    """Start another attempt, which shuts out those before it. None when the task has ended."""
    return connection.execute(
        sa.update(tasks)
        .where(tasks.c.task_id == task_id, tasks.c.status.in_(OPEN))
        .values(status="running", attempt=tasks.c.attempt + 1)
        .returning(tasks)
    ).first()


def spent(connection: sa.Connection, task_id: str) -> Charges:
    found: Charges = {}
    for row in connection.execute(sa.select(charges).where(charges.c.task_id == task_id)):
        found.setdefault(row.unit, {})[row.role] = Amount(row.picodollars, row.tokens)
    return found


def hold(connection: sa.Connection, holds: Sequence[Hold]) -> set[AttemptId]:
    """Record them, and give the attempts that may send their calls."""
    task_ids = list({each.attempt.task_id for each in holds})
    allowed = {AttemptId(*row) for row in connection.execute(_MAY_SPEND, {"task_ids": task_ids})}
    _charge(connection, [each for each in holds if each.attempt in allowed])
    return allowed


def announce(connection: sa.Connection, attempt: AttemptId, event: Event) -> None:
    if _is_latest(connection, attempt):
        _emit(connection, attempt.task_id, [event])


def keep_pages(
    connection: sa.Connection,
    task_id: str,
    pages: Iterable[Page],
    attachments: Mapping[str, Json] | None = None,
) -> None:
    """Store pages for as long as the task is. `attachments` tells of the user's own, by URL."""
    own = {_page_id(p.url, p.hash, p.title, p.date): p for p in pages}
    keys, stored = set(own), tables.pages.c.page_id
    # Locked, or the deletion of another task could take a page between these statements.
    while keys:
        # In one order everywhere, or two tasks that share pages could deadlock.
        rows = [{"page_id": key, "page": own[key].model_dump()} for key in sorted(keys)]
        add_new(connection, tables.pages, rows)
        held = sa.select(stored).where(stored.in_(keys)).with_for_update(read=True, key_share=True)
        keys -= set(connection.scalars(held))
    links = [
        {"task_id": task_id, "page_id": key, "attachment": (attachments or {}).get(page.url)}
        for key, page in sorted(own.items())
    ]
    add_new(connection, tables.task_pages, links)


def close_unit(
    connection: sa.Connection,
    attempt: AttemptId,
    unit: str,
    result: Any,
    cost: Mapping[str, Amount],
) -> None:
    """Store what a checkpointed unit gave and cost, and tell the task's listeners."""
    if not _is_latest(connection, attempt):
        return
    task = {"task_id": attempt.task_id}
    _charge(connection, [Hold(attempt, unit, role, total) for role, total in cost.items()])
    if unit == "triage":
        _emit(connection, attempt.task_id, [Event("triage.done", {"route": result})])
    elif unit == "plan":
        steps = [step.model_dump() for step in result]
        add_new(connection, tables.plans, [task | {"steps": steps}])
        _emit(connection, attempt.task_id, [Event("plan.created", {"steps": steps})])
    elif unit == "reply":
        _emit(connection, attempt.task_id, [Event("clarification.answered", {"answer": result})])
    elif unit == "review":
        steps = [step.model_dump() for step in result]
        plan = sa.update(tables.plans).where(tables.plans.c.task_id == attempt.task_id)
        connection.execute(plan.values(steps=steps))
        _emit(connection, attempt.task_id, [Event("plan.reviewed", {"steps": steps})])
    elif isinstance(result, AgentOutcome):
        names = ("agent_id", "question", "status", "answer", "gaps", "note")
        add_new(connection, tables.agent_runs, [task | {n: getattr(result, n) for n in names}])
        _add_findings(connection, attempt.task_id, result.findings)
        data = {
            "agent_id": unit,
            "status": result.status,
            "findings": len(result.findings),
            "gaps": result.gaps,
        }
        _emit(connection, attempt.task_id, [Event("worker.finished", data, unit)])


def finish(connection: sa.Connection, attempt: AttemptId, ending: TaskResult) -> bool:
    """Store the report, unless the task has one or another attempt has taken over."""
    if latest := _is_latest(connection, attempt):
        end(connection, attempt.task_id, ending)
    return latest


def end(connection: sa.Connection, task_id: str, ending: TaskResult) -> None:
    """For a caller that has locked the task, and seen that it is open."""
    task, report_id = {"task_id": task_id}, f"report-{task_id}"
    connection.execute(
        sa.update(tasks).where(tasks.c.task_id == task_id),
        {
            "status": ending.status,
            "route": ending.route,
            "usd": ending.usd,
            "ended_at": datetime.now(UTC),
        },
    )
    names: tuple[str, ...] = ("markdown", "unanswered", "notes", "citations", "usd_by_role")
    names += ("summary", "confidence", "assumptions", "changes")
    workers = sum(span.kind == "agent" and span.name != "a" for span in ending.spans)
    report = {"report_id": report_id, "workers": workers} | {n: getattr(ending, n) for n in names}
    connection.execute(sa.insert(tables.reports), task | report)
    claims = [task | {"position": n} | c.model_dump() for n, c in enumerate(ending.claims)]
    add_new(connection, tables.report_claims, claims)
    keep_pages(connection, task_id, ending.pages)
    _add_findings(connection, task_id, ending.findings)
    add_new(connection, tables.spans, [task | span.model_dump() for span in ending.spans])
    *blocks, last = ending.markdown.split("\n\n")
    texts = [*(f"{block}\n\n" for block in blocks), last]
    done = {
        "report_id": report_id,
        "status": ending.status,
        "cost_usd": ending.usd,
        "unanswered": ending.unanswered,
    }
    deltas = [Event("report.delta", {"text": text}, str(n)) for n, text in enumerate(texts)]
    _emit(connection, task_id, [*deltas, Event("done", done)])


def _is_latest(connection: sa.Connection, attempt: AttemptId) -> bool:
    """Also locks the task until the transaction ends."""
    return connection.execute(_LATEST, attempt._asdict()).first() is not None


def _charge(connection: sa.Connection, holds: Sequence[Hold]) -> None:
    """For a caller that has locked their tasks."""
    rows = [
        {"task_id": attempt.task_id, "unit": unit, "role": role}
        | {"picodollars": total.picodollars, "tokens": total.tokens}
        for attempt, unit, role, total in holds
    ]
    if rows:
        connection.execute(_CHARGE, rows)


def _emit(connection: sa.Connection, task_id: str, new: Sequence[Event]) -> None:
    """Number events in order, and leave out those that an earlier attempt sent."""
    own = sa.select(events.c.name, events.c.subject).where(events.c.task_id == task_id)
    sent = {(name, subject) for name, subject in connection.execute(own)}
    unsent = (event for event in new if (event.name, event.subject) not in sent)
    rows = [
        {"task_id": task_id, "event_id": number} | event._asdict()
        for number, event in enumerate(unsent, start=len(sent) + 1)
    ]
    add_new(connection, events, rows)


def _add_findings(connection: sa.Connection, task_id: str, findings: Iterable[Finding]) -> None:
    # Spans are numbered anew after a crash, so `page_hash` is what leads to the fetch span.
    rows = [
        f.model_dump(exclude={"fetch_span_id"})
        | {
            "task_id": task_id,
            "page_id": _page_id(f.source_url, f.page_hash, f.source_title, f.source_date),
        }
        for f in findings
    ]
    add_new(connection, tables.findings, rows)


def _page_id(url: str, text_hash: str, title: str, date: str) -> str:
    """The same for a finding that a follow-up has read back."""
    return digest(*map(tables.storable, (url, text_hash, title, date)))
