"""Keeps track of the files in its project that an agent reads, such as prompts and settings."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import research_system
from evals.runs.agent_files import AgentFile, file_hash, read_agent_files, write_agent_files
from evals.runs.git import root_of
from research_system.files import cache_folder

_MAX_TEXT_BYTES, _MAX_TOTAL_BYTES = 200_000, 2_000_000
_SECRET = re.compile(r"secret|credential|token|password|\.(pem|key|env)$", re.I)
_FOREIGN = {"site-packages", "dist-packages", "node_modules", "__pycache__"}
_WRITES = os.O_WRONLY | os.O_RDWR
_HARNESS = (
    Path(research_system.__file__).parent,
    Path(__file__).parents[1],
    Path(sys.prefix) / "lib",
)


class FileWatcher:
    """Files that the agent writes are its state, and no part of it."""

    def __init__(self, root: Path, files: Iterable[Path] = ()) -> None:
        self.root = root
        self.edited: str | None = None
        """A file that had other content when the agent read it again."""
        self._project = {root_of(root) or root, Path.cwd()} - {Path(root.anchor)}
        self.known: dict[str, AgentFile] = {}
        self._stamps: dict[str, tuple[int, int]] = {}
        self._written: set[str] = set()
        self._room = _MAX_TOTAL_BYTES
        self._saved: tuple[Path, dict[str, AgentFile]] | None = None
        for file in files:
            self.read(file)

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """For the audit events `open` and `os.rename`."""
        given = arguments[event == "os.rename"]
        if isinstance(given, int) or not self.is_own(path := Path(os.fsdecode(given)).absolute()):
            return
        if event == "os.rename" or arguments[2] & _WRITES:
            self.forget(path)
        else:
            self.read(path)

    def is_own(self, path: Path) -> bool:
        top = next((top for top in self._project if path.is_relative_to(top)), None)
        if top is None or any(map(path.is_relative_to, (*_HARNESS, cache_folder()))):
            return False
        parts = path.relative_to(top).parts
        return not any(part in _FOREIGN or (part[0] == "." and part != "..") for part in parts)

    def read(self, path: Path) -> None:
        name = self.name_of(path)
        with suppress(OSError, ValueError):
            about = path.stat()
            stamp = about.st_mtime_ns, about.st_size
            if name in self._written or self._stamps.get(name) == stamp or not path.is_file():
                return
            self._stamps[name], hashed = stamp, file_hash(path)
            file = self.known.setdefault(name, AgentFile(hash=hashed))
            if file.hash != hashed:
                self.edited = name
            elif about.st_size <= min(_MAX_TEXT_BYTES, self._room) and not _SECRET.search(name):
                self._room -= about.st_size
                file.text = path.read_text(encoding="utf-8-sig")

    def forget(self, path: Path) -> None:
        self._written.add(name := self.name_of(path))
        self.known.pop(name, None)

    def changed_since(self, folder: Path) -> list[str]:
        """The files of the run in `folder` that are not as they were."""
        files = read_agent_files(folder) or {}
        return [name for name, file in files.items() if file_hash(self.root / name) != file.hash]

    def save(self, folder: Path) -> None:
        """Add to what an interrupted run has there."""
        if self._saved != (folder, files := dict(self.known)):
            kept = (read_agent_files(folder) or {}) | files
            write_agent_files(folder, {n: f for n, f in kept.items() if n not in self._written})
            self._saved = folder, files

    def name_of(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()
