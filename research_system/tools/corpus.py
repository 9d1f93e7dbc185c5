"""A frozen set of pages, searched with BM25 and, if asked, by meaning too."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from threading import Lock
from urllib.parse import unquote
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from research_system.documents import cache
from research_system.documents.attachments import read_attachments
from research_system.documents.folder import Unread, list_files, read_files
from research_system.documents.kinds import KINDS, SAVE_AS
from research_system.documents.rows import read_rows
from research_system.errors import InputError
from research_system.files import DATASETS, digest
from research_system.text import normalise, terms
from research_system.tools.dense import DenseIndex, fuse
from research_system.tools.index import Index, Match, build_index
from research_system.tools.page import Page
from research_system.tools.passages import Passage, cached_passages, with_labelled
from research_system.tools.sources import allows

_BUNDLED = DATASETS / "release"
_VIEWS_KEPT = 32
_NAMES_SHOWN = 12
_FUSED = 50
"""How many pages each of the two rankings brings to their fusion."""
_KINDS = "A corpus is a folder of documents, or JSON Lines with url and text."

_log = logging.getLogger("research_system.documents")
_warned: "WeakSet[Corpus]" = WeakSet()


@dataclass(frozen=True)
class Hit:
    page: Page
    passages: Sequence[Passage]
    """The best first."""


class _IndexedPages:
    """Pages with their index, which is made once however many corpora share it."""

    def __init__(
        self,
        pages: Iterable[Page],
        origin: Path | None = None,
        beside: "_IndexedPages | None" = None,
    ) -> None:
        self.pages = sorted(pages, key=lambda page: page.url)
        self._origin = origin
        self._beside = beside
        self._index: Index | None = None
        self._dense: dict[str, DenseIndex] = {}
        self._lock = Lock()

    def __getstate__(self) -> dict[str, object]:
        """A long comparison sends its suite to a second process, and a lock cannot go."""
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=Lock())

    @property
    def index(self) -> Index:
        with self._lock:
            if self._index is None:
                self._index = self._cached(self._origin) if self._origin else self._build()
            return self._index

    def dense(self, model: str) -> DenseIndex:
        with self._lock:
            if model not in self._dense:
                # Attached files are not kept on disk.
                slot = None if self._beside else self._origin or _hash(self.pages)
                self._dense[model] = DenseIndex(self.pages, model, slot)
            return self._dense[model]

    def hit(self, match: Match, wanted: Sequence[str], most: int) -> Hit:
        page = self.pages[match.page]
        places = with_labelled(page.text, match.passages, wanted, most)
        return Hit(page, [cached_passages(page.text)[at] for at in places])

    def _build(self) -> Index:
        return build_index(self.pages, self._beside.index if self._beside else None)

    def _cached(self, origin: Path) -> Index:
        content = _hash(self.pages)
        if stored := cache.load(origin, "index", content):
            return Index.from_arrays(stored)
        index = self._build()
        cache.store(origin, "index", content, index.to_arrays())
        return index


class Corpus:
    def __init__(
        self,
        pages: Iterable[Page],
        *,
        generated: bool = False,
        unread: Sequence[Unread] = (),
        origin: Path | None = None,
    ) -> None:
        """With `origin`, the file or folder that the pages came from, the index is cached."""
        self.pages = {page.url: page for page in pages}
        self.generated = generated
        self.unread = tuple(unread)
        self.unread_names = [entry.under(origin) for entry in unread]
        """The same as sentences, with no path outside the corpus."""
        self.attached: tuple[str, ...] = ()
        """The URLs of the pages that `with_files` added."""
        # Each with the pages of it that may be found, where not all may.
        self._shelves: list[tuple[_IndexedPages, NDArray[np.bool_] | None]] = [
            (_IndexedPages(self.pages.values(), origin), None)
        ]
        self._views: dict[tuple[str, ...], Corpus] = {}

    @cached_property
    def hash(self) -> str:
        return _hash(page for _, page in sorted(self.pages.items()))

    def prepare(self, embeddings: str | None = None) -> None:
        """Build the indexes now, so that no task's clock pays for them."""
        for shelf, _ in self._shelves:
            _ = shelf.index
            if embeddings:
                shelf.dense(embeddings)

    def search(
        self, query: str, limit: int, passages: int = 1, embeddings: str | None = None
    ) -> list[Hit]:
        """The best pages, each with up to `passages` passages.

        `embeddings` names a model. Without one, a page that shares no word is no hit.
        """
        wanted, depth = list(dict.fromkeys(terms(query))), _FUSED * bool(embeddings)
        found = _best_first(
            (shelf, match)
            for shelf, among in (self._shelves if wanted else ())
            for match in shelf.index.best(wanted, max(limit, depth), among, passages)
        )
        if embeddings:
            alike = _best_first(
                (shelf, match)
                for shelf, among in self._shelves
                for match in shelf.dense(embeddings).best(query, max(limit, depth), among)
            )
            found = fuse([found, alike], lambda hit: (hit[0], hit[1].page))
        return [
            shelf.hit(match, () if rank else wanted, passages)
            for rank, (shelf, match) in enumerate(found[:limit])
        ]

    def find(self, url: str) -> Page | None:
        """The page at a URL, also where it is escaped otherwise: "Q3 plan.md" or "Q3%20plan.md"."""
        return self.pages.get(url) or self._spellings.get(_spelling(url))

    def within(self, sources: Sequence[str]) -> "Corpus":
        """Only the pages of these collections and domains, and attached files, over the same index.

        Raises `InputError` for a source that has no page.
        """
        if not (names := tuple(sources)):
            return self
        if (view := self._views.get(names)) is None:
            kept = {
                url: page
                for url, page in self.pages.items()
                if allows(names, url, page.collection) or url in self.attached
            }
            for name in names:
                if not any(allows([name], url, page.collection) for url, page in kept.items()):
                    raise InputError(f'sources: no page is in "{name}". {self._choices()}')
            view = self._with(kept)
            view._shelves = [
                (shelf, np.array([page.url in kept for page in shelf.pages], np.bool_))
                for shelf, _ in self._shelves
            ]
            if len(self._views) >= _VIEWS_KEPT:
                self._views.clear()
            self._views[names] = view
        return view

    def with_files(self, files: Sequence[Path]) -> "Corpus":
        """This corpus and these documents. Raises `InputError` for one that cannot be read."""
        if not files:
            return self
        pages, unread = read_attachments(files, self.pages)
        if unread:
            _log.warning("Left out of the attached files:\n%s", _listing(unread))
        other = self.with_pages(pages)
        other.unread += tuple(unread)
        return other

    def with_pages(self, pages: Sequence[Page]) -> "Corpus":
        """This corpus with these pages attached."""
        other = self._with(self.pages | {page.url: page for page in pages})
        other.attached += tuple(page.url for page in pages)
        new = [page for page in pages if page.url not in self.pages]
        other._shelves = [(_IndexedPages(new, beside=self._shelves[-1][0]), None), *self._shelves]
        return other

    def _with(self, pages: dict[str, Page]) -> "Corpus":
        other = copy(self)
        other.pages, other._views = pages, {}
        for derived in ("hash", "_spellings"):
            vars(other).pop(derived, None)
        return other

    @cached_property
    def _spellings(self) -> dict[str, Page]:
        return {_spelling(url): page for url, page in self.pages.items()}

    def source_names(self) -> list[str]:
        """Its outermost collections, and its domains."""
        collections = {page.collection.partition("/")[0] for page in self.pages.values()}
        domains = {
            url.split("/")[2] for url in self.pages if url.startswith(("http://", "https://"))
        }
        return sorted(collections - {""}) + sorted(domains)

    def _choices(self) -> str:
        if not (names := self.source_names()):
            return "This corpus has no subfolders, collections or domains; name a document."
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        return f"The corpus has {', '.join(names[:_NAMES_SHOWN])}{more}."


