"""Measuring, cutting and comparing text."""

import json
import math
import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TypeVar

import Stemmer

Item = TypeVar("Item")

BYTES_PER_TOKEN = 4

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being both but by can could
    did do does each either every for from had has have he her here hers him his how i if in into
    is it its just me my of on one or our ours out s she should so some such t than that the their
    theirs them then there these they this those to too up us very was we were what when where
    which while who whom whose why will with would you your d ll m re ve""".split()  # noqa: SIM905
)

_PLAIN = str.maketrans("‘’‚“”„‐‑‒–—−", "'''\"\"\"------", "\u00ad\u200b\u200c\u200d\ufeff")
_WORD = re.compile(r"[^\W_]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_STEMMER = Stemmer.Stemmer("english")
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
    """Lower-case words without accents."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return _WORD.findall(text.casefold())


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    with _STEMMER_LOCK:
        return str(_STEMMER.stemWord(word))


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]
