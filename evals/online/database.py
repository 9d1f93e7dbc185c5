"""The service's database as a source of rows."""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from evals.online.source import TaskSource

if TYPE_CHECKING:
    from research_system.service.store.traffic import TrafficRows

_SQLITE = b"SQLite format 3\0"


def database_address(source: TaskSource) -> str | None:
    """Where the source is a URL or a SQLite file, whatever its name."""
    if not isinstance(source, str | os.PathLike):
        return None
    if "://" in (name := os.fspath(source)):
        return name
    if not os.path.isfile(name):  # noqa: PTH113  Path.is_file raises for a name that is too long.
        return None
    with Path(name).open("rb") as file:
        return name if file.read(len(_SQLITE)) == _SQLITE else None


def from_database(address: str, experiment: str | None) -> "TrafficRows":
    from research_system.service.store.database import Database
    from research_system.service.store.traffic import read_traffic

    with closing(Database(address)) as database:
        return read_traffic(database, experiment)
