"""Scoring the statements that an agent has read against what it is looking for."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from research_system.languages.phrases import is_other_script
from research_system.models.extractive import scripts
from research_system.models.extractive.attributes import OVERVIEW, Kind, keywords, kind_of
from research_system.models.extractive.english import NUMBER, names
from research_system.models.extractive.thesaurus import RELATED
from research_system.models.extractive.units import Unit, read_units
from research_system.text import terms, words

_NOISE = 0.04
_VAGUE = frozenset(
    terms("amount average count level long percentage period rate share size time total value year")
)
_WHOLE = frozenset(terms("total overall name"))
_PER_OTHER_WORD = 0.3
_SHORTEST_ROOT = 4
_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
_TIME = re.compile(rf"{_YEAR.pattern}|\d ?[ap]\.?m\b|\d:\d\d|\d (?:[A-Z][a-z]+|BC)|\w+days?\b|noon")
_SPELLED = re.compile(r"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|free)\b", re.I)
_RENAMED = re.compile(
    r"\b(?:known as|known by|called|formerly|former name|renamed|rebranded|trad(?:es?|ed|ing) as"
    r"|abbreviat\w+|short (?:for|name)|for short|goes by|under the name)\b",
    re.I,
)


@dataclass(frozen=True)
class Lookup:
    subject: str
    attribute: str

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.subject, self.attribute]))


@dataclass(frozen=True)
class Source:
    """A search hit or a fetched part of a page."""

    url: str
    title: str
    date: str
    text: str


@dataclass(frozen=True)
class Candidate:
    score: float
    unit: Unit
    source: Source
    subject: str = ""
    """The name under which it speaks of the subject."""


_Scored = tuple[float, Unit, Source, str]


def rank(lookup: Lookup, sources: Sequence[Source], seed: int) -> list[Candidate]:
    """The statements about the subject, best first. The seed reorders those that are close."""
    found = _in_other_script if is_other_script(str(lookup)) else _in_english
    candidates = []
    for score, unit, source, subject in found(lookup, sources):
        noise = zlib.crc32(f"{seed}{unit.text}".encode(errors="replace")) / 2**31 - 1
        candidates.append(Candidate(score + _NOISE * noise, unit, source, subject))
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _in_other_script(lookup: Lookup, sources: Sequence[Source]) -> Iterator[_Scored]:
    for source in sources:
        units = read_units(source.text)
        for unit, score, name in scripts.weigh(
            lookup.subject, lookup.attribute, source.title, units
        ):
            yield score, unit, source, name


def _in_english(lookup: Lookup, sources: Sequence[Source]) -> Iterator[_Scored]:
    wanted, kind = keywords(lookup.attribute), kind_of(lookup.attribute)
    subjects = dict.fromkeys(
        [lookup.subject, other_name(lookup.subject, sources) or lookup.subject]
    )
    for subject, source in product(subjects, sources):
        for unit, about in _about(subject, source):
            if unit.is_list and kind in ("number", "year", "time"):
                continue
            overlap = _overlap(wanted, unit, subject)
            if lookup.attribute == OVERVIEW:
                overlap = float(unit == read_units(source.text)[0])
            # With no subject to go by, half the words are too few.
            overlap = overlap if subject else overlap**2
            score = about * (0.8 * overlap + 0.2) * _fit(kind, unit, subject)
            yield score, unit, source, subject


@lru_cache(maxsize=100_000)
def mention(subject: str, text: str) -> float:
    """1 where the text has this name, less where it has only a longer one that holds it."""
    if is_other_script(subject) or is_other_script(text):
        return scripts.mention(subject, text)
    wanted = " ".join(words(subject))
    if not wanted or f" {wanted} " not in f" {' '.join(words(text))} ":
        return 0.0
    if subject.istitle() and " " not in subject and re.search(rf"\b{re.escape(wanted)}\b", text):
        # "Brand" is a name, and "brand" is not.
        return 0.8 if subject in text else 0.3
    holders = [held for name in names(text) if wanted in (held := " ".join(words(name.text)))]
    return 1.0 if not holders or wanted in holders else 0.5


@lru_cache(maxsize=20_000)
def about_page(subject: str, source: Source) -> float:
    """How surely a page as a whole is about the subject."""
    titled = mention(subject, source.title)
    # In a Title With Capitals the name runs on into the next word, so the text decides.
    return max(titled, mention(subject, source.text)) if titled else 0.0


def other_name(subject: str, sources: Sequence[Source]) -> str | None:
    """The name in a page's title, where that page says that the subject is another name for it."""
    return next(filter(None, (_other_name(subject, source) for source in sources)), None)


def values(text: str, kind: Kind | None, besides: str) -> frozenset[str]:
    """The numbers or the names in a statement, other than those of `besides`."""
    numbers = frozenset(NUMBER.findall(text)) - frozenset(NUMBER.findall(besides))
    if kind in ("number", "year", "time") or (numbers and kind is None):
        return frozenset(number.replace(",", "") for number in numbers)
    known = set(words(besides))
    return frozenset(
        name.text
        for name in names(text)
        if not known.issuperset(words(name.text)) and (name.start or " " in name.text)
    )


