"""The form of a brief, and what a task asks of its user. Earlier claims become facts."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    no = sa.false()
    for table, name, kind, default in (
        ("tasks", "clarify", sa.Boolean, no),
        ("tasks", "review_plan", sa.Boolean, no),
        ("tasks", "updates", sa.Text, None),
        ("reports", "summary", sa.Text, ""),
        ("reports", "confidence", sa.Text, None),
        ("reports", "assumptions", sa.JSON, "[]"),
        ("reports", "changes", sa.JSON, "[]"),
        ("report_claims", "kind", sa.Text, "fact"),
        ("report_claims", "formula", sa.Text, ""),
        ("report_claims", "is_answer", sa.Boolean, no),
        ("report_claims", "new_paragraph", sa.Boolean, sa.true()),
        ("report_claims", "cell", sa.JSON, None),
    ):
        op.add_column(
            table, sa.Column(name, kind, nullable=default is None, server_default=default)
        )
    task = sa.ForeignKey("tasks.task_id", ondelete="CASCADE")
    op.create_table(
        "waits",
        sa.Column("task_id", sa.Text, task, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("shown", sa.JSON, nullable=False),
        sa.Column("reply", sa.JSON),
    )
