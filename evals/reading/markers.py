"""The citations in a line of text, whichever way they are written."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from evals.reading.sentences import MARK

LINK = "\ue001"
"""Stands where a Markdown link ended."""
RESERVED = re.compile("[\ue000-\ue005]")
_SHIELD = str.maketrans("[]/【", "\ue002\ue003\ue004\ue005")
_UNSHIELD = str.maketrans("\ue002\ue003\ue004\ue005", "[]/【")
_MAX_RANGE = 50

_NUMBERS = r"\^?\d{1,3}(?: ?(?:[-–—~,;，；、،؛&]|,? and) ?\^?\d{1,3}){0,60}\^?"
_URL_CHAR = r"[^\s<>()\[\]\"“”\ue000-\ue005\u3000-\u303f\uff00-\uffef]"
# In "a?f[0]=x" and "Kiss_[band]" the brackets belong to the address; in "a[1]" they do not.
_URL_GROUP = (
    rf"\([^\s()\ue000-\ue005]{{0,200}}\)|\[\d{{0,3}}\](?=[=\[]\D|=|[/&]|\.\w)"
    rf"|\[(?![\d^]){_URL_CHAR}{{1,60}}\](?!\()"
)
URL = rf"(?i:https?)://(?:{_URL_CHAR}|{_URL_GROUP})+(?<![.,;:!?'’*|])"
FILE = r"\.(?i:md|markdown|txt|text|rst|html?|pdf|docx)(?:#[\w=%.-]{1,80})?(?![\w/])"
SOURCE_WORD = (
    r"(?i:sources?|refs?\.?|references?|cite|citations?|web|doc|(?:数据|资料|信息)?来源|出处"
    r"|参考(?:文献|资料)?|文献|引用|出典)"
)
_CITATION = re.compile(
    rf"{LINK}|[\[【［〔] ?(?:{SOURCE_WORD}[:：]? ?)?(?P<numbers>{_NUMBERS})"
    r"(?:(?::\d{1,3})?†[^\]】]{0,80}|, (?:pp?\.|pages?|§) ?[\d–-]{1,12})? ?[\]】］〕]"
    rf"|\[\^(?P<note>[\w.:-]{{1,60}})\]|(?P<url>{URL})"
    rf"|(?:[\[【](?:{SOURCE_WORD}[:：] ?)?|[(（]{SOURCE_WORD}[:：] ?)"
    rf"(?P<file>[^\[\]【】()（）:：\ue000-\ue005]{{1,200}}{FILE})[\]】)）]"
)
_SPAN = re.compile(r"\[(\d{1,3})\][-–—~]\[(\d{1,3})\]")
_GAP = "[,;，；、،؛ ]"
_EMPTY_BRACKETS = re.compile(
    rf"[(\[（【](?:(?:{SOURCE_WORD}"
    r"|(?i:see(?: also| e\.g\.)?,?|e\.g\.,?|cf\.|vgl\.)|[参详]?见)[:：]? ?)?"
    rf"((?:{MARK}{_GAP}{{0,2}}){{1,60}})[)\]）】]"
)
# In "hot. [1] [4] shows that", the space parts the markers of two sentences.
_BETWEEN_MARKS = re.compile(rf"(?<={MARK})(?! {MARK} [a-z]){_GAP}{{1,2}}(?={MARK})")
_CREDIT = re.compile(rf"(?<=[.!?。！？]) ?{SOURCE_WORD}[:：] ?(?={MARK})")
_SPACE_BEFORE_STOP = re.compile(rf"(?<={MARK}) (?=[.,](?: |$))")
_ONLY_NUMBERS = re.compile(rf"\[?({_NUMBERS})\]?")


@dataclass(frozen=True)
class Citation:
    """An address, or the label of an entry in a reference list. `[1](URL)` has both."""

    url: str = ""
    label: str = ""
    bare: bool = False
    """An address that stands in the text, and not in a link."""
    entry: str = ""
    """The text of the entry that it is known to mean, where that has no address."""
    mention: bool = False
    """It may only name a work, so it counts where the claim cites nothing else."""


@dataclass(frozen=True)
class Line:
    """Plain text with a `MARK` for each group of `citations`."""

    text: str
    citations: tuple[tuple[Citation, ...], ...] = ()
    bold: bool = False
    bold_start: str = ""
    """The words in bold that it opens with."""

    @cached_property
    def plain(self) -> str:
        return without_marks(self.text)

    @cached_property
    def cited(self) -> tuple[Citation, ...]:
        return tuple(dict.fromkeys(citation for group in self.citations for citation in group))


def join(lines: Sequence[Line]) -> Line:
    citations = tuple(group for line in lines for group in line.citations)
    text, start = " ".join(line.text for line in lines), lines[0].bold_start if lines else ""
    return Line(text, citations, all(line.bold for line in lines), start)


def with_citations(line: Line, found: Iterable[tuple[int, int, tuple[Citation, ...]]]) -> Line:
    """The line with a `MARK` in place of each span `found`. They are in order, and hold no mark."""
    parts: list[str] = []
    groups: list[tuple[Citation, ...]] = []
    own, at = iter(line.citations), 0
    for start, end, citations in found:
        groups += [*(next(own) for _ in range(line.text.count(MARK, at, start))), citations]
        parts += [line.text[at:start], MARK]
        at = end
    if not parts:
        return line
    return replace(line, text=_tidy("".join(parts) + line.text[at:]), citations=(*groups, *own))


def without_marks(text: str) -> str:
    return " ".join(text.replace(f" {MARK}", "").replace(MARK, "").split())


def shield(text: str) -> str:
    """Text in which nothing is read as a citation."""
    return text.translate(_SHIELD)


def labels_of(text: str) -> list[str]:
    """The numbers that a link's text, such as "2" or "[2, 3]", consists of."""
    found = _ONLY_NUMBERS.fullmatch(text.translate(_UNSHIELD).strip())
    return list(_labels(found[1])) if found else []


def marked(
    text: str, links: Sequence[tuple[Citation, ...]], *, bold: bool = False, zero: bool = False
) -> Line:
    """`links` has the citations of each `LINK`. `zero` says that the references start at 0."""
    groups: list[tuple[Citation, ...]] = []
    remaining = iter(links)

    def mark(found: re.Match[str]) -> str:
        if found["numbers"]:
            labels = list(_labels(found["numbers"]))
            if "0" in labels and not zero:
                return found[0]  # An index or an interval.
            groups.append(tuple(Citation(label=label) for label in labels))
        elif found["note"]:
            groups.append((Citation(label=found["note"]),))
        elif address := found["url"] or found["file"]:
            groups.append((Citation(url=address, bare=True),))
        else:
            groups.append(next(remaining))
        return MARK

    text = _CITATION.sub(mark, _SPAN.sub(r"[\1-\2]", " ".join(text.split())))
    return Line((_tidy(text) if groups else text).translate(_UNSHIELD), tuple(groups), bold)


def _tidy(text: str) -> str:
    """Drop the brackets, commas and words that only held citations."""
    text = _BETWEEN_MARKS.sub("", _EMPTY_BRACKETS.sub(r"\1", text))
    return _CREDIT.sub("", _SPACE_BEFORE_STOP.sub("", text))


def _labels(numbers: str) -> Iterator[str]:
    for part in re.findall(r"\d+(?: ?[-–—~] ?\d+)*", numbers.replace("^", "")):
        ends = [int(end) for end in re.split("[-–—~]", part)]
        is_range = len(ends) == 2 and 0 < ends[1] - ends[0] <= _MAX_RANGE
        yield from map(str, range(ends[0], ends[1] + 1) if is_range else ends)
