"""The lead's writing: findings as they stand, put where the brief's form has a place for them."""

from itertools import chain, zip_longest
from typing import Any

from research_system.models.extractive.attributes import keywords, kind_of
from research_system.models.extractive.briefs import asked_in
from research_system.models.extractive.question import read_question
from research_system.models.extractive.ranking import values
from research_system.text import count_tokens, take, terms, to_json

Data = dict[str, Any]
Topics = dict[str, list[Data]]

_VERDICT = "prefer the newer of these pages."
_NO_VALUE: Data = {"text": "", "finding_ids": []}


def synthesize(data: Data, tokens: int) -> Data:
    """Where not all findings fit, every topic gets one before any gets two."""
    every, room = _in_turns(data["findings"]), tokens - 10
    kept = take(every, room, _statement)
    while count_tokens(to_json(draft := _draft(asked_in(data), kept))) > room and kept:
        kept.pop()
    return draft


def condense(data: Data, tokens: int) -> Data:
    return {"claims": take(map(_statement, _in_turns(data["findings"])), tokens - 10, dict)}


def revise(data: Data, tokens: int) -> Data:
    """A claim becomes what its finding now says. One that said that already cannot be saved."""
    findings, new = {f["id"]: f for f in data["findings"]}, set(data.get("new", ()))
    written = []
    for claim in (claim for claim in data["claims"] if "problem" in claim):
        cited = [findings[name] for name in claim["finding_ids"] if name in findings]
        if claim["kind"] == "judgment" and new and len(cited) > 1:
            written.append({key: claim[key] for key in ("id", "kind", "text", "finding_ids")})
        elif claim["kind"] == "fact" and cited and cited[0]["id"] in new:
            said = _cell(cited[0]) if "row" in claim else _statement(cited[0])
            written.append(said | {"id": claim["id"]})
    used = {name for claim in written for name in claim["finding_ids"]}
    written += [_statement(f) for name, f in findings.items() if name in new - used]
    return {"claims": take(written, tokens - 10, dict)}


def is_own_verdict(text: str, dates: list[str | None]) -> bool:
    """The only judgment that rules can check is the one that they write."""
    return text.endswith(_VERDICT) and all(dates) and len(set(dates)) > 1


def _in_turns(findings: list[Data]) -> list[Data]:
    distinct: list[Data] = []
    for finding in findings:
        if not any(
            finding["claim"] in f["claim"] or f["claim"] in finding["claim"] for f in distinct
        ):
            distinct.append(finding)
    return list(filter(None, chain(*zip_longest(*_by_topic(distinct).values()))))


def _by_topic(findings: list[Data]) -> Topics:
    topics: Topics = {}
    for finding in findings:
        topics.setdefault(finding["topic"], []).append(finding)
    return topics


def _draft(question: str, findings: list[Data]) -> Data:
    """The best finding on each thing that was asked is the answer, or a cell of the table."""
    topics, reading = _by_topic(findings), read_question(question)
    disputed = {topic: own for topic, own in topics.items() if _disagree(topic, own)}
    asked = {
        (subject, attribute): own[0]
        for topic, own in topics.items()
        for subject, _, attribute in [topic.rpartition(": ")]
        if attribute in reading.attributes
    }
    subjects = list(dict.fromkeys(subject for subject, _ in asked))
    draft: Data = {}
    # A conflict is shown whole further down, and its cell has the side that is taken.
    cells = {key: _newest(disputed.get(f["topic"], [f]))[0] for key, f in asked.items()}
    cells = {key: finding for key, finding in cells.items() if _fills_a_cell(finding)}
    placed: list[Data] = []
    if len(subjects) > 1 and not reading.hops and 2 * len(cells) > len(asked):
        asked = cells
        columns = [a for a in reading.attributes if any(a == own for _, own in asked)]
        rows = [
            {
                "name": s,
                "cells": [_cell(asked[s, a]) if (s, a) in asked else _NO_VALUE for a in columns],
            }
            for s in subjects
        ]
        draft["tables"] = [{"section": "Side by side", "columns": columns, "rows": rows}]
        placed = list(asked.values())
    elif len(subjects) == 1 or reading.hops:
        placed = [
            f for (s, _), f in asked.items() if s == subjects[0] and f["topic"] not in disputed
        ]
        draft["answer"] = list(map(_statement, placed))
    claims = [
        _statement(finding)
        | {"section": finding["topic"].rpartition(": ")[0], "new_paragraph": True}
        for finding in findings
        if finding not in placed and finding["topic"] not in disputed
    ]
    for topic, own in disputed.items():
        verdict = {
            "kind": "judgment",
            "text": f"On “{topic}”, {_VERDICT}",
            "finding_ids": [finding["id"] for finding in own],
        }
        sides = map(_statement, _newest(own))
        claims += [said | {"section": topic, "disputed": True} for said in (*sides, verdict)]
    return draft | {"claims": claims}


def _newest(findings: list[Data]) -> list[Data]:
    return sorted(findings, key=lambda finding: finding["date"], reverse=True)


def _disagree(topic: str, findings: list[Data]) -> bool:
    """Whether pages of different dates give different values for one topic."""
    kind, dates = kind_of(topic.rpartition(": ")[2]), {finding["date"] for finding in findings}
    if len(dates) < 2 or not all(dates):
        return False
    given = [values(finding["claim"], kind, topic) for finding in findings]
    return all(given) and not frozenset.intersection(*given)


def _statement(finding: Data) -> Data:
    return {"text": finding["claim"], "finding_ids": [finding["id"]]}


def _fills_a_cell(finding: Data) -> bool:
    """A cell says that its text is that row's value for that column, so it must name both."""
    subject, _, attribute = finding["topic"].rpartition(": ")
    said, asked = set(terms(finding["claim"])), keywords(attribute)
    return said.issuperset(terms(subject)) and 2 * len(said.intersection(asked)) > len(asked)


def _cell(finding: Data) -> Data:
    """Without the labels that its row and its column already give."""
    text, known = finding["claim"], {*keywords(finding["topic"]), "total"}
    while (parts := text.partition(": "))[2] and known.issuperset(keywords(parts[0])):
        text = parts[2]
    return _statement(finding) | {"text": text}
