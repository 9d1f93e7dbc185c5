"""Turning ranked statements into findings, and into the names that the next step needs."""

from collections.abc import Sequence
from itertools import chain, takewhile, zip_longest

from research_system.models.extractive.attributes import keywords, kind_of
from research_system.models.extractive.english import WORD, Name, is_adjective, name_lists, names
from research_system.models.extractive.ranking import (
    Candidate,
    Lookup,
    Source,
    about_page,
    mention,
    rank,
    values,
)
from research_system.models.extractive.thesaurus import RELATED
from research_system.models.extractive.units import Unit, read_units
from research_system.text import terms, words

Answer = tuple[Lookup, Candidate]

_CLOSE = 0.12
_DOUBT = 0.92
"""What is left of a score at each step down a list of guesses."""
_MAX_MEMBERS = 20


def direct(lookup: Lookup, sources: Sequence[Source], seed: int, bar: float) -> list[Answer]:
    """The best statement, and one nearly as good where another page gives another value."""
    ranked = rank(lookup, sources, seed)
    if not ranked or ranked[0].score < bar:
        return []
    others = [c for c in ranked if c.source.url != ranked[0].source.url]
    return [(lookup, candidate) for candidate in _distinct(lookup, [ranked[0], *others])[:2]]


def in_chain(
    guesses: Sequence[Lookup], sources: Sequence[Source], seed: int, bar: float
) -> list[Answer]:
    """The best statements about the guess that fits best, and the best about its near rivals."""
    rankings = [(lookup, rank(lookup, sources, seed)) for lookup in guesses]
    weighed = [(r[0].score * _DOUBT**at, at) for at, (_, r) in enumerate(rankings) if r]
    weighed.sort(reverse=True)
    if not weighed or weighed[0][0] < bar:
        return []
    lookup, ranked = rankings[weighed[0][1]]
    chosen = _distinct(lookup, ranked)[:3]
    # The sentence that opens a page says the most about its subject, in whatever words.
    chosen += [
        c
        for c in ranked
        if c.source.text.startswith(c.unit.quote) and about_page(lookup.subject, c.source) == 1
    ][:1]
    found = [(lookup, candidate) for candidate in chosen]
    for score, at in weighed[1:]:
        if score >= max(weighed[0][0] - 2 * _CLOSE, bar / 2):
            found.append((rankings[at][0], rankings[at][1][0]))
    first: dict[Unit, Answer] = {}
    for answer in found:
        first.setdefault(answer[1].unit, answer)
    return list(first.values())


def _distinct(lookup: Lookup, ranked: Sequence[Candidate]) -> list[Candidate]:
    """The first statement, and those close behind it that each bring a new value."""
    kind = kind_of(lookup.attribute)
    chosen: list[Candidate] = []
    seen: set[str] = set()
    for candidate in takewhile(lambda c: c.score >= ranked[0].score - _CLOSE, ranked):
        given = values(candidate.unit.text, kind, str(lookup))
        if not chosen or not given <= seen:
            chosen.append(candidate)
            seen |= given
    return chosen


def finding(lookup: Lookup, candidate: Candidate) -> dict[str, object]:
    """The statement word for word, behind what its page and heading say that it is about."""
    unit, source = candidate.unit, candidate.source
    labels = []
    if candidate.subject and not mention(candidate.subject, unit.text):
        # A page about a namesake is not put down to the subject.
        namesake = 0 < about_page(candidate.subject, source) < 1
        labels.append(source.title if namesake else candidate.subject)
    elif not candidate.subject and len(source.title) < 60 and not mention(source.title, unit.text):
        labels.append(source.title)
    from_heading = set(keywords(lookup.attribute)) & set(terms(unit.heading)) - unit.stems
    if from_heading and len(unit.heading) < 60 and not unit.heading.endswith("?"):
        labels.append(unit.heading)
    return {
        "topic": str(lookup),
        "claim": ": ".join(
            filter(None, [", ".join(dict.fromkeys(filter(None, labels))), unit.text])
        ),
        "url": source.url,
        "quote": unit.quote,
        "confidence": round(min(max(candidate.score, 0.0), 1.0), 2),
    }


def linked_names(found: Sequence[Answer], asked: str) -> list[str]:
    """The new names in these statements, in turns: in each, the nearest to its cue first."""
    ranked = []
    for lookup, candidate in found:
        wanted = {word for t in keywords(lookup.attribute) for word in (t, *RELATED.get(t, ()))}
        text = candidate.unit.text
        cues = [word.end() for word in WORD.finditer(text) if wanted & set(terms(word[0]))]
        new = _new_names(text, f"{asked} {lookup.subject}")
        ranked.append([name.text for name in sorted(new, key=lambda n: _distance(n, cues, text))])
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*ranked)))))


def members(phrase: str, sources: Sequence[Source]) -> tuple[Candidate, list[str]] | None:
    """The statement that best lists a set, and the names in it."""
    wanted = set(keywords(phrase))
    anchors = [name.text for name in names(phrase)]
    best: tuple[Candidate, list[str]] | None = None
    for source in sources:
        for unit in read_units(source.text):
            label = unit.text.find(": ", 0, 80)
            new = [name for name in _new_names(unit.text, phrase) if name.start > label]
            listed = max(name_lists(unit.text, new), key=len, default=[])
            found = listed if len(listed) >= 3 or ";" not in unit.text else new
            setting = f"{source.title}. {unit.heading}. {unit.previous} {unit.text}"
            if len(found) < 2 or not all(mention(anchor, setting) for anchor in anchors):
                continue
            own = sum(not unit.stems.isdisjoint((t, *RELATED.get(t, ()))) for t in wanted)
            around = len(wanted & set(terms(setting)))
            score = 0.4 * (own + around) / max(len(wanted), 1) + 0.05 * min(len(found), 4)
            score += 0.25 * any(about_page(anchor, source) == 1 for anchor in anchors) - 0.1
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
    """A value tends to follow its cue, and is seldom an adjective or in brackets."""
    gaps = [name.start - cue if name.start >= cue else 3 * abs(cue - name.end) for cue in cues]
    aside = text.count("(", 0, name.start) > text.count(")", 0, name.start)
    return min(gaps, default=name.start) + len(text) * (is_adjective(name.text) + aside)
