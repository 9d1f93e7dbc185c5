"""What models have answered before, kept on disk."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from evals.judges.config import JudgeConfig
from research_system import files
from research_system.errors import InputError

_FILE = "verdicts-1.sqlite"
_LOCK_SECONDS = 60


def cache_key(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def cache_folder(config: JudgeConfig) -> Path | None:
    """None where the cache is off."""
    return (config.cache_dir or files.cache_folder()) if config.cache else None


class Cache:
    """JSON values by key, shared safely by threads and processes. Without a folder it is off."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / _FILE if folder else None
        if folder:
            with self._transaction() as database:
                database.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, value)")
                # A write, so that a read-only cache is found before a model is paid for.
                database.execute("PRAGMA user_version = 1")

    @classmethod
    def of(cls, config: JudgeConfig) -> "Cache":
        return cls(cache_folder(config))

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        if not self._path:
            return {}
        with self._transaction() as database:
            query = "SELECT key, value FROM answers WHERE key = ?"
            rows = [database.execute(query, (key,)).fetchone() for key in keys]
        return {key: json.loads(value) for key, value in filter(None, rows)}

    def put(self, values: Mapping[str, Any]) -> None:
        if self._path:
            with self._transaction() as database:
                rows = [(key, json.dumps(value)) for key, value in values.items()]
                database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        assert self._path
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=_LOCK_SECONDS)) as database, database:
                yield database
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{self._path}: the judge's cache cannot be used ({error}). Delete the file, or"
                " --set judge.cache_dir=FOLDER, or --set judge.cache=false."
            ) from error
