"""The tables as they are today. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    true,
)

from research_system.text import encodable

OPEN = ("queued", "running")


def storable(text: str) -> str:
    """PostgreSQL cannot hold a NUL."""
    return encodable(text).replace("\0", "\ufffd")


class Prose(TypeDecorator[str]):
    """Text from a user, page or model."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


class UtcDateTime(TypeDecorator[datetime]):
    """A time in UTC, whatever the zone of the database."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = MetaData()


def _key(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def _needed(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _added(name: str, kind: Any, earlier: Any) -> Column[Any]:
    """A column with a value for the rows that were stored before it came."""
    return Column(name, kind, nullable=False, server_default=earlier)


def _of_task(name: str, *columns: Column[Any]) -> Table:
    task = ForeignKey("tasks.task_id", ondelete="CASCADE")
    return Table(name, metadata, Column("task_id", task, primary_key=True), *columns)


releases = Table(
    "releases", metadata, _key("release_id"), _needed("config", JSON), _needed("prompts", JSON)
)
experiments = Table("experiments", metadata, _key("name"), _needed("weights", JSON))
servers = Table("servers", metadata, _key("server_id"), _needed("beat", BigInteger))
pages = Table("pages", metadata, _key("page_id"), _needed("page", JSON))

tasks = Table(
    "tasks",
    metadata,
    _key("task_id"),
    _needed("user_id", Text),
    Column("idempotency_key", Text),
    _needed("request_hash", Text),
    _needed("question", Prose),
    _needed("mode", Text),
    _needed("effort", Text),
    _needed("cap_usd", Double),
    _needed("sources", JSON),
    _needed("allowed_sources", JSON),
    Column("follows", Text),
    Column("release_id", ForeignKey("releases.release_id"), nullable=False),
    Column("experiment", Text),
    Column("variant", Text),
    _needed("status", Text),
    _needed("attempt", Integer),
    _needed("cancel_requested", Boolean),
    _needed("created_at", UtcDateTime),
    Column("ended_at", UtcDateTime),
    Column("route", Text),
    Column("usd", Double),
    Column("rating", Integer),
    _added("clarify", Boolean, false()),
    _added("review_plan", Boolean, false()),
    Column("updates", Text),
    UniqueConstraint("user_id", "idempotency_key", name="one_task_a_key"),
    Index("tasks_by_status", "status", "user_id"),
    Index("tasks_by_user", "user_id", "created_at"),
    Index("tasks_by_time", "created_at"),
    Index("tasks_by_experiment", "experiment"),
)
charges = _of_task(
    "charges",
    _key("unit"),
    _key("role"),
    _needed("picodollars", BigInteger),
    _needed("tokens", BigInteger),
)
events = _of_task(
    "events",
    _key("event_id", Integer),
    _needed("name", Text),
    _needed("subject", Text),
    _needed("data", JSON),
)
task_pages = _of_task(
    "task_pages",
    Column("page_id", ForeignKey("pages.page_id"), primary_key=True, index=True),
    Column("attachment", JSON(none_as_null=True)),
)
"""Who holds each page. A trigger deletes a page that nobody holds any more."""
plans = _of_task("plans", _needed("steps", JSON))
agent_runs = _of_task(
    "agent_runs",
    _key("agent_id"),
    _needed("question", Prose),
    _needed("status", Text),
    _needed("answer", JSON),
    _needed("gaps", JSON),
    Column("note", Prose),
)
findings = _of_task(
    "findings",
    _key("finding_id"),
    _needed("agent_id", Text),
    _needed("topic", Prose),
    _needed("claim", Prose),
    _needed("source_url", Prose),
    _needed("source_title", Prose),
    _needed("source_date", Prose),
    _needed("quote", Prose),
    _needed("table_header", Prose),
    _needed("confidence", Double),
    _needed("page_hash", Text),
    Column("page_id", ForeignKey("pages.page_id"), nullable=False, index=True),
)
reports = _of_task(
    "reports",
    _needed("report_id", Text),
    _needed("markdown", Prose),
    _needed("unanswered", JSON),
    _needed("notes", JSON),
    _needed("citations", JSON),
    _needed("usd_by_role", JSON),
    _needed("workers", Integer),
    _added("summary", Prose, ""),
    Column("confidence", Text),
    _added("assumptions", JSON, "[]"),
    _added("changes", JSON, "[]"),
)
report_claims = _of_task(
    "report_claims",
    _key("position", Integer),
    _needed("claim_id", Text),
    _needed("text", Prose),
    _needed("finding_ids", JSON),
    _needed("verified", Boolean),
    _needed("section", Prose),
    _needed("disputed", Boolean),
    _added("kind", Text, "fact"),
    _added("formula", Prose, ""),
    _added("is_answer", Boolean, false()),
    _added("new_paragraph", Boolean, true()),
    Column("cell", JSON),
)
spans = _of_task(
    "spans",
    _key("span_id", Integer),
    Column("parent_id", Integer),
    _needed("kind", Text),
    _needed("name", Text),
    _needed("start", Double),
    _needed("seconds", Double),
    Column("model", Text),
    Column("prompt_hash", Text),
    _needed("input_tokens", BigInteger),
    _needed("output_tokens", BigInteger),
    _needed("usd", Double),
    Column("error", Prose),
    _needed("details", JSON),
)
clicks = _of_task("clicks", _key("citation", Integer), _needed("clicked_at", UtcDateTime))
waits = _of_task("waits", _key("kind"), _needed("shown", JSON), Column("reply", JSON))
