"""Numbers and dates, whichever way they are spelt."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

Date = tuple[int, int, int]
"""Year, month and day; 0 where one is not given."""


class Quantity(NamedTuple):
    value: float
    unit: str = ""
    """A currency, "%", or the base unit of a measure; `value` is in that unit."""
    step: float = 0
    """The place of the last digit that is not zero: what the number may be rounded to."""
    date: Date | None = None

    @property
    def kind(self) -> str:
        """Quantities of one kind could be mistaken for each other."""
        is_money = self.unit == "pound" or self.unit in CURRENCIES.values()
        return "date" if self.date else "money" if is_money else self.unit

    def is_given_by(self, other: "Quantity") -> bool:
        """Whether `other` says this or is more exact: 4 May 2011 gives 2011, and $5 gives 5."""
        if self.date and other.date:
            return all(a in (0, b) for a, b in zip(self.date, other.date, strict=True))
        if (self.date and self.date[1]) or (other.date and other.date[1]):
            return False
        units = {self.unit, other.unit}
        is_alike = len(units) == 1 or units in ({"pound", "gbp"}, {"pound", "lb"})
        return is_alike and math.isclose(self.value, other.value, rel_tol=1e-12)


def _table(rows: dict[str, str]) -> dict[str, str]:
    return {name: key for key, names in rows.items() for name in names.split()}


CURRENCIES = _table(
    {
        "usd": "$ usd dollar dollars",
        "eur": "€ eur euro euros",
        "gbp": "£ gbp",
        "jpy": "¥ jpy yen",
        "inr": "₹ inr rupees",
        **{code: code for code in ("cad", "aud", "chf", "cny", "sek", "nok", "dkk", "brl")},
    }
)
_MEASURES = (
    ("%", 1, "% percent pct"),
    ("%", 0.01, "bp"),
    ("usd", 0.01, "cent ¢"),
    ("s", 1e-6, "microsecond μs"),
    ("s", 1e-3, "ms millisecond"),
    ("s", 1, "s sec second"),
    ("s", 60, "min minute"),
    ("s", 3600, "h hr hour"),
    ("s", 86_400, "day"),
    ("s", 604_800, "week wk"),
    ("month", 1, "month"),
    ("month", 12, "year yr"),
    ("byte", 1e3, "kb kilobyte"),
    ("byte", 1e6, "mb megabyte"),
    ("byte", 1e9, "gb gigabyte"),
    ("byte", 1e12, "tb terabyte"),
    ("byte", 1e15, "pb petabyte"),
    ("m", 1e-3, "mm millimetre millimeter"),
    ("m", 1e-2, "cm centimetre centimeter"),
    ("m", 1, "m metre meter"),
    ("m", 1e3, "km kilometre kilometer"),
    ("mile", 1, "mi mile"),
    ("inch", 1, "inch inche"),
    ("inch", 12, "ft foot feet"),
    ("g", 1e-3, "mg milligram"),
    ("g", 1, "g gram"),
    ("g", 1e3, "kg kilogram kilo"),
    ("g", 1e6, "tonne ton"),
    ("lb", 1, "lb"),
    ("pound", 1, "pound"),
    ("m2", 1, "m2 sqm"),
    ("m2", 1e6, "km2"),
    ("w", 1, "w watt"),
    ("w", 1e3, "kw kilowatt"),
    ("w", 1e6, "mw megawatt"),
    ("w", 1e9, "gw gigawatt"),
    ("wh", 1, "wh"),
    ("wh", 1e3, "kwh"),
    ("wh", 1e6, "mwh"),
    ("times", 1, "x ×"),
)
UNITS: dict[str, tuple[str, float]] = {name: (code, 1) for name, code in CURRENCIES.items()} | {
    name + plural: (unit, factor)
    for unit, factor, names in _MEASURES
    for name in names.split()
    for plural in (("", "s") if len(name) > 1 else ("",))
}
SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12,
          "dozen": 12, "mn": 1e6, "mln": 1e6, "bn": 1e9, "bln": 1e9, "k": 1e3}  # fmt: skip
SHORT_SCALES = {"m": 1e6, "mm": 1e6, "b": 1e9, "t": 1e12}
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBER_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), start=2)
}
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {"sept": 9} | {
    spelling: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3])
}
OPENERS = frozenset(CURRENCIES) | frozenset(MONTHS) | frozenset(_NUMBER_WORDS)
"""The words, besides those with a digit first, with which a quantity can begin."""

_NUMBER = re.compile(r"(-?(?:\d[\d, ]{0,30})?\.?\d{1,30})([a-zμ]*)", re.A)
_DAY = re.compile(r"(0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?")
_YEAR = re.compile(r"1\d{3}|2[01]\d\d")
_DIGIT_DATE = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})")
_LOOKAHEAD = 10
_PADDING = ("",) * 5


def read_quantity(words: Sequence[str], start: int) -> tuple[Quantity, int] | None:
    """The quantity that begins at `start`, and how many words it takes up."""
    ahead = words[start : start + _LOOKAHEAD]
    raw, low = [*ahead, *_PADDING], [*map(str.lower, ahead), *_PADDING]
    return _date(raw, low) or _number(raw, low)


def _date(raw: Sequence[str], low: Sequence[str]) -> tuple[Quantity, int] | None:
    year = month = day = at = 0
    if found := _DIGIT_DATE.fullmatch(low[0]):
        year, month, day = map(int, found.groups())
        if day > 31:
            is_day_first = year > 12 or "." in low[0]
            year, month, day = (day, month, year) if is_day_first else (day, year, month)
        valid = year >= 1000 and 1 <= month <= 12 and 1 <= day <= 31
        return (Quantity(year, date=(year, month, day)), 1) if valid else None
    if found := _DAY.fullmatch(low[0]):
        day, at = int(found[1]), 2 if low[1] == "of" else 1
    if low[at] not in MONTHS or (low[at] in ("may", "march", "mar") and raw[at].islower()):
        return None
    month = MONTHS[low[at]]
    at += 2 if low[at + 1] == "." and low[at + 2][:1].isdigit() else 1
    if not day and (found := _DAY.fullmatch(low[at])):
        day, at = int(found[1]), at + 1
    gap = low[at] in (",", "of")
    if _YEAR.fullmatch(low[at + gap]):
        year, at = int(low[at + gap]), at + gap + 1
    return (Quantity(year, date=(year, month, day)), at) if year or day else None


def _number(raw: list[str], low: list[str]) -> tuple[Quantity, int] | None:
    unit = CURRENCIES.get(low[0], "") if len(low[0]) in (1, 3) else ""
    at = (2 if low[1] == "$" else 1) if unit else 0
    glued = ""
    if found := _NUMBER.fullmatch(low[at]):
        digits, glued = found[1].replace(" ", ""), found[2]
        if re.fullmatch(r"\d+,\d\d?", digits):
            digits = digits.replace(",", ".")
        value = float(digits.replace(",", ""))
        whole, _, decimals = digits.replace(",", "").partition(".")
        step = 10.0 ** (-len(decimals) if decimals else len(whole) - len(whole.rstrip("0")))
        if glued in ("st", "nd", "rd", "th"):
            return None
        if glued == "s" and _YEAR.fullmatch(digits):
            return Quantity(value, "decade"), at + 1
        at += 1
    elif low[at] in _NUMBER_WORDS:
        value, step, at = _NUMBER_WORDS[low[at]], 1, at + 1
        if value >= 20 and 0 < _NUMBER_WORDS.get(low[at], 0) < 10:
            value, at = value + _NUMBER_WORDS[low[at]], at + 1
    else:
        return None
    if glued:
        at -= 1
        raw[at], low[at] = raw[at][-len(glued) :], glued
    first = at
    while low[at] in SCALES or (
        # "5m" is five metres, but "5M" and "$5m" are five million.
        low[at] in SHORT_SCALES and at == first and (unit or raw[at].isupper())
    ):
        scale = SCALES.get(low[at]) or SHORT_SCALES[low[at]]
        value, step, at = value * scale, step * scale, at + 1
        gap = low[at] == "and"
        if scale == 100 and low[at + gap] in _NUMBER_WORDS:
            at += gap
            while low[at] in _NUMBER_WORDS:
                value, step, at = value + _NUMBER_WORDS[low[at]], 1, at + 1
        elif scale >= 1_000 and low[0] in _NUMBER_WORDS and low[at + gap] in _NUMBER_WORDS:
            rest, length = _number(raw[at + gap :], low[at + gap :]) or (None, 0)
            if rest and not rest.unit and rest.value < scale:
                value, step, at = value + rest.value, rest.step, at + gap + length
    is_year = not unit and bool(_YEAR.fullmatch(low[0]))
    name, length = low[at], 1
    if low[at] in ("business", "working", "calendar", "us") and low[at + 1] in UNITS:
        name, length = low[at + 1], 2
    elif (low[at], low[at + 1]) in (("per", "cent"), ("basis", "points")):
        name, length = "%" if low[at] == "per" else "bp", 2
    elif low[at] in ("square", "sq") and low[at + 1] in UNITS:
        unit, factor = UNITS[low[at + 1]]
        return Quantity(value * factor**2, f"{unit}2", step * factor**2), at + 2
    opens_next = len(name) == 1 and name in CURRENCIES and low[at + 1][:1].isdigit()
    if name in UNITS and not opens_next and (not unit or name in CURRENCIES):
        unit, factor = UNITS[name]
        return Quantity(value * factor, unit, step * factor), at + length
    if (glued and at == first) or (low[0] == "one" and at == 1 and not _counts(low[1])):
        return None
    return Quantity(value, unit, step, (int(value), 0, 0) if is_year and at == 1 else None), at


def _counts(word: str) -> bool:
    """Whether "one" before this word is a number rather than a pronoun."""
    return word.isalpha() and word not in ("of", "that", "which", "who", "is", "can", "time", "off")
