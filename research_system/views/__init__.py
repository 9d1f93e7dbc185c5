"""A brief and a timeline as a browser shows them, in the web client and in `report.html` alike.

This module gives the data. The scripts and the style sheet beside it draw that.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore

from research_system.files import Json
from research_system.report import Claim
from research_system.trace import Span

_SCROLLING = '<div class="scroll" tabindex="0" role="group" aria-label="Table"><table>'
_DETAIL_CHARS = 300
_DETAILS = (
    "question",
    "query",
    "url",
    "offset",
    "stop",
    "agent_id",
    "route",
    "why",
    "role",
    "said",
)
_OF_A_FINDING = (
    "finding_id", "quote", "source_url", "source_title", "source_date", "fetch_span_id", "page",
    "exact",
)  # fmt: skip


def _fit_into_page(state: StateCore) -> None:
    """Headings rank below those of the page around them, and only the web is linked to."""
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + state.env['top_level'] - 1)}"
        # A table's alignment would be refused by the content security policy.
        token.attrs.pop("style", None)
        is_web = True
        for part in token.children or ():
            if part.type == "link_open":
                is_web = str(part.attrs["href"]).lower().startswith(("http://", "https://"))
                part.attrs = part.attrs | {"rel": "noreferrer"} if is_web else {}
            if part.tag == "a" and not is_web:
                part.tag = "span"


_BRIEFS = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table").disable("image")
_BRIEFS.core.ruler.push("fit_into_page", _fit_into_page)


def brief_html(markdown: str, *, top_level: int) -> str:
    """Markdown as HTML, with no raw HTML, no images, and no links but http and https."""
    html: str = _BRIEFS.render(markdown, {"top_level": top_level})
    # A wide table scrolls, also by keyboard.
    return html.replace("<table>", _SCROLLING).replace("</table>", "</table></div>")


def claim_views(
    claims: Sequence[Claim], findings: Iterable[Mapping[str, Any]], references: Sequence[str]
) -> list[Json]:
    """Each claim with its findings, and the number of the reference that each of those is."""
    numbers = {url: number for number, url in enumerate(references, start=1)}
    shown = {
        finding["finding_id"]: {key: finding.get(key) for key in _OF_A_FINDING}
        | {"reference": numbers.get(finding["source_url"])}
        for finding in findings
    }
    return [
        {
            "id": claim.claim_id,
            "kind": claim.kind,
            "text": claim.text,
            "shown": claim.cell.value if claim.cell else claim.text,
            "row": claim.cell.row if claim.cell else "",
            "column": claim.cell.column if claim.cell else "",
            "findings": [shown[name] for name in claim.finding_ids],
        }
        for claim in claims
    ]


def find_quote(quote: str, text: str) -> re.Match[str] | None:
    """Where a page has a quote, however its lines are broken."""
    return re.search(r"\s+".join(map(re.escape, quote.split())), text)


def span_row(span: Span) -> list[object]:
    """Its id, parent, kind, name, start and length in milliseconds, text, and whether it failed."""
    said = [f"{key}: {span.details[key]}" for key in _DETAILS if span.details.get(key)]
    if span.kind == "model":
        said.append(f"{span.input_tokens:,} tokens in, {span.output_tokens:,} out")
    text = " · ".join(part[:_DETAIL_CHARS] for part in filter(None, [span.error, *said]))
    start, length = (round(1_000 * seconds, 1) for seconds in (span.start, span.seconds))
    faulty = bool(span.error or span.details.get("stop"))
    return [span.span_id, span.parent_id, span.kind, span.name, start, length, text, faulty]
