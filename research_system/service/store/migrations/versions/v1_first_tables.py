"""The first tables. A released migration is never edited."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

# Findings go only with their task.
_APPEND_ONLY = {
    "sqlite": [
        "CREATE TRIGGER findings_never_change BEFORE UPDATE ON findings"
        " BEGIN SELECT RAISE(ABORT, 'findings are append-only'); END",
        "CREATE TRIGGER findings_stay BEFORE DELETE ON findings"
        " WHEN EXISTS (SELECT 1 FROM tasks WHERE task_id = OLD.task_id)"
        " BEGIN SELECT RAISE(ABORT, 'findings are append-only'); END",
    ],
    "postgresql": [
        "CREATE FUNCTION keep_findings() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " IF EXISTS (SELECT 1 FROM tasks WHERE task_id = OLD.task_id) THEN"
        " RAISE EXCEPTION 'findings are append-only'; END IF; RETURN OLD; END $$",
        "CREATE TRIGGER findings_stay BEFORE UPDATE OR DELETE ON findings"
        " FOR EACH ROW EXECUTE FUNCTION keep_findings()",
    ],
}


def _columns(kind: Any, names: str, **options: bool) -> list[sa.Column[Any]]:
    settings: dict[str, Any] = {"nullable": False} | options
    return [sa.Column(name, kind, **settings) for name in names.split()]


def _of_task(name: str, *columns: sa.Column[Any]) -> None:
    task = sa.ForeignKey("tasks.task_id", ondelete="CASCADE")
    op.create_table(name, sa.Column("task_id", sa.Text, task, primary_key=True), *columns)


def upgrade() -> None:
    for table, key, others in (
        ("releases", "release_id", _columns(sa.JSON, "config prompts")),
        ("experiments", "name", _columns(sa.JSON, "weights")),
        ("servers", "server_id", _columns(sa.BigInteger, "beat")),
        ("pages", "page_id", _columns(sa.JSON, "page")),
    ):
        op.create_table(table, sa.Column(key, sa.Text, primary_key=True), *others)
    op.create_table(
        "tasks",
        *_columns(sa.Text, "task_id", primary_key=True),
        *_columns(sa.Text, "user_id request_hash question mode effort status"),
        *_columns(sa.Text, "idempotency_key follows experiment variant route", nullable=True),
        *_columns(sa.JSON, "sources allowed_sources"),
        sa.Column("release_id", sa.Text, sa.ForeignKey("releases.release_id"), nullable=False),
        *_columns(sa.Integer, "attempt"),
        *_columns(sa.Boolean, "cancel_requested"),
        *_columns(sa.DateTime, "created_at"),
        *_columns(sa.DateTime, "ended_at", nullable=True),
        *_columns(sa.Double, "cap_usd"),
        *_columns(sa.Double, "usd", nullable=True),
        *_columns(sa.Integer, "rating", nullable=True),
        sa.UniqueConstraint("user_id", "idempotency_key", name="one_task_a_key"),
    )
    op.create_index("tasks_by_status", "tasks", ["status", "user_id"])
    op.create_index("tasks_by_user", "tasks", ["user_id", "created_at"])
    op.create_index("tasks_by_experiment", "tasks", ["experiment"])
    _of_task(
        "charges",
        *_columns(sa.Text, "unit role", primary_key=True),
        *_columns(sa.BigInteger, "picodollars tokens"),
    )
    _of_task(
        "events",
        *_columns(sa.Integer, "event_id", primary_key=True),
        *_columns(sa.Text, "name subject"),
        *_columns(sa.JSON, "data"),
    )
    _of_task("plans", *_columns(sa.JSON, "steps"))
    _of_task(
        "agent_runs",
        *_columns(sa.Text, "agent_id", primary_key=True),
        *_columns(sa.Text, "question status"),
        *_columns(sa.JSON, "answer gaps"),
        *_columns(sa.Text, "note", nullable=True),
    )
    _of_task(
        "findings",
        *_columns(sa.Text, "finding_id", primary_key=True),
        *_columns(sa.Text, "agent_id topic claim source_url source_title source_date"),
        *_columns(sa.Text, "quote table_header page_hash"),
        *_columns(sa.Double, "confidence"),
        sa.Column("page_id", sa.Text, sa.ForeignKey("pages.page_id"), nullable=False, index=True),
    )
    _of_task(
        "reports",
        *_columns(sa.Text, "report_id markdown"),
        *_columns(sa.JSON, "unanswered notes citations usd_by_role"),
        *_columns(sa.Integer, "workers"),
    )
    _of_task(
        "report_claims",
        *_columns(sa.Integer, "position", primary_key=True),
        *_columns(sa.Text, "claim_id text section"),
        *_columns(sa.JSON, "finding_ids"),
        *_columns(sa.Boolean, "verified disputed"),
    )
    _of_task(
        "spans",
        *_columns(sa.Integer, "span_id", primary_key=True),
        *_columns(sa.Integer, "parent_id", nullable=True),
        *_columns(sa.Text, "kind name"),
        *_columns(sa.Double, "start seconds usd"),
        *_columns(sa.Text, "model prompt_hash error", nullable=True),
        *_columns(sa.BigInteger, "input_tokens output_tokens"),
        *_columns(sa.JSON, "details"),
    )
    _of_task(
        "clicks",
        *_columns(sa.Integer, "citation", primary_key=True),
        *_columns(sa.DateTime, "clicked_at"),
    )
    for statement in _APPEND_ONLY[op.get_bind().dialect.name]:
        op.execute(statement)
