"""Findings: what agents read, each with the quote that shows it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import takewhile

from pydantic import BaseModel, ConfigDict

from research_system.text import normalise, one_line
from research_system.tools.page import Page

# Not any letters: Chinese and Japanese put no space between words.
_LETTERS = re.compile("[A-Za-z][a-z]")
_normalised = lru_cache(maxsize=64)(normalise)


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True)

    finding_id: str
    agent_id: str
    topic: str
    """The part of the question that it answers."""
    claim: str
    source_url: str
    source_title: str
    source_date: str
    quote: str
    table_header: str = ""
    """The column names, when the quote is from a table row."""
    page_hash: str
    fetch_span_id: int
    confidence: float

    def summary(self) -> dict[str, str]:
        """What the lead is shown."""
        return {
            "id": self.finding_id,
            "topic": self.topic,
            "claim": self.claim,
            "source": self.source_url,
            "date": self.source_date,
        }


class Evidence:
    """A task's findings. Nothing is changed or removed, and nothing enters without its quote."""

    def __init__(self) -> None:
        self._by_agent: dict[str, list[Finding]] = {}
        self.sources: dict[str, Page] = {}
        """By URL, the pages of the findings that were added."""

    def __iter__(self) -> Iterator[Finding]:
        for agent_id in sorted(self._by_agent, key=lambda name: (len(name), name)):
            yield from self._by_agent[agent_id]

    def of(self, agent_id: str) -> list[Finding]:
        return list(self._by_agent.get(agent_id, ()))

    def restore(self, findings: Iterable[Finding]) -> None:
        """Take back findings whose quotes were checked before a crash, or in an earlier task."""
        for finding in findings:
            self._by_agent.setdefault(finding.agent_id, []).append(finding)

    def add(
        self,
        agent_id: str,
        page: Page,
        fetch_span_id: int,
        *,
        topic: str,
        claim: str,
        quote: str,
        confidence: float,
    ) -> Finding | None:
        """Record a finding, or return None when the page does not hold the quote."""
        if not is_on_page(quote, page):
            return None
        self.sources[page.url] = page
        own = self._by_agent.setdefault(agent_id, [])
        claim = one_line(claim)
        for finding in own:
            if (finding.claim, finding.source_url) == (claim, page.url):
                return finding
        # Numbered within the agent, so ids do not depend on which worker is quicker.
        own.append(
            Finding(
                finding_id=f"{agent_id}-{len(own) + 1}",
                agent_id=agent_id,
                topic=one_line(topic),
                claim=claim,
                source_url=page.url,
                source_title=page.title,
                source_date=page.date,
                quote=quote,
                table_header=_table_header(page.text, quote),
                page_hash=page.hash,
                fetch_span_id=fetch_span_id,
                confidence=min(max(confidence, 0.0), 1.0),
            )
        )
        return own[-1]


def is_on_page(quote: str, page: Page) -> bool:
    return _holds(_normalised(page.text), normalise(quote))


def _holds(text: str, quote: str) -> bool:
    """Whether `quote` is in `text` whole: "2.9%" is not in "12.9%", nor "able" in "unable"."""
    at = text.find(quote) if quote else -1
    while at >= 0:
        end = at + len(quote)
        before, after = text[max(at - 2, 0) : at][::-1], text[end : end + 2]
        inside_word = _LETTERS.fullmatch(before[:1] + quote[0])
        if not (inside_word or _continues(quote[0], before) or _continues(quote[-1], after)):
            return True
        at = text.find(quote, at + 1)
    return False


def _continues(edge: str, beyond: str) -> bool:
    return edge.isdigit() and beyond.lstrip(".,")[:1].isdigit()


def _table_header(text: str, quote: str) -> str:
    at = text.find(quote.strip())
    if at < 0 or "|" not in quote:
        return ""
    above = list(takewhile(lambda line: "|" in line, reversed(text[:at].split("\n")[:-1])))
    return above[-1].strip() if above else ""
