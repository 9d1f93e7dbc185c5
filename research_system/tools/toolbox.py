"""The tools of one task: traced, cut to size, and fetching each page once."""

import asyncio
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

from research_system.budget import Amount, Ledger
from research_system.config import Config, ToolsConfig
from research_system.recording.clock import tool_time
from research_system.recording.tape import Player
from research_system.text import count_tokens, cut, one_line, take, to_json
from research_system.tools.corpus import Corpus, Hit
from research_system.tools.in_page import find_passages, outline
from research_system.tools.page import Page
from research_system.tools.passages import Passage
from research_system.tools.sandbox import run_code
from research_system.trace import Span, Trace

if TYPE_CHECKING:
    from research_system.tools.web.live import Web

_TITLE_TOKENS = 40
_OUTLINE_SHARE = 0.15
_NEARLY_ALL = 0.9
_BETWEEN = "\n\n…\n\n"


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
        self.unchanged: Collection[str] = ()
        """In an update, the pages that were read before. No model is shown them again."""

    @property
    def web_pages(self) -> list[Page]:
        """All that was fetched from the live web."""
        return self._web.pages if self._web else []

    async def search(self, query: str, ledger: Ledger | None = None) -> dict[str, Any]:
        """On the web it can raise `Unavailable` (an outage), `BudgetExhausted` or `FatalError`."""
        async with self._trace.span("tool", "search", query=query) as span:
            with tool_time():
                shown = list(map(self._show, self._search_corpus(query)))
            found, problem = await self._web.search(query, ledger) if self._web else ([], None)
            listed = [
                self._fit(_about(hit) | {"whole_page": False}, hit.text)
                for hit in found
                if hit.url not in self._corpus.pages and hit.url not in self.unchanged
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
            page = await self._readable(url)
        if isinstance(page, str):
            return {"error": page}
        if offset and offset >= len(page.text):
            return {"error": f"the page ends at offset {len(page.text)}"}
        fields = _about(page) | {"next_offset": len(page.text)}
        if not offset and count_tokens(page.text) > self._config.result_tokens:
            fields |= self._outline(page, _OUTLINE_SHARE)
        result = self._fit(fields, page.text[offset:])
        end = span.details["end"] = offset + len(result["text"])
        return result | {"next_offset": end if end < len(page.text) else None}

    async def find(self, url: str, query: str) -> dict[str, Any]:
        """The passages of a page that best match a query. Where none does, its outline."""
        url = known.url if (known := self._corpus.find(url)) else url
        async with self._trace.span("tool", "find", url=url, query=query, shown=[]) as span:
            if isinstance(page := await self._readable(url), str):
                return {"error": page}
            with tool_time():
                passages = find_passages(page.text, query, self._config.hits)
            if not passages:
                return _about(page) | {"matches": 0} | self._outline(page, 0.8)
            result = self._fit(_about(page), _joined(passages))
            span.details["shown"] = _ranges(page.text, result["text"])
        return result

    async def run(self, code: str, urls: Iterable[str]) -> dict[str, Any]:
        """Run Python in the sandbox. Its `pages` are the texts of those `urls` that are at hand."""
        found = (self._corpus.find(url) or self._fetched.get(url, (None, 0))[0] for url in urls)
        pages = {page.url: page.text for page in found if page and page.url not in self.unchanged}
        async with self._trace.span("tool", "run", code=code) as span:
            with tool_time():
                output, span.error = await asyncio.to_thread(run_code, code, pages, self._config)
            fields = {"error": span.error} if span.error else {}
            span.details["output"] = self._fit(fields, output)["text"]
        return fields | {"output": span.details["output"]}

    def corpus_hash(self, url: str) -> str | None:
        """The hash of a page of the corpus, which takes no fetch."""
        page = self._corpus.find(url)
        return page.hash if page else None

    def is_out_of_reach(self, url: str) -> bool:
        """Whether a page that could not be fetched may still be there."""
        return bool(self._web and not self._web.is_gone(url))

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

    async def _readable(self, url: str) -> Page | str:
        """A page, or why it cannot be shown."""
        if url in self.unchanged:
            return "this page was read before, and has not changed"
        page, _ = await self.page(url)
        return page or (self._web.why_not(url) if self._web else "no such page")

    def _search_corpus(self, query: str) -> list[Hit]:
        config = self._config
        most = config.hits + len(self.unchanged)
        hits = self._corpus.search(query, most, config.passages, config.embeddings)
        return [hit for hit in hits if hit.page.url not in self.unchanged][: config.hits]

    def _outline(self, page: Page, share: float) -> dict[str, Any]:
        headings = outline(page.text, round(self._config.result_tokens * share))
        return {"outline": headings} if headings else {}

    def _trace_hits(self, span: Span, hits: list[dict[str, Any]]) -> None:
        span.details |= {"urls": [hit["url"] for hit in hits], "shown": [], "page_hashes": []}
        if self._web:
            span.details["snippets"] = [hit["text"] for hit in hits]
        for url, text in ((hit["url"], hit["text"]) for hit in hits):
            page = self._corpus.pages.get(url) or self._fetched.get(url, (None, 0))[0]
            span.details["shown"].append(shown := _ranges(page.text, text) if page else [])
            span.details["page_hashes"].append(page and page.hash)
            if not page:
                self._snippets.setdefault(url, []).append((text, shown))

    def _show(self, hit: Hit) -> dict[str, Any]:
        fields, text = _about(hit.page) | {"whole_page": False}, _joined(hit.passages)
        if len(text) >= len(hit.page.text.strip()) * _NEARLY_ALL:
            text = hit.page.text.strip()
        if self._config.find and count_tokens(hit.page.text) > self._config.result_tokens:
            fields["long"] = True
        shown = self._fit(fields, text)
        return shown | {"whole_page": shown["text"] == hit.page.text.strip()}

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


def _joined(passages: Sequence[Passage]) -> str:
    return _BETWEEN.join(passage.shown for passage in passages)


def _ranges(text: str, shown: str) -> list[list[int]]:
    """Where the passages that were shown stand in their page, as pairs of start and end."""
    return [pair for passage in shown.split(_BETWEEN) for pair in _place(text, passage)]


def _place(text: str, passage: str) -> list[list[int]]:
    if (start := text.find(passage)) >= 0:
        return [[start, start + len(passage)]]
    heading, _, body = passage.partition("\n\n")
    if heading.startswith("#") and body and (start := text.find(body)) >= 0:
        above = text.rfind(heading, 0, start)
        return [[above, above + len(heading)]] * (above >= 0) + [[start, start + len(body)]]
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
