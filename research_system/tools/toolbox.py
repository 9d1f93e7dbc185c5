"""The tools of one task: traced, cut to size, and fetching each page once."""

import re
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

from research_system.budget import Amount, Ledger
from research_system.config import Config, ToolsConfig
from research_system.recording.clock import tool_time
from research_system.recording.tape import Player
from research_system.text import count_tokens, cut, one_line, take, to_json
from research_system.tools.corpus import Corpus, Hit
from research_system.tools.page import Page
from research_system.trace import Span, Trace

if TYPE_CHECKING:
    from research_system.tools.web.live import Web

_TITLE_TOKENS = 40


def open_toolbox(
    config: Config,
    corpus: Corpus,
    trace: Trace,
    ledger: Ledger | None = None,
    player: Player | None = None,
) -> "Toolbox":
    """One task's tools, within its `sources`. On the live web, `corpus` holds attached files only.

    Searches are charged to `ledger`, and `player` records and replays the calls to the web.
    """
    if not config.live:
        return Toolbox(corpus.within(config.sources), config.tools, trace)
    from research_system.tools.web.live import Web

    ledger = ledger or Ledger(Amount.of(config.budget.max_usd, config.budget.max_tokens))
    return Toolbox(corpus, config.tools, trace, Web(config, trace, ledger, player))


class Toolbox:
    def __init__(
        self, corpus: Corpus, config: ToolsConfig, trace: Trace, web: "Web | None" = None
    ) -> None:
        self._corpus = corpus
        self._config = config
        self._trace = trace
        self._web = web
        self._fetched: dict[str, tuple[Page | None, int]] = {}
        self._read: set[tuple[str, int]] = set()
        self._snippets: dict[str, list[tuple[str, list[list[int]]]]] = {}
        """Those whose page is not fetched yet, each with its `shown` in the trace, to fill in."""

    @property
    def web_pages(self) -> list[Page]:
        """All that was fetched from the live web."""
        return self._web.pages if self._web else []

    async def search(self, query: str, ledger: Ledger | None = None) -> dict[str, Any]:
        """On the web it can raise `Unavailable` (an outage), `BudgetExhausted` or `FatalError`."""
        async with self._trace.span("tool", "search", query=query) as span:
            with tool_time():
                shown = [self._show(hit) for hit in self._corpus.search(query, self._config.hits)]
            found, problem = await self._web.search(query, ledger) if self._web else ([], None)
            listed = [
                self._fit(_about(hit) | {"whole_page": False}, hit.text)
                for hit in found
                if hit.url not in self._corpus.pages
            ]
            shown = list(filter(None, chain(*zip_longest(shown, listed))))
            hits = take(shown, self._config.result_tokens - 4, lambda hit: hit)
            self._trace_hits(span, hits)
        return {"hits": hits} | ({"error": problem} if problem else {})

    async def fetch(self, url: str, offset: int) -> dict[str, Any]:
        """Part of a page, with the offset at which to read on where there is more."""
        url = known.url if (known := self._corpus.find(url)) else url
        duplicate = (url, offset) in self._read
        self._read.add((url, offset))
        asked = {"url": url, "offset": offset, "end": offset, "duplicate": duplicate}
        async with self._trace.span("tool", "read", **asked) as span:
            page, _ = await self.page(url)
        if page is None:
            return {"error": self._web.why_not(url) if self._web else "no such page"}
        if offset and offset >= len(page.text):
            return {"error": f"the page ends at offset {len(page.text)}"}
        result = self._fit(_about(page) | {"next_offset": len(page.text)}, page.text[offset:])
        end = span.details["end"] = offset + len(result["text"])
        return result | {"next_offset": end if end < len(page.text) else None}

    async def page(self, url: str) -> tuple[Page | None, int]:
        """A page and the span that fetched it."""
        page = self._corpus.find(url)
        if page is None and self._web:
            page, span_id = await self._web.page(url)
            if page:
                self._fetched[url] = page, span_id
                for snippet, shown in self._snippets.pop(url, ()):
                    shown += _ranges(page.text, snippet)
            return page, span_id
        url = page.url if page else url
        if url not in self._fetched:
            # Stored before the first await, so a second worker finds it.
            self._fetched[url] = page, len(self._trace.spans)
            async with self._trace.span("tool", "fetch", url=url, page_hash=page and page.hash):
                pass
        return self._fetched[url]

    def _trace_hits(self, span: Span, hits: list[dict[str, Any]]) -> None:
        span.details |= {"urls": [hit["url"] for hit in hits], "shown": []}
        if self._web:
            span.details["snippets"] = [hit["text"] for hit in hits]
        for url, text in ((hit["url"], hit["text"]) for hit in hits):
            page = self._corpus.pages.get(url) or self._fetched.get(url, (None, 0))[0]
            span.details["shown"].append(shown := _ranges(page.text, text) if page else [])
            if not page:
                self._snippets.setdefault(url, []).append((text, shown))

    def _show(self, hit: Hit) -> dict[str, Any]:
        shown = self._fit(_about(hit.page) | {"whole_page": False}, hit.passage)
        return shown | {"whole_page": len(shown["text"]) >= len(hit.page.text.strip())}

    def _fit(self, fields: dict[str, Any], text: str) -> dict[str, Any]:
        """Add as much text as the limit allows, counting what JSON adds to it."""
        limit = self._config.result_tokens - 6
        room = limit
        while True:
            result = fields | {"text": cut(text, room)}
            excess = count_tokens(to_json(result)) - limit
            if excess <= 0 or room <= 1:
                return result
            room = max(room - excess, room // 2)


def _about(page: Page) -> dict[str, Any]:
    return {"url": page.url, "title": cut(page.title, _TITLE_TOKENS), "date": page.date}


def _ranges(text: str, passage: str) -> list[list[int]]:
    """Where a passage stands in its page, as pairs of start and end."""
    if (start := text.find(passage)) >= 0:
        return [[start, start + len(passage)]]
    # A passage may be spaced otherwise than its page, or repeat the header of a long table.
    ranges: list[list[int]] = []
    plain = one_line(text)
    for words in filter(None, map(str.split, passage.split("\n"))):
        at = ranges[-1][1] if ranges else 0
        # A pattern is slow to compile, and a search engine's snippet is often not in its page.
        if " ".join(words) not in plain:
            continue
        if line := re.compile(r"\s+".join(map(re.escape, words))).search(text, at):
            if ranges and not text[at : line.start()].strip():
                ranges[-1][1] = line.end()
            else:
                ranges.append([line.start(), line.end()])
    return ranges
