"""Drawing and wording the questions. No two share a fact, so none needs a group."""

from collections.abc import Sequence

from evals.suites.factbook.fields import (
    BORDERS,
    CAPITAL,
    EXPORTS,
    FIGURES,
    IMPORTS,
    Countries,
    CountryField,
    Link,
)
from evals.suites.factbook.profiles import Profile
from evals.suites.generate.dice import SeededRandom
from evals.suites.generate.english import capital, fill, listed
from evals.suites.question import Fact, Question

_ANY = (
    "What {is} the {nouns} of {S}?",
    "[Give me|Find|Look up|List] the {nouns} of {S}.",
    "[Can|Could] you [check|find] the {nouns} of {S}?",
    "For [a briefing|a lesson plan|an article], I need the {nouns} of {S}.",
)
_ONE = (*_ANY, "{asks}?", "{asks}?", "{S}: {nouns}, please.")
_SEVERAL = (
    *_ANY,
    "Compare {S} [on|by] {nouns}.",
    "How do {S} [differ in|compare on] {nouns}?",
    "[I'm writing about|Take|Consider] {S}. {asks}?",
    "Make a table of the {nouns} of {S}.",
)
_TWO = (
    *_SEVERAL,
    "Which has the [higher|lower] {nouns}, {either}? Give both figures.",
    "How far apart are {S} in {nouns}?",
)
_MEMBERS = (
    "What {is} the {nouns} of each of the {group}?",
    "[List|Find|Give me] the {nouns} for [the|all the] {group}.",
    "Compare the {group} [on|by] {nouns}.",
    "Which are the {group}? {asks}?",
    "[Identify|Work out] the {group}, then look up their {nouns}.",
)
_STEPWISE = ("[Find|Identify] {steps}. What {is} the {nouns} of that country?",)

_SHAPES = ("named", "look_up", "members", "comparison", "named", "chain")
# The shapes that have least choice draw first.
_DRAWING_ORDER = ("members", "chain", "named", "comparison", "look_up")
_MAX_DRAWS = 2_000

_Draft = tuple[str, list[Fact]]


def write_questions(profiles: Sequence[Profile], count: int, seed: int) -> list[Question]:
    """Broad and narrow in turn, with the shapes in rotation."""
    drawer = _QuestionSampler(Countries(profiles), SeededRandom(seed))
    drafts: dict[int, _Draft] = {}
    for shape in _DRAWING_ORDER:
        places = [place for place in range(count) if _SHAPES[place % len(_SHAPES)] == shape]
        drafts |= {place: drawer.draw(shape, turn) for turn, place in enumerate(places)}
    return [
        Question(
            id=f"f{place + 1:03}",
            question=text,
            kind="narrow" if place % 2 else "broad",
            facts=tuple(facts),
        )
        for place, (text, facts) in sorted(drafts.items())
    ]


