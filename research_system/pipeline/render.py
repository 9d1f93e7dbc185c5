"""The Markdown that a reader gets. Code writes it, so it always agrees with the claim list."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from urllib.parse import quote, unquote

from research_system.documents.addresses import is_address
from research_system.evidence import Finding
from research_system.markdown import markdown_table
from research_system.report import Claim, Confidence
from research_system.text import count_tokens, cut, one_line, take

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~]|&(?=#?\w+;)|^[#+=-]|#$|(?<=\d)[.)](?=\s|$)")
# These would drive a terminal, or reverse the text around them.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LIST_NUMBER = re.compile(r"\d+[.)]")
# Without its port, which would read as a figure that the claim states.
_HOST = re.compile(r"\w+://(?:[^/@]*@)?([^/?#]+?)(?::\d*)?(?:[/?#]|$)")
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)」）]*$")
_NEXT_SENTENCE = re.compile(r"[.!?] [A-Z]|[。！？].")
_ENTRY_TOKENS = 100
_NOTES_TOKENS = 300
_LIST_TOKENS = 500
_DISPUTED = "Sources that disagree"
# A lead's heading must not pass for one of ours.
_RESERVED = re.compile(
    r"\W*(?:(?:key|main|cited|list|of|and|used|questions?|references?|sources?|citations"
    r"|bibliography|unanswered|assumptions?)\b\W*)+",
    re.IGNORECASE,
)


def escape(text: str) -> str:
    """Text that Markdown shows as it is."""
    text = _CONTROL.sub("", one_line(text)).strip()
    number = _LIST_NUMBER.match(text)

    def protect(match: re.Match[str]) -> str:
        harmless = match[0] in ".)" and not (number and number.end() == match.end())
        return match[0] if harmless else "\\" + match[0]

    return _SPECIAL.sub(protect, text)


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text)) and not text.endswith(".)")


@dataclass(frozen=True)
class ReportLayout:
    question: str
    findings: Mapping[str, Finding]
    unanswered: Sequence[str]
    notes: Sequence[str]
    assumptions: Sequence[str] = ()
    confidence: tuple[Confidence, str] | None = None
    """The level and its reasons."""

    def fit(self, claims: Sequence[Claim], tokens: int) -> list[Claim]:
        """The leading claims with which the whole report is within `tokens`."""
        if count_tokens(self.render(claims)) <= tokens:
            return list(claims)
        sizes = range(1, len(claims) + 1)
        fitting = bisect_right(sizes, tokens, key=lambda n: count_tokens(self.render(claims[:n])))
        # Half of a conflict would read as the whole of it.
        while 1 < fitting < len(claims) and _same_dispute(*claims[fitting - 1 : fitting + 1]):
            fitting -= 1
        # An answer that is a little long beats none.
        return list(claims[: max(fitting, 1)])

    def render(self, claims: Sequence[Claim]) -> str:
        """The answer, how far to trust it, the sections, and what is assumed or unanswered."""
        sources = self._sources(claims)
        numbers = {url: number for number, url in enumerate(sources, start=1)}
        answer = [claim for claim in claims if claim.is_answer]
        blocks = [f"# {_short(self.question)}", *self._prose(answer, numbers)]
        if self.confidence:
            blocks.append("> **Confidence: {}** ({}).".format(*self.confidence))
        blocks += [f"> Note: {note}" for note in _listed(self.notes, _NOTES_TOKENS)]
        for heading, members in _sections(claims).items():
            blocks.append(f"## {escape(heading)}")
            for is_table, run in groupby(members, lambda claim: bool(claim.cell)):
                blocks += (self._table if is_table else self._prose)(list(run), numbers)
        for heading, entries in {
            "Assumptions": self.assumptions,
            "Unanswered": self.unanswered,
        }.items():
            if parts := _listed(entries, _LIST_TOKENS):
                blocks += [f"## {heading}", "\n".join(f"- {part}" for part in parts)]
        if sources:
            listed = [f"{n}. {_reference(f)}" for n, f in enumerate(sources.values(), start=1)]
            blocks += ["## References", "\n".join(listed)]
        return "\n\n".join(blocks) + "\n"

    def references(self, claims: Sequence[Claim]) -> list[str]:
        """The cited URLs, as they are numbered from 1."""
        return list(self._sources(claims))

    def _sources(self, claims: Sequence[Claim]) -> dict[str, Finding]:
        shown = [claim for claim in claims if claim.is_answer]
        shown += [claim for members in _sections(claims).values() for claim in members]
        cited = (self.findings[name] for claim in shown for name in claim.finding_ids)
        return {finding.source_url: finding for finding in cited}

    def _prose(self, claims: Sequence[Claim], numbers: Mapping[str, int]) -> list[str]:
        """Paragraphs. Claims that do not run on from each other make a list."""
        paragraphs: list[list[Claim]] = []
        for claim in claims:
            last = paragraphs[-1][-1].text if paragraphs else ""
            # A citation covers several sentences only at the end of a paragraph of their own.
            runs_on = ends_sentence(last) and not any(
                map(_NEXT_SENTENCE.search, (last, claim.text))
            )
            if runs_on and not (claim.new_paragraph or claim.disputed):
                paragraphs[-1].append(claim)
            else:
                paragraphs.append([claim])
        if len(paragraphs) == len(claims) > 1 and not claims[0].is_answer:
            return ["\n".join(f"- {self._cited(c, numbers)}" for c in claims)]
        return [
            " ".join(self._cited(claim, numbers) for claim in members) for members in paragraphs
        ]

    def _table(self, claims: Sequence[Claim], numbers: Mapping[str, int]) -> list[str]:
        cells: dict[tuple[str, str], list[str]] = {}
        for claim in claims:
            assert claim.cell
            own = cells.setdefault((claim.cell.row, claim.cell.column), [])
            own.append(self._cited(claim, numbers))
        # The fullest row has the columns in the order that the lead gave them.
        rows = {row: [column for own, column in cells if own == row] for row, _ in cells}
        columns = list(dict.fromkeys(chain(*sorted(rows.values(), key=len, reverse=True))))
        body = (
            [escape(row), *("; ".join(cells.get((row, column), ["—"])) for column in columns)]
            for row in rows
        )
        return [markdown_table(["", *map(escape, columns)], body)]

    def _cited(self, claim: Claim, numbers: Mapping[str, int]) -> str:
        """A claim with its citations and marks."""
        cited = {f.source_url: f for f in map(self.findings.__getitem__, claim.finding_ids)}
        text = claim.cell.value if claim.cell else claim.text
        if claim.disputed and cited and claim.kind != "judgment":
            text = f"According to {' and '.join(map(_attribution, cited.values()))}: {text}"
        marks = [
            "".join(f"[{number}]" for number in sorted(map(numbers.__getitem__, cited))),
            f"*(calculated: {_formula(claim.formula)})*" if claim.formula else "",
            "*(judgment)*" if claim.kind == "judgment" else "",
            "" if claim.verified else "*(unverified)*",
        ]
        return " ".join(filter(None, [escape(text), *marks]))


def _sections(claims: Sequence[Claim]) -> dict[str, list[Claim]]:
    sections: dict[str, list[Claim]] = {}
    for claim in sorted((c for c in claims if not c.is_answer), key=lambda claim: claim.disputed):
        own = claim.section if claim.section and not _RESERVED.fullmatch(claim.section) else None
        sections.setdefault(_DISPUTED if claim.disputed else own or "Findings", []).append(claim)
    return sections


def _formula(formula: str) -> str:
    return escape(formula.replace("**", "^").replace("*", "×"))


def _same_dispute(one: Claim, other: Claim) -> bool:
    return one.disputed and other.disputed and one.section == other.section


def _short(text: str) -> str:
    start = cut(text, _ENTRY_TOKENS)
    return escape(start) + ("" if start == text else " …")


def _listed(entries: Sequence[str], tokens: int) -> list[str]:
    """As many entries as fit, so that a long list cannot crowd out the claims."""
    shown = take(map(_short, entries), tokens, str)
    more = len(entries) - len(shown)
    return [*shown, f"… and {more} more."] if more else shown


def _attribution(finding: Finding) -> str:
    host = _HOST.match(finding.source_url)
    return f"{host[1] if host else finding.source_url} ({finding.source_date or 'undated'})"


def _reference(finding: Finding) -> str:
    date = f" ({finding.source_date})" if finding.source_date else ""
    about = escape(cut(finding.source_title, 30) + date)
    url = finding.source_url
    if is_address(url):
        return f"{about} [{escape(unquote(url))}]({url})".strip()
    if not re.match(r"https?://", url, re.IGNORECASE):
        return f"{about} \\<{escape(url)}\\>".strip()
    safe = re.sub(rf"[\s<>]|{_CONTROL.pattern}", lambda match: quote(match[0]), url)
    return f"{about} <{safe}>".strip()
