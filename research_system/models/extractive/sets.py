"""Spotting a question about each member of a set that has to be looked up first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from research_system.models.extractive.english import WORD, is_plural, word_set

_NUMBERS = {
    word: value
    for value, word in enumerate(
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"], start=2
    )
} | {"twelve": 12, "dozen": 12, "fifteen": 15, "twenty": 20, "both": 2}
_UNKNOWN_SIZE = 5
_UNITS = word_set(
    """years months weeks days hours minutes seconds times dollars euros pounds metres meters miles
    kilometres kilometers inches kilograms millions billions points percent decades"""
)
_PREPOSITIONS = word_set("of for in at among from on across by to with")
_BREAKS = _PREPOSITIONS | word_set(
    "is are was were do does did has have had and or that which who whose where when what how a an"
)
_EACH = re.compile(r"\b(?:each(?: one)? of|all of|every one of|each|every|all(?= the))\s+", re.I)
_BACK_REFERENCE = re.compile(
    r"\b(?:each|their|they|them|these|those|respective|every one|differ|vary|compare|rank)\b", re.I
)
_NOT_A_SET = re.compile(r"(?:other|day|week|month|year|night|hour|time|one|has|have|is|was)\b")
_YEARS = re.compile(r"\b(?:from|between) (\d{4}) (?:to|and|through|until) (\d{4})\b")
_CLAUSE_END = re.compile(
    r"[?!;:—]|\.(?:\s|$)|,(?!\s*(?:\d|by\b|as\b))"
    r"|\s(?:and|then|along with)\s(?=(?:for|in|then|what|who|when|where|which|how|their|give)\b)"
    r"|\s(?:differ|vary|compare)\b"
)
_COMPARED = re.compile(r"\b(?:compare|rank|contrast) $", re.I)
_CRITERIA = re.compile(r" (?:on|by|in terms of) ")
_ONE_THING = re.compile(r"\bthe (?:\w+ ){1,3}(?:where|that|which|who|whose|in which)\b")


@dataclass(frozen=True)
class SetPhrase:
    start: int
    end: int
    size: int


def find_set(text: str) -> SetPhrase | None:
    """The words that describe the set, and how many members it is likely to have."""
    for start, head_end, size in _candidates(text):
        end = _CLAUSE_END.search(text, head_end)
        stop = end.start() if end else len(text)
        # "Compare the members of X on price": the criteria are no part of the set.
        criteria = _CRITERIA.search(text, head_end, stop)
        if criteria and _COMPARED.search(text, 0, start):
            stop = criteria.start()
        return SetPhrase(start, stop, size)
    return None


def _candidates(text: str) -> Iterator[tuple[int, int, int]]:
    """Start, end of the head word and size, the surest sign first."""
    words = list(WORD.finditer(text))
    yield from _counted(text, words)
    plurals = [(at, _start(words, at)) for at in range(len(words)) if _is_head(text, words, at)]
    for at, first in plurals:
        if _COMPARED.search(text, 0, words[first].start()) and re.match(
            r" (?:of|in|that) ", text[words[at].end() :]
        ):
            yield words[first].start(), words[at].end(), _UNKNOWN_SIZE
    for each in _EACH.finditer(text):
        pronoun = re.match(r"(?:them|these|those)\b", text[each.end() :])
        floating = plurals and words[plurals[0][0]].end() < each.start() and "of" not in each[0]
        if not (pronoun or floating or _NOT_A_SET.match(text, each.end())):
            yield each.end(), each.end(), _UNKNOWN_SIZE
    for at, first in plurals:
        if _BACK_REFERENCE.search(text, words[at].end()):
            yield words[first].start(), words[at].end(), _UNKNOWN_SIZE
    for number, (at, first) in enumerate(plurals):
        before = [word[0].lower() for word in words[:first]]
        # A plural inside the description of one thing is part of a chain.
        if not before or _ONE_THING.search(text, 0, words[first].start()):
            continue
        governed = before[-1] in _PREPOSITIONS | {"do", "did", "have"}
        restricted = re.match(r" (?:that|who|which|whose)\b", text[words[at].end() :])
        picked = before[-2:] in (["which", "of"], ["many", "of"]) or before == ["of"]
        filtered = before == ["which"] and len(plurals) > 1
        if picked or filtered or (governed and (restricted or number > 0)):
            yield words[first].start(), words[at].end(), _UNKNOWN_SIZE
    if (years := _YEARS.search(text)) and plurals:
        at, first = plurals[0]
        yield words[first].start(), years.end(), max(int(years[2]) - int(years[1]) + 1, 1)
    for at, first in plurals:
        if words[at][0].islower() and _BACK_REFERENCE.search(text, 0, words[first].start()):
            yield words[first].start(), words[at].end(), _UNKNOWN_SIZE


def _counted(text: str, words: list[re.Match[str]]) -> Iterator[tuple[int, int, int]]:
    """Phrases such as "the five largest lakes"."""
    for at, word in enumerate(words):
        spelled = word[0].lower()
        size = int(spelled) if spelled.isdecimal() and len(spelled) < 3 else _NUMBERS.get(spelled)
        previous = words[at - 1][0] if at else ""
        part_of_name = at > 1 and previous.istitle() and previous not in ("Top", "Big")
        if not size or size < 2 or part_of_name:
            continue
        for later in words[at + 1 : at + 8]:
            head = later[0].lower()
            if head in _UNITS or (head in _BREAKS and previous.lower() != "top"):
                break
            if is_plural(head):
                if not _ONE_THING.search(text, 0, words[_start(words, at)].start()):
                    yield words[_start(words, at)].start(), later.end(), size
                break


def _is_head(text: str, words: list[re.Match[str]], at: int) -> bool:
    """Whether a word is a plural noun that ends its phrase."""
    word = words[at][0]
    if not (word.islower() and is_plural(word)) or word in _UNITS or not at:
        return False
    previous = words[at - 1][0].lower()
    following = words[at + 1][0] if at + 1 < len(words) else ""
    spaced = text[words[at].end() : words[at].end() + 2] != ", "
    takes_object = spaced and (following in ("the", "a", "an", "its") or following.istitle())
    after_subject = previous in ("that", "who", "it", "each") or (previous == "which" and at > 1)
    counted = previous == "many" or text.endswith("umber of ", 0, words[at].start())
    return not (takes_object or after_subject or counted)


def _start(words: list[re.Match[str]], at: int) -> int:
    """The first word of the phrase that this word is in."""
    while at and words[at][0].lower() != "the" and words[at - 1][0].lower() not in _BREAKS:
        at -= 1
    return at
