"""What a question may ask of a profile, and how the answer is read from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evals.suites.factbook.profiles import Profile
from evals.suites.question import Fact
from research_system.text import words

_N = r"\d[\d,]*(?:\.\d+)?"


@dataclass(frozen=True)
class CountryField:
    label: str
    pattern: str
    """Of the field's start; its group is the value. A field that does not fit is never asked."""
    nouns: tuple[str, ...]
    asks: str
    """A question about `{S}`."""

    def fact(self, country: Profile) -> Fact | None:
        found = re.match(self.pattern, country.fields.get(self.label, ""))
        # A zero coastline, or a capital that is named after its country, tests nothing.
        if not found or re.match(r"0(?!\.)", found[1]) or country.name in found[1]:
            return None
        return _fact(country, self.nouns, (found[1],))


def _fact(country: Profile, nouns: tuple[str, ...], values: tuple[str, ...]) -> Fact:
    return Fact(
        text=f"The {nouns[0]} of {country.mention} is {values[0]}.",
        subject=country.name,
        aliases=country.aliases,
        attributes=nouns,
        values=values,
        sources=(country.page.url,),
    )


def _figure(label: str, unit: str, asks: str, *nouns: str) -> CountryField:
    """A field that is one number, and at most the year of its estimate."""
    return CountryField(label, rf"(\$?{_N}{unit})[a-z /%]*(?:\(\d{{4}}[^()]*\))?$", nouns, asks)


CAPITAL = CountryField(
    "Capital, name",
    r"([A-Z]\w+(?: [A-Z]\w+)?)$",
    ("capital", "capital city"),
    "which city is the capital of {S}",
)
# fmt: off
FIGURES = (
    _figure("Area, total", " sq km", "how large is {S}", "total area", "area"),
    _figure("Coastline", " km", "how long a coast does {S} have",
            "coastline length", "coastline", "length of coast"),
    _figure("Land boundaries, total", " km", "how many kilometres of land border does {S} have",
            "total land boundary length", "total length of land borders"),
    _figure("Elevation, mean elevation", " m", "how far above sea level is {S} on average",
            "mean elevation", "average elevation"),
    _figure("Land use, forest", "%", "what share of its land does {S} have under forest",
            "forest cover", "forested share"),
    _figure("Irrigated land", " sq km", "how much land does {S} irrigate",
            "irrigated land", "amount of irrigated land"),
    _figure("Population, total", "", "how many people does {S} have",
            "population", "total population", "number of inhabitants"),
    _figure("Median age, total", " years", "what median age does {S} have", "median age"),
    _figure("Population growth rate", "%", "how fast is {S} growing in population",
            "population growth rate", "rate of population growth"),
    _figure("Life expectancy at birth, total population", " years",
            "what life expectancy does {S} have", "life expectancy", "life expectancy at birth"),
    _figure("Total fertility rate", "", "how many children per woman does {S} average",
            "fertility rate", "number of children per woman"),
    _figure("Urbanization, urban population", "%", "how urbanised is {S}",
            "urban population share", "level of urbanization"),
    _figure("Obesity - adult prevalence rate", "%", "how much adult obesity does {S} have",
            "adult obesity rate", "obesity prevalence"),
    _figure("Real GDP per capita 2024", "", "what real GDP per person did {S} have in 2024",
            "2024 real GDP per capita", "2024 real GDP per person"),
    _figure("Unemployment rate 2024", "%", "how much unemployment did {S} have in 2024",
            "2024 unemployment rate", "2024 jobless rate"),
    _figure("Inflation rate (consumer prices) 2024", "%", "what inflation did {S} see in 2024",
            "2024 inflation rate", "2024 consumer price inflation"),
    _figure("Labor force", "(?: million)?", "how big a workforce does {S} have",
            "labor force", "workforce size"),
    _figure("Internet users, percent of population", "%",
            "what share of its people does {S} have online",
            "share of internet users", "rate of internet use"),
    _figure("Airports", "", "how many airports does {S} have",
            "number of airports", "airport count"),
    _figure("Railways, total", " km", "how much railway does {S} have",
            "railway length", "length of the rail network"),
)
# fmt: on


@dataclass(frozen=True)
class Link:
    """A field that lists other countries, each with a number."""

    label: str
    item: str
    nouns: tuple[str, ...]
    """Of the country with the largest number."""
    largest: tuple[str, ...]
    """Ways to refer to that country, from `{S}`."""
    everyone: tuple[str, ...]

    def entries(self, country: Profile) -> list[tuple[str, float]]:
        """Names with their numbers, largest first; none where any part is irregular."""
        text = re.sub(r" \(\d{4}\)$", "", country.fields.get(self.label, ""))
        found = [re.fullmatch(self.item, part) for part in re.split("[;,] ", text)]
        entries = [(match[1], float(match[2].replace(",", ""))) for match in found if match]
        return sorted(entries, key=lambda entry: -entry[1]) if all(found) else []

    def fact(self, country: Profile, largest: Profile) -> Fact:
        return _fact(country, self.nouns, (largest.name, *largest.aliases))


BORDERS = Link(
    "Land boundaries, border countries",
    rf"(\D+) ({_N}) km",
    ("longest-border neighbour", "border country", "land boundary"),
    (
        "the country with which {S} has its longest land border",
        "the neighbour that shares the longest border with {S}",
    ),
    ("countries that border {S}", "land neighbours of {S}", "states that share a border with {S}"),
)
EXPORTS = Link(
    "Exports - partners",
    r"(\D+) (\d+)%",
    ("largest export partner", "export market", "export destination"),
    ("the biggest export market of {S}", "the country to which {S} exports most"),
    ("five largest export partners of {S}", "main export markets of {S}"),
)
IMPORTS = Link(
    "Imports - partners",
    r"(\D+) (\d+)%",
    ("largest import partner", "source of imports", "supplier"),
    ("the leading import partner of {S}", "the country from which {S} imports most"),
    ("five largest import partners of {S}", "main import sources of {S}"),
)


class Countries:
    """The countries that questions are about: the members of the United Nations."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        bodies = "International organization participation"
        self.countries = [p for p in profiles if "UN" in p.fields.get(bodies, "").split(", ")]
        self._named = {
            tuple(words(name)): country
            for country in self.countries
            for name in (country.name, *country.aliases)
        }

    def linked(self, country: Profile, link: Link) -> list[Profile]:
        """All that the field lists, or none if one of them is not among our countries."""
        found = [self._named.get(tuple(words(name))) for name, _ in link.entries(country)]
        return list(filter(None, found)) if all(found) else []

    def largest(self, country: Profile, link: Link) -> Profile | None:
        """The first of a list, where it is clearly first."""
        entries = link.entries(country)
        is_clear = len(entries) > 1 and entries[0][1] > entries[1][1]
        return self._named.get(tuple(words(entries[0][0]))) if is_clear else None
