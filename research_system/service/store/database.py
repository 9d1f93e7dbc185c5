"""Opening, migrating and writing to the database."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import (
    ArgumentError,
    DBAPIError,
    InterfaceError,
    InternalError,
    OperationalError,
)
from sqlalchemy.exc import TimeoutError as PoolTimeout
from tenacity import (
    AsyncRetrying,
    before_sleep_log,
    retry_if_exception_type,
    wait_random_exponential,
)

from research_system.errors import InputError
from research_system.text import one_line

Given = ParamSpec("Given")
T = TypeVar("T")

VERSION_TABLE = "research_version"
STALL_SECONDS = 20
"""A server that hangs inside a transaction loses it after this, so that others can go on."""
# InternalError is what a database gives while it is read-only, as in a failover.
UNAVAILABLE = (OperationalError, InterfaceError, InternalError, PoolTimeout)

_CONNECTIONS = 8
_LOCK_ID = 0x7265736561726368
_FORMS = "give a SQLite file, or postgresql://USER@HOST/NAME"

_log = logging.getLogger("research_system.service")


class Database:
    def __init__(self, address: str, *, create: bool = False) -> None:
        """Open and migrate it. Raises `InputError`, which never holds a password."""
        self.url = _url(address)
        self.name = self.url.set(query={}).render_as_string(hide_password=True)
        self.file: Path | None = None
        options: dict[str, Any] = {"pool_size": _CONNECTIONS, "max_overflow": _CONNECTIONS}
        if self.url.drivername == "sqlite":
            self.name = str(self.url.database)
            self.file = Path(self.name)
            if not (create or self.file.exists()):
                raise InputError(f"{self.name}: no such database; {_FORMS}.")
            if create:
                _make_private(self.file)
            options["connect_args"] = {"timeout": 30}
        else:
            given = self.url.query.get("options", "")
            stall = f"{given} -c idle_in_transaction_session_timeout={STALL_SECONDS}s"
            options["connect_args"] = {"connect_timeout": 10, "options": stall}
            options["pool_pre_ping"] = True
        self.engine = sa.create_engine(self.url, hide_parameters=True, **options)
        # SQLite has one writer, and would have the others sleep and try again.
        self._writer = threading.Lock() if self.file else nullcontext()
        self._threads = ThreadPoolExecutor(2 if self.file else _CONNECTIONS, "store")
        if self.file:
            sa.event.listen(self.engine, "connect", _set_up_sqlite)
        try:
            self._migrate(create)
        except DBAPIError as error:
            self.close()
            cause = one_line(str(error.orig).split("\n")[0])
            raise InputError(f"{self.name}: the database cannot be opened: {cause}.") from None

    def close(self) -> None:
        self._threads.shutdown()
        self.engine.dispose()

    @contextmanager
    def writing(self, *, alone: bool = False) -> Iterator[sa.Connection]:
        """A transaction. No two that are `alone` overlap, on any server."""
        with self._writer, self.engine.begin() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif alone:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK_ID)))
            yield connection

    def read(
        self,
        query: Callable[Concatenate[sa.Connection, Given], T],
        *args: Given.args,
        **kwargs: Given.kwargs,
    ) -> T:
        with self.engine.connect() as connection:
            return query(connection, *args, **kwargs)

    async def write(
        self,
        change: Callable[Concatenate[sa.Connection, Given], T],
        *args: Given.args,
        **kwargs: Given.kwargs,
    ) -> T:
        """Make a change that is safe to repeat, waiting out any outage of the database."""

        def once() -> T:
            with self.writing() as connection:
                return change(connection, *args, **kwargs)

        async def in_thread() -> T:
            return await asyncio.get_running_loop().run_in_executor(self._threads, once)

        return await AsyncRetrying(
            retry=retry_if_exception_type(UNAVAILABLE),
            wait=wait_random_exponential(0.2, max=5),
            before_sleep=before_sleep_log(_log, logging.WARNING),
        )(in_thread)

    async def await_turn(self) -> None:
        """Wait as long as a write would have to before it begins."""
        await asyncio.get_running_loop().run_in_executor(self._threads, bool)

    def _migrate(self, create: bool) -> None:
        config = Config()
        config.set_main_option("script_location", "research_system.service.store:migrations")
        scripts = ScriptDirectory.from_config(config)
        with self.engine.connect() as connection:
            options = {"version_table": VERSION_TABLE}
            found = MigrationContext.configure(connection, opts=options).get_current_revision()
        if found == scripts.get_current_head():
            return
        if found is None and not create:
            raise InputError(f"{self.name}: this database was not made by `research serve`.")
        if found and found not in {script.revision for script in scripts.walk_revisions()}:
            raise InputError(
                f"{self.name}: the database has version {found}, and this release reads up to"
                f" {scripts.get_current_head()}; upgrade research-system."
            )
        with self.writing(alone=True) as connection:
            config.attributes |= options | {"connection": connection}
            command.upgrade(config, "head")
        if self.file:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")


def insert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that can be told what to do on a conflict."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def add_new(connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert the rows that are not there yet."""
    if rows:
        connection.execute(insert(connection, table).on_conflict_do_nothing(), rows)


def _url(address: str) -> sa.URL:
    try:
        url = (
            sa.make_url(address) if "://" in address else sa.URL.create("sqlite", database=address)
        )
    except (ArgumentError, ValueError):
        raise InputError(f"The database's address cannot be read; {_FORMS}.") from None
    backend = url.drivername.partition("+")[0]
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError(f"Tasks cannot be kept in that {backend} database; {_FORMS}.")
    return sa.URL.create("sqlite", database=str(Path(str(url.database)).expanduser().resolve()))


def _make_private(file: Path) -> None:
    """Create the file for its owner alone, or take an earlier one away from other users.

    SQLite gives the files beside it the same mode. One that only a group may read stays so.
    """
    with suppress(FileExistsError):
        file.touch(0o600, exist_ok=False)
    for own in (file.with_name(file.name + end) for end in ("", "-wal", "-shm", "-journal")):
        if own.is_file() and own.stat().st_mode & 0o007:
            own.chmod(0o600)


def _set_up_sqlite(connection: Any, _: object) -> None:
    # Left to itself, sqlite3 begins no transaction for a read or a change of schema.
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys=ON")
    # SQLite's own knows only ASCII.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)
