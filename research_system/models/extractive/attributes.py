"""What a question asks about its subjects, and the kind of value that would answer it."""

import re
from functools import lru_cache
from typing import Literal

from research_system.models.extractive.english import REQUEST_WORDS, sentences, word_set
from research_system.models.extractive.requests import is_request
from research_system.text import STOP_WORDS, stem, words

Kind = Literal["number", "year", "time", "name"]

OVERVIEW = "overview"
"""What is looked for where a question names subjects and asks nothing in particular."""

_FILLER = (
    STOP_WORDS
    | REQUEST_WORDS
    | word_set(
        """across against along among anyone between current currently differ exactly following go
        greater higher kind larger latest less lower many more much now number ones one other
        please plus present quick quickly respective respectively right side smaller someone
        table thanks thing things three today together turn two type vary versus vs well whether
        whichever whoever"""
    )
)
_ORDER = re.compile(r"^[A-Z][a-z]+ (?:out|up|a (?:table|list) of)\b")
_PURPOSE = re.compile(r"^For (?:an?|my|our) [a-z -]+, (?=I |we )")
_PARTS = re.compile(r"[,;:?!—]|\.(?:\s|$)|\b(?:and|plus|as well as|along with|together with)\b")
_KINDS: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    ("year", re.compile(r"\b(?:(?:what|which|the|ing) year|older|oldest)\b|^year", re.I)),
    ("time", re.compile(r"\b(?:when|date)\b", re.I)),
    (
        "number",
        re.compile(
            r"\bhow (?!do|is|are|did|was)\w+|\b(?:number|price|cost|fee|charge|rate|size|area|count"
            r"|population|amount|percentage|share|height|length|weight|speed|capacity|limit|time"
            r"|range|total|average|maximum|minimum)s?\b",
            re.I,
        ),
    ),
    ("name", re.compile(r"\b(?:who|whom|where|city|country|company|capital|founder)\b", re.I)),
)


@lru_cache(maxsize=10_000)
def keywords(text: str) -> tuple[str, ...]:
    """The stems that say what is asked, without those that only do the asking."""
    return tuple(dict.fromkeys(stem(word) for word in words(text) if word not in _FILLER))


def search_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in _FILLER]


@lru_cache(maxsize=10_000)
def kind_of(attribute: str) -> Kind | None:
    return next((kind for kind, pattern in _KINDS if pattern.search(attribute)), None)


def split_attributes(text: str) -> list[str]:
    """The separate things that a text asks for."""
    asking = list(filter(is_request, sentences(text))) or [text]
    asking = [_ORDER.sub("", _PURPOSE.sub("", sentence)) for sentence in asking]
    parts = (_trim(part) for sentence in asking for part in _PARTS.split(sentence))
    return list({keywords(part): part for part in parts if keywords(part)}.values())


def _trim(part: str) -> str:
    """Without the words at each end that ask nothing; "who" and "how many" do ask something."""
    tokens = part.split()
    telling = {"who", "when", "where", "how"}
    while tokens and not keywords(tokens[0]) and tokens[0].lower() not in telling:
        tokens.pop(0)
    while tokens and not keywords(tokens[-1]):
        tokens.pop()
    return re.sub(r"^how do(?:es)? (?:differ|vary|compare) \w+ ", "", " ".join(tokens), flags=re.I)
