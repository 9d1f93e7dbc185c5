"""Split text into sentences."""

import re

MARK = "\ue000"
"""Stands where a citation stood. One that follows a full stop belongs to the sentence before."""

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""The letters of scripts that put no space between words."""

_UNSPACED = re.compile(f"[{UNSPACED}]")
_MARKS = rf"(?: ?{MARK}){{0,200}}"
_END = re.compile(
    rf"[.!?][\"'”’»)]{{0,3}}(?:{_MARKS} |{MARK}{{1,200}}(?=[A-Z{UNSPACED}]))"
    rf"|[.!?](?<=[{UNSPACED}].)(?=[{UNSPACED}])"
    rf"|[。！？｡।॥؟۔։።။។]{{1,3}}(?![。！？》〉])[”’」』）)\"]{{0,3}}{_MARKS}"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-ZА-Я]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Gov|Sen|Rev|Lt|Col|vs?|cf|al|e\.g|i\.e))$"
)
_BEFORE_NUMBER = re.compile(
    r"\b(?:no|nos|approx|est|ca?|fig|vol|pp?|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)$", re.I
)
_OPENER = re.compile(r"(?:The|It|Its|This|They|Their|He|She|We|Our|In) ")


def split_sentences(text: str) -> list[str]:
    """The sentences of one paragraph, with runs of white space made single spaces."""
    text = " ".join(text.split())
    sentences, start = [], 0
    for end in _END.finditer(text):
        if end[0][0] == "." and _goes_on(text, end.start(), end.end()):
            continue
        sentences.append(text[start : end.end()].strip())
        start = end.end()
    return [sentence for sentence in (*sentences, text[start:].strip()) if sentence]


def count_words(text: str) -> float:
    """Where words are not spaced, two letters count as one."""
    spaced, letters = _UNSPACED.subn(" ", text)
    return len(spaced.split()) + letters / 2


def _goes_on(text: str, stop: int, after: int) -> bool:
    following, before = text[after : after + 1], max(0, stop - 7)
    if MARK in text[stop:after]:
        # "Doe et al. [1] found", "in the U.S. [1] and"
        is_short = following.islower() and _ABBREVIATION.search(text, before, stop)
        return bool(is_short or (text.endswith(" et al", 0, stop) and not following.isupper()))
    if following.islower() and (text[after + 1 : after + 2].islower() or not following.isascii()):
        return True
    if following.isdigit() and _BEFORE_NUMBER.search(text, before, stop):
        return True
    return bool(_ABBREVIATION.search(text, before, stop)) and not _OPENER.match(text, after)
