"""The pages of a `corpus.jsonl`."""

from pathlib import Path

from research_system.documents import limits
from research_system.errors import InputError
from research_system.files import read_unique
from research_system.text import size
from research_system.tools.page import Page


def read_rows(path: Path) -> list[Page]:
    if (length := path.stat().st_size) > limits.CORPUS_BYTES:
        raise InputError(f"{path}: {limits.over('it', length, limits.CORPUS_BYTES)}.")
    return read_unique(path, Page, "url", max_chars=limits.ROW_CHARS, check=_too_long)


def _too_long(page: Page) -> str:
    length = size(page.text)
    return limits.over("the text", length, limits.PAGE_BYTES) if length > limits.PAGE_BYTES else ""
