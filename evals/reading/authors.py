"""Citations by author and year, such as "(Doe et al., 2020a)", and the entries that they mean."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from evals.reading.markers import Citation, Line, with_citations
from evals.reading.sentences import MARK, REPORTS, UNSPACED

_PARTICLES = "van|von|de[lnr]?|d[aiu]|dos|l[ae]|te[nr]|al|el|bin"
_WORD = rf"(?:(?:d['’]|[ae]l-)?[A-ZÀ-ÞĀ-ſΑ-ΩА-Я][\w'’-]{{0,30}}|(?:(?!等)[{UNSPACED}]){{2,12}})"
_SURNAME = rf"(?:(?:{_PARTICLES}) ){{0,2}}{_WORD}"
_AND = r"(?:,? (?:&|and|und|et|y|e) |, |、| ?/ ?)"
_OTHERS = r"(?:,? (?:et\.? al\.?|and (?:colleagues|others)|u\. ?a\.)|等人?)(?:_\d)?"
_NAMES = (
    rf"{_SURNAME}(?:(?:{_AND}|\.? ?(?<=[. ])(?:(?:of|for|on|the) ){{0,2}}){_SURNAME}){{0,8}}\.?"
)
_YEAR = r"(?:(?:1[6-9]|20)\d\d[a-z]?(?!\w)|n\. ?d\.)"
_YEARS = rf"(?P<years>{_YEAR}(?:, ?(?:{_YEAR}|[a-z]\b)){{0,8}})"
_PAGES = r"(?:(?:, ?(?:pp?|S|ch|chap|para)\. ?|: ?)[\d–-]{1,12})?"
_HAS_YEAR = re.compile(r"(?:\d\d\d\d|n\. ?d\.)[^()\[\]]{0,40}[)\]）]")
_BRACKETS = re.compile(r"[(\[（]([^()\[\]（）]{4,1000})[)\]）]")
_INSIDE = re.compile(
    r"(?:(?<=[(\[（;；])|(?<=[;,] )|(?<=see )|(?<=also )|(?<=cf\. )|(?<=e\.g\. )|(?<=vgl\. )"
    r"|(?<=ource: ))"
    rf"(?P<names>{_NAMES})(?P<others>{_OTHERS})?(?P<comma>[,，] ?| ){_YEARS}{_PAGES}(?=[;；,]|$)"
)
_YEAR_ALONE = re.compile(rf"[(（]{_YEARS}{_PAGES}[)）]")
_NAMED_BEFORE = re.compile(rf"(?<![\w'’-])(?P<names>{_NAMES})(?P<others>{_OTHERS})?(?:['’]s)? ?$")
_REPORTS = re.compile(f" {REPORTS}")
_BESIDE_MARK = re.compile(f" ?{MARK}")
_TIME = re.compile(
    r"(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|january|february|march|april|may|june|july"
    r"|august|september|october|november|december|spring|summer|autumn|fall|winter|[qh]\d|fy|cy"
    r"|est|ca?|circa|since|from|until|in|by|as|early|mid|late|born|died|founded|established|updated"
    r"|released|published|launched|opened|accessed|retrieved|revised|estimated?|fiscal|year|census)"
)
_BYLINE = re.compile(
    rf"[(\[]?(?P<names>[^\d()\[\]（）:：]{{1,300}}?(?:_\d)?)"
    rf"(?P<opens>[.,，]{{0,2}} ?[(（]|[.,，]{{1,2}} ?| )"
    rf"{_YEAR}(?:[^()\[\]（）.:]{{0,20}}[)\]）])?"
)
_LOWER_CASE = re.compile(r"(?<![\w'’-])[a-z]+\b(?!['’-])")
_IN_BYLINE = re.compile(rf"{_PARTICLES}|and|und|et|y|e|of|for|on|the|eds?")
_TITLE_FIRST = re.compile(r"[a-z]{3}\. \w| [-–—|] |[\"“]")
_PERSON = re.compile(r"\b[A-Z]\.|et al|^\S+ \($")
_TOKEN = re.compile(rf"[{UNSPACED}]+?(?=等|[^{UNSPACED}]|$)|[^\W_]+")
_YEAR_TOKEN = re.compile(r"(?:1[6-9]|20)\d\d[a-z]?|nd")
_FILLERS = frozenset(("and", "und", "et", "al", "y", "e", "of", "for", "on", "the", "s"))
_NEAR_CHARS = 100
_FIRST_AUTHOR_WORDS = 4
_MAX_RIVALS = 50


class _Work(NamedTuple):
    """An entry of the reference list."""

    words: tuple[str, ...]
    first_author: tuple[str, ...]
    has_byline: bool
    url: str
    text: str


class _Mention(NamedTuple):
    start: int
    end: int
    """What a mark replaces. In "Doe (2020)" that is the year."""
    citations: tuple[Citation, ...]
    is_sure: bool
    """Nothing but a citation is written so, or it names an entry by its authors."""


def starts_with_authors(text: str, *, strict: bool = False) -> bool:
    """Whether a text opens as an entry does. With `strict`, "Doe (2020): tea is hot" does not."""
    found = _byline(text)
    if not found or not strict:
        return bool(found)
    is_label = text[0] in "([" and not text[found.end() :].lstrip()[:1].islower()
    is_person = _PERSON.search(found["names"] + found["opens"])
    return is_label or bool(is_person and text.startswith(".", found.end()))


def author_year_style(
    body: Sequence[Line], entries: Sequence[tuple[str, str, str]]
) -> Callable[[Line], Line] | None:
    """What marks such citations, if there are any. An entry is its start, address and text.

    One that matches no entry is a citation only where this is how the report cites.
    """
    lines = [line for line in body if _HAS_YEAR.search(line.text)]
    if not lines:
        return None
    works = _Bibliography(entries)
    found = {line.text: list(works.mentions(line.text)) for line in lines}
    mentions = [mention for line in lines for mention in found[line.text]]
    others = sum(len(line.citations) for line in body)
    is_style = sum(m.is_sure or _is_found(m) for m in mentions) > others / 2 or (
        works.are_by_author and len(mentions) > others
    )

    def cite(line: Line) -> Line:
        kept = [m for m in found.get(line.text, ()) if is_style or (m.is_sure and _is_found(m))]
        return with_citations(line, [mention[:3] for mention in kept])

    return cite if any(is_style or (m.is_sure and _is_found(m)) for m in mentions) else None


class _Bibliography:
    def __init__(self, entries: Sequence[tuple[str, str, str]]) -> None:
        works = [
            _Work(_words(head), _first_author(head), bool(_byline(head)), url, text)
            for head, url, text in entries
        ]
        self.are_by_author = 2 * sum(work.has_byline for work in works) > len(works)
        self._by_year: dict[str, list[_Work]] = {}
        for work in works:
            years = [word for word in work.words if _YEAR_TOKEN.fullmatch(word)]
            for year in dict.fromkeys(years[:1] if work.has_byline else years):
                self._by_year.setdefault(year[:4], []).append(work)
        self._find = cache(self._best)

    def mentions(self, text: str) -> Iterator[_Mention]:
        for brackets in _BRACKETS.finditer(text):
            if year := _YEAR_ALONE.fullmatch(text, *brackets.span()):
                yield from self._narrative(text, year)
                continue
            is_marked = bool(_BESIDE_MARK.match(text, brackets.end()))
            for found in _INSIDE.finditer(text, *brackets.span(1)):
                names, others = found["names"], found["others"] or ""
                citations, by_author = self._cite(names, others, found["years"], is_marked)
                mention = _Mention(*found.span(), citations, by_author or bool(others))
                is_time = any(_TIME.fullmatch(word) for word in _words(names)[:1])
                is_name = found["comma"] != " " or " & " in names or " and " in names
                if mention.is_sure or (not is_time and (is_name or _is_found(mention))):
                    yield mention

    def _narrative(self, text: str, year: re.Match[str]) -> Iterator[_Mention]:
        """The words before the year may begin with others than the name: "As Doe (2020)"."""
        found = _NAMED_BEFORE.search(text, max(0, year.start() - _NEAR_CHARS), year.start())
        if not found:
            return
        words, others = found["names"].split(" "), found["others"] or ""
        for at in range(len(words)):
            citations, by_author = self._cite(" ".join(words[at:]), others, year["years"], True)
            mention = _Mention(*year.span(), citations, by_author or bool(others))
            if _is_found(mention) and (by_author or not _TIME.fullmatch(words[-1].lower())):
                yield mention
                return
        if others or _REPORTS.match(text, year.end()):
            yield mention

    def _cite(
        self, names: str, others: str, years: str, is_mention: bool
    ) -> tuple[tuple[Citation, ...], bool]:
        """The citations, and whether an entry has these names as its authors."""
        citations, by_author, year = [], False, ""
        for written in re.split(", ?", years):
            year = year[:4] + written if len(written) == 1 else written
            label = f"{names}{others}, {year}"
            works = self._find(_words(names), _words(others), "".join(_words(year)))
            by_author = by_author or any(work.has_byline for work in works)
            citations += [
                Citation(url=work.url) if work.url else Citation(label=label, entry=work.text)
                for work in works
            ] or [Citation(label=label, mention=is_mention)]
        return tuple(citations), by_author

    def _best(self, names: tuple[str, ...], others: tuple[str, ...], year: str) -> list[_Work]:
        """The entries that fit best. Several that fit equally are all cited."""
        rivals = [w for w in self._by_year.get(year[:4], ()) if _may_name(w, names)][:_MAX_RIVALS]
        fits = [(_fit(work, names, others, year), work) for work in rivals]
        best = max((fit for fit, _ in fits), default=0)
        return [work for fit, work in fits if fit == best > 0]


def _may_name(work: _Work, names: tuple[str, ...]) -> bool:
    return bool(names) and (names[0] in work.words or _is_acronym(names, work.words))


def _fit(work: _Work, names: tuple[str, ...], others: tuple[str, ...], year: str) -> int:
    """0 where the entry is another work, and most where it repeats the citation word for word."""
    words, wanted = work.words, [name for name in names if name not in _FILLERS]
    at = next(at for at, word in enumerate(words) if word[:4] == year[:4])
    if not wanted or (len(year) > 4 and len(words[at]) > 4 and words[at] != year):
        return 0
    if words[: at + 1] == (*names, *others, year):
        return 8
    authors = [word for word in words[:at] if len(word) > 1 and word not in _FILLERS]
    is_first = wanted[0] in work.first_author
    is_all = set(wanted) <= set(words[:at]) or ("al" in words[:at] and is_first)
    if (is_first and is_all) or _is_acronym(names, words):
        has_more = "al" in words[:at] or len(authors) > len(wanted) + 1
        is_same_year = words[at] == year
        return 2 + 2 * (has_more == bool(others)) + is_same_year * (3 if year[4:] else 1)
    # The title may come first.
    may_follow = not work.has_byline or (others and words[at - 2 : at] == ("et", "al"))
    return int(bool(may_follow) and set(wanted) <= set(words[max(0, at - 8) : at]))


def _first_author(head: str) -> tuple[str, ...]:
    return _words(re.split(r"[,;，、&]| and ", head, maxsplit=1)[0])[:_FIRST_AUTHOR_WORDS]


def _is_acronym(names: tuple[str, ...], words: Sequence[str]) -> bool:
    initials = "".join(word[0] for word in words[:12] if word not in _FILLERS)
    return len(names) == 1 and len(names[0]) > 2 and initials.startswith(names[0])


def _is_found(mention: _Mention) -> bool:
    return any(citation.url or citation.entry for citation in mention.citations)


def _byline(text: str) -> re.Match[str] | None:
    """The authors and year that open an entry. "Wimbledon 2020 results" has none."""
    found = _BYLINE.match(text)
    if not found or not all(map(_IN_BYLINE.fullmatch, _LOWER_CASE.findall(found["names"]))):
        return None
    is_set_off = found["opens"] != " " or text[0] in "([" or "et al" in found["names"]
    # In "Tea Prices. Doe, 2020" the title comes first.
    return found if is_set_off and not _TITLE_FIRST.search(found["names"]) else None


def _words(text: str) -> tuple[str, ...]:
    """Lower-case words without accents."""
    letters = unicodedata.normalize("NFKD", re.sub(r"\bn\. ?d\.", "nd", text.casefold()))
    return tuple(_TOKEN.findall("".join(c for c in letters if not unicodedata.combining(c))))
