"""Where an agent other than the pipeline lost a fact, from what passed through the gateway."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from evals.diagnosis.research import first_shown, searches_for
from evals.diagnosis.sources import Place, Sources
from evals.diagnosis.stages import LossStage, LostFact
from evals.diagnosis.trail import TracedAgent
from evals.diagnosis.wording import WantedFact
from evals.reading import read_report
from evals.reading.sentences import split_sentences
from evals.runs.answer import AgentAnswer
from research_system.text import normalise
from research_system.trace import Span

# Text in a request is often JSON inside JSON.
_BREAK = re.compile(r'\n|\\n|", "|": "')
_MOST_ASKED = 20
_UNSEEN = Span(span_id=0, kind="task", name="agent", start=0, details={})


def lost_by_agent(wanted: WantedFact, answer: AgentAnswer, sources: Sources) -> LostFact:
    root = answer.trace[0] if answer.trace else _UNSEEN
    agent, places = TracedAgent(root, "", answer.trace[1:]), sources.stating(wanted)
    calls = [span for span in answer.trace if span.kind == "model"]
    texts = ((call, text) for call in calls for text in call.details.get("sent", ()))
    sent = _first_with(wanted, places, texts)
    if shown := first_shown([agent], places):
        _, read, place = shown
        url, quote = place.url, place.quote
    elif sent:
        (read, quote), url = sent, ""
    else:
        return _not_read(wanted, answer, agent, places)
    loss = _after_reading(wanted, answer, read, sent[0] if sent else None, calls)
    return replace(loss, url=url, quote=quote)


def _after_reading(
    wanted: WantedFact, answer: AgentAnswer, read: Span, sent: Span | None, calls: list[Span]
) -> LostFact:
    if not answer.markdown:
        return _ended(answer, "not_extracted")
    for claim in read_report(answer.markdown, question=wanted.question.question).asserted:
        if wanted.is_contradicted_by(claim.text, *claim.context):
            said = f"The agent read it, but the report says: {claim.text}"
            return LostFact("not_extracted", "read_and_distorted", said, read.span_id)
    if written := _first_with(wanted, (), ((c, c.details.get("said", "")) for c in calls)):
        said = f"A model wrote “{written[1]}”, but the report does not state it."
        return LostFact("dropped_by_lead", "read_and_dropped", said, written[0].span_id)
    said = "A tool gave it to the agent" + ", which sent it to no model" * bool(calls) + "."
    said = "It was sent to a model, and no reply has it." if sent else said
    return LostFact("not_extracted", "read_and_dropped", said, (sent or read).span_id)


def _not_read(
    wanted: WantedFact, answer: AgentAnswer, agent: TracedAgent, places: list[Place]
) -> LostFact:
    if not answer.markdown:
        return _ended(answer, "not_retrieved")
    for place in places:
        if looks := agent.looks_at(place.url):
            how = "read" if looks[-1].name == "read" else "was shown"
            said = f"The agent {how} another part of this page."
            own = looks[-1].span_id, place.url, place.quote
            return LostFact("not_retrieved", "found_not_read", said, *own)
    span = agent.span
    if not any(step.kind == "tool" for step in agent.steps):
        said = "The agent did not use the suite's tools, and no call to a model held the fact."
    elif not places:
        said = "No page that was open to the agent is known to state it."
    elif searches := searches_for(wanted, agent):
        span = max(searches, key=lambda search: wanted.names_attribute(search.details["query"]))
        said = f"No search returned this page, not even “{span.details['query']}”."
    else:
        said = "No search names its subject."
    loss = LostFact("not_retrieved", "never_found", said, span.span_id)
    return replace(loss, url=places[0].url, quote=places[0].quote) if places else loss


def _ended(answer: AgentAnswer, stage: LossStage) -> LostFact:
    cause = "limit" if answer.hit_cap or answer.hit_other_limit else "error"
    cause = "crashed" if answer.status == "crashed" else cause
    return LostFact(stage, cause, f"It left no report. {answer.error}")


def _first_with(
    wanted: WantedFact, places: Iterable[Place], texts: Iterable[tuple[Span, str]]
) -> tuple[Span, str] | None:
    """The first call whose text quotes one of the places or states the fact, and those words."""
    quotes, asked = {normalise(place.quote): place.quote for place in places}, 0
    for call, text in texts:
        plain = normalise(text)
        if quote := next((quotes[own] for own in quotes if own and own in plain), None):
            return call, quote
        for sentence in _sentences(text) if wanted.holds_value(text) else ():
            if asked < _MOST_ASKED and wanted.may_be_in(sentence):
                asked += 1
                if wanted.is_stated_in(sentence):
                    return call, sentence
    return None


def _sentences(text: str) -> Iterator[str]:
    for line in _BREAK.split(text):
        yield from split_sentences(line)
