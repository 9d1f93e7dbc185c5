"""Reading a question as subjects, what is asked of each, and what must be looked up first."""

import re
from dataclasses import dataclass
from functools import lru_cache

from research_system.languages.phrases import is_other_script
from research_system.models.extractive import scripts
from research_system.models.extractive.attributes import OVERVIEW, keywords, split_attributes
from research_system.models.extractive.chains import peel
from research_system.models.extractive.english import Name, is_plural, name_lists, names
from research_system.models.extractive.requests import focus
from research_system.models.extractive.sets import SetPhrase, find_set
from research_system.text import one_line

# The words that lead in to a list: "of the payment vendors", "for these three:".
_LEAD_IN = re.compile(
    r"\b(?:of|for|at|across|among|between) (?:the|these|each of)(?: [a-z-]+){0,3}:? $"
)
_SEPARATELY = re.compile(
    r"\b(?:each|respective(?:ly)?|compar\w+|their|they|\w{3,}est|more|most|less|fewer)\b", re.I
)
_JOINTLY = re.compile(r"\b(?:together|jointly|all (?:three|four|five)|shared by|common to)\b", re.I)
_ONE_ANSWER = re.compile(
    r"(?:\w+ )?(?:which|what) (?!(?:is|are|was|were|of|do|does|did)\b)"
    r"([a-z-]+) ((?:[a-z-]+ ){1,4})",
    re.I,
)
_AGAINST = re.compile(r"\b(?:than|versus|vs|against|compared? (?:to|with)|or)\b")


@dataclass(frozen=True)
class Reading:
    subjects: tuple[str, ...]
    """Empty when they are the members of `set_phrase`, or when the question names nothing."""
    attributes: tuple[str, ...]
    hops: tuple[str, ...] = ()
    """The links from the one subject to the thing that `attributes` are asked of."""
    set_phrase: str = ""
    set_size: int = 1


@lru_cache(maxsize=2_000)
def read_question(question: str) -> Reading:
    if is_other_script(question):
        subjects, asked = scripts.read_question(one_line(question))
        return Reading(tuple(subjects), tuple(asked))
    text = focus(one_line(question))
    found = _subject_names(text)
    longest = max(name_lists(text, found), key=len, default=[])
    if len(longest) >= 3 and not _asked_jointly(text, longest):
        return _side_by_side(text, longest)
    described = find_set(text)
    if described and not (len(longest) == 2 and _stands_for(described, text, longest)):
        rest = f"{text[: described.start]}, {text[described.end :]}"
        phrase = text[described.start : described.end]
        attributes = split_attributes(rest) or [phrase]
        return Reading((), tuple(attributes), set_phrase=phrase, set_size=described.size)
    if len(longest) == 2:
        return _side_by_side(text, longest)
    if len(found) == 2 and _AGAINST.search(text):
        return _side_by_side(text, found)
    if not found:
        return Reading((), (text,))
    subject, hops = peel(text, found)
    last = split_attributes(hops[-1]) if hops else []
    return Reading((subject,), tuple(last or [text]), tuple(hops[:-1]))


def _subject_names(text: str) -> list[Name]:
    """The names, less the words that have a capital only because they open a sentence."""
    found = [name for items in name_lists(text, names(text)) for name in items]
    sure = [
        name
        for name in found
        if " " in name.text
        or not re.search(r"(?:^|[.?!] )$", text[: name.start])
        or re.match(r"['’]s|(?:,| and| or| vs\.?| versus) [A-Z]", text[name.end :])
    ]
    return sure or found


def _asked_jointly(text: str, items: list[Name]) -> bool:
    """Whether one answer fits the whole list: "Which river flows through A, B and C?"."""
    if _SEPARATELY.search(f"{text[: items[0].start]} {text[items[-1].end :]}"):
        return False
    one = _ONE_ANSWER.fullmatch(text[: items[0].start])
    if one and not is_plural(one[1]):
        return not re.search(r"\b(?:is|are|was|were|do|does|did)\b", one[2])
    return bool(_JOINTLY.search(text))


def _stands_for(described: SetPhrase, text: str, pair: list[Name]) -> bool:
    """Whether a plural only stands for the two names that the question gives: "A and B's fees"."""
    within = described.start < pair[0].start < described.end
    restricted = re.search(r"\b(?:that|which|who|in|top)\b", text[described.start : pair[0].start])
    return described.size == 2 or not (within and restricted)


def _side_by_side(text: str, items: list[Name]) -> Reading:
    before = _LEAD_IN.sub("", text[: items[0].start])
    between = text[items[0].end : items[1].start] if len(items) == 2 else ""
    rest = f"{before} {between if keywords(between) else ''} {text[items[-1].end :]}"
    attributes = split_attributes(one_line(re.sub(r"\s['’]s\b", " ", rest)))
    return Reading(tuple(item.text for item in items), tuple(attributes or [OVERVIEW]))
