"""The suite's search and fetch for one task: the very results that the pipeline's agents get."""

import asyncio
from collections.abc import Awaitable, Iterable

from pydantic import ValidationError

from evals.arms.errors import Outage
from research_system import Config, FatalError
from research_system.budget import Amount, BudgetExhausted, Ledger
from research_system.errors import describe
from research_system.files import Json
from research_system.models.protocol import Unavailable
from research_system.pipeline.actions import Fetch, Search
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page
from research_system.tools.toolbox import open_toolbox
from research_system.tools.web.outage import blackout
from research_system.trace import Trace

_DOWNLOADS = 8


class Tools:
    """Make it on the loop that will run it. A model's bad argument is a result, not a crash."""

    def __init__(self, config: Config, corpus: Corpus) -> None:
        self._trace = Trace()
        ledger = Ledger(Amount.of(config.budget.max_usd, config.budget.max_tokens))
        self._toolbox = open_toolbox(config, corpus, self._trace, ledger)
        self._open = True
        self.fault: FatalError | None = None
        """Kept here, since an agent may swallow the error and go on without its tools."""

    async def search(self, query: str) -> Json:
        """Search the sources. Gives the best passage of each matching page."""
        self._require_open()
        try:
            asked = Search(query=query)
        except ValidationError as error:
            return {"hits": [], "error": describe(error)}
        return {"hits": []} | await self._guarded(self._toolbox.search(asked.query))

    async def fetch(self, url: str, offset: int = 0) -> Json:
        """Read a page from an offset; 0 is its start."""
        self._require_open()
        try:
            asked = Fetch(url=url, offset=offset or 0)
        except ValidationError as error:
            return {"error": describe(error)}
        return await self._guarded(self._toolbox.fetch(asked.url, asked.offset))

    def close(self) -> None:
        self._open = False

    def counts(self) -> dict[str, int]:
        calls = [span for span in self._trace.spans if span.kind == "tool"]
        reads = [call for call in calls if call.name == "read"]
        return {
            "searches": sum(call.name == "search" for call in calls),
            "fetches": len(reads),
            "duplicate_fetches": sum(read.details["duplicate"] for read in reads),
        }

    @property
    def usd(self) -> float:
        """What its searches of the live web cost."""
        return sum(span.usd for span in self._trace.spans)

    async def web_pages(self, cited: Iterable[str]) -> list[Page]:
        """An agent may cite a page that it saw only as a hit, or found by other means."""
        waiting = iter(cited)

        async def work() -> None:
            for url in waiting:
                await self._toolbox.page(url)

        await asyncio.gather(*(work() for _ in range(_DOWNLOADS)))
        return list(self._toolbox.web_pages)

    def web_counts(self) -> dict[str, int]:
        calls = [span for span in self._trace.spans if span.kind == "web"]
        dark = blackout(self._trace.spans)
        lost = {span.span_id for span in (dark.outage if dark else ())}
        lost |= {call.span_id for call in calls if call.details.get("outage")}
        return {"web_calls": len(calls), "web_errors": len(lost)}

    def _require_open(self) -> None:
        # A thread cannot be stopped from outside, but this ends most agents' loops.
        if not self._open:
            raise TimeoutError("The task is over.")

    async def _guarded(self, call: Awaitable[Json]) -> Json:
        try:
            return await call
        except BudgetExhausted:
            return {"error": "the budget for searches is spent"}
        except Unavailable as error:
            self.fault = Outage(f"Search is down: {error}")
        except FatalError as error:
            self.fault = error
        raise self.fault
