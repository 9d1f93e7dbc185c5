"""The start of the walk: who was asked for a fact, and why nobody was."""

from collections.abc import Sequence
from dataclasses import replace

from evals.diagnosis.research import first_shown, not_shown, searches_for
from evals.diagnosis.sources import Sources
from evals.diagnosis.stages import LostFact
from evals.diagnosis.stops import sentence, stopped
from evals.diagnosis.trail import SINGLE_AGENT, TracedAgent, Trail
from evals.diagnosis.wording import WantedFact


def asked_for(wanted: WantedFact, trail: Trail) -> list[TracedAgent]:
    """The agents whose brief or whose own searches ask for the fact."""
    return [
        agent
        for agent in trail.agents
        if (has_the_whole_question(wanted, trail, agent) and not wanted.is_hidden)
        or _asks(wanted, agent.brief)
        or _went_after(wanted, agent)
    ]


def has_the_whole_question(wanted: WantedFact, trail: Trail, agent: TracedAgent) -> bool:
    if agent.span.name == SINGLE_AGENT:
        # One that handed over to the lead answers only for what it went after.
        return not trail.step("plan") or trail.report.mode == "single"
    return wanted.question.question in agent.brief


def not_planned(wanted: WantedFact, trail: Trail) -> LostFact:
    planning = trail.step("plan")
    span = next((s.span_id for s in [*trail.decisions("plan"), planning] if s), None)
    for question, limit in trail.unstaffed:
        if _asks(wanted, question) or (wanted.is_hidden and "{item}" in question):
            return LostFact("not_planned", "no_worker", limit, span, quote=question)
    if loss := stopped("not_planned", "the plan", planning):
        return loss
    for agent in trail.agents:
        if wanted.is_named_in(agent.brief):
            said = f"The brief of {agent.name} asks other things about its subject."
            return LostFact("not_planned", "not_asked", said, span, quote=agent.brief)
    said = "No brief names its subject."
    briefs = " | ".join(agent.span.details["question"] for agent in trail.agents)
    return LostFact("not_planned", "not_asked", said, span, quote=briefs)


def subject_not_found(
    wanted: WantedFact, trail: Trail, earlier: LostFact | None, sources: Sources
) -> LostFact | None:
    """Why no agent went after a subject that had to be looked up. None where no look-up failed.

    `earlier` is the loss of the fact whose value is this one's subject.
    """
    alone = any(has_the_whole_question(wanted, trail, agent) for agent in trail.agents)
    answered = any(
        wanted.is_named_in(answer)
        for agent in trail.agents
        for answer in agent.span.details.get("answer", ())
    )
    is_briefed = any(wanted.is_named_in(agent.brief) for agent in trail.agents)
    if not alone and (answered or is_briefed):
        return not_planned(wanted, trail)
    if earlier:
        return replace(earlier, cause=_knock_on(earlier))
    noted = [finding for finding in trail.report.findings if wanted.is_named_in(finding.claim)]
    if answered or (alone and noted):
        return None
    links = sources.linking(wanted)
    if not alone and (noted or links) and not any(step["depends_on"] for step in trail.plan):
        return not_planned(wanted, trail)
    if noted:
        agent = next(agent for agent in trail.agents if agent.span.name == noted[0].agent_id)
        answer = "; ".join(agent.span.details.get("answer", ())) or "empty"
        said = (
            f"Finding {noted[0].finding_id} names it, but the answer of {agent.name} is: {answer}"
        )
        source = noted[0].source_url, noted[0].quote
        return LostFact("not_extracted", "not_passed_on", said, agent.span.span_id, *source)
    return _link_lost(wanted, trail.agents, sources) if links else None


def _link_lost(wanted: WantedFact, agents: Sequence[TracedAgent], sources: Sources) -> LostFact:
    links = sources.linking(wanted)
    if seen := first_shown(agents, links):
        agent, look, place = seen
        said = f"{sentence(agent.name)} was shown the subject here, and did not follow it up."
        loss = LostFact("not_extracted", "blocked", said, look.span_id)
        if not agent.replied_after(look):
            loss = stopped("not_extracted", agent.name, agent.span) or loss
        return replace(loss, url=place.url, quote=place.quote)
    loss = not_shown(wanted, agents, links)
    if loss.cause == "never_searched":
        loss = replace(loss, evidence="No search returned this page, which names the subject.")
    return replace(loss, cause=_knock_on(loss))


def _knock_on(loss: LostFact) -> str:
    return loss.cause if loss.cause in ("limit", "error") else "blocked"


def _asks(wanted: WantedFact, brief: str) -> bool:
    if wanted.names:
        return wanted.is_named_in(brief) and not wanted.is_left_out_of(brief)
    # A fact in other words than the question's cannot be told from any brief.
    return wanted.shares_words_with(brief) or not wanted.shares_words_with(wanted.question.question)


def _went_after(wanted: WantedFact, agent: TracedAgent) -> bool:
    queries = [search.details["query"] for search in searches_for(wanted, agent)]
    if agent.span.name == SINGLE_AGENT:
        return bool(queries)
    return bool(queries) and not wanted.is_left_out_of(" ".join([agent.brief, *queries]))
