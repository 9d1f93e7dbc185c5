"""The wordings by which a report says what kind of statement it is making."""

import re
from enum import Enum, auto
from typing import NamedTuple

import regex

from research_system.report import ClaimKind


class SectionKind(Enum):
    BODY = auto()
    REFERENCES = auto()
    READING = auto()
    """A list of sources that need not be the one that markers point to."""
    UNANSWERED = auto()
    UNVERIFIED = auto()
    CONFLICT = auto()


_SOURCES_ZH = (
    "(?:主要|核心|重要|部分|相关|主)?(?:(?:参考|參考|引用)(?:文献|文獻|资料|資料|来源|來源|链接|信息)?"
    "|(?:资料|資料|信息|文献)?(?:来源|來源)|出处|出處|信息源|信源|注释|脚注)(?:列表|清单|汇总|链接)?"
)
_SOURCES = (
    r"(?:(?:key|main|primary|selected|cited|list of) )?"
    r"(?:references?|sources?|citations|bibliography|works cited|(?:foot|end)notes)"
    r"(?: (?:list|cited|used|consulted|(?:and|&) (?:references|sources|further \w+|notes|links)))?"
    rf"|{_SOURCES_ZH}|出典|참고 ?(?:문헌|자료)|출처|quellen(?:verzeichnis|angaben)?|références"
    r"|literatur(?:verzeichnis)?|fuentes|refer[eê]ncias|fontes|fonti|bibliogra(?:f[ií]a|phie)"
    r"|bronnen|источники|список (?:литературы|источников)|المراجع|المصادر|संदर्भ|स्रोत"
)
_TITLES = {
    SectionKind.REFERENCES: rf"(?:{_SOURCES})(?: ?[/(（与及和、] ?(?:{_SOURCES})[)）]?)?",
    SectionKind.READING: r"data (?:sources?|references)|further reading|数据来源|[延扩]\w阅读",
    SectionKind.UNANSWERED: (
        r"(?:(?:remaining|known|evidence|information|data|research) )?"
        r"(?:unanswered|unresolved|unknowns?|gaps|not (?:found|answered|available))"
        r"(?: (?:sub-?)?(?:questions?|parts?|items?|points?))?"
        r"|open (?:questions?|items|points)|missing (?:information|data)|could not (?:be )?\w+"
        r"|what (?:(?:i|we) )?(?:could not|couldn't|did not|was not|is not|remains) [\w ]+"
        r"|(?:尚?未能?|无法)(?:解答|回答|解决|找到|确定)的?(?:问题|部分|事项|信息)?|信息缺口"
    ),
    SectionKind.UNVERIFIED: r"un(?:verified|confirmed|supported)(?: (?:claim|statement|finding)s?)?"
    r"|未经?(?:核实|证实|验证)的?(?:说法|信息|内容)?",
    SectionKind.CONFLICT: r".{0,30}(?:disagree|conflicting|discrepanc|contradict).{0,30}|conflicts?"
    r"|(?:来源|资料|数据).{0,4}(?:分歧|冲突|矛盾|不一致)",
}
_SECTIONS = {kind: re.compile(title) for kind, title in _TITLES.items()}
_NUMBERING = re.compile(r"^(?:[\W\d]+|[ivx]+\. |\W?[一二三四五六七八九十]{1,3}\W+|附录?\W+)")
_MAX_TITLE_CHARS = 200