def _hash(pages: Iterable[Page]) -> str:
    rows = ((p.url, p.title, p.date, p.hash, *filter(None, [p.collection])) for p in pages)
    return digest(*chain.from_iterable(rows))


def _spelling(url: str) -> str:
    return normalise(unquote(url)).replace("\\", "/").removeprefix("./")


def _best_first(found: Iterable[tuple[_IndexedPages, Match]]) -> list[tuple[_IndexedPages, Match]]:
    return sorted(found, key=lambda hit: -hit[1].score)


def load_corpus(path: Path | None, *, generated: bool = False, warn: bool = True) -> Corpus:
    """A folder of documents, one document, or a `corpus.jsonl` or the folder that holds it.

    None is the bundled, generated corpus. Files that cannot be read are in `unread` and, with
    `warn`, are logged once. Raises `InputError` where that leaves no page.
    """
    path = (path or _BUNDLED).expanduser()
    listed: tuple[Path | Unread, ...]
    if not os.path.exists(path):  # noqa: PTH110  Path.exists raises for a name that is too long.
        raise InputError(f"{path}: no such file or folder. {_KINDS}")
    if not path.is_dir():
        listed = (path,)
    elif os.path.exists(rows := path / "corpus.jsonl"):  # noqa: PTH110
        path, listed = rows, (rows, *_passed_over(path))
    else:
        listed = tuple(list_files(path))
    corpus = _read(path, listed, generated, (path.resolve(), *map(_version, listed)))
    if warn and corpus.unread and corpus not in _warned:
        _warned.add(corpus)
        _log.warning("Left out of the corpus:\n%s", _listing(corpus.unread))
    return corpus


def _passed_over(folder: Path) -> list[Unread]:
    cause = "only corpus.jsonl is read in a folder that has one; move one of them"
    files = (entry for entry in list_files(folder, deep=False) if isinstance(entry, Path))
    documents = (file for file in files if file.suffix.lower() in KINDS)
    return [Unread(file, cause) for file in documents if file.stem.lower() != "readme"]


def _version(entry: Path | Unread) -> object:
    with suppress(OSError):
        if isinstance(entry, Path):
            status = entry.stat()
            return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return None


@lru_cache(maxsize=2)
def _read(path: Path, listed: tuple[Path | Unread, ...], generated: bool, _key: object) -> Corpus:
    if path.is_dir():
        pages, unread = read_files(path, listed)
    elif path.suffix.lower() in (*KINDS, *SAVE_AS, ".zip") or not path.is_file():
        pages, unread = read_files(path.parent, listed)
    else:
        pages, unread = read_rows(path), [entry for entry in listed if isinstance(entry, Unread)]
    if not pages and unread:
        raise InputError(
            f"{path}: no document could be read.\n{_listing(unread)}"
            if path.is_dir()
            else str(unread[0])
        )
    if not pages:
        raise InputError(f"{path}: the folder is empty. {_KINDS}")
    return Corpus(pages, generated=generated or path.parent == _BUNDLED, unread=unread, origin=path)


def _listing(unread: Sequence[Unread]) -> str:
    return "\n".join(f"  {entry}" for entry in unread)
