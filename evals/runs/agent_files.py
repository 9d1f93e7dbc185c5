"""`agent-files.json`: the files that an agent is made of, or has read."""

import hashlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from research_system.errors import InputError, describe
from research_system.files import read_text, write_text
from research_system.masking import mask_message

NAME = "agent-files.json"

_TELLING_CHARS = 12


class AgentFile(BaseModel):
    hash: str
    text: str | None = None
    """For showing a diff. None for a file that is large, is no text, or must not be stored."""

    def is_quoted_in(self, text: str) -> bool:
        """Whether the text has the file's longest line, as a request has its prompt's."""
        line = max((self.text or "").splitlines(), key=len, default="").strip()
        return len(line) >= _TELLING_CHARS and line in text


class AgentFiles(BaseModel):
    format_version: Literal[1] = 1
    files: dict[str, AgentFile]
    """By the path from the agent's folder."""


def file_hash(path: Path) -> str:
    """Empty for a file that cannot be read."""
    state = hashlib.sha256()
    try:
        with path.open("rb") as file:
            # A checkout on Windows has other line ends, and the same text.
            while part := file.read(2**20):
                state.update(part.replace(b"\r", b""))
    except OSError:
        return ""
    return state.hexdigest()[:16]


def read_agent_files(folder: Path) -> dict[str, AgentFile] | None:
    """None where they are not known."""
    path = folder / NAME
    try:
        return AgentFiles.model_validate_json(read_text(path)).files if path.is_file() else None
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}.") from error


def write_agent_files(folder: Path, files: dict[str, AgentFile]) -> None:
    kept = {
        name: AgentFile(hash=file.hash, text=file.text and mask_message(file.text))
        for name, file in sorted(files.items())
    }
    write_text(folder / NAME, AgentFiles(files=kept).model_dump_json(indent=1) + "\n")