OPEN_FIELD = re.compile(r"(?:research|evidence) gaps|open questions", re.I)
UNVERIFIED = re.compile(
    r"[(\[](?:unverified|unconfirmed|unsupported|not verified)(?:[:,;][^)\]]{0,80})?[)\]]"
    r"|^(?:unverified|unconfirmed):|[-–—] unverified\.?$"
    r"|[(（\[【](?:未经?|待)(?:核实|证实|验证)[)）\]】]",
    re.I,
)
KIND = regex.compile(
    r"\((?:(?:(?:my|our) )?(?:judge?ment|opinion|view|assessment)"
    r"|calculat(?:ed|ion): (?P<formula>(?:[-−+*/×÷^.,%$€£¥\d ]++|\((?&formula)\)){1,400})"
    r"(?:= ?[-−$€£¥\d.,%]+)?)\)",
    regex.I,
)
"""The mark of a judgment or a calculation, after its sentence."""
_ADVICE = re.compile(
    r"(?:judge?ment|recommendation|opinion|verdict): |.{0,80}?\b(?:I|we)(?: would)? recommend\b",
    re.I,
)
ASSUMPTIONS = re.compile(r"(?:key )?assumptions?:?", re.I)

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
    r"|(?:\bnot|n['’]t|\bcannot|(?:\bunable|\bnot able|n['’]t able|\bfailed) to) (?:\w+ly )?"
    r"(?:find|locate|determine|establish|identify|confirm|verify|answer|disclose|publish|say"
    r"|state|specify|mention|know|list|turn up|come across|uncover"
    r"|appear in (?:any|the) \w* ?sources?)\b"
    rf"|\b(?:no|insufficient|none of the|not enough) (?:\w+ ){{0,2}}(?:{_INFORMATION})\b"
    r"(?! (?:cent|loss|limit|cap|transfer|fee|charge|retention|code|is (?:stored|lost|shared)))"
    rf"|\bno (?:[\w'’-]+ ){{1,8}}(?:is|are|was|were|could be|has been) (?:\w+ly )?(?:{_FOUND})\b"
    rf"|\b(?:{_INFORMATION})s? (?:I \w+ )?do(?:es)?(?: not|n['’]t)"
    r" (?:name|give|provide|report|show)\b"
    r"|\bno (?:[\w'’-]+ ){1,3}found\b(?! (?:in|to|at) )"
    r"|\bfound (?:no|nothing)\b|\bnothing (?:\w+ ){0,2}(?:found|on|about)\b"
    r"|(?:\b(?:is|are|was|were|remains?)|:) (?:still )?"
    r"(?:unknown|unclear|undisclosed|unavailable|unanswered|unspecified|unpublished|n/a)\b"
    r"|^(?:unanswered|unknown):"
    r"|(?:未能?|没有?|无法)(?:找到|查到|检索到|查明)|(?:未能|无法)(?:确定|确认|核实|得知|回答)|[找查]不到"
    r"|(?:未|没有)(?:公开|披露|公布|提及)|(?:暂无|尚无|没有)(?:公开|相关|可靠){1,2}的?(?:信息|数据|资料)"
    r"|暂无(?:信息|数据|资料)|尚?不清楚|不详",
    re.I,
)
_SEARCH = re.compile(
    r"\b(?-i:I)\b|\b(?:we|my|our|sources?|search(?:es|ed)?|corpus|(?:provided|retrieved|available"
    r"|reviewed|consulted|cited) (?:\w+ )?(?:documents?|pages?|materials?|results|texts?))\b",
    re.I,
)
_RESULT = re.compile(
    r"\b(?:trials?|stud(?:y|ies)|analys[ie]s|experiments?|tests?|audits?|surveys?|inspect\w+"
    r"|investigat\w+|inquiry|court|jury|police|regulators?|authors|scientists|researchers|al\.)"
    r" (?:[\w-]+ ){0,6}(?:found (?:no|nothing)"
    r"|(?:did not|didn't|failed to) (?:find|confirm|identify))\b"
    r"(?! (?:\w+ )?(?:information|data|figures?|details?|mention)\b)"
    r"|\b(?:no|insufficient|not enough) (?:\w+ )?evidence (?:of|that|for|to)\b"
    r"|\bno (?:[\w-]+ ){0,3}(?:differences?|effects?|associations?|correlations?|links?|benefits?"
    r"|harms?|events|deaths|injuries|increase|change|improvement)\b",
    re.I,
)
_NOT_TOLD = re.compile(
    r"\b(?:do|does|did|has|have|is|are|was|were)(?: not|n['’]t) (?:(?:been|\w+ly) ){0,2}"
    r"(?:disclos|publish|list|stat|specif|mention|report|say|know|confirm|identif|verif|document)"
    r"|\b(?:is|are|was|were|remains?) (?:still )?(?:unknown|unclear|undisclosed|unpublished)\b"
    r"|(?:未|没有)(?:公开|披露|公布)",
    re.I,
)
EMPTY_CELL = re.compile(
    r"[-–—?？]*|n/?a|n\.a\.|tbd|unknown|unclear|undisclosed|unavailable|未知|暂无|不明|不详", re.I
)
_TURN = re.compile(
    r"; |,? (?:but|however,?|although|though|while|whereas) |, (?:and|yet) "
    r"|；|，(?:但是?|然而|不过|而)|(?<=[\d%元人])，",
    re.I,
)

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
    rf"|{_SOURCE},? \(?(?:\w+ ){{0,3}}{_YEAR}|{_YEAR}\)? (?:\w+ ){{0,2}}{_SOURCE}"
    r"|根据|(?<![数依证占])据.{1,40}?(?:报道|称|显示|记载)",
    re.I,
)
_DATE = re.compile(_YEAR)
DISAGREEMENT = re.compile(
    r"\b(?:disagree|conflict|contradict|discrepanc|outdated|out of date|supersed|stale|older)"
    r"|分歧|不一致|矛盾|过时",
    re.I,
)
_ATTRIBUTION = re.compile(r"According to ((?:[^:()]|\([^()]{0,40}\)){1,400}): ")


