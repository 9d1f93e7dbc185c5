"""Turning ranked statements into findings, and into the names that the next step needs."""

from collections.abc import Sequence

from research_system.models.extractive.attributes import keywords, kind_of
from research_system.models.extractive.english import WORD, Name, name_lists, names
from research_system.models.extractive.ranking import Candidate, Lookup, Source, mention, values
from research_system.models.extractive.thesaurus import RELATED
from research_system.models.extractive.units import read_units
from research_system.text import terms, words

_CLOSE = 0.12
_MAX_MEMBERS = 20


def choose(lookup: Lookup, ranked: Sequence[Candidate], limit: int) -> list[Candidate]:
    """The best statement, and those nearly as good that give another value."""
    kind = kind_of(lookup.attribute)
    chosen: list[Candidate] = []
    seen: set[str] = set()
    for candidate in ranked:
        if candidate.score < ranked[0].score - _CLOSE or len(chosen) == limit:
            break
        given = values(candidate.unit.text, kind, str(lookup))
        if not chosen or not given <= seen:
            chosen.append(candidate)
            seen |= given
    return chosen


def finding(lookup: Lookup, candidate: Candidate) -> dict[str, object]:
    """The statement word for word, behind what its page and heading say that it is about."""
    unit, source = candidate.unit, candidate.source
    labels = []
    if lookup.subject and not mention(lookup.subject, unit.text):
        labels.append(lookup.subject)
    from_heading = set(keywords(lookup.attribute)) & set(terms(unit.heading)) - unit.stems
    if from_heading and len(unit.heading) < 60 and not unit.heading.endswith("?"):
        labels.append(unit.heading)
    return {
        "topic": str(lookup),
        "claim": ": ".join(filter(None, [", ".join(dict.fromkeys(labels)), unit.text])),
        "url": source.url,
        "quote": unit.quote,
        "confidence": round(min(max(candidate.score, 0.0), 1.0), 2),
    }


def linked_name(lookup: Lookup, chosen: Sequence[Candidate], asked: str) -> str | None:
    """The new name that stands nearest to the words of the look-up, on the newest page."""
    wanted = {related for t in keywords(lookup.attribute) for related in (t, *RELATED.get(t, ()))}
    for candidate in sorted(chosen, key=lambda candidate: candidate.source.date, reverse=True):
        text = candidate.unit.text
        cues = [word.end() for word in WORD.finditer(text) if wanted & set(terms(word[0]))]
        new = _new_names(text, f"{asked} {lookup.subject}")
        if new:
            return min(new, key=lambda name: _distance(name, cues, text)).text
    return None


def members(phrase: str, sources: Sequence[Source]) -> tuple[Candidate, list[str]] | None:
    """The statement that best lists a set, and the names in it."""
    wanted = set(keywords(phrase))
    anchors = [name.text for name in names(phrase)]
    best: tuple[Candidate, list[str]] | None = None
    for source in sources:
        for unit in read_units(source.text):
            new = _new_names(unit.text, phrase)
            listed = max(name_lists(unit.text, new), key=len, default=[])
            found = listed if len(listed) >= 3 or ";" not in unit.text else new
            setting = f"{source.title}. {unit.heading}. {unit.previous} {unit.text}"
            if len(found) < 2 or not all(mention(anchor, setting) for anchor in anchors):
                continue
            own = sum(not unit.stems.isdisjoint((t, *RELATED.get(t, ()))) for t in wanted)
            around = len(wanted & set(terms(setting)))
            score = 0.4 * (own + around) / max(len(wanted), 1) + 0.05 * min(len(found), 4)
            if not best or (score, source.date) > (best[0].score, best[0].source.date):
                names_found = list(dict.fromkeys(name.text for name in found))
                best = Candidate(score, unit, source), names_found[:_MAX_MEMBERS]
    return best


def _new_names(text: str, known: str) -> list[Name]:
    old = set(words(known))
    return [
        name
        for name in names(text)
        if not old.issuperset(words(name.text))
        and not text[name.end :].startswith(":")
        and (name.start or " " in name.text or text[name.end :].startswith((",", " is ", " was ")))
    ]


def _distance(name: Name, cues: Sequence[int], text: str) -> float:
    """A value tends to follow its cue, and a capital before a noun is often an adjective."""
    gaps = [name.start - cue if name.start >= cue else 3 * abs(cue - name.end) for cue in cues]
    adjective = " " not in name.text and name.text.endswith(("an", "ish", "ese", "ch"))
    return min(gaps, default=name.start) + (len(text) if adjective else 0)
