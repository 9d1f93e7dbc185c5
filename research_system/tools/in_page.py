"""Finding one's way in a long page: its outline, and search within it."""

from functools import lru_cache

import numpy as np

from research_system.text import count_tokens, cut, take, terms, to_json
from research_system.tools.index import Index, build_index
from research_system.tools.page import Page
from research_system.tools.passages import HEADING, Passage, cached_passages, with_labelled

_HEADING_TOKENS = 20
_SHORTEST_PREFIX = 4
_AS_GOOD = 0.5
"""A passage is shown if it scores this share of the best one's score."""


def find_passages(text: str, query: str, limit: int) -> list[Passage]:
    """The passages of a page that best match a query, the best first."""
    index = _index_of(text)
    wanted = list(dict.fromkeys(own for term in terms(query) for own in _matching(term, index)))
    if not (matches := index.best(wanted, 1, passages=limit)):
        return []
    scores = index.scores(wanted)
    ranked = np.argsort(-scores, kind="stable")[:limit].tolist()
    close = [at for at in ranked if scores[at] >= _AS_GOOD * matches[0].score]
    places = with_labelled(text, matches[0].passages + close, wanted, limit)
    return [cached_passages(text)[at] for at in places]


def _matching(term: str, index: Index) -> list[str]:
    """As in a browser, "rain" also finds "rainfall"."""
    if len(term) < _SHORTEST_PREFIX or not term.isalpha():
        return [term]
    return [word for word in index.vocabulary if word.startswith(term)]


def outline(text: str, tokens: int) -> list[tuple[str, int]]:
    """Each heading with its offset. Where they do not fit, the deepest levels are left out."""
    found = list(HEADING.finditer(text))
    entries: list[tuple[str, int]] = []
    for level in sorted({len(heading[1]) for heading in found}):
        own = [(cut(h[0], _HEADING_TOKENS).strip(), h.start()) for h in found if len(h[1]) <= level]
        if len(entries) > 1 and count_tokens(to_json(own)) > tokens:
            break
        entries = own
    return take(entries, tokens, list)


@lru_cache(maxsize=64)
def _index_of(text: str) -> Index:
    return build_index([Page(url="page", text=text)])
