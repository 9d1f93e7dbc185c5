"""Split text into sentences."""

import re

MARK = "\ue000"
"""Stands where a citation stood. One that follows a full stop belongs to the sentence before."""

_END = re.compile(rf"[.!?][\"'”’)]{{0,3}}(?: ?{MARK}){{0,60}} |[。！？][”）]?(?: ?{MARK}){{0,60}}")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Gov|Sen|Rev|Lt|Col|vs?|cf|al|e\.g|i\.e))$"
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
        if end[0][0] == "." and MARK not in end[0] and _goes_on(text, end.start(), end.end()):
            continue
        sentences.append(text[start : end.end()].strip())
        start = end.end()
    return [sentence for sentence in (*sentences, text[start:].strip()) if sentence]


def _goes_on(text: str, stop: int, after: int) -> bool:
    following, before = text[after : after + 1], max(0, stop - 7)
    if following.islower() and text[after + 1 : after + 2].islower():
        return True
    if following.isdigit() and _BEFORE_NUMBER.search(text, before, stop):
        return True
    return bool(_ABBREVIATION.search(text, before, stop)) and not _OPENER.match(text, after)
