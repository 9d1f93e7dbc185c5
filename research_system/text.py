"""Measuring, cutting and comparing text."""

import json
import math
import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import TypeVar

import Stemmer

from research_system.languages import scripts

Item = TypeVar("Item")

BYTES_PER_TOKEN = 4

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being both but by can could
    did do does each either every for from had has have he her here hers him his how i if in into
    is it its just me my of on one or our ours out s she should so some such t than that the their
    theirs them then there these they this those to too up us very was we were what when where
    which while who whom whose why will with would you your d ll m re ve""".split()  # noqa: SIM905
).union(scripts.GRAMMAR_WORDS)

_PLAIN = str.maketrans("‘’‚“”„‐‑‒–—−", "'''\"\"\"------", "\u00ad\u200b\u200c\u200d\ufeff")
_OTHER_SIGN = re.compile(r"[^\x00-\x7f](?<!\w)")
_SIGNS_AS_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_ACCENTS = re.compile("[\u0300-\u036f]")
_stemmer = cache(partial(Stemmer.Stemmer, maxCacheSize=0))
_STEMMER_LOCK = threading.Lock()


def size(text: str) -> int:
    """Length in UTF-8 bytes."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def count_tokens(text: str) -> int:
    """An estimate that needs no vocabulary: four bytes a token."""
    return math.ceil(size(text) / BYTES_PER_TOKEN)


def cut(text: str, tokens: int) -> str:
    """The longest start of `text` within `tokens`, ending at a line or a word where it can."""
    if count_tokens(text) <= tokens:
        return text
    limit = max(tokens, 0) * BYTES_PER_TOKEN
    start = text[:limit].encode(errors="replace")[:limit].decode(errors="ignore")
    ends = (start.rfind(gap, len(start) // 2) + 1 for gap in ("\n", " "))
    return start[: next(filter(None, ends), len(start))]


def take(items: Iterable[Item], tokens: int, show: Callable[[Item], object]) -> list[Item]:
    """The leading items that fit in `tokens` when each is shown as JSON."""
    taken = []
    for item in items:
        tokens -= count_tokens(to_json(show(item)) + ",")
        if tokens < 0:
            break
        taken.append(item)
    return taken


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def one_line(text: str) -> str:
    return " ".join(text.split())


def encodable(text: str) -> str:
    """The text with "?" for each lone surrogate, which no file or request can carry."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def normalise(text: str) -> str:
    """The form in which a quote is looked for in its page."""
    # NFC, not NFKC, which would read 10² as 102.
    return one_line(
        text if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN)
    )


def words(text: str) -> list[str]:
    """Lower-case words without accents. See `scripts.split_words` for Chinese and its like."""
    if scripts.has_other_letters(text):
        return list(scripts.split_words(scripts.plain_letters(text).casefold()))
    return _runs(text)


def count_runs(text: str) -> int:
    """The runs of letters that are not grammar words, however many `words` each is cut into."""
    return sum(run not in STOP_WORDS for run in _runs(text))


def _runs(text: str) -> list[str]:
    if text.isascii():
        text = text.lower()
    else:
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
        text = _OTHER_SIGN.sub(" ", text)
    # Several times as quick as a regular expression, and most of the time of indexing.
    return text.encode().translate(_SIGNS_AS_SPACES).decode().split()


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    if scripts.is_joined(word):
        return word
    language = scripts.stemmer_for(word)
    with _STEMMER_LOCK:
        found = str(_stemmer(language).stemWord(word))
        # Once makes "Иванов" Иван and "Иванова" Иванов.
        return (str(_stemmer(language).stemWord(found)) if language == "russian" else found) or word


def term(word: str) -> str:
    """The stem of a word that carries meaning. Empty for another."""
    return "" if word in STOP_WORDS else stem(word)


def terms(text: str) -> list[str]:
    return list(filter(None, map(term, words(text))))
