"""The Markdown that a reader gets. Code writes it, so it always agrees with the claim list."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from research_system.evidence import Finding
from research_system.report import Claim
from research_system.text import count_tokens, cut, one_line

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~]|&(?=#?\w+;)|^[#+=-]|#$|(?<=\d)[.)](?=\s|$)")
_LIST_NUMBER = re.compile(r"\d+[.)]")
_HOST = re.compile(r"\w+://(?:[^/@]*@)?([^/?#]+)")
_DISPUTED = "Sources that disagree"
# A lead's heading must not pass for one of ours.
_RESERVED = re.compile(r"\W*(references?|sources?|unanswered)\b", re.IGNORECASE)


def escape(text: str) -> str:
    """Text that Markdown shows as it is."""
    text = one_line(text)
    number = _LIST_NUMBER.match(text)

    def protect(match: re.Match[str]) -> str:
        harmless = match[0] in ".)" and not (number and number.end() == match.end())
        return match[0] if harmless else "\\" + match[0]

    return _SPECIAL.sub(protect, text)


@dataclass(frozen=True)
class Layout:
    question: str
    findings: Mapping[str, Finding]
    unanswered: Sequence[str]
    notes: Sequence[str]

    def fit(self, claims: Sequence[Claim], tokens: int) -> list[Claim]:
        """The leading claims with which the whole report is within `tokens`."""
        sizes = range(1, len(claims) + 1)
        fitting = bisect_right(sizes, tokens, key=lambda n: count_tokens(self.render(claims[:n])))
        # An answer that is a little long beats none.
        return list(claims[: max(fitting, 1)])

    def render(self, claims: Sequence[Claim]) -> str:
        sections: dict[str, list[Claim]] = {}
        for claim in sorted(claims, key=lambda claim: claim.disputed):
            own = claim.section if claim.section and not _RESERVED.match(claim.section) else None
            sections.setdefault(_DISPUTED if claim.disputed else own or "Findings", []).append(
                claim
            )
        sources: dict[str, Finding] = {}
        title = cut(self.question, 100)
        blocks = [f"# {escape(title)}{'' if title == self.question else ' …'}"]
        blocks += [f"> {escape(note)}" for note in self.notes]
        for heading, members in sections.items():
            lines = [self._line(claim, sources) for claim in members]
            blocks += [f"## {escape(heading)}", "\n".join(lines)]
        if self.unanswered:
            blocks += ["## Unanswered", "\n".join(f"- {escape(part)}" for part in self.unanswered)]
        if sources:
            entries = [f"{n}. {_reference(f)}" for n, f in enumerate(sources.values(), start=1)]
            blocks += ["## References", "\n".join(entries)]
        return "\n\n".join(blocks) + "\n"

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


def _attribution(finding: Finding) -> str:
    host = _HOST.match(finding.source_url)
    return f"{host[1] if host else finding.source_url} ({finding.source_date or 'undated'})"


def _reference(finding: Finding) -> str:
    date = f" ({finding.source_date})" if finding.source_date else ""
    about = escape(cut(finding.source_title, 30) + date)
    url = finding.source_url
    linked = re.match(r"https?://", url, re.IGNORECASE)
    safe = re.sub(r"[\s<>\x00-\x1f]", lambda match: quote(match[0]), url)
    return f"{about} {f'<{safe}>' if linked else escape(url)}".strip()
