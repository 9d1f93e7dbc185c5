"""The steps that take one call each. Each maps its step's data to its reply."""

import re
from collections.abc import Callable
from itertools import chain, zip_longest
from typing import Any

from research_system.models.extractive.attributes import kind_of
from research_system.models.extractive.briefs import write_steps
from research_system.models.extractive.english import NUMBER
from research_system.models.extractive.ranking import values
from research_system.text import take, terms

Data = dict[str, Any]

_NEGATION = re.compile(r"\b(?:not|no|never|without)\b|n['’]t\b", re.I)
_SUPPORTED_SHARE = 0.7


def triage(data: Data, _tokens: int) -> Data:
    kept = ("id", "text", "depends_on", "fan_out")
    return {"steps": [{key: step[key] for key in kept} for step in write_steps(data["question"])]}


def plan(data: Data, _tokens: int) -> Data:
    steps = write_steps(data["question"], data["max_subquestions"])
    known = {note["topic"] for note in data["known"]}
    if not any(step["depends_on"] for step in steps):
        steps = [step for step in steps if not _is_known(step, known)] or steps
    shared = {"why": "The question asks for it.", "out_of_scope": "Other subjects."}
    others = {"others_cover": "The other sub-questions."} if len(steps) > 1 else {}
    return {"steps": [step | shared | others for step in steps]}


def gaps(data: Data, tokens: int) -> Data:
    follow_ups = [
        {"retry_of": worker["id"], "text": "; ".join(worker["gaps"])}
        for worker in data["open"]
        if worker["gaps"] != [worker["question"]]
    ]
    return {"follow_ups": take(follow_ups, tokens - 10, dict)}


def synthesize(data: Data, tokens: int) -> Data:
    """Each finding as it stands. Where not all fit, every topic gets one before any gets two."""
    topics: dict[str, list[Data]] = {}
    seen: set[str] = set()
    for finding in data["findings"]:
        if not any(finding["claim"] in earlier or earlier in finding["claim"] for earlier in seen):
            seen.add(finding["claim"])
            topics.setdefault(finding["topic"], []).append(finding)
    by_topic = [_claims(topic, findings) for topic, findings in topics.items()]
    in_turns = filter(None, chain(*zip_longest(*by_topic)))
    return {"claims": take(in_turns, tokens - 10, dict), "unanswered": []}


def verify(data: Data, _tokens: int) -> Data:
    return {"checks": [{"id": c["id"], "supported": _supported(c)} for c in data["claims"]]}


STEPS: dict[str, Callable[[Data, int], Data]] = {
    "triage": triage,
    "plan": plan,
    "gaps": gaps,
    "condense": synthesize,
    "synthesize": synthesize,
    "verify": verify,
}


def _is_known(step: Data, topics: set[str]) -> bool:
    subject = step["text"].partition(": ")[0]
    wanted = {f"{subject}: {attribute}" for attribute in step["output_schema"]}
    return bool(wanted) and wanted <= topics


def _claims(topic: str, findings: list[Data]) -> list[Data]:
    """Pages of different dates that give different values for one topic disagree."""
    subject, _, attribute = topic.rpartition(": ")
    given = [values(finding["claim"], kind_of(attribute), topic) for finding in findings]
    dates = {finding["date"] for finding in findings}
    disputed = len(dates) > 1 and all(dates) and all(given) and not frozenset.intersection(*given)
    return [
        {
            "section": subject,
            "text": finding["claim"],
            "finding_ids": [finding["id"]],
            "disputed": disputed,
        }
        for finding in sorted(findings, key=lambda finding: finding["date"], reverse=True)
    ]


def _supported(claim: Data) -> bool:
    """The quotes must have every number, most of the words, and the same negation."""
    quoted = " ".join(quote["quote"] for quote in claim["quotes"])
    shown = " ".join(text for quote in claim["quotes"] for text in quote.values())
    statement = claim["claim"].partition(": ")[2] or claim["claim"]
    wanted = set(terms(statement))
    negated = bool(_NEGATION.search(claim["claim"]))
    return (
        set(NUMBER.findall(statement)) <= set(NUMBER.findall(shown))
        and len(wanted & set(terms(shown))) >= _SUPPORTED_SHARE * len(wanted)
        # Another cell of a table row may be negative.
        and (negated == bool(_NEGATION.search(quoted)) or ("|" in quoted and not negated))
    )