class _QuestionSampler:
    """Each shape gives None for a draw that the profiles cannot answer, or that repeats a fact.

    The turn fixes a question's size, since drawing again would favour the small ones.
    """

    def __init__(self, atlas: Countries, dice: SeededRandom) -> None:
        self._atlas, self._dice = atlas, dice
        self._unasked = {
            (country.name, attribute.nouns): fact
            for country in atlas.countries
            for attribute in (CAPITAL, *FIGURES)
            if (fact := attribute.fact(country))
        }
        self._unasked |= {
            (country.name, link.nouns): link.fact(country, largest)
            for country in atlas.countries
            for link in (BORDERS, EXPORTS, IMPORTS)
            if (largest := atlas.largest(country, link))
        }

    def draw(self, shape: str, turn: int) -> _Draft:
        attempts = (getattr(self, f"_{shape}")(turn) for _ in range(_MAX_DRAWS))
        text, facts = next(filter(None, attempts))
        for fact in facts:
            del self._unasked[str(fact.subject), fact.attributes]
        return text, facts

    def _named(self, turn: int) -> _Draft | None:
        size, attributes = 4 + turn % 7, self._dice.some((CAPITAL, *FIGURES), 2 + turn % 3)
        if not (countries := self._countries(size, attributes)):
            return None
        names = listed([country.mention for country in countries])
        return self._grid(_SEVERAL, countries, attributes, S=names)

    def _members(self, turn: int) -> _Draft | None:
        # The same few countries are everyone's trading partners, and would run out of facts.
        dice, link = self._dice, {1: EXPORTS, 6: IMPORTS}.get(turn % 10, BORDERS)
        hub = dice.pick(self._atlas.countries)
        countries = self._atlas.linked(hub, link)
        free = [a for a in (CAPITAL, *FIGURES) if all(self._fact(c, a) for c in countries)]
        width = 2 + turn % 2
        if len(countries) not in (range(4, 11) if link is BORDERS else [5]) or len(free) < width:
            return None
        group = dice.pick(link.everyone).format(S=hub.mention)
        return self._grid(_MEMBERS, countries, dice.some(free, width), group=group)

    def _look_up(self, turn: int) -> _Draft | None:
        attributes = self._dice.some((CAPITAL, *FIGURES), 1 + turn % 2)
        if not (countries := self._countries(1, attributes)):
            return None
        return self._grid(_ONE, countries, attributes, S=countries[0].mention)

    def _comparison(self, _turn: int) -> _Draft | None:
        attributes = [self._dice.pick(FIGURES)]
        if not (countries := self._countries(2, attributes)):
            return None
        names = [country.mention for country in countries]
        either = listed(names, " or ")
        return self._grid(_TWO, countries, attributes, S=listed(names), either=either)

    def _chain(self, turn: int) -> _Draft | None:
        dice = self._dice
        path = [dice.pick(self._atlas.countries)]
        hops, steps = [], []
        if turn % 4 >= 2:
            if not (start := self._fact(path[0], CAPITAL)):
                return None
            hops.append(start)
            steps.append(f"the country whose capital is {start.values[0]}")
        for link in dice.some((BORDERS, EXPORTS, IMPORTS), (1, 2, 0, 1)[turn % 4]):
            hop, target = self._fact(path[-1], link), self._atlas.largest(path[-1], link)
            if not (hop and target) or target in path:
                return None
            source = "that country" if steps else path[-1].mention
            steps.append(dice.pick(link.largest).format(S=source))
            hops.append(hop)
            path.append(target)
        if not self._fact(path[-1], attribute := dice.pick(FIGURES)):
            return None
        phrasings, route = _ANY if len(steps) == 1 else _STEPWISE, listed(steps, ", and then ")
        text, last = self._grid(phrasings, path[-1:], [attribute], S=steps[0], steps=route)
        return text, hops + last

    def _fact(self, country: Profile, field: CountryField | Link) -> Fact | None:
        return self._unasked.get((country.name, field.nouns))

    def _countries(self, count: int, attributes: Sequence[CountryField]) -> list[Profile]:
        free = [c for c in self._atlas.countries if all(self._fact(c, a) for a in attributes)]
        return self._dice.some(free, count) if len(free) >= count else []

    def _grid(
        self,
        phrasings: Sequence[str],
        countries: Sequence[Profile],
        attributes: Sequence[CountryField],
        **slots: str,
    ) -> _Draft:
        dice = self._dice
        subject = "each" if len(countries) > 1 else countries[0].mention
        asks = [attribute.asks.format(S=subject) for attribute in attributes]
        slots |= {
            "nouns": listed([dice.pick(attribute.nouns) for attribute in attributes]),
            "is": "is" if len(attributes) == 1 else "are",
            "asks": capital(listed(asks, ", and ")),
        }
        facts = [self._unasked[c.name, a.nouns] for c in countries for a in attributes]
        return capital(fill(dice.pick(phrasings), slots, dice)), facts
