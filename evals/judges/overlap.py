"""How many of a statement's words a text has."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from evals.judges.excerpts import Excerpt
from evals.judges.words import content_words, without_values
from research_system.text import term, terms, words

_MAX_SPREAD = 6
_SPREAD_POWER = 1.5


class Overlap(NamedTuple):
    """Each is a share, from 0 to 1."""

    anywhere: float = 0.0
    """Rare words count most."""
    in_passage: float = 0.0
    """In the passage that has most. A word that is all over the text counts little."""
    pairs: float = 0.0
    """Of neighbouring words, in the passage that has most."""


def overlap_of(
    statement: str, passages: Sequence[Excerpt], rarity: Callable[[str], float] = lambda _: 1.0
) -> Overlap:
    wanted = content_words(statement)
    if not (wanted and passages):
        return Overlap()
    spelt = {term(word): word for word in words(without_values(statement))}
    found = [wanted & _words(passage) for passage in passages]
    spread = Counter(word for own in found for word in own)
    rare = {word: rarity(spelt.get(word, word)) for word in wanted}
    distinct = {word: min(spread[word] or 1, _MAX_SPREAD) ** -_SPREAD_POWER for word in wanted}
    pairs = _pairs(statement)
    together = max(len(pairs & _pairs(" ".join(s.text for s in own))) for own in passages)
    return Overlap(
        anywhere=_share(frozenset(spread), rare),
        in_passage=max(_share(own, distinct) for own in found),
        pairs=together / max(len(pairs), 1),
    )


def _words(passage: Excerpt) -> frozenset[str]:
    heading = content_words("".join(passage[0].headings[-1:]))
    return heading.union(*(sentence.words for sentence in passage))


@lru_cache(maxsize=4_096)
def _pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(terms(text)))


def _share(found: frozenset[str], weights: dict[str, float]) -> float:
    return math.fsum(map(weights.__getitem__, found)) / math.fsum(weights.values())
