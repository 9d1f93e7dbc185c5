"""The words and names of a text, apart from its values."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from evals.judges.values import find_values
from research_system.languages import phrases
from research_system.languages.scripts import is_joined
from research_system.languages.vocabulary import any_of
from research_system.text import STOP_WORDS, stem, terms, words

_CAPITALISED = r"(?:[A-ZÀ-ÞĀ-ſ]|[a-z]{1,4}[A-Z])[\w&+#]*(?:['’.-](?!s\b)\w+)*"
_NAME = re.compile(rf"(?<![\w-]){_CAPITALISED}(?: {_CAPITALISED})*")
_NEGATION = re.compile(r"\b(?:not(?! only)|no|never|neither|nor|cannot|without)\b|n['’]t\b", re.I)
_OTHER_NEGATIONS = """不 没 沒 未 并非 ない ません なかった 않 없 아니 아닙 ไม่
    не нет لا لم لن ليس ليست नहीं"""


@lru_cache(maxsize=50_000)
def content_words(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning. Where words are not spaced, pairs of letters."""
    text = without_values(text)
    if not phrases.is_other_script(text):
        return frozenset(terms(text))
    pieces = phrases.read(text).content()
    plain = [piece for piece in pieces if not piece.meaning]
    pairs = [a.key + b.key for a, b in pairwise(plain) if a.end == b.start and is_joined(a.key)]
    return frozenset([*pairs, *(p.meaning or p.key for p in pieces if p.meaning or p.weight == 1)])


def without_values(text: str) -> str:
    for value in reversed(find_values(text)):
        if not value.loose:
            text = f"{text[: value.start]} , {text[value.end :]}"
    return text


@lru_cache(maxsize=50_000)
def capitalised(text: str) -> tuple[str, ...]:
    """What may be names: each run of capitalised words, without a "The" or "For" that opens it."""
    if phrases.is_other_script(text):
        phrase = phrases.read(text)
        return tuple(phrase.text[start:end] for start, end in phrase.names())
    return tuple(_runs(without_values(text)))


def _runs(text: str) -> Iterator[str]:
    for found in _NAME.finditer(text):
        run = found[0].split()
        while run and run[0].istitle() and run[0].lower() in STOP_WORDS:
            del run[0]
        if run:
            yield " ".join(run)


@lru_cache(maxsize=50_000)
def spaced(text: str) -> str:
    """Plain words between single spaces, so that `in` finds whole words and phrases."""
    return f" {' '.join(word if word.isascii() else stem(word) for word in words(text))} "


def has_phrase(text: str, phrase: str) -> bool:
    return bool(spaced(phrase).strip()) and spaced(phrase) in spaced(text)


def is_negated(text: str) -> bool:
    return bool(
        _NEGATION.search(text) or (not text.isascii() and any_of(_OTHER_NEGATIONS).search(text))
    )
