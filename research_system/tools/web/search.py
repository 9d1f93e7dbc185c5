"""A task's searches: paid for, retried, and passed on to the next provider."""

import asyncio
import random
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from research_system.budget import Amount, Ledger
from research_system.config import Config
from research_system.errors import FatalError
from research_system.files import digest
from research_system.models.protocol import Rejected, Unavailable
from research_system.recording.clock import keep_real_time
from research_system.recording.tape import Player
from research_system.text import encodable, one_line
from research_system.tools.sources import allows
from research_system.tools.web import recorded
from research_system.tools.web.answers import MOST_RESULTS, Failure, SearchHit, SearchReply
from research_system.trace import Span, Trace

MAX_QUERY_CHARS = 400

_LONGEST_PAUSE = 30.0
_DOMAIN = re.compile(r"(?:https?://)?([\w-]+(?:\.[\w-]+)+)(?::\d+)?(?:/.*)?")
_SAID: dict[Failure, str] = {
    "refused": "refused the key, the account or the address",
    "rejected": "rejected the query",
    "rate_limited": "is limiting the rate",
    "unavailable": "failed or could not be reached",
    "timed_out": "did not answer in time",
}


def results_to_ask_for(config: Config) -> int:
    """Not every provider can keep to `sources`, so there must be some results to spare."""
    return MOST_RESULTS if config.sources else min(config.tools.hits, MOST_RESULTS)


class Searcher:
    def __init__(
        self, config: Config, prices: Mapping[str, float], trace: Trace, player: Player | None
    ) -> None:
        self._config = config
        self._prices = {name: Amount.of(usd, 0) for name, usd in prices.items()}
        self._trace = trace
        self._player = player
        self._order = list(prices)
        """One that fails goes last, so that a task does not wait for it again and again."""
        self._answers: dict[str, SearchReply] = {}
        self._asking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def search(self, query: str, ledger: Ledger) -> list[SearchHit]:
        """Raises `Unavailable` for an outage, `Rejected`, `BudgetExhausted` or `FatalError`."""
        query = encodable(one_line(query))[:MAX_QUERY_CHARS]
        if not query:
            return []
        # Once a task: two answers to one query could change places in a replay.
        async with self._asking[query]:
            if query not in self._answers:
                self._answers[query] = await self._answer(query, ledger)
        found = self._answers[query].found
        allowed = [hit for hit in found if allows(self._config.sources, hit.url)]
        return allowed[: self._config.tools.hits]

    async def _answer(self, query: str, ledger: Ledger) -> SearchReply:
        spans: list[Span] = []
        failures: dict[str, SearchReply] = {}
        try:
            return await self._rounds(query, ledger, spans, failures)
        except (Unavailable, asyncio.CancelledError):
            # A time limit that falls during the retries is the outage's doing too.
            for span in spans if failures else ():
                span.details["outage"] = True
            raise

    async def _rounds(
        self, query: str, ledger: Ledger, spans: list[Span], failures: dict[str, SearchReply]
    ) -> SearchReply:
        hopeful = list(self._order)
        for round_ in range(self._config.web.max_retries + 1):
            if round_:
                pause = _pause([failures[name] for name in hopeful], round_, query)
                if pause > _LONGEST_PAUSE:
                    break
                await asyncio.sleep(pause)
                hopeful = [name for name in hopeful if (failures[name].retry_after or 0) <= pause]
            untried = set(hopeful)
            for _ in hopeful:
                answer = await self._attempt(query, untried, ledger, spans)
                if not answer.failure:
                    return answer
                failures[answer.provider] = answer
                untried -= {answer.provider}
                self._order.sort(key=answer.provider.__eq__)
            hopeful = [n for n in failures if failures[n].failure not in ("refused", "rejected")]
            if not hopeful:
                break
        raise _given_up(list(failures.values()))

    async def _attempt(
        self, query: str, untried: set[str], ledger: Ledger, spans: list[Span]
    ) -> SearchReply:
        web, results = self._config.web, results_to_ask_for(self._config)
        name, domains = next(n for n in self._order if n in untried), _domains(self._config.sources)

        async def ask() -> SearchReply:
            from research_system.tools.web import providers

            return await providers.ask(web, name, query, results, domains)

        # Whose turn it is depends on other workers' timing, so a replay learns it from the tape.
        key = digest("search", ",".join(web.search), query, str(results), *domains)
        dearest = max((self._prices[n] for n in untried), key=lambda price: price.picodollars)
        late = SearchReply(provider=name, failure="timed_out")
        async with (
            ledger.reserve("worker", dearest) as reservation,
            self._trace.span("web", "search") as span,
        ):
            spans.append(span)
            try:
                answer = await recorded.call(self._player, span, key, web.search_seconds, ask, late)
                # One that timed out, like one that is cancelled, may have run to its end.
                billed = answer.failure in (None, "timed_out")
                reservation.settle(self._prices[answer.provider] if billed else Amount())
            except FatalError:
                reservation.settle(Amount())
                raise
            finally:
                span.usd = reservation.charge.usd
            span.details["provider"] = answer.provider
            if answer.failure:
                span.error = _described(answer)
                if not span.details.get("replayed"):
                    # The provider must get its pause, which a virtual clock would skip.
                    keep_real_time()
        return answer


def _domains(sources: Sequence[str]) -> list[str]:
    """For the provider's own filter. None where that would leave out one of the sources."""
    matches = [_DOMAIN.fullmatch(source) for source in sources]
    return [match[1] for match in matches if match] if all(matches) else []


def _pause(failures: Sequence[SearchReply], round_: int, query: str) -> float:
    """Until the first provider is worth asking: what it said, or else backoff with jitter."""
    backoff = min(2.0 ** (round_ - 1), _LONGEST_PAUSE) * random.Random(query).uniform(0.5, 1.0)
    return min(backoff if f.retry_after is None else f.retry_after for f in failures)


def _described(answer: SearchReply) -> str:
    return f"{answer.provider} {_SAID[answer.failure or 'unavailable']}"


def _given_up(failures: Sequence[SearchReply]) -> Exception:
    said, kinds = "; ".join(map(_described, failures)), {f.failure for f in failures}
    if kinds == {"refused"}:
        hint = " SearXNG must have json among its search.formats." * ("searxng" in said)
        quoted = "".join(f" {f.provider} said: {f.message}" for f in failures if f.message)
        return FatalError(f"No search can be made: {said}. Check them.{hint}{quoted}")
    if kinds <= {"refused", "rejected"}:
        return Rejected(said)
    return Unavailable(f"web search is down: {said}")
