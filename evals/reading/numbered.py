"""Citations that are plain numbers: "hot (1)." and "hot.1"."""

import re
from collections.abc import Callable, Collection, Sequence

from evals.reading.markers import Citation, Line, labels_of, with_citations

_NUMBERS = r"(?P<numbers>[1-9]\d{0,2}(?:(?:[,;] ?|[-–])[1-9]\d{0,2}){0,20})"
_IN_PARENTHESES = re.compile(rf"(?<![A-Za-z])[(（]{_NUMBERS}[)）]")
_CLOSES = re.compile(r"(?: ?\(\d{1,3}\)){0,20}(?:[.,;!?。，；]|$)")
_ENDS_CITED = re.compile(r"[.!?。][\"”]? ?[(（][\d,; –-]+[)）]$")
_BEFORE_ITEM = re.compile(r"(?:^|[.:：,;，；。]|\b(?:and|or|to|are|then)) ?$")
_NAMES_A_NUMBER = re.compile(
    r"\b(?:eq(?:uation|s?\.)?s?|formula|step|item|section|article) $", re.I
)
_AFTER_STOP = re.compile(
    r"(?:(?<=[^\W\d]{2}[.,;])|(?<=[%)\"”][.,;])|(?<=[.!?][\"”])|(?<=。)|(?<= [mgs]\.)"
    r"|(?<=\b(?:in|by|of) (?:19|20)\d\d\.)|(?<=\b(?:since|until) (?:19|20)\d\d\.))"
    rf"{_NUMBERS}(?= [^\W\d]|$)"
)
_ABBREVIATION = re.compile(r"\b(?:nos?|nr|figs?|vol|pp|ch|art|sec|ver|rs|eq|approx|ca)\.$", re.I)
_NEAR_CHARS = 12
_PAST_THE_LIST = 10
"""A number that is further than this beyond the list's last is a quantity."""


def plain_number_style(
    body: Sequence[Line], listed: Collection[str]
) -> Callable[[Line], Line] | None:
    """What marks such citations, if the body has no other markers and they are in the list."""
    numbers = [int(label) for label in listed if label.isdecimal()]
    if not numbers or any(citation.label for line in body for citation in line.cited):
        return None
    links, last = sum(len(line.citations) for line in body), max(numbers) + _PAST_THE_LIST

    def in_list(find: Callable[[str], list[re.Match[str]]]) -> int:
        """How many are in the list, less how many are not."""
        cited = [labels_of(found["numbers"]) for line in body for found in find(line.text)]
        near = [labels for labels in cited if max(map(int, labels)) <= last]
        return sum(1 if labels[0] in listed else -1 for labels in near)

    find = max((_in_parentheses, _after_stops), key=in_list)
    if in_list(find) < links or not any(
        label in listed
        for x in body
        for found in find(x.text)
        for label in labels_of(found["numbers"])
    ):
        return None

    def cite(line: Line) -> Line:
        found = [(match, labels_of(match["numbers"])) for match in find(line.text)]
        spans = [
            (match.start(), match.end(), tuple(Citation(label=label) for label in labels))
            for match, labels in found
            if max(map(int, labels)) <= last
        ]
        return with_citations(line, spans)

    return cite


def _in_parentheses(text: str) -> list[re.Match[str]]:
    """Not the numbers of an enumeration, as in "to (1) boil and (2) pour"."""
    found = [x for x in _IN_PARENTHESES.finditer(text) if not _NAMES_A_NUMBER.search(_before(x))]
    follows_stops = bool(_ENDS_CITED.search(text[-60:]))

    def closes(match: re.Match[str]) -> bool:
        is_after_stop = _before(match).rstrip(' "”').endswith((".", "!", "?", "。"))
        return bool(_CLOSES.match(text, match.end())) or (follows_stops and is_after_stop)

    enumerates = any(_BEFORE_ITEM.search(_before(x)) for x in found if not closes(x))
    return [match for match in found if closes(match) or not enumerates]


def _after_stops(text: str) -> list[re.Match[str]]:
    return [x for x in _AFTER_STOP.finditer(text) if not _ABBREVIATION.search(_before(x))]


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - _NEAR_CHARS) : match.start()]
