"""A frozen set of pages, searched with BM25."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import bm25s
import numpy as np

from research_system.errors import InputError
from research_system.files import DATASETS, digest, read_unique
from research_system.text import terms
from research_system.tools.page import Page
from research_system.tools.passages import split_passages

# It turns its own debug messages on, in any program that logs.
logging.getLogger("bm25s").setLevel(logging.NOTSET)

_BUNDLED = DATASETS / "release"


@dataclass(frozen=True)
class Hit:
    page: Page
    passage: str


class Corpus:
    def __init__(self, pages: Iterable[Page], *, generated: bool = False) -> None:
        self.pages = {page.url: page for page in pages}
        self.generated = generated

    @cached_property
    def hash(self) -> str:
        pages = sorted(self.pages.items())
        return digest(*(part for url, p in pages for part in (url, p.title, p.date, p.hash)))

    @cached_property
    def _passages(self) -> list[Hit]:
        pages = sorted(self.pages.items())
        return [Hit(page, passage) for _, page in pages for passage in split_passages(page.text)]

    @cached_property
    def _index(self) -> Any:
        documents = [terms(f"{hit.page.title}\n{hit.passage}") for hit in self._passages]
        if not any(documents):
            return None
        index = bm25s.BM25()
        index.index(documents, show_progress=False)
        return index

    def prepare(self) -> None:
        """Build the index now, so that no task's clock pays for it."""
        _ = self._index

    def search(self, query: str, limit: int) -> list[Hit]:
        """The best passage of each of the best pages. A page that shares no word is no hit."""
        wanted = list(dict.fromkeys(terms(query)))
        if not wanted or self._index is None:
            return []
        scores = self._index.get_scores(wanted)
        matching = np.flatnonzero(scores > 0)
        hits: dict[str, Hit] = {}
        for position in matching[np.argsort(-scores[matching], kind="stable")]:
            hit = self._passages[position]
            hits.setdefault(hit.page.url, hit)
            if len(hits) == limit:
                break
        return list(hits.values())


def load_corpus(path: Path | None) -> Corpus:
    """A `corpus.jsonl`, or the folder that holds one. None is the bundled, generated corpus."""
    path = path or _BUNDLED
    if path.is_dir():
        path /= "corpus.jsonl"
    if not path.is_file():
        raise InputError(f"{path}: no such file. A corpus is JSON Lines with url and text.")
    status = path.stat()
    return _read(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=2)
def _read(path: Path, _version: object) -> Corpus:
    return Corpus(read_unique(path, Page, "url"), generated=path.parent == _BUNDLED)
