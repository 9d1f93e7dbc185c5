"""A database that release 0.1.0 wrote, with the replies that it gave from it."""

import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from research_system.service.store.database import VERSION_TABLE
from tests.support.paths import ROOT
from tests.support.service import Server

KEPT = Path(__file__).with_name("v1")
REPLIES = json.loads(lzma.decompress((KEPT / "replies.json.xz").read_bytes()))


def restore(file):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(lzma.decompress((KEPT / "research.sql.xz").read_bytes()).decode())


def copy_to_postgres(file, address):
    """The same rows, in the tables of that release's migration."""
    source = sa.create_engine(f"sqlite:///{file}")
    target = sa.create_engine(sa.make_url(address).set(drivername="postgresql+psycopg"))
    with source.connect() as old, target.begin() as new:
        config = Config(attributes={"connection": new, "version_table": VERSION_TABLE})
        config.set_main_option("script_location", "research_system.service.store:migrations")
        command.upgrade(config, "1")
        (tables := sa.MetaData()).reflect(new)
        for table in (table for table in tables.sorted_tables if table.name != VERSION_TABLE):
            rows = old.execute(sa.Table(table.name, sa.MetaData(), autoload_with=old).select())
            for row in rows:
                new.execute(table.insert(), row._asdict())
    source.dispose()
    target.dispose()


def holds(now, was):
    """Whether a reply says all that it did. It may say more."""
    if isinstance(was, dict):
        return all(holds(now[key], value) for key, value in was.items())
    return (
        len(now) == len(was) and all(map(holds, now, was)) if isinstance(was, list) else now == was
    )


def test_it_opens_whole_and_its_tasks_can_be_built_on(tmp_path, database):
    restore(file := tmp_path / "research.db")
    if "://" in database:
        copy_to_postgres(file, database)
    documents = ROOT / "evals/suites/starter/files/documents"
    with Server(tmp_path, "--corpus", documents, database=database) as server:
        client = server.client()
        for task_id, replies in REPLIES.items():
            assert client.get(f"{task_id}/events").text == replies["events"]
            for route in ("", "report", "evidence", "trace"):
                assert holds(client.get(f"{task_id}/{route}").json(), replies[route]), route
        first, second = REPLIES
        listed = client.get("").json()["tasks"]
        assert [(task["task_id"], task["rating"]) for task in listed] == [
            (second, None),
            (first, 4),
        ]
        [finding, *_] = client.get(f"{first}/view").json()["claims"][0]["findings"]
        page = client.get(f"{first}/evidence/{finding['finding_id']}").json()
        assert finding["reference"] == 1 and page["exact"] == finding["quote"]
        question = REPLIES[first][""]["question"]
        assert client.report(client.start(question, updates=first))["changes"] == []
        server.sql("DELETE FROM tasks")
        assert server.sql("SELECT count(*) FROM pages") == [(0,)]
