"""Units of measure, by Pint, and currencies, by Babel."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from babel import Locale
from babel.core import get_global

from research_system.text import STOP_WORDS

MONEY, TIME_OF_DAY = "money", "time of day"

# Pint and Babel know these, but after a number they are more often ordinary words.
_ORDINARY = STOP_WORDS - {"m", "s", "t"} | frozenset(
    """point points pt pts count counts sample samples cycle cycles turn turns link links chain
    chains hand hands shot shots bag bags dot dots degree degrees rev pm e c k u g's G K M B T
    real reals won mark marks unit units right rights ALL TOP CUP TRY AMD PHP""".split()  # noqa: SIM905
)
_SPELLINGS = (
    (r"^(?:sq\.?|square) ?(\w+)$", r"\1**2"),
    (r"^(?:cu\.?|cubic) (\w+)$", r"\1**3"),
    (r"^(k?m|cm|mm|ft|mi)([23])$", r"\1**\2"),
    (r"^(?:degrees? |[°º] ?)(?:(C)(?:elsius|entigrade)?|(F)(?:ahrenheit)?)$", r"deg\1\2"),
    (r"^(?:per ?cent|pct|％|%)$", "percent"),
    (r"^(?:percentage[ -]points?|pp)$", "percentage_point"),
    (r"^basis[ -]points?$|^bps?$", "basis_point"),
    (r"^(?:x|×|times|fold)$", "fold"),
    (r"^(?:business|working|calendar)[ -](?=day|week|hour|month)", ""),
    (r"^(?:metric )?(?:tons?|tonnes?)$", "tonne"),
    (r"^([kKMGT])bps$", r"\1bit/s"),
    (r"^K(?=B$|bit|Wh?$|m$|g$)", "k"),
    (r"^kph$", "km/h"),
    (r"^hrs$", "hour"),
    (r"^mos?$", "month"),
    (r"^(?:AU|astronomical units?)$", "astronomical_unit"),
    (r"^(light|nautical|fluid)[ -]", r"\1_"),
    (r" per ", "/"),
    (r"(?<=watt)[ -](?=hour)", "_"),
)
_COINS = {"cent": "USD EUR CAD AUD", "¢": "USD CAD AUD", "pence": "GBP", "p": "GBP"}
_SHARED_SIGNS = {"$": "USD", "US$": "USD", "C$": "CAD", "S$": "SGD", "AU$": "AUD", "¥": "JPY CNY"}


@dataclass(frozen=True)
class Unit:
    dimension: str
    factor: float = 1.0
    offset: float = 0.0
    currencies: frozenset[str] = frozenset()
    is_plain_dollar: bool = False
    """"$" or "dollars": US dollars where it is claimed, and any dollar where it is evidence."""
    is_points: bool = False
    """Of a percentage. People mix the two up, so whether they differ is left to a model."""
    otherwise: "Unit | None" = None
    """Pounds are money or mass, and a rate is also its numerator."""

    def convert(self, number: float, given: "Unit") -> float | None:
        """A number in the unit `given`, in this one. None where that cannot be done."""
        readings = [(self, given)]
        if not (self.otherwise and given.otherwise):
            readings.append((self.otherwise or self, given.otherwise or given))
        for ours, theirs in readings:
            wanted = {"USD"} if ours.is_plain_dollar else ours.currencies
            if ours.dimension == theirs.dimension and (
                ours.dimension != MONEY or wanted & theirs.currencies
            ):
                return (number * theirs.factor + theirs.offset - ours.offset) / ours.factor
        return None


@lru_cache(maxsize=20_000)
def unit_named(name: str) -> Unit | None:
    """The unit that a symbol, a code or a few words name."""
    if name in _ORDINARY:
        return None
    if codes := _COINS.get(name.removesuffix("s")):
        return Unit(MONEY, 0.01, currencies=frozenset(codes.split()))
    known, spelt = _currencies(), name.lower().replace("u.s.", "us").removesuffix("s")
    if found := known.get(name) or known.get(spelt):
        plain, other = spelt in ("$", "dollar"), _measure(name) if spelt == "pound" else None
        return Unit(MONEY, currencies=frozenset(found), is_plain_dollar=plain, otherwise=other)
    return _measure(name)


@cache
def currency_signs() -> str:
    """A pattern for what may stand before an amount."""
    signs = [name for name in _currencies() if not name.islower() and name not in _ORDINARY]
    return "|".join(map(re.escape, sorted(signs, key=len, reverse=True)))


@cache
def _currencies() -> dict[str, set[str]]:
    """The codes of the currencies in use, by sign, code, name and last word of the name."""
    english = Locale("en")
    in_use = {
        code
        for history in get_global("territory_currencies").values()
        for code, _, end, is_tender in history
        if is_tender and end is None
    }
    known = {sign: set(codes.split()) for sign, codes in _SHARED_SIGNS.items()}
    for code in in_use:
        name = english.currencies.get(code, code).lower().removesuffix("s")
        for spelling in (code, english.currency_symbols.get(code, code), name, name.split()[-1]):
            known.setdefault(spelling, set()).add(code)
    return known | {"$": known["dollar"], "RMB": {"CNY"}}


def _measure(name: str) -> Unit | None:
    for pattern, spelling in _SPELLINGS:
        name = re.sub(pattern, spelling, name)
    if re.search(r"[ .$€£¥-]", name):
        return None
    if name.count("/") == 1 and (above := _measure(name.partition("/")[0])):
        # A rate is also an amount: "5 days a week" gives "5 days per week".
        return replace(rate, otherwise=above) if (rate := _by_pint(name)) else None
    return _by_pint(name)


def _by_pint(name: str) -> Unit | None:
    try:
        zero, one = (_registry().Quantity(x, name).to_base_units() for x in (0.0, 1.0))
    except Exception:  # Pint evaluates the name, and any word of a page may end up here.
        return None
    dimension = str(one.units) or name
    is_points = name in ("percentage_point", "basis_point")
    return Unit(
        "percent" if is_points or name == "percent" else dimension,
        one.magnitude - zero.magnitude,
        zero.magnitude,
        is_points=is_points,
    )


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("basis_point = 0.01 * percent")
    registry.define("percentage_point = percent")
    registry.define("fold = [multiple]")
    return registry
