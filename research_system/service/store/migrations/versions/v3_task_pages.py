"""A page is kept only while a task holds it, and may be a file that came with the task."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

_UNHELD = (
    "NOT EXISTS (SELECT 1 FROM task_pages WHERE task_pages.page_id = pages.page_id)"
    " AND NOT EXISTS (SELECT 1 FROM findings WHERE findings.page_id = pages.page_id)"
)
_DROP = f"DELETE FROM pages WHERE page_id = OLD.page_id AND {_UNHELD};"
# On both tables, since a task's deletion reaches them in no fixed order.
_HOLDERS = ("task_pages", "findings")
_TRIGGERS = {
    "sqlite": [
        f"CREATE TRIGGER {table}_drop_page AFTER DELETE ON {table} BEGIN {_DROP} END"
        for table in _HOLDERS
    ],
    "postgresql": [
        # Another task may have taken hold of the page meanwhile.
        "CREATE FUNCTION research_drop_page() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " PERFORM 1 FROM pages WHERE page_id = OLD.page_id FOR UPDATE;"
        f" {_DROP} RETURN NULL; END $$",
        *(
            f"CREATE TRIGGER {table}_drop_page AFTER DELETE ON {table}"
            " FOR EACH ROW EXECUTE FUNCTION research_drop_page()"
            for table in _HOLDERS
        ),
    ],
}


def upgrade() -> None:
    task, page = sa.ForeignKey("tasks.task_id", ondelete="CASCADE"), sa.ForeignKey("pages.page_id")
    op.create_table(
        "task_pages",
        sa.Column("task_id", sa.Text, task, primary_key=True),
        sa.Column("page_id", sa.Text, page, primary_key=True, index=True),
        sa.Column("attachment", sa.JSON),
    )
    op.create_index("tasks_by_time", "tasks", ["created_at"])
    op.execute(
        "INSERT INTO task_pages (task_id, page_id) SELECT DISTINCT task_id, page_id FROM findings"
    )
    # What is left is of deleted tasks, or of one that was stopped before it stored its findings.
    op.execute(
        "INSERT INTO task_pages (task_id, page_id) SELECT tasks.task_id, pages.page_id FROM pages,"
        f" (SELECT task_id FROM tasks WHERE status = 'running') AS tasks WHERE {_UNHELD}"
    )
    op.execute(f"DELETE FROM pages WHERE {_UNHELD}")
    for statement in _TRIGGERS[op.get_bind().dialect.name]:
        op.execute(statement)
