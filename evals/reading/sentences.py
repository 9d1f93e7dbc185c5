"""Split text into sentences.

sentencex knows the abbreviations of many languages, and decides whether a full stop ends a
sentence. It is shown only the words around each stop: given a whole paragraph, it takes "2020)"
for the number of a list item, and an unpaired quotation mark hides every later stop from it.
"""

import re
from functools import lru_cache

import sentencex

from evals.reading.language import ENGLISH, language_of

MARK = "\ue000"
"""Stands where a citation stood. One that follows a full stop belongs to the sentence before,
unless it opens the next."""

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""The letters of scripts that put no space between words."""

REPORTS = (
    r"(?:also |further |first |later )?(?:(?:show|report|suggest|confirm|claim|present|list|add)"
    r"(?:s|ed)?|(?:argu|not|stat|propos|describ|observ|estimat|conclud|demonstrat|introduc)e[sd]?"
    r"|finds?|found|says?|said|gives?|gave|writes?|wrote)\b"
)
"""What a source does, where it is the subject of a sentence."""

_UNSPACED = re.compile(f"[{UNSPACED}]")
_MARKS = rf"(?: ?{MARK}){{0,200}}"
_END = re.compile(
    rf"[.!?][\"'”“’»)]{{0,3}}(?:{_MARKS} |{MARK}{{1,200}}(?=[A-Z{UNSPACED}]))"
    rf"|[.!?](?<=[{UNSPACED}].)(?=[{UNSPACED}])"
    rf"|[。！？｡।॥؟۔։።။។]{{1,3}}(?![。！？》〉])[”’」』）)\"]{{0,3}}{_MARKS}"
    rf"|\((?P<aside>[^(){MARK}]{{0,80}}[^(){MARK}.!?\"”。])\)"
)
_WINDOW_CHARS = 24
_NEAR_CHARS = 200
_LAST_WORD = re.compile(rf"(?:[^\W{UNSPACED}]|[.'’&-])*$")
_NEXT_WORD = re.compile(r"[\w'’]*")
_LOWER_CASE_WORD = re.compile(r"[^\W\d_]+\b(?![-.]\w)")
_REPORTS = re.compile(rf"{REPORTS}|指出|表明|认为|提出|报道")
_CLOSES_AFTER_STOP = re.compile(rf"[.!?。！？]\W{{0,3}}{MARK}$")
_LONGEST_ABBREVIATION = 6
_LATIN_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "pl", "da", "fi")
_SHORT_FOR_A_NUMBER = re.compile(
    r"(?i:nos?|nr|approx|aprox|env|est|ca?|figs?|eq|vol|pp?|op|art|sec|ch|max|min|avg|rs|incl|excl"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
)
_JOINS = re.compile(r"vs?|cf|al|viz|approx|incl|excl|esp|resp|ca|feat")
_INITIALS = re.compile(r"(?:[A-Z]\.)+[A-Z]")
_OPENER = re.compile(
    r"(?:The|Its?|This|These|There|They|Their|He|She|We|Our|In|A|An|For|But|However|Both|Each"
    r"|What|Who|When|Where|Which|How|Why"
    r"|Der|Die|Das|Es|Er|Sie)[ ,]"
)
_ENGLISH_WORD = re.compile(
    r"\b(?i:the|and|with|from|that|this|its?|our|you|are|has|have|were|for|at|by|than|not) "
)
# A table's cell is too short to tell its language by, and sentencex lacks some of these.
_MAGNITUDE = re.compile(r"Mio|Mrd|Tsd|Mia|Bio|mln|mld|млн|млрд|тыс")
_ORDINAL = re.compile(
    r"(?:\b(?i:[aiv]o?m|zu[mr]|beim|ins|de[mnrs]|die|das|(?:sein|ihr|jed)e[mnrs]?) \d{1,3}\. \w"
    r"|\b\d\d?\. (?:(?:Januar|Februar|März|Mai|Ju[nl]i|Oktober|Dezember|Jahrhunderts?|Quartal)\b"
    r"|(?:April|August|September|November) \d{4}))"
)


def split_sentences(text: str) -> list[str]:
    """The sentences of one paragraph, with runs of white space made single spaces.

    >>> split_sentences("Es sind 9,9 Mio. Euro. Dr. Doe agrees.")
    ['Es sind 9,9 Mio. Euro.', 'Dr. Doe agrees.']
    """
    text = " ".join(text.split())
    sentences, start = [], 0
    last = len(text.rstrip(f" {MARK}"))
    for end in _END.finditer(text):
        if end["aside"] or end.end() >= last or (end[0][0] == "." and _goes_on(text, end)):
            continue
        cut = end.start() + _closing_length(text, end) if MARK in end[0] else end.end()
        sentences.append(text[start:cut].strip())
        start = cut
    return [sentence for sentence in (*sentences, text[start:].strip()) if sentence]


def count_words(text: str) -> float:
    """Where words are not spaced, two letters count as one."""
    spaced, letters = _UNSPACED.subn(" ", text)
    return len(spaced.split()) + letters / 2


def _closing_length(text: str, end: re.Match[str]) -> int:
    """How much of a stop and the marks after it belongs to the sentence that it ends."""
    word = _LOWER_CASE_WORD.match(text, end.end())
    needs_subject = bool(word and word[0].islower())
    # Where markers follow the stop, "[1] pandas is a library. [2]" has a subject.
    closes = _CLOSES_AFTER_STOP.search(text[-5:])
    if not (_REPORTS.match(text, end.end()) or (not closes and (needs_subject or text[0] == MARK))):
        return len(end[0])
    stop = end[0].rstrip()
    return stop.rindex(" ") if " " in stop else stop.index(MARK) if stop == end[0] else len(stop)


def _goes_on(text: str, end: re.Match[str]) -> bool:
    """Whether a full stop stands inside a sentence."""
    stop, after = end.span()
    before = text[max(0, stop - _WINDOW_CHARS) : stop]
    word = _matched(_LAST_WORD.search(before.rpartition(" ")[2]))
    following = _matched(_NEXT_WORD.match(text, after, after + _WINDOW_CHARS))
    is_lower = following[:2].islower()
    if MARK in end[0]:
        # "Doe et al. [1] found", "in the U.S. [1] and"
        if word == "al":
            return not following[:1].isupper()
        return is_lower and not _is_word(word, before) and not _ends(word, "Doe", ENGLISH)
    if is_lower and (len(following) > 1 or len(word) <= _LONGEST_ABBREVIATION):
        return True
    if end[0] != ". " or not word or _OPENER.match(text, after):
        return False
    if word.isdecimal():
        near = _ORDINAL.finditer(text, max(0, stop - _WINDOW_CHARS), after + _WINDOW_CHARS)
        return any(found.start() < stop < found.end() for found in near)
    if len(word) > _LONGEST_ABBREVIATION:
        return False
    is_number = following[:1].isdigit() or text[after] in "$€£¥~"
    if _MAGNITUDE.fullmatch(word) or (is_number and _SHORT_FOR_A_NUMBER.fullmatch(word)):
        return True
    is_word = _is_word(word, before) and (word[1:] or following[1:].islower() or word.isupper())
    if not is_word and (_INITIALS.fullmatch(word) or not _ends(word, following, ENGLISH)):
        return True
    return _is_short_in(text, stop, word, following)


def _is_word(word: str, before: str) -> bool:
    """Whether it is a word or a unit, though sentencex lists it: "art", "no", "5 m", "30 °C"."""
    is_plain = word.isalpha() and word.islower() and word.isascii() and not _JOINS.fullmatch(word)
    lead = before.removesuffix(word).rstrip()[-1:]
    return (is_plain and (len(word) > 1 or lead != ".")) or lead in ("°", "/")


def _is_short_in(text: str, stop: int, word: str, following: str) -> bool:
    """Whether the word is an abbreviation in the language of a text that is not English."""
    near = text[max(0, stop - _NEAR_CHARS) : stop + _NEAR_CHARS]
    # "to" is Polish too.
    if _ENGLISH_WORD.search(near) or (" to " in near and near.isascii()):
        return False
    # To tell the language takes longer than all the rest, so it is done only where it matters.
    if word.isascii() and all(_ends(word, following, code) for code in _LATIN_LANGUAGES):
        return False
    language = language_of(near)
    return language != ENGLISH and not _ends(word, following, language)


@lru_cache(maxsize=65_536)
def _ends(word: str, following: str, language: str) -> bool:
    return len(sentencex.segment(language, f"so {word}. {following or 'Doe'} so")) > 1


def _matched(found: re.Match[str] | None) -> str:
    return found[0] if found else ""
