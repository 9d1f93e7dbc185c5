import asyncio
from contextlib import closing
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from research_system import InputError
from research_system.budget import Amount
from research_system.evidence import Evidence
from research_system.pipeline.agent import AgentOutcome
from research_system.service.holds import Holds
from research_system.service.store import progress, reading, tables
from research_system.service.store.database import VERSION_TABLE, Database
from research_system.service.store.progress import AttemptId, Hold, TaskResult
from research_system.tools.page import Page

PAGE = Page(url="https://a.example/", title="'; DROP TABLE tasks;\0", text="A\0 fee of 2.9%. 日本")
NOW = datetime(2026, 12, 26, 23, 59, 59, tzinfo=UTC)


@pytest.fixture
def store(database):
    with closing(Database(database, create=True)) as store:
        with store.writing() as connection:
            release = {"release_id": "r", "config": {}, "prompts": {}}
            connection.execute(sa.insert(tables.releases), release)
            task = dict.fromkeys(("task_id", "user_id", "request_hash", "question"), "t")
            task |= {"mode": "auto", "effort": "medium", "status": "queued", "release_id": "r"}
            task |= {"sources": [], "allowed_sources": [], "cancel_requested": False}
            task |= {"cap_usd": 1, "attempt": 0, "created_at": NOW}
            connection.execute(sa.insert(tables.tasks), task)
        yield store


def write(store, change, *args):
    with store.writing() as connection:
        return change(connection, *args)


def ending():
    said = {"topic": "fee", "claim": "A\0 fee", "quote": "fee of 2.9%", "confidence": 1}
    finding = Evidence().add("a", PAGE, 0, **said)
    return TaskResult("done", "# A", [], [], findings=[finding], pages=[PAGE])


def test_the_migrations_make_the_tables_that_the_code_uses(store):
    with store.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []


def test_only_the_latest_attempt_spends_and_reports(store):
    old, new = (AttemptId("t", write(store, progress.begin, "t").attempt) for _ in range(2))
    cost = Amount.of(4.5, 3_000_000_000)
    holds = [Hold(new, "a", "worker", cost), Hold(old, "a", "worker", Amount.of(1, 1))]
    assert write(store, progress.hold, holds) == {new}
    assert write(store, progress.spent, "t") == {"a": {"worker": cost}}
    stored = [write(store, progress.finish, attempt, ending()) for attempt in (old, new, new)]
    assert stored == [False, True, False]
    assert write(store, progress.begin, "t") is None
    assert store.read(reading.pages, "t") == [PAGE]
    assert store.read(reading.task, "t").created_at == NOW


def test_calls_share_a_write_and_each_gets_its_own_answer(store):
    old, new = (AttemptId("t", write(store, progress.begin, "t").attempt) for _ in range(2))
    holds, cost, commits = Holds(store), Amount.of(1, 10), []
    sa.event.listen(store.engine, "commit", commits.append)

    async def calls():
        asked = [Hold(a, f"w{n}", "worker", cost) for n, a in enumerate([new, old, new, new])]
        dropped, *rest = (asyncio.create_task(holds.record(hold)) for hold in asked)
        await asyncio.sleep(0)
        dropped.cancel()
        together = await asyncio.gather(*rest)
        return together, await holds.record(Hold(new, "w2", "worker", cost + cost))

    assert asyncio.run(calls()) == ([False, True, True], True)
    assert len(commits) == 2
    spent = {unit: roles["worker"] for unit, roles in write(store, progress.spent, "t").items()}
    assert spent == {"w0": cost, "w2": cost + cost, "w3": cost}


def test_no_call_is_allowed_after_a_cancel(store):
    attempt = AttemptId("t", write(store, progress.begin, "t").attempt)
    write(store, sa.Connection.execute, sa.update(tables.tasks).values(cancel_requested=True))
    assert write(store, progress.hold, [Hold(attempt, "a", "worker", Amount.of(1, 1))]) == set()
    assert write(store, progress.spent, "t") == {}


def test_a_finding_that_was_read_back_still_leads_to_its_page(store):
    attempt = AttemptId("t", write(store, progress.begin, "t").attempt)
    write(store, progress.keep_pages, "t", [PAGE])
    outcome = AgentOutcome("a", "Why?", "done", findings=ending().findings)
    write(store, progress.close_unit, attempt, "a", outcome, {})
    (stored,) = store.read(reading.findings, "t")
    reused = stored.model_copy(update={"finding_id": "e-1"})
    write(store, progress.finish, attempt, TaskResult("done", "# A", [], [], findings=[reused]))
    assert len(store.read(reading.findings, "t")) == 2
    assert store.read(reading.pages, "t") == [PAGE]


def test_findings_never_change_and_go_only_with_their_task(store):
    write(store, progress.end, "t", ending())
    for change in (sa.update(tables.findings).values(claim="Free"), sa.delete(tables.findings)):
        with pytest.raises(sa.exc.DBAPIError, match="append-only"):
            write(store, sa.Connection.execute, change)
    assert len(store.read(reading.findings, "t")) == 1
    write(store, sa.Connection.execute, sa.delete(tables.tasks))
    assert store.read(reading.findings, "t") == []


def test_a_page_goes_with_the_last_task_that_holds_it(store):
    unquoted = Page(url="https://b.example/", text="Read, and never quoted.")
    with store.writing() as connection:
        connection.execute(
            sa.insert(tables.tasks), reading.task(connection, "t")._asdict() | {"task_id": "u"}
        )
        progress.keep_pages(connection, "t", [unquoted])
    for task_id in "tu":
        write(store, progress.end, task_id, ending())
    for task_id, left in (("t", [PAGE.url]), ("u", [])):
        write(store, sa.Connection.execute, sa.delete(tables.tasks).filter_by(task_id=task_id))
        pages = store.read(lambda own: own.scalars(sa.select(tables.pages.c.page)).all())
        assert [page["url"] for page in pages] == left


def test_a_database_of_a_later_release_is_left_alone(store, database):
    write(store, sa.Connection.exec_driver_sql, f"UPDATE {VERSION_TABLE} SET version_num = '99'")
    with pytest.raises(InputError, match=r"version 99.*upgrade research-system"):
        Database(database, create=True)


def test_reading_makes_no_database(database):
    with pytest.raises(InputError, match=r"no such database|not made by"):
        Database(database)


@pytest.mark.parametrize(
    "address", ["postgresql://ana:hunter2@/x?host=/no/such/folder", "mysql://ana:hunter2@/x"]
)
def test_an_error_does_not_show_the_password(address):
    with pytest.raises(InputError) as error:
        Database(address, create=True)
    assert "hunter2" not in str(error.value)
