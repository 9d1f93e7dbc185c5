"""One page in the making: its facts, the filler around them, and its address."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

from evals.suites.generate.dice import SeededRandom
from evals.suites.generate.english import Slots, capital, fill, first_person, slug
from evals.suites.generate.vocabulary import vocabulary
from evals.suites.generate.world import Market, Subject, WorldFact, WorldValue
from research_system.markdown import markdown_table
from research_system.tools.page import Page

CURRENT = (date(2025, 6, 1), date(2026, 5, 31))
STALE = (date(2019, 1, 1), date(2022, 12, 31))
MIN_WORDS = 200
OWN_GENRES = ("official", "docs", "faq", "members")


class PageDraft:
    def __init__(
        self,
        genre: str,
        market: Market,
        dice: SeededRandom,
        subject: Subject | None,
        stale: bool = False,
    ) -> None:
        self._genre = vocabulary().genres[genre]
        self._market, self._dice, self._subject = market, dice, subject
        self._own = genre in OWN_GENRES
        first, last = STALE if stale else CURRENT
        self._date = first + timedelta(days=dice.between(0, (last - first).days))
        self._slots: Slots = {
            **market.domain.slots,
            "noun": subject.type.noun if subject else market.domain.noun,
            "S": subject.mention if subject else "",
            "name": subject.name if subject else "",
            "first": vocabulary().phrases["first_names"],
            "year": str(self._date.year),
        }
        self._title = self.say(self._genre.titles)
        self._lead = self.say(self._genre.leads)
        self._headings = dice.deck(self._genre.headings)
        self._asides = dice.shuffled(self._genre.asides)
        self._parts: list[str] = []
        self._stated: list[WorldFact] = []

    def say(self, phrasings: Sequence[str], **slots: str) -> str:
        return capital(fill(self._dice.pick(phrasings), {**self._slots, **slots}, self._dice))

    def aside(self) -> str:
        """A sentence to follow a fact, or nothing."""
        return self.say([self._asides.pop()]) if self._asides and self._dice.chance(0.6) else ""

    def extend_lead(self, sentence: str) -> None:
        self._lead += " " + sentence

    def add(self, *paragraphs: str, heading: str = "") -> None:
        heading = heading or self.say([next(self._headings)])
        self._parts.append("\n\n".join((f"## {heading}", *paragraphs)))

    def value(self, cell: WorldFact) -> str:
        """A spelling of the cell's true value. The page becomes one of its sources."""
        if cell not in self._stated:
            self._stated.append(cell)
        return self._dice.pick(cell.value.spellings)

    def sentence(
        self, cell: WorldFact, name: str = "", false_value: WorldValue | None = None
    ) -> str:
        """State a cell, of `name` if one is given, and else in the voice of the page."""
        dice, attribute, phrases = self._dice, cell.attribute, vocabulary().phrases
        value = dice.pick(false_value.spellings) if false_value else self.value(cell)
        predicate = fill(dice.pick(attribute.says), {"v": value}, dice)
        slots = {"S": name or cell.subject.mention, "a": dice.pick(attribute.nouns), "v": value}
        phrasings = phrases["facts"] if attribute.link else phrases["facts"] + phrases["figures"]
        if self._own and not name and dice.chance(0.7):
            speaks = self._market.domain.speaks or cell.subject.type is not self._market.domain
            phrasings = phrases["our_facts" if speaks else "our_products_facts"]
            predicate = first_person(predicate) if speaks else predicate
        return self.say(phrasings, predicate=predicate, **slots)

    def finish(self, urls: set[str]) -> Page:
        """Pad the page to a length that suits its genre, and give it an address not in `urls`."""
        parts = self._padded(keep=0.8)
        if _count_words(self._lead, *parts) < MIN_WORDS:
            parts = self._padded(keep=1)
        url = self._address()
        while url in urls:
            url += f"-{self._dice.between(2, 99)}"
        urls.add(url)
        for cell in self._stated:
            cell.sources.append(url)
        text = "\n\n".join((f"# {self._title}", self._lead, *parts))
        return Page(url=url, title=self._title, text=text, date=self._date.isoformat())

    def _padded(self, keep: float) -> list[str]:
        """The page's sections among sections of filler, with that share of their sentences."""
        dice, parts = self._dice, list(self._parts)
        topical = (self._subject.type if self._subject else self._market.domain).sections
        words = _count_words(self._lead, *parts)
        target = max(dice.between(*self._genre.words), words + 50)
        framing = {}
        for heading, sentences in dice.shuffled({**self._genre.sections, **topical}.items()):
            if words >= target:
                break
            kept = [sentences[0], *(s for s in sentences[1:] if dice.chance(keep))]
            body = " ".join(map(self._filler, kept))
            words += len(body.split())
            if heading in topical:
                title = next(self._headings) if self._genre.posts else heading
                parts.insert(dice.between(0, len(parts)), f"## {self.say([title])}\n\n{body}")
            else:
                framing[heading] = f"## {self.say([heading])}\n\n{body}"
        # A genre's first section opens the page, and its others close it in their own order.
        opening, *closing = (framing.get(heading, "") for heading in self._genre.sections)
        return [part for part in (opening, *parts, *closing) if part]

    def _filler(self, phrasing: str) -> str:
        sentence = self.say([phrasing])
        if self._subject and self._subject.type is not self._market.domain:
            return self._subject.lore.setdefault(phrasing, sentence)
        return sentence

    def _address(self) -> str:
        site = slug(self._subject.name) if self._subject else ""
        slots = {**self._slots, "own": site, "id": str(self._dice.between(1_000, 999_999))}
        folder = fill(self._dice.pick(self._genre.hosts), slots, self._dice)
        return f"https://{folder}/{slug(self._title)}"


def table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = rows
    return markdown_table([capital(cell) for cell in header], body)


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _count_words(*texts: str) -> int:
    return sum(len(re.findall(r"\w\S*", text)) for text in texts)
