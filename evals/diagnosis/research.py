"""The first half of the walk: from the brief to a finding."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote

from evals.diagnosis.sources import Place, Sources
from evals.diagnosis.stages import LossStage, LostFact
from evals.diagnosis.stops import sentence, stopped
from evals.diagnosis.trail import TracedAgent, Trail
from evals.diagnosis.web import in_a_snippet, not_fetched
from evals.diagnosis.wording import WantedFact
from research_system.evidence import Finding
from research_system.tools.sources import allows
from research_system.trace import Span

_NAMED = 3


def lost_in_research(
    wanted: WantedFact, trail: Trail, agents: Sequence[TracedAgent], sources: Sources
) -> LostFact:
    """Why none of the agents that were asked for a fact noted it."""
    places = sources.stating(wanted)
    if not places and sources.live:
        return _on_no_fetched_page(wanted, trail, agents, sources)
    if not places:
        return _no_source(wanted, trail, agents, sources)
    pages, limits = sources.corpus.pages, trail.report.sources
    open_to_it = [p for p in places if allows(limits, p.url, pages[p.url].collection)]
    if not open_to_it:
        said = f"The task was limited to {', '.join(limits)}."
        return _at(places[0], LostFact("not_retrieved", "outside_sources", said))
    places = open_to_it
    if seen := first_shown(agents, places):
        return _not_noted(wanted, trail, *seen)
    for agent, finding, place in _from_other_sources(wanted, trail, agents, sources):
        if any(right.url == place.url for right in places):
            continue
        date = finding.source_date or "undated"
        said = (
            f"{sentence(agent.name)} noted {finding.finding_id} from this page ({date}), and was"
            f" not shown {places[0].url}, which states the fact."
        )
        return LostFact(
            "source_wrong", "misled", said, finding.fetch_span_id, place.url, place.quote
        )
    return not_shown(wanted, agents, places)


def first_shown(
    agents: Sequence[TracedAgent], places: Sequence[Place]
) -> tuple[TracedAgent, Span, Place] | None:
    seen = [(a, look, place) for a in agents for place in places if (look := a.shown(place))]
    return min(seen, key=lambda sight: sight[1].span_id, default=None)


def not_shown(
    wanted: WantedFact, agents: Sequence[TracedAgent], places: Sequence[Place]
) -> LostFact:
    for agent in agents:
        if loss := _cut_short("not_retrieved", wanted, agent):
            return _at(places[0], loss)
    for agent in agents:
        for place in places:
            if looks := agent.looks_at(place.url):
                how = "read" if looks[-1].name == "read" else "was shown"
                said = f"{sentence(agent.name)} {how} another part of this page."
                return _at(place, LostFact("not_retrieved", "not_read", said, looks[-1].span_id))
    searches = [search for agent in agents for search in searches_for(wanted, agent)]
    if not searches:
        said = f"No search of {agents[0].name} names its subject."
        return _at(
            places[0], LostFact("not_retrieved", "never_searched", said, agents[0].span.span_id)
        )
    nearest = max(searches, key=lambda search: wanted.names_attribute(search.details["query"]))
    said = f"No search returned this page, not even “{nearest.details['query']}”."
    return _at(places[0], LostFact("not_retrieved", "not_ranked", said, nearest.span_id))


def searches_for(wanted: WantedFact, agent: TracedAgent) -> list[Span]:
    is_about = wanted.is_named_in if wanted.names else wanted.shares_words_with
    return [search for search in agent.searches if is_about(search.details["query"])]


def _cut_short(stage: LossStage, wanted: WantedFact, agent: TracedAgent) -> LostFact | None:
    """A stop explains nothing about a subject that the agent had already left behind."""
    own = searches_for(wanted, agent)
    if own and own[-1] is not agent.searches[-1]:
        return None
    return stopped(stage, agent.name, agent.span)


def _on_no_fetched_page(
    wanted: WantedFact, trail: Trail, agents: Sequence[TracedAgent], sources: Sources
) -> LostFact:
    for agent, finding, place in _from_other_sources(wanted, trail, agents, sources):
        said = f"{sentence(agent.name)} noted {finding.finding_id}, and the page agrees with it."
        return _at(place, LostFact("source_wrong", "misled", said, finding.fetch_span_id))
    if loss := in_a_snippet(wanted, trail, agents):
        return loss
    for agent in agents:
        if loss := _cut_short("not_retrieved", wanted, agent):
            return loss
    queries = [s.details["query"] for agent in agents for s in searches_for(wanted, agent)]
    return not_fetched(wanted, trail, agents[0], queries)


def _no_source(
    wanted: WantedFact, trail: Trail, agents: Sequence[TracedAgent], sources: Sources
) -> LostFact:
    listed, span = wanted.fact.sources, agents[0].span.span_id
    present = [url for url in listed if url in sources.corpus.pages]
    for agent, finding, place in _from_other_sources(wanted, trail, agents, sources):
        if present or not listed:
            said = (
                f"{sentence(agent.name)} noted {finding.finding_id}, and the page agrees with it."
            )
            return _at(place, LostFact("source_wrong", "no_source", said, finding.fetch_span_id))
    unread = sources.corpus.unread_names
    own = [said for said in unread if any(said.startswith(f"{unquote(url)}: ") for url in listed)]
    if own or (unread and not listed):
        more = f" And {len(unread) - _NAMED:,} more." * (not own and len(unread) > _NAMED)
        return LostFact(
            "not_retrieved", "file_unread", " ".join(own or unread[:_NAMED]) + more, span
        )
    if listed and not present:
        said = "The corpus lacks this page, and no other states the fact."
        return LostFact("not_retrieved", "not_in_corpus", said, span, listed[0])
    if other := next(sources.contradicting(wanted), None):
        return _at(
            other, LostFact("source_wrong", "no_source", "This page gives another value.", span)
        )
    said = "Neither this source nor any other page" if present else "No page about its subject"
    return LostFact("source_wrong", "no_source", f"{said} has the value.", span, *present[:1])


def _not_noted(
    wanted: WantedFact, trail: Trail, agent: TracedAgent, look: Span, place: Place
) -> LostFact:
    who, span = sentence(agent.name), look.span_id
    for refusal in trail.decisions("reject"):
        tried = refusal.details
        if wanted.is_stated_in(tried["claim"], wanted.question.question, tried["topic"]):
            said = f"A finding was refused, since {tried['why']}: “{tried['quote']}”"
            return _at(place, LostFact("not_extracted", "bad_quote", said, refusal.span_id))
    for finding in trail.report.findings:
        name = f"Finding {finding.finding_id}"
        if wanted.is_stated_in(finding.claim, wanted.question.question, finding.topic):
            said = f"{name} states it, but its quote lacks the value: “{finding.quote}”"
            return _at(place, LostFact("not_extracted", "bad_quote", said, span))
    for finding in trail.report.findings:
        is_its_topic = wanted.is_named_in(finding.topic) and wanted.names_attribute(finding.topic)
        if is_its_topic or wanted.is_contradicted_by(finding.claim, finding.topic):
            said = f"{who} was shown this, but finding {finding.finding_id} says: {finding.claim}"
            return _at(place, LostFact("not_extracted", "misread", said, span))
    # With a turn after the look, and a search of its own for the subject, it had its chance.
    had_its_chance = agent.replied_after(look) and searches_for(wanted, agent)
    if not had_its_chance and (loss := stopped("not_extracted", agent.name, agent.span)):
        return _at(place, loss)
    said = f"{who} was shown this by a {look.name}, and no finding has it."
    return _at(place, LostFact("not_extracted", "overlooked", said, span))


def _from_other_sources(
    wanted: WantedFact, trail: Trail, agents: Sequence[TracedAgent], sources: Sources
) -> list[tuple[TracedAgent, Finding, Place]]:
    """The findings that faithfully give another value."""
    return [
        (agent, finding, place)
        for agent in agents
        for finding in trail.report.findings
        if finding.agent_id == agent.span.name
        and wanted.is_contradicted_by(finding.claim, finding.topic)
        for place in sources.contradicting(wanted, finding.source_url)
        if place.is_quoted_by(finding.source_url, finding.quote)
    ]


def _at(place: Place, loss: LostFact) -> LostFact:
    return replace(loss, url=place.url, quote=place.quote)
