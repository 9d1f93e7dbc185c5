"""The tools of one task: traced, cut to size, and fetching each page once."""

import re
from typing import Any

from research_system.config import ToolsConfig
from research_system.recording.clock import tool_time
from research_system.text import count_tokens, cut, take, to_json
from research_system.tools.corpus import Corpus, Hit
from research_system.tools.page import Page
from research_system.trace import Trace

_TITLE_TOKENS = 40


class Toolbox:
    def __init__(self, corpus: Corpus, config: ToolsConfig, trace: Trace) -> None:
        self._corpus = corpus
        self._config = config
        self._trace = trace
        self._fetched: dict[str, tuple[Page | None, int]] = {}
        self._read: set[tuple[str, int]] = set()

    async def search(self, query: str) -> dict[str, Any]:
        async with self._trace.span("tool", "search", query=query) as span:
            with tool_time():
                shown = [self._show(hit) for hit in self._corpus.search(query, self._config.hits)]
            hits = take(shown, self._config.result_tokens - 4, lambda hit: hit)
            span.details["urls"] = [hit["url"] for hit in hits]
            pages = self._corpus.pages
            span.details["shown"] = [_ranges(pages[hit["url"]].text, hit["text"]) for hit in hits]
        return {"hits": hits}

    async def fetch(self, url: str, offset: int) -> dict[str, Any]:
        """Part of a page, with the offset at which to read on where there is more."""
        duplicate = (url, offset) in self._read
        self._read.add((url, offset))
        asked = {"url": url, "offset": offset, "end": offset, "duplicate": duplicate}
        async with self._trace.span("tool", "read", **asked) as span:
            page, _ = await self.page(url)
        if page is None:
            return {"error": "no such page"}
        if offset and offset >= len(page.text):
            return {"error": f"the page ends at offset {len(page.text)}"}
        result = self._fit(_about(page) | {"next_offset": len(page.text)}, page.text[offset:])
        end = span.details["end"] = offset + len(result["text"])
        return result | {"next_offset": end if end < len(page.text) else None}

    async def page(self, url: str) -> tuple[Page | None, int]:
        """A page and the span that fetched it."""
        if url not in self._fetched:
            # Stored before the first await, so a second worker finds it.
            page = self._corpus.pages.get(url)
            self._fetched[url] = page, len(self._trace.spans)
            async with self._trace.span("tool", "fetch", url=url, page_hash=page and page.hash):
                pass
        return self._fetched[url]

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
    for words in filter(None, map(str.split, passage.split("\n"))):
        at = ranges[-1][1] if ranges else 0
        if line := re.compile(r"\s+".join(map(re.escape, words))).search(text, at):
            if ranges and not text[at : line.start()].strip():
                ranges[-1][1] = line.end()
            else:
                ranges.append([line.start(), line.end()])
    return ranges