@lru_cache(maxsize=20_000)
def _about(subject: str, source: Source) -> tuple[tuple[Unit, float], ...]:
    return tuple(pair for pair in _weigh(subject, source) if pair[1])


def _weigh(subject: str, source: Source) -> Iterator[tuple[Unit, float]]:
    units = read_units(source.text)
    if not subject:
        yield from ((unit, 1.0) for unit in units)
        return
    page = about_page(subject, source)
    stems = _stems(subject)
    for unit in units:
        if stems <= unit.stems and (named := mention(subject, unit.text)):
            # In "Exports: Chad 5%" on another's page, Chad is the value and not the subject.
            is_value = not page and 0 < unit.text.find(": ") < min(unit.text.find(subject), 80)
            yield unit, named * (0.6 if is_value else 1.0 if page else 0.95)
            continue
        topic = next((name.text for name in names(unit.previous)), "")
        section = max(mention(subject, unit.heading), page, 0.9 * mention(subject, topic))
        opening = next(iter(names(unit.text)), None)
        # A sentence that opens with another name is about that one.
        other = opening and opening.start == 0 and " " in opening.text and ":" not in unit.text
        yield unit, section * (0.6 if other else 0.95)


@lru_cache(maxsize=20_000)
def _other_name(subject: str, source: Source) -> str | None:
    for unit in read_units(source.text) if subject and subject in source.text else ():
        if mention(subject, unit.text) == 1 and (
            _RENAMED.search(unit.text) or f"({subject})" in unit.text
        ):
            for name in (*names(unit.text), *names(source.title)):
                if subject not in name.text and mention(name.text, source.title):
                    return name.text
    return None


def _overlap(wanted: Sequence[str], unit: Unit, subject: str) -> float:
    """The share of the wanted words that a statement has, or has another word for."""
    if not wanted:
        return 0.0
    above = _stems(unit.heading)
    total = whole = 0.0
    for term in wanted:
        related = _related(term, unit)
        weight = 0.3 if term in _VAGUE or term.isdigit() else 1.0
        whole += weight
        if term in unit.stems:
            total += weight
        elif not unit.stems.isdisjoint(related):
            total += 0.75 * weight
        elif term in above:
            total += 0.7 * weight
        elif not above.isdisjoint(related):
            total += 0.4 * weight
    telling = [t for t in wanted if t not in _VAGUE and not t.isdigit()]
    if telling and all((unit.stems | above).isdisjoint((t, *_related(t, unit))) for t in telling):
        return 0.0
    # No statement has every word of a long question.
    share = min(total / min(whole, 1 + whole / 2), 1.0 + total / 50)
    return share * _label_fit(wanted, unit, subject)


def _related(term: str, unit: Unit) -> tuple[str, ...]:
    """Its synonyms, and the words of a statement's label that are built on it: rain, rainfall."""
    label, colon, _ = unit.text[:80].partition(": ")
    is_root = colon and len(term) >= _SHORTEST_ROOT
    built = [stem for stem in _stems(label) if stem.startswith(term)] if is_root else []
    return (*RELATED.get(term, ()), *built)


def _label_fit(wanted: Sequence[str], unit: Unit, subject: str) -> float:
    """A label such as "Exchange rate:" says what its value is, so its other words count against it.

    Of a field with parts, such as "Area, land" and "Area, total", the whole is meant unless a part
    is named.
    """
    label, colon, _ = unit.text[:80].partition(": ")
    if not colon:
        return 1.0
    asked = {word for term in wanted for word in (term, *_related(term, unit))}
    field, _, part = label.partition(", ")
    named = _stems(field if not _WHOLE.isdisjoint(_stems(part)) else label)
    other = len(named - _VAGUE - asked - _stems(subject))
    is_only_in_value = other and asked.isdisjoint(_stems(label)) and not label.istitle()
    return (1 - _PER_OTHER_WORD * min(other, 2)) * (0.8 if is_only_in_value else 1.0)


@lru_cache(maxsize=20_000)
def _stems(text: str) -> frozenset[str]:
    return frozenset(terms(text))


@lru_cache(maxsize=100_000)
def _fit(kind: Kind | None, unit: Unit, subject: str) -> float:
    """Whether the statement holds a value of the kind that is asked for."""
    if kind == "year":
        return 1.0 if _YEAR.search(unit.text) else 0.4
    if kind == "time":
        return 1.0 if _TIME.search(unit.text) else 0.4
    if kind == "number":
        return 1.0 if values(unit.text, kind, subject) or _SPELLED.search(unit.text) else 0.4
    if values(unit.text, kind, subject):
        return 0.85 if unit.is_list else 1.0
    return 0.5 if kind else 0.8
