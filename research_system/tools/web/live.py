"""The live web as one task sees it."""

import re

from research_system.budget import Ledger
from research_system.config import Config
from research_system.models.protocol import Rejected
from research_system.recording.tape import Player
from research_system.text import encodable
from research_system.tools.page import Page
from research_system.tools.web import check_web
from research_system.tools.web.fetch import Fetched, Fetcher
from research_system.tools.web.search import Searcher
from research_system.tools.web.sharing import SingleFlight
from research_system.trace import Trace

_GONE = re.compile(r"HTTP (?:404|410)\b|outside this task's sources")


class Web:
    def __init__(self, config: Config, trace: Trace, ledger: Ledger, player: Player | None) -> None:
        self._trace = trace
        self._ledger = ledger
        self._searcher = Searcher(config, check_web(config, keyless=True), trace, player)
        self._fetcher = Fetcher(config, trace, player)
        self._fetches = SingleFlight(self._fetch)
        self._pages: dict[str, Page] = {}
        self._failures: dict[str, str] = {}

    @property
    def pages(self) -> list[Page]:
        return [page for _, page in sorted(self._pages.items())]

    async def search(self, query: str, ledger: Ledger | None) -> tuple[list[Page], str | None]:
        """The hits, each with its snippet as its text; or what is wrong with the query."""
        try:
            found = await self._searcher.search(query, ledger or self._ledger)
        except Rejected:
            return [], "the search engine rejected this query"
        return [Page(url=f.url, title=f.title, date=f.date, text=f.snippet) for f in found], None

    async def page(self, url: str) -> tuple[Page | None, int]:
        """A page, under the URL that was asked for, and the span that fetched it."""
        fetched, span_id = await self._fetches.get(encodable(url).partition("#")[0].strip())
        if fetched.failure:
            self._failures[url] = fetched.failure
            return None, span_id
        page = Page(url=encodable(url), title=fetched.title, text=fetched.text, date=fetched.date)
        return self._pages.setdefault(page.url, page), span_id

    def why_not(self, url: str) -> str:
        return f"the page could not be read: {self._failures[url]}"

    def is_gone(self, url: str) -> bool:
        """Whether the site says that the page no longer exists, or the task may not read it."""
        return bool(_GONE.search(self._failures[url]))

    async def _fetch(self, url: str) -> tuple[Fetched, int]:
        async with self._trace.span("tool", "fetch", url=url, page_hash=None) as span:
            fetched = await self._fetcher.fetch(url)
            if not fetched.failure:
                span.details["page_hash"] = Page(url=url, text=fetched.text).hash
        return fetched, span.span_id
