"""Indexes and extracted text, kept on disk in the user's cache folder.

An entry has a slot, for the file that it was made from, and a key, for that file's content and the
code that made it. A new version takes the slot of the old. Whatever goes wrong with an entry, it
is made again: the cache can cost time, and never change a result.
"""

import logging
import os
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from research_system.files import cache_folder, digest

Arrays = Mapping[str, NDArray[Any]]

_FOLDER = "corpora-1"
_KEPT_SECONDS = 30 * 86_400
_LIBRARIES = (
    "beautifulsoup4", "docutils", "lxml", "mammoth", "numpy", "openpyxl", "pdfplumber", "pypdf",
    "pystemmer", "python-pptx", "regex", "striprtf",
)  # fmt: skip
_PACKAGE = Path(__file__).parent.parent
_log = logging.getLogger("research_system.documents")


def source_digest(package: Path) -> str:
    """Of the whole package: a list of the modules that matter would one day lack one."""
    files = sorted(package.rglob("[!.]*.py"))
    return digest(*(file.read_text(encoding="utf-8") for file in files))


# Taken on import: a later edit must not lend its digest to the code that is running.
_CODE = source_digest(_PACKAGE)


def load(origin: Path | str, what: str, content: str, *, by_code: bool = True) -> Arrays | None:
    """Without `by_code`, an entry outlives an upgrade, so `content` must say all that made it."""
    path = _slot(origin, what)
    # NumPy and zipfile raise many types for a damaged file. Zip's checksums find a changed byte.
    with suppress(Exception), path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        if stored["key"].item() == _key(content, by_code):
            arrays = dict(stored)
            with suppress(OSError):
                path.touch()
            return arrays
    return None


def store(
    origin: Path | str, what: str, content: str, arrays: Arrays, *, by_code: bool = True
) -> None:
    path, draft = _slot(origin, what), None
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _sweep(path.parent)
        # A draft of its own, so that of two writers one wins whole.
        descriptor, draft = tempfile.mkstemp(".tmp", dir=path.parent)
        with os.fdopen(descriptor, "wb") as file:
            np.savez(file, allow_pickle=False, key=np.array(_key(content, by_code)), **arrays)
        Path(draft).replace(path)
    except OSError as error:
        _warn(path.parent, error.strerror)
    finally:
        if draft:
            with suppress(OSError):
                Path(draft).unlink()


def _slot(origin: Path | str, what: str) -> Path:
    name = origin if isinstance(origin, str) else str(origin.resolve())
    return cache_folder() / _FOLDER / f"{what}-{digest(name)}.npz"


def _key(content: str, by_code: bool) -> str:
    return digest(content, _CODE, _versions()) if by_code else content


@cache
def _versions() -> str:
    return " ".join([sys.version, *map(version, _LIBRARIES)])


@cache
def _sweep(folder: Path) -> None:
    for entry in (*folder.glob("*.npz"), *folder.glob("*.tmp")):
        with suppress(OSError):
            if time.time() - entry.stat().st_mtime > _KEPT_SECONDS:
                entry.unlink()


@cache
def _warn(folder: Path, cause: str | None) -> None:
    _log.warning(
        "%s: the cache cannot be written (%s), so each start will index again;"
        " set RESEARCH_CACHE_DIR to another folder.",
        folder,
        cause,
    )
