"""Scoring the statements that an agent has read against what it is looking for."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from research_system.models.extractive.attributes import Kind, keywords, kind_of
from research_system.models.extractive.english import NUMBER, names
from research_system.models.extractive.thesaurus import RELATED
from research_system.models.extractive.units import Unit, read_units
from research_system.text import terms, words

_NOISE = 0.06
_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
_SPELLED = re.compile(r"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|free)\b", re.I)
_OTHER_NAME = r"(?: \(|,? (?:is |was )?)(?:also |formerly |better |often )?(?:known as|called) "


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


def rank(lookup: Lookup, sources: Sequence[Source], seed: int) -> list[Candidate]:
    """The statements about the subject, best first. The seed reorders those that are close."""
    wanted, kind = keywords(lookup.attribute), kind_of(lookup.attribute)
    candidates = []
    for source in sources:
        for unit, about in _about(lookup.subject, source):
            if unit.is_list and kind in ("number", "year"):
                continue
            score = about * (0.8 * _overlap(wanted, unit) + 0.2) * _fit(kind, unit, lookup.subject)
            noise = zlib.crc32(f"{seed}{unit.text}".encode(errors="replace")) / 2**31 - 1
            candidates.append(Candidate(score + _NOISE * noise, unit, source))
    return sorted(candidates, key=lambda candidate: -candidate.score)


@lru_cache(maxsize=100_000)
def mention(subject: str, text: str) -> float:
    """1 where the text has this name, less where it has only a longer one that holds it."""
    wanted = " ".join(words(subject))
    if not wanted or f" {wanted} " not in f" {' '.join(words(text))} ":
        return 0.0
    holders = [held for name in names(text) if wanted in (held := " ".join(words(name.text)))]
    return 1.0 if not holders or wanted in holders else 0.5


def about_page(subject: str, source: Source) -> float:
    """How surely a page as a whole is about the subject."""
    titled = mention(subject, source.title)
    # In a Title With Capitals the name runs on into the next word, so the text decides.
    return max(titled, mention(subject, source.text)) if titled else 0.0


def values(text: str, kind: Kind | None, besides: str) -> frozenset[str]:
    """The numbers or the names in a statement, other than those of `besides`."""
    numbers = frozenset(NUMBER.findall(text)) - frozenset(NUMBER.findall(besides))
    if kind in ("number", "year") or (numbers and kind is None):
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
    aliases = [subject, *_aliases(subject, source.text)]
    stems = [frozenset(terms(alias)) for alias in aliases]
    for unit in units:
        named = [
            mention(a, unit.text) for a, s in zip(aliases, stems, strict=True) if s <= unit.stems
        ]
        if named and max(named):
            yield unit, max(named)
            continue
        section = max(mention(subject, unit.heading), page, 0.9 * mention(subject, unit.previous))
        opening = next(iter(names(unit.text)), None)
        # A sentence that opens with another name is about that one.
        other = opening and opening.start == 0 and " " in opening.text and ":" not in unit.text
        yield unit, section * (0.6 if other else 0.95)


def _aliases(subject: str, text: str) -> Iterator[str]:
    for match in re.finditer(re.escape(subject) + _OTHER_NAME, text):
        yield from (name.text for name in names(text[match.end() : match.end() + 60])[:1])


def _overlap(wanted: Sequence[str], unit: Unit) -> float:
    """The share of the wanted words that a statement has, or has another word for."""
    if not wanted:
        return 0.0
    above = _stems(unit.heading)
    total = 0.0
    for term in wanted:
        related = RELATED.get(term, ())
        if term in unit.stems:
            total += 1.0
        elif not unit.stems.isdisjoint(related):
            total += 0.75
        elif term in above:
            total += 0.7
        elif not above.isdisjoint(related):
            total += 0.4
    return total / len(wanted)


@lru_cache(maxsize=20_000)
def _stems(text: str) -> frozenset[str]:
    return frozenset(terms(text))


@lru_cache(maxsize=100_000)
def _fit(kind: Kind | None, unit: Unit, subject: str) -> float:
    """Whether the statement holds a value of the kind that is asked for."""
    if kind == "year":
        return 1.0 if _YEAR.search(unit.text) else 0.4
    if kind == "number":
        return 1.0 if values(unit.text, kind, subject) or _SPELLED.search(unit.text) else 0.4
    if values(unit.text, kind, subject):
        return 0.85 if unit.is_list else 1.0
    return 0.5 if kind else 0.8
