"""What a running task has put to its user, and their replies."""

from collections.abc import Sequence
from typing import Any, Literal

import sqlalchemy as sa

from research_system.files import Json
from research_system.service.store import progress
from research_system.service.store.database import add_new
from research_system.service.store.progress import AttemptId, Event
from research_system.service.store.tables import waits

WaitKind = Literal["clarification", "plan"]

_EVENTS = {"clarification": "clarification.asked", "plan": "plan.proposed"}


def begin(connection: sa.Connection, attempt: AttemptId, kind: WaitKind, shown: Json) -> None:
    add_new(connection, waits, [{"task_id": attempt.task_id, "kind": kind, "shown": shown}])
    progress.announce(connection, attempt, Event(_EVENTS[kind], shown))


def unanswered(connection: sa.Connection, task_id: str) -> sa.Row[Any] | None:
    query = sa.select(waits).where(waits.c.task_id == task_id, waits.c.reply.is_(None))
    return connection.execute(query).first()


def waiting_among(connection: sa.Connection, task_ids: Sequence[str]) -> set[str]:
    query = sa.select(waits.c.task_id).where(waits.c.task_id.in_(task_ids), waits.c.reply.is_(None))
    return set(connection.scalars(query))


def answer(connection: sa.Connection, task_id: str, kind: WaitKind, reply: Json) -> bool:
    """Store the reply, unless there is one already."""
    open_one = sa.update(waits).where(*_of(task_id, kind), waits.c.reply.is_(None))
    return connection.execute(open_one.values(reply=reply)).rowcount > 0


def reply(connection: sa.Connection, task_id: str, kind: WaitKind) -> Json | None:
    found: Json | None = connection.scalar(sa.select(waits.c.reply).where(*_of(task_id, kind)))
    return found


def _of(task_id: str, kind: WaitKind) -> tuple[sa.ColumnElement[bool], ...]:
    return waits.c.task_id == task_id, waits.c.kind == kind
