"""The little grammar that the model knows: sentences, names, lists of names and plurals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from research_system.text import STOP_WORDS


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


REQUEST_WORDS = word_set(
    """ask asking check collect compare compared comparing comparison compile confirm consider
    contrast describe determine explain figure find gather get give help identify know let like list
    look name names need needs note outline please provide pull put rank report say see show specify
    summarise summarize take tell want wanted wonder wondering"""
)
_OPENERS = (
    STOP_WORDS
    | REQUEST_WORDS
    | word_set(
        """according across against although among around as at because besides between despite
        during except however instead meanwhile no not now once only other over per regarding since
        start starting state though through today under unlike until within without yes yet"""
    )
)
_MONTHS = word_set(
    "january february march april may june july august september october november december"
)
_PARTICLES = word_set("of the de del della der den di du da la le van von bin al el y & upon")
_IRREGULAR_PLURALS = word_set("people men women children alumni media criteria series species")
_NOT_PLURALS = word_set(
    """always besides does has its means news perhaps politics physics mathematics sometimes
    towards whereas headquarters"""
)

WORD = re.compile(r"[^\W_](?:[^\W_]|[-.'’](?=[^\W_])(?<!['’](?=s\b)))*|&")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_SENTENCE_GAP = re.compile(
    r"(?:(?<=[.!?])|(?<=[.!?][\"”)]))(?<!\b[A-Z]\.)(?<!\b(?:St|Mr|Dr|Ms|Mt|No|Jr|vs|Co)\.)"
    r"(?<!\b(?:Inc|Ltd|Mrs|est|e\.g|i\.e)\.)\s+(?<!\b[гА-Я]\.\s)(?=[\"“(«]?[^\W_a-zа-я])"
    r"|(?<=[。！？])(?![”」』）])|(?<=[।؟])\s"
)
_MEASURED = re.compile(r"%|,\d| (?:[a-z]?m|[a-z]?g|mi|sq|ft|percent|million|billion)\b")
_LIST_GAP = re.compile(r"(?:['’]s?)?\s*(?:[,;/]\s*)?(?:(and|or|vs\.?|versus|plus)\s+)?(?:the\s+)?")


@dataclass(frozen=True)
class Name:
    text: str
    start: int
    end: int


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_GAP.split(text) if (sentence := part.strip())]


@lru_cache(maxsize=50_000)
def names(text: str) -> tuple[Name, ...]:
    """Runs of capitalised words, with the particles and numbers that names hold."""
    runs: list[list[re.Match[str]]] = []
    last_end = -1
    for word in WORD.finditer(text):
        joins = last_end >= 0 and text[last_end : word.start()] in (" ", ". ", "' ")
        if joins and text[last_end] == ".":
            joins = len(runs[-1][-1][0]) <= 2 and runs[-1][-1][0].istitle()
        capital = word[0] != word[0].lower() and not word[0][0].isdigit()
        if (
            capital
            and not joins
            and word[0].lower().partition("'")[0].partition("’")[0] in _OPENERS
        ):
            capital = word[0].isupper() and len(word[0]) > 1 and word[0].isalpha()
        if capital and not joins:
            runs.append([])
        if capital or (joins and _continues(runs[-1][-1][0], word[0], text[word.end() :])):
            runs[-1].append(word)
            last_end = word.end()
        else:
            last_end = -1
    found = []
    for run in runs:
        while run[-1][0] in _PARTICLES or (run[-1][0] == "I" and len(run) > 1):
            run.pop()
        if run[0][0].lower() not in _MONTHS:
            start, end = run[0].start(), run[-1].end()
            found.append(Name(text[start:end], start, end))
    return tuple(found)


def _continues(previous: str, word: str, rest: str) -> bool:
    if word.isdigit() and not _MEASURED.match(rest):
        return len(word) <= 3 and previous not in _PARTICLES and not previous.isdigit()
    # "University of Vienna" is a name; "CEO of Acme" is not.
    return word in _PARTICLES and not previous.isupper()


def name_lists(text: str, found: Sequence[Name]) -> list[list[Name]]:
    """Names grouped as the text lists them: "A, B and C". A lone name is a list of one."""
    lists: list[list[Name]] = []
    gaps: list[list[str]] = []
    for name in found:
        gap = text[lists[-1][-1].end : name.start] if lists else ""
        if gap.strip(" '’s") not in ("", "the") and _LIST_GAP.fullmatch(gap):
            lists[-1].append(name)
            gaps[-1].append(gap)
        else:
            lists.append([name])
            gaps.append([])
    return [_joined(text, items, between) for items, between in zip(lists, gaps, strict=True)]


def _joined(text: str, items: list[Name], gaps: list[str]) -> list[Name]:
    """Mend the names that only look like two: "Austin, Texas" and "Trinidad and Tobago, ..."."""
    joined = items[:1]
    for at, (item, gap) in enumerate(zip(items[1:], gaps, strict=True)):
        inner_and = gap in (" and ", " and the ") and (
            any("," in later for later in gaps[at + 1 :]) or (at > 0 and " and " in gaps[at - 1])
        )
        if inner_and or gaps == [", "]:
            joined[-1] = Name(text[joined[-1].start : item.end], joined[-1].start, item.end)
        else:
            joined.append(item)
    return joined


def is_plural(word: str) -> bool:
    """By its ending alone, so a verb such as "runs" passes too."""
    if word in _IRREGULAR_PLURALS:
        return True
    singular = word.endswith(("ss", "us", "is")) or word in _NOT_PLURALS or word in STOP_WORDS
    return word.endswith("s") and len(word) > 3 and word[0].isalpha() and not singular


def is_adjective(name: str) -> bool:
    """Whether a capitalised word is likelier to be one such as "Swedish" than a name."""
    return " " not in name and name.endswith(("ian", "can", "ean", "ish", "ese", "nch"))


def listed(items: Sequence[str]) -> str:
    return ", and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