class Marked(NamedTuple):
    text: str
    """Without its marks."""
    unverified: bool
    kind: ClaimKind
    formula: str


def read_marks(text: str) -> Marked:
    """What a sentence or a cell says of itself."""
    text, doubts = UNVERIFIED.subn("", text)
    mark = KIND.search(text) if "(" in text else None
    text = " ".join((KIND.sub("", text) if mark else text).split())
    formula = (mark["formula"] or "").strip() if mark else ""
    kind: ClaimKind = "judgment" if mark or _ADVICE.match(text) else "fact"
    return Marked(text, bool(doubts), "calculation" if formula else kind, formula)


def section_of(title: str) -> SectionKind:
    if len(title) > _MAX_TITLE_CHARS:
        return SectionKind.BODY
    title = _NUMBERING.sub("", title.lower()).strip(" :：.】")
    kinds = (kind for kind, pattern in _SECTIONS.items() if pattern.fullmatch(title))
    return next(kinds, SectionKind.BODY)


def split_gaps(sentence: str) -> tuple[str, list[str]]:
    """What a sentence asserts, and its clauses that say that something was not found.

    "The trial found no difference" only asserts. "Acme does not list its prices" does both.
    """
    if not NOT_FOUND.search(sentence):
        return sentence, []
    clauses = _TURN.split(sentence)
    gaps = [clause for clause in clauses if is_gap(clause)]
    kept = [c for c in clauses if not is_gap(c) or (_NOT_TOLD.search(c) and not _SEARCH.search(c))]
    return (sentence if kept == clauses else "; ".join(kept)), gaps


def is_gap(clause: str) -> bool:
    """Whether a clause says that something is not known, and not that it is not so."""
    return bool(NOT_FOUND.search(clause) and (_SEARCH.search(clause) or not _RESULT.search(clause)))


def only_gaps(sentence: str) -> bool:
    return is_gap(sentence) and all(map(is_gap, _TURN.split(sentence)))


def is_attributed(text: str) -> bool:
    """Whether a statement is put in the mouth of a source, with a date."""
    return bool(_DATE.search(text) and _ATTRIBUTED.search(text))


def split_attribution(text: str) -> tuple[str, str]:
    """The source and the statement of "According to source (date): statement"."""
    found = _ATTRIBUTION.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)
