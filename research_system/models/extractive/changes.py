"""Reading a page that has changed: what stands where a quote used to."""

from difflib import SequenceMatcher
from typing import Any

from research_system.models.extractive import answers
from research_system.models.extractive.english import NUMBER
from research_system.models.extractive.ranking import Candidate, Lookup, Source, rank
from research_system.models.extractive.units import Unit, read_units
from research_system.text import take, words

Data = dict[str, Any]

_ALIKE = 0.6
_SURE = 0.72


def recheck(data: Data, tokens: int) -> Data:
    """For a lost quote, the statement that is most like it, or else a sure answer on its topic."""
    page = data["page"]
    sources = [Source(page["url"], page["title"], page["date"], text) for text in data["passages"]]
    held = {old["quote"] for old in data["findings"] if old["is_on_page"]}
    found = []
    for old in (old for old in data["findings"] if not old["is_on_page"]):
        lookup = _lookup(old["topic"])
        ranked = rank(lookup, sources, 0)
        scores = {candidate.unit: candidate.score for candidate in reversed(ranked)}
        units = [(u, s) for s in sources for u in read_units(s.text) if u.quote not in held]
        best = max(units, key=lambda pair: _likeness(old, pair[0]), default=None)
        if best and _likeness(old, best[0])[0] >= _ALIKE:
            same = Candidate(scores.get(best[0], _SURE), *best, lookup.subject)
            found.append(_finding(lookup, same) | {"replaces": old["id"]})
        elif ranked and ranked[0].score >= _SURE:
            found.append(_finding(lookup, ranked[0]) | {"replaces": old["id"]})
    for lookup in map(_lookup, data["gaps"]):
        if lookup.subject and (ranked := rank(lookup, sources, 0)) and ranked[0].score >= _SURE:
            found.append(_finding(lookup, ranked[0]))
    return {"findings": take(found, tokens - 10, dict)}


def _lookup(topic: str) -> Lookup:
    subject, _, attribute = topic.rpartition(": ")
    return Lookup(subject, attribute)


def _likeness(old: Data, unit: Unit) -> tuple[float, float]:
    """Of the quotes, whatever their numbers; then of the claims, for the cells of one row."""

    def ratio(one: str, other: str) -> float:
        old, new = (words(NUMBER.sub("0", text)) for text in (one, other))
        return SequenceMatcher(None, old, new, autojunk=False).ratio()

    return ratio(old["quote"], unit.quote), ratio(old["claim"], unit.text)


def _finding(lookup: Lookup, candidate: Candidate) -> Data:
    return {key: own for key, own in answers.finding(lookup, candidate).items() if key != "url"}
