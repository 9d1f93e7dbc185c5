"""The suite's search and fetch for one task: the very results that the pipeline's agents get."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any

from pydantic import ValidationError

from evals.arms.errors import Outage
from evals.arms.gateway.meter import Meter
from research_system import FatalError
from research_system.budget import BudgetExhausted
from research_system.errors import describe
from research_system.files import Json
from research_system.models.protocol import Unavailable
from research_system.pipeline.actions import Fetch, Search
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page
from research_system.tools.toolbox import open_toolbox
from research_system.tools.web.outage import blackout

_DOWNLOADS = 8


class Tools:
    """Any loop may await them. A model's bad argument is a result, not a crash."""

    def __init__(self, meter: Meter, corpus: Corpus) -> None:
        self._meter, self._trace = meter, meter.trace
        self._toolbox = open_toolbox(meter.config, corpus, meter.trace, meter.ledger, meter.player)

    async def search(self, query: str) -> Json:
        """Search the sources. Gives the best passages of each matching page."""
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
        return sum(span.usd for span in self._trace.spans if span.kind != "model")

    async def web_pages(self, cited: Iterable[str]) -> list[Page]:
        """An agent may cite a page that it saw only as a hit, or found by other means."""
        waiting = iter(cited)

        async def work() -> None:
            for url in waiting:
                await self._toolbox.page(url)

        await asyncio.gather(*(self._meter.run(work()) for _ in range(_DOWNLOADS)))
        return list(self._toolbox.web_pages)

    def web_counts(self) -> dict[str, int]:
        calls = [span for span in self._trace.spans if span.kind == "web"]
        dark = blackout(self._trace.spans)
        lost = {span.span_id for span in (dark.outage if dark else ())}
        lost |= {call.span_id for call in calls if call.details.get("outage")}
        return {"web_calls": len(calls), "web_errors": len(lost)}

    def _require_open(self) -> None:
        # A thread cannot be stopped from outside, but this ends most agents' loops.
        if not self._meter.is_open:
            raise TimeoutError("The task is over.")

    async def _guarded(self, call: Coroutine[Any, Any, Json]) -> Json:
        try:
            return await self._meter.run(call)
        except BudgetExhausted:
            return {"error": "the budget for searches is spent"}
        except (Unavailable, FatalError) as error:
            fault = error if isinstance(error, FatalError) else Outage(f"Search is down: {error}")
        self._meter.end_task(fault)
        raise fault
