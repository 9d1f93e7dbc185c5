"""Facts that are on none of the pages that a live task fetched.

Nobody has seen the rest of the web, so this never says that no source states a fact.
"""

from collections.abc import Sequence

from evals.diagnosis.stages import LostFact
from evals.diagnosis.stops import sentence, stopped
from evals.diagnosis.trail import TracedAgent, Trail
from evals.diagnosis.wording import WantedFact


def in_a_snippet(
    wanted: WantedFact, trail: Trail, agents: Sequence[TracedAgent]
) -> LostFact | None:
    """A finding needs its page, so a fact that only a search result showed may be out of reach."""
    for agent in agents:
        for search in agent.searches:
            shown = zip(*(search.details.get(k, ()) for k in ("urls", "snippets")), strict=True)
            for url, snippet in shown:
                if not wanted.is_stated_in(snippet):
                    continue
                if loss := _unreadable(trail, [url]):
                    return loss
                if any(page.url == url for page in trail.report.pages):
                    said = "A search result states it, but the text that was fetched does not."
                    return LostFact(
                        "not_retrieved", "not_fetched", said, search.span_id, url, snippet
                    )
                if not agent.replied_after(search) and (
                    loss := stopped("not_extracted", agent.name, agent.span)
                ):
                    return loss
                said = f"{sentence(agent.name)} was shown this by a search, and no finding has it."
                return LostFact("not_extracted", "overlooked", said, search.span_id, url, snippet)
    return None


def not_fetched(
    wanted: WantedFact, trail: Trail, agent: TracedAgent, searches: Sequence[str]
) -> LostFact:
    """`searches` are the queries that name the fact's subject."""
    if loss := _unreadable(trail, wanted.fact.sources):
        return loss
    if not searches:
        said = f"No search of {agent.name} names its subject."
        return LostFact("not_retrieved", "never_searched", said, agent.span.span_id)
    said = f"The task searched for “{searches[0]}”, and no page that it fetched states it."
    return LostFact(
        "not_retrieved", "not_fetched", said, agent.span.span_id, *wanted.fact.sources[:1]
    )


def _unreadable(trail: Trail, urls: Sequence[str]) -> LostFact | None:
    wanted = {url.partition("#")[0] for url in urls}
    for span in trail.report.trace:
        if span.kind == "web" and span.details.get("url") in wanted and span.error:
            cause = "a time limit came first" if span.error == "CancelledError" else span.error
            said = f"This page could not be read: {cause}."
            return LostFact("not_retrieved", "unreadable", said, span.span_id, span.details["url"])
    return None
