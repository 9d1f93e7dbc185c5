"""Dense retrieval: passages as vectors from a local model, kept on disk, and fused with BM25."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache as once
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from research_system.documents import cache
from research_system.errors import InputError
from research_system.files import digest
from research_system.text import encodable, one_line
from research_system.tools.index import Match
from research_system.tools.page import Page
from research_system.tools.passages import read_passages

T = TypeVar("T")

# From Cormack, Clarke and Büttcher, "Reciprocal Rank Fusion" (2009).
_RANK_OFFSET = 60
_PROBE = "A sentence whose vector tells one model's weights from another's."
_WORTH_A_NOTICE = 1_000
# A fast tokenizer may not be used by two threads at once.
_ENCODING = Lock()

_log = logging.getLogger("research_system.documents")


class DenseIndex:
    def __init__(self, pages: Sequence[Page], model: str, slot: Path | str | None) -> None:
        """Embed the passages that the cache's entry for `slot` lacks."""
        self._model = model
        by_page = [
            [encodable(f"{page.title}\n{passage.shown}") for passage in read_passages(page.text)]
            for page in pages
        ]
        self._firsts = np.cumsum([0, *map(len, by_page)])
        texts = [text for own in by_page for text in own]
        self._vectors = _vectors(texts, model, slot) if texts else None

    def best(self, query: str, limit: int, among: NDArray[np.bool_] | None) -> list[Match]:
        """The pages whose passages are most like the query."""
        if self._vectors is None:
            return []
        with _ENCODING:
            asked = _load(self._model).encode_query(encodable(query), normalize_embeddings=True)
        scores, firsts = np.append(self._vectors @ asked, -1), self._firsts
        by_page = np.maximum.reduceat(scores, firsts)[:-1]
        usable = firsts[:-1] < firsts[1:]
        pages = np.flatnonzero(usable if among is None else usable & among)
        return [
            Match(float(by_page[at]), int(at), [int(scores[firsts[at] : firsts[at + 1]].argmax())])
            for at in pages[np.argsort(-by_page[pages], kind="stable")[:limit]]
        ]


def fuse(rankings: Sequence[Sequence[T]], key: Callable[[T], Hashable]) -> list[T]:
    """One ranking by reciprocal rank fusion. An item comes from the first ranking that has it."""
    items: dict[Hashable, T] = {}
    scores: defaultdict[Hashable, float] = defaultdict(float)
    for ranking in rankings:
        for rank, item in enumerate(ranking, start=1):
            items.setdefault(key(item), item)
            scores[key(item)] += 1 / (_RANK_OFFSET + rank)
    return sorted(items.values(), key=lambda item: -scores[key(item)])


def _vectors(texts: Sequence[str], model: str, slot: Path | str | None) -> NDArray[np.float32]:
    keys, what, probe = (
        list(map(digest, texts)),
        f"vectors-{digest(model)}",
        _embed(model, [_PROBE]),
    )
    stored = cache.load(slot, what, model, by_code=False) if slot else None
    known: dict[str, NDArray[np.float16]] = {}
    # A model that was trained further keeps its name.
    if (
        stored
        and probe.shape == stored["probe"].shape
        and abs(probe - stored["probe"]).max() < 1e-3
    ):
        known = dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
    if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        if len(new) >= _WORTH_A_NOTICE:
            _log.warning(
                "Embedding %s passages with %s. This is done once.", f"{len(new):,}", model
            )
        known |= zip(new, _embed(model, list(new.values())), strict=True)
    vectors = np.stack([known[key] for key in keys])
    if slot and new:
        arrays = {"keys": np.array(keys), "vectors": vectors, "probe": probe}
        cache.store(slot, what, model, arrays, by_code=False)
    return vectors.astype(np.float32)


def _embed(model: str, texts: list[str]) -> NDArray[np.float16]:
    """At the precision that is stored, so that a first run ranks as later ones do."""
    with _ENCODING:
        found = _load(model).encode_document(texts, normalize_embeddings=True)
    return np.asarray(found, np.float16)


@once
def _load(model: str) -> Any:
    try:
        import transformers
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError(
            'tools.embeddings needs the extra "local". In a clone, run: ./run --local true,'
            ' or pip install ".[local]"'
        ) from None
    transformers.logging.disable_progress_bar()
    try:
        return SentenceTransformer(model)
    except Exception as error:  # Its errors share no base class with those of its HTTP client.
        raise InputError(
            f"tools.embeddings is {model}, which could not be loaded: {one_line(str(error)):.200}"
            " Give the name of a sentence-transformers model, or a folder that holds one."
        ) from error
