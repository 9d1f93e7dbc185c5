"""The Markdown that a reader gets. Code writes it, so it always agrees with the claim list."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote, unquote

from research_system.documents.addresses import is_address
from research_system.evidence import Finding
from research_system.report import Claim
from research_system.text import count_tokens, cut, one_line, take

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~]|&(?=#?\w+;)|^[#+=-]|#$|(?<=\d)[.)](?=\s|$)")
# These would drive a terminal, or reverse the text around them.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LIST_NUMBER = re.compile(r"\d+[.)]")
# Without its port, which would read as a figure that the claim states.
_HOST = re.compile(r"\w+://(?:[^/@]*@)?([^/?#]+?)(?::\d*)?(?:[/?#]|$)")
_ENTRY_TOKENS = 100
_NOTES_TOKENS = 300
_UNANSWERED_TOKENS = 500
_DISPUTED = "Sources that disagree"
# A lead's heading must not pass for one of ours.
_RESERVED = re.compile(r"\W*(references?|sources?|unanswered)\b", re.IGNORECASE)


def escape(text: str) -> str:
    """Text that Markdown shows as it is."""
    text = _CONTROL.sub("", one_line(text)).strip()
    number = _LIST_NUMBER.match(text)

    def protect(match: re.Match[str]) -> str:
        harmless = match[0] in ".)" and not (number and number.end() == match.end())
        return match[0] if harmless else "\\" + match[0]

    return _SPECIAL.sub(protect, text)


@dataclass(frozen=True)
class ReportLayout:
    question: str
    findings: Mapping[str, Finding]
    unanswered: Sequence[str]
    notes: Sequence[str]

    def fit(self, claims: Sequence[Claim], tokens: int) -> list[Claim]:
        """The leading claims with which the whole report is within `tokens`."""
        sizes = range(1, len(claims) + 1)
        fitting = bisect_right(sizes, tokens, key=lambda n: count_tokens(self.render(claims[:n])))
        # Half of a conflict would read as the whole of it.
        while 1 < fitting < len(claims) and _same_dispute(*claims[fitting - 1 : fitting + 1]):
            fitting -= 1
        # An answer that is a little long beats none.
        return list(claims[: max(fitting, 1)])

    def render(self, claims: Sequence[Claim]) -> str:
        sources: dict[str, Finding] = {}
        blocks = [f"# {_short(self.question)}"]
        blocks += [f"> {note}" for note in _listed(self.notes, _NOTES_TOKENS)]
        for heading, members in _sections(claims).items():
            lines = [self._line(claim, sources) for claim in members]
            blocks += [f"## {escape(heading)}", "\n".join(lines)]
        if self.unanswered:
            parts = _listed(self.unanswered, _UNANSWERED_TOKENS)
            blocks += ["## Unanswered", "\n".join(f"- {part}" for part in parts)]
        if sources:
            entries = [f"{n}. {_reference(f)}" for n, f in enumerate(sources.values(), start=1)]
            blocks += ["## References", "\n".join(entries)]
        return "\n\n".join(blocks) + "\n"

    def references(self, claims: Sequence[Claim]) -> list[str]:
        """The cited URLs, as they are numbered from 1."""
        shown = (claim for members in _sections(claims).values() for claim in members)
        return list({self.findings[f].source_url: 0 for claim in shown for f in claim.finding_ids})

    def _line(self, claim: Claim, sources: dict[str, Finding]) -> str:
        cited = {f.source_url: f for f in map(self.findings.__getitem__, claim.finding_ids)}
        for url, finding in cited.items():
            sources.setdefault(url, finding)
        numbers = "".join(f"[{n}]" for n, url in enumerate(sources, start=1) if url in cited)
        text = claim.text
        if claim.disputed and cited:
            text = f"According to {' and '.join(map(_attribution, cited.values()))}: {text}"
        mark = "" if claim.verified else "*(unverified)*"
        return " ".join(filter(None, ["-", escape(text), numbers, mark]))


def _sections(claims: Sequence[Claim]) -> dict[str, list[Claim]]:
    sections: dict[str, list[Claim]] = {}
    for claim in sorted(claims, key=lambda claim: claim.disputed):
        own = claim.section if claim.section and not _RESERVED.match(claim.section) else None
        sections.setdefault(_DISPUTED if claim.disputed else own or "Findings", []).append(claim)
    return sections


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
