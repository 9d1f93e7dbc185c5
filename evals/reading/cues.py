"""The wordings by which a report says what kind of statement it is making."""

import re
from enum import Enum, auto


class Section(Enum):
    BODY = auto()
    REFERENCES = auto()
    UNANSWERED = auto()
    UNVERIFIED = auto()
    CONFLICT = auto()


_TITLES = {
    Section.REFERENCES: (
        r"(?:(?:key|main|primary|selected|cited|data|list of) )?"
        r"(?:references?|sources?|citations|bibliography|works cited|footnotes|further reading)"
        r"(?: (?:list|cited|used|consulted|(?:and|&) (?:references|sources|further \w+|notes)))?"
        r"|.{0,4}(?:参考文献|参考资料|参考来源|资料来源|来源|参考链接)"
    ),
    Section.UNANSWERED: (
        r"(?:(?:remaining|known|evidence|information|data|research) )?"
        r"(?:unanswered|unresolved|unknowns?|gaps|not (?:found|answered|available))"
        r"(?: (?:sub-?)?(?:questions?|parts?|items?|points?))?"
        r"|open (?:questions?|items|points)|missing (?:information|data)|could not (?:be )?\w+"
        r"|what (?:(?:i|we) )?(?:could not|couldn't|did not|was not|is not|remains) [\w ]+"
    ),
    Section.UNVERIFIED: r"un(?:verified|confirmed|supported)(?: (?:claim|statement|finding)s?)?",
    Section.CONFLICT: r".{0,30}(?:disagree|conflicting|discrepanc|contradict).{0,30}|conflicts?",
}
_SECTIONS = {kind: re.compile(title) for kind, title in _TITLES.items()}
_NUMBERING = re.compile(r"^(?:[\W\d]+|[ivx]+\. )")

UNVERIFIED = re.compile(
    r"[(\[](?:unverified|unconfirmed|unsupported|not verified)(?:[:,;][^)\]]{0,80})?[)\]]"
    r"|^(?:unverified|unconfirmed):|[-–—] unverified\.?$",
    re.I,
)

_FOUND = (
    "found|located|determined|established|identified|confirmed|verified|answered|obtained|known"
    "|disclosed|published|stated|specified|listed|reported|documented|mentioned|given|provided"
)
_INFORMATION = (
    "information|data|evidence|sources?|figures?|details?|records?|mention|pages?|documents?|answer"
)
NOT_FOUND = re.compile(
    rf"(?:\bnot|n['’]t|\bcannot) (?:(?:be|been|\w+ly) ){{0,2}}(?:{_FOUND})\b"
    r"(?! (?:in|until|before|on) (?:\w+ ){0,2}\d{4}| by )"
    r"|(?:\bnot|n['’]t) (?:\w+ly )?available\b(?! (?:in|on|for|to|with) (?!(?:the|any) \w*\s?sour))"
    r"|(?:\bnot|n['’]t|\bcannot|\b(?:unable|not able|failed) to) (?:\w+ly )?"
    r"(?:find|locate|determine|establish|identify|confirm|verify|answer|disclose|publish|say"
    r"|state|specify|mention|know|list)\b"
    rf"|\b(?:no|insufficient|none of the|not enough) (?:\w+ ){{0,2}}(?:{_INFORMATION})\b"
    r"(?! (?:cent|loss|limit|cap|transfer|fee|charge|retention|code|is (?:stored|lost|shared)))"
    rf"|\bno (?:[\w'’-]+ ){{1,8}}(?:is|are|was|were|could be|has been) (?:\w+ly )?(?:{_FOUND})\b"
    r"|\bfound (?:no|nothing)\b|\bnothing (?:\w+ ){0,2}(?:found|on|about)\b"
    r"|(?:\b(?:is|are|was|were|remains?)|:) (?:still )?"
    r"(?:unknown|unclear|undisclosed|unavailable|unanswered|unspecified|unpublished|n/a)\b"
    r"|^(?:unanswered|unknown):",
    re.I,
)
EMPTY_CELL = re.compile(r"[-–—?]*|n/?a|n\.a\.|tbd|unknown|unclear|undisclosed|unavailable", re.I)
_TURN = re.compile(r"; |,? (?:but|however,?|although|though|while|whereas) |, (?:and|yet) ", re.I)

_YEAR = r"(?<![\d$€£.,])(?:19|20)\d\d(?!\d)"
_SOURCE = (
    r"(?:source|page|post|blog|article|review|site|website|report|document|documentation|guide"
    r"|listing|thread|forum|version|\w\.[a-z]{2,12})s?\b"
)
_SAYS = (
    r"\b(?:sa(?:ys?|id)|g[ia]ves?|puts?|(?:state|report|list|claim|quote|cite|show)(?:s|e?d)?)\b"
)
_ATTRIBUTED = re.compile(
    rf"\baccording to\b|{_SOURCE}.{{0,60}}?{_SAYS}|{_SAYS} (?:by|in|on)\b.{{0,40}}?{_SOURCE}"
    rf"|{_SOURCE},? \(?(?:\w+ ){{0,3}}{_YEAR}|{_YEAR}\)? (?:\w+ ){{0,2}}{_SOURCE}",
    re.I,
)
_DATE = re.compile(_YEAR)
DISAGREEMENT = re.compile(
    r"\b(?:disagree|conflict|contradict|discrepanc|outdated|out of date|supersed|stale|older)",
    re.I,
)
_ATTRIBUTION = re.compile(r"According to ([^:()]{1,200}(?:\([^()]{0,40}\))?): ")


def section_of(title: str) -> Section:
    title = _NUMBERING.sub("", title.lower()).strip(" :：.")
    kinds = (kind for kind, pattern in _SECTIONS.items() if pattern.fullmatch(title))
    return next(kinds, Section.BODY)


def split_gaps(sentence: str) -> tuple[str, list[str]]:
    """What a sentence asserts, and its clauses that say that something was not found."""
    if not NOT_FOUND.search(sentence):
        return sentence, []
    clauses = _TURN.split(sentence)
    rest = "; ".join(clause for clause in clauses if not NOT_FOUND.search(clause))
    return rest, [clause for clause in clauses if NOT_FOUND.search(clause)]


def is_attributed(text: str) -> bool:
    """Whether a statement is put in the mouth of a source, with a date."""
    return bool(_DATE.search(text) and _ATTRIBUTED.search(text))


def split_attribution(text: str) -> tuple[str, str]:
    """The source and the statement of "According to source (date): statement"."""
    found = _ATTRIBUTION.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)
