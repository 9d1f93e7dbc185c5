"""The steps that take one call each. Each maps its step's data to its reply."""

import re
from collections.abc import Callable
from typing import Any

from research_system.models.extractive import writing
from research_system.models.extractive.briefs import asked_in, write_steps
from research_system.models.extractive.changes import recheck
from research_system.models.extractive.english import NUMBER
from research_system.models.extractive.question import read_question
from research_system.text import take, terms

Data = dict[str, Any]

_NEGATION = re.compile(r"\b(?:not|no|never|without)\b|n['’]t\b", re.I)
_SUPPORTED_SHARE = 0.7
_POINTS_ELSEWHERE = re.compile(r"\b(?:its?|they|their|he|she|his|her|the (?:company|firm))\b", re.I)


def triage(data: Data, _tokens: int) -> Data:
    kept = ("id", "text", "depends_on", "fan_out")
    return {"steps": [{key: step[key] for key in kept} for step in write_steps(asked_in(data))]}


def plan(data: Data, _tokens: int) -> Data:
    steps = write_steps(asked_in(data), data["max_subquestions"])
    known = {note["topic"] for note in data["known"]}
    if not any(step["depends_on"] for step in steps):
        steps = [step for step in steps if not _is_known(step, known)] or steps
    shared = {"why": "The question asks for it.", "out_of_scope": "Other subjects."}
    others = {"others_cover": "The other sub-questions."} if len(steps) > 1 else {}
    return {"steps": [step | shared | others for step in steps]}


def gaps(data: Data, tokens: int) -> Data:
    follow_ups = [
        {"retry_of": worker["id"], "text": "; ".join(worker["gaps"]), "gaps": worker["gaps"]}
        for worker in data["open"]
        if worker["gaps"] != [worker["question"]]
    ]
    return {"follow_ups": take(follow_ups, tokens - 10, dict)}


def clarify(data: Data, _tokens: int) -> Data:
    """The one ambiguity that rules can see: "it" or "they" in a question that names nothing."""
    reading = read_question(data["question"])
    is_named = reading.subjects or reading.set_phrase or "earlier_question" in data
    if is_named or not _POINTS_ELSEWHERE.search(data["question"]):
        return {}
    return {
        "question": "Who or what is the question about?",
        "assumption": "The question names no subject, so any page that fits it was used.",
    }


def verify(data: Data, _tokens: int) -> Data:
    return {"checks": [{"id": c["id"], "supported": _supported(c)} for c in data["claims"]]}


STEPS: dict[str, Callable[[Data, int], Data]] = {
    "triage": triage,
    "plan": plan,
    "gaps": gaps,
    "clarify": clarify,
    "condense": writing.condense,
    "synthesize": writing.synthesize,
    "revise": writing.revise,
    "recheck": recheck,
    "verify": verify,
}


def _is_known(step: Data, topics: set[str]) -> bool:
    subject = step["text"].partition(": ")[0]
    wanted = {f"{subject}: {attribute}" for attribute in step["output_schema"]}
    return bool(wanted) and wanted <= topics


def _supported(claim: Data) -> bool:
    """The quotes must have every number, most of the words, and the same negation."""
    if claim.get("kind") == "judgment":
        return writing.is_own_verdict(claim["claim"], [q.get("date") for q in claim["quotes"]])
    quoted = " ".join(quote["quote"] for quote in claim["quotes"])
    shown = " ".join(
        text for quote in claim["quotes"] for key, text in quote.items() if key != "url"
    )
    statement = claim["claim"].partition(": ")[2] or claim["claim"]
    wanted = set(terms(statement))
    negated = bool(_NEGATION.search(claim["claim"]))
    return (
        set(NUMBER.findall(statement)) <= set(NUMBER.findall(shown))
        and len(wanted & set(terms(shown))) >= _SUPPORTED_SHARE * len(wanted)
        # Another cell of a table row may be negative.
        and (negated == bool(_NEGATION.search(quoted)) or ("|" in quoted and not negated))
    )
