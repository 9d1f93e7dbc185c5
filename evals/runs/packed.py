"""Compressed JSON Lines, for the two large files of a run folder. `xz -dc` prints one."""

import json
import lzma
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from research_system.errors import InputError, describe
from research_system.files import drafted

T = TypeVar("T", bound=BaseModel)

_HEADER = {"format_version": 1}


@contextmanager
def packing(path: Path, preset: int = 1) -> Iterator[TextIO]:
    """A file to write rows to, one a line. Its first line is the format's version."""
    with (
        drafted(path) as draft,
        lzma.open(draft, "wt", preset=preset, encoding="utf-8", newline="\n") as file,
    ):
        file.write(json.dumps(_HEADER) + "\n")
        yield file


def write_packed(path: Path, rows: Iterable[str], preset: int = 1) -> None:
    with packing(path, preset) as file:
        file.writelines(row + "\n" for row in rows)


def read_packed(path: Path, model: type[T]) -> Iterator[T]:
    row = 1
    try:
        with lzma.open(path) as file:
            if json.loads(file.readline()) != _HEADER:
                raise InputError(f"{path}: this is not format version 1; upgrade research-system.")
            for line in file:
                row += 1
                yield model.model_validate_json(line)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except ValidationError as error:
        raise InputError(f"{path}, row {row}: {describe(error)}.") from error
    except (lzma.LZMAError, EOFError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path}: the file is cut short, or is not the .xz file that a run wrote. If it is kept"
            " in Git LFS, run `git lfs pull`."
        ) from error
