"""A frozen set of pages, searched with BM25."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from research_system.errors import InputError
from research_system.files import DATASETS, digest, read_unique
from research_system.text import normalise, terms
from research_system.tools.index import Index, build_index
from research_system.tools.page import Page
from research_system.tools.passages import split_passages
from research_system.tools.sources import allows

_BUNDLED = DATASETS / "release"
_VIEWS_KEPT = 32
_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Hit:
    page: Page
    passage: str


@dataclass(frozen=True)
class Unread:
    """A file of a corpus's folder that gave no page, or not all of its text."""

    path: Path
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}."


class _Shelf:
    """Pages with their index, which is made once however many corpora share it."""

    def __init__(self, pages: Iterable[Page], beside: "_Shelf | None" = None) -> None:
        self.pages = sorted(pages, key=lambda page: page.url)
        self._beside = beside
        self._index: Index | None = None
        self._lock = Lock()

    @property
    def index(self) -> Index:
        with self._lock:
            if self._index is None:
                self._index = build_index(self.pages, self._beside and self._beside.index)
            return self._index


class Corpus:
    def __init__(
        self, pages: Iterable[Page], *, generated: bool = False, unread: Sequence[Unread] = ()
    ) -> None:
        self.pages = {page.url: page for page in pages}
        self.generated = generated
        self.unread = tuple(unread)
        self._shelf = _Shelf(self.pages.values())
        self._among: NDArray[np.bool_] | None = None
        self._views: dict[tuple[str, ...], Corpus] = {}

    @cached_property
    def hash(self) -> str:
        return digest(*(part for _, page in sorted(self.pages.items()) for part in _parts(page)))

    def prepare(self) -> None:
        """Build the index now, so that no task's clock pays for it."""
        _ = self._shelf.index

    def search(self, query: str, limit: int) -> list[Hit]:
        """The best passage of each of the best pages. A page that shares no word is no hit."""
        wanted = list(dict.fromkeys(terms(query)))
        found = self._shelf.index.best(wanted, limit, self._among) if wanted else []
        pages = [(self._shelf.pages[page], passage) for _, page, passage in found]
        return [Hit(page, _passages(page.text)[passage]) for page, passage in pages]

    def find(self, url: str) -> Page | None:
        """The page at a URL, also where it is escaped otherwise: "Q3 plan.md" or "Q3%20plan.md"."""
        return self.pages.get(url) or self._spellings.get(_spelling(url))

    def within(self, sources: Sequence[str]) -> "Corpus":
        """Only the pages of these collections and domains, over the same index.

        Raises `InputError` for a source that has no page.
        """
        if not (names := tuple(sources)):
            return self
        if (view := self._views.get(names)) is None:
            kept = {u: page for u, page in self.pages.items() if allows(names, u, page.collection)}
            for name in names:
                if not any(allows([name], url, page.collection) for url, page in kept.items()):
                    raise InputError(f'sources: no page is in "{name}". {self._choices()}')
            view = self._with(kept)
            view._among = np.array([page.url in kept for page in self._shelf.pages])
            if len(self._views) >= _VIEWS_KEPT:
                self._views.clear()
            self._views[names] = view
        return view

    def _with(self, pages: dict[str, Page]) -> "Corpus":
        other = copy(self)
        other.pages, other._views = pages, {}
        for derived in ("hash", "_spellings"):
            vars(other).pop(derived, None)
        return other

    @cached_property
    def _spellings(self) -> dict[str, Page]:
        return {_spelling(url): page for url, page in self.pages.items()}

    def _choices(self) -> str:
        collections = {page.collection.partition("/")[0] for page in self.pages.values()}
        domains = {
            url.split("/")[2] for url in self.pages if url.startswith(("http://", "https://"))
        }
        names = sorted(collections - {""}) + sorted(domains)
        if not names:
            return "This corpus has no subfolders, collections or domains; name a document."
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        return f"The corpus has {', '.join(names[:_NAMES_SHOWN])}{more}."


def _parts(page: Page) -> tuple[str, ...]:
    collection = (page.collection,) if page.collection else ()
    return page.url, page.title, page.date, page.hash, *collection


def _spelling(url: str) -> str:
    return normalise(unquote(url)).replace("\\", "/").removeprefix("./")


_passages = lru_cache(maxsize=2_000)(split_passages)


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
