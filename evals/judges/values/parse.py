"""Find the values of a text, whichever way they are spelt."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache

from babel.numbers import NumberFormatError, parse_decimal
from text_to_num import text2num

from evals.judges.values.dates import YEAR, find_dates, find_times
from evals.judges.values.units import MONEY, Unit, currency_signs, unit_named
from evals.judges.values.value import Bound, Value
from research_system.text import STOP_WORDS

_SCALES = {
    1e2: "hundred",
    1e3: "thousand k K 千",
    1e4: "万 萬 만",
    1e5: "lakh lakhs",
    1e6: "million millions mn mln M MM 百万",
    1e7: "crore crores",
    1e8: "亿 億 억",
    1e9: "billion billions bn bln B b",
    1e12: "trillion tn trn T 万亿",
    12: "dozen",
}
_SCALE = {
    spelling: scale
    for scale, words in _SCALES.items()
    for word in words.split()
    for spelling in ((word, word.title(), word.upper()) if word[1:] and word.islower() else (word,))
}
_MONEY_SCALE = {"m": 1e6, "mm": 1e6}
_SHARES = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_MULTIPLES = {"twice": 2, "doubl": 2, "tripl": 3, "thric": 3, "quadr": 4}
_SPELT = (
    r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)"
)
_DIGITS = (
    r"\d+(?:\.\d+){2,}|\d{1,3}(?:,\d\d)*(?:[,'’]\d{3})+(?!\d)(?:\.\d+)?"
    r"|\d{1,3}(?:[ \u00a0\u202f\u2009]\d{3})+(?![\d,]\d|\d)(?:\.\d+)?"
    r"|\d+,\d\d?(?![\d,])|\d+(?:\.\d+)?|(?<![\w.])\.\d+"
)
_AFTER_SCALE = re.compile(rf"[ -]?({'|'.join(sorted(_SCALE, key=len, reverse=True))})(?![A-Za-z])")
_AFTER_MONEY = re.compile(r" ?(mm?)\b")
_UNIT_WORD = r"(?:[%％°º×$€£¥¢A-Za-zµμ][A-Za-z.]*[23²³]?(?:/[A-Za-zµμ]+[23²³]?)?)"
_AFTER_UNIT = re.compile(rf"\+?[ -]?({_UNIT_WORD}(?:[ -]{_UNIT_WORD}){{0,2}})")
_RANGE = re.compile(r" ?[-–—~] ?| (?:to|and|or) ")
_BOUNDS: dict[Bound, str] = {
    "about": r"about|around|roughly|approx\w*\.?|nearly|almost|some|circa|ca?\.|close to|[~≈]"
    r"|estimated(?: at)?",
    "below": r"not? more than|(?:less|fewer|lower) than|(?:just )?(?:under|below|short of)|up to"
    r"|at most|within|[<≤]",
    "above": r"not? (?:less|fewer) than|(?:more|greater|higher) than|(?:just )?(?:over|above)"
    r"|at least|exceed\w*|upwards of|top\w+|[>≥]",
}
_BOUND = re.compile(
    r"(?<![a-z])(?:" + "|".join(f"(?P<{k}>{v})" for k, v in _BOUNDS.items()) + r") ?$", re.I
)
_DECLINE = re.compile(
    r"\b(?:f[ae]ll|los[st]|declin|decreas|down|below|lower|reduc|less|fewer|drop|cut|shr[aiu]nk"
    r"|deficit|contract|slip|slid|dip)",
    re.I,
)
_BELOW = (" below zero", " below freezing", " below sea level")
_OPENS_YEAR = re.compile(r"\b(?:in|since|until|during|the|its|their) $", re.I)
_CHANGES = ("by", "up", "down", "rose", "fell", "grew", "increased", "decreased", "declined",
            "dropped", "climbed", "jumped", "gained", "slipped")  # fmt: skip


@lru_cache(maxsize=20_000)
def find_values(text: str) -> tuple[Value, ...]:
    """The values of a text that `plain_figures` gave, in their order."""
    stamps = [*find_dates(text), *find_times(text)] if any(map(str.isdigit, text)) else []
    taken = {at for value in stamps for at in range(value.start, value.end)}
    declines = bool(_DECLINE.search(text))
    numbers: list[Value] = []
    for found in _number_pattern().finditer(text):
        if taken.isdisjoint(range(*found.span())):
            for value in _number(text, found):
                numbers.append(replace(value, may_be_negative=True) if declines else value)
                taken.update(range(value.start, value.end))
    for at in reversed(range(len(numbers) - 1)):
        total = _as_sum(text, *numbers[at : at + 2])
        numbers[at : at + 2] = [total] if total else _as_range(text, *numbers[at : at + 2])
    return tuple(sorted((*stamps, *numbers), key=lambda value: value.start))


@cache
def _number_pattern() -> re.Pattern[str]:
    sign = r"(?:(?<![\w%)°$€£-])[-−–]|\b(?:[Mm]inus|[Nn]egative) )"
    scales = "hundred|thousand|million|billion"
    return re.compile(
        rf"(?P<sign>{sign})?(?:(?<![A-Za-z])(?P<currency>{currency_signs()}) ?\$?(?P<inner>[-−])?)?"
        rf"(?:(?P<digits>{_DIGITS})(?:(?:[eE]| ?[×x*·] ?10\^)(?P<exponent>[-−+]?\d\d?)(?!\d)"
        r"|\^(?P<power>[-−]?\d\d?)(?!\d))?"
        rf"|\b(?ai:(?P<spelt>{_SPELT}(?:[ -](?:{_SPELT}|(?:{scales})(?: and(?= {_SPELT}))?))*)"
        rf"|(?P<article>(?:half )?an?|every|each|per)(?= (?:{scales}|dozen|minute|hour|day|week"
        rf"|fortnight|month|year|decade|century)\b)|(?P<share>{'|'.join(_SHARES)})[sd]?"
        rf"|(?P<multiple>{'|'.join(_MULTIPLES)})[a-z]*)(?:\b|(?=fold)))"
    )


def _number(text: str, found: re.Match[str]) -> Iterator[Value]:
    start, end = found.span()
    before = text[max(start - 30, 0) : start]
    hedge = _BOUND.search(before)
    bound: Bound = next((name for name in _BOUNDS if hedge and hedge[name]), "")
    value = Value(found[0], start, end, bound=bound, hedge=hedge[0] if hedge else "")
    value = replace(value, loose=not found["digits"])
    if word := found["multiple"] or found["share"]:
        number = _MULTIPLES.get(word.lower()) or 100 / _SHARES[word.lower()]
        unit = unit_named("fold" if found["multiple"] else "%")
        yield replace(value, number=number, unit=unit, step=1, may_be_negative=True)
        return
    if (digits := found["digits"] or "").count(".") > 1 and not _decimal(digits):
        yield replace(value, version=tuple(digits.split(".")), is_version=True, number=-1, step=1)
        return
    if not (read := _magnitude(found)):
        return
    number, step = read
    unit = unit_named(found["currency"]) if found["currency"] else None
    while scale := _AFTER_SCALE.match(text, end) or (unit and _AFTER_MONEY.match(text, end)):
        factor = (_SCALE | _MONEY_SCALE)[scale[1]]
        number, step, end = number * factor, step * factor, scale.end()
    if share := re.compile(rf"[ -]({'|'.join(_SHARES)})s?\b").match(text, end):
        number, unit, end = 100 * number / _SHARES[share[1]], unit_named("%"), share.end()
        yield replace(value, text=text[start:end], end=end, number=number, unit=unit, step=1)
        return
    is_year = not unit and end == found.end() and bool(re.fullmatch(YEAR, found[0]))
    is_dated = is_year and _OPENS_YEAR.search(before)
    named, length = (None, 0) if is_dated else _unit_after(text, end)
    is_year = is_year and not named
    if named and (not unit or (named.dimension == MONEY and named.factor == 1)):
        unit, end = named, end + length
    is_bare = bool(digits) and not unit and text[start:end] == digits
    is_in_name = re.search(r"[A-Za-z]-?$", before) and not re.search(r"\bv$|mid-$", before)
    is_glued = text[end : end + 1].isascii() and text[end : end + 1].isalpha()
    is_negative = found["sign"] or found["inner"] or text.startswith(_BELOW, end)
    yield replace(
        value,
        text=text[start:end],
        end=end,
        number=-number if is_negative else number,
        unit=unit or None,
        step=step,
        bound="above" if text.startswith("+", end) else value.bound,
        dates=((int(digits), 0, 0),) if is_year else (),
        version=tuple(digits.split(".")) if is_bare and not is_year else (),
        is_version=is_bare and "." in digits and not hedge and _is_version(before, digits),
        loose=bool(
            found["article"] or is_in_name or is_glued or (not digits and not unit and number <= 12)
        ),
    )


def _is_version(before: str, digits: str) -> bool:
    """By the word before it. After capitals it is more often a score, as in "BLEU 28.4"."""
    word = re.split(r"[\s(]", before.removesuffix(" ").removesuffix("-"))[-1]
    if word.lower() in ("version", "release", "v"):
        return True
    if not word[-1:].isalnum() or word.islower() or word.lower() in STOP_WORDS:
        return False
    if word.isupper():
        return digits.endswith("0") and not digits.startswith("0")
    return any(map(str.isupper, word)) and "," not in digits


def _magnitude(found: re.Match[str]) -> tuple[float, float] | None:
    """A number and the place of its last digit."""
    if article := found["article"]:
        return (0.5, 0.1) if article.lower().startswith("half") else (1, 1)
    if spelt := found["spelt"]:
        with suppress(ValueError):
            return text2num(spelt.lower(), "en"), 1
        return None
    if not (read := _decimal(found["digits"])):
        return None
    if found["power"] and 0 < read[0] <= 10:
        power = read[0] ** int(found["power"].replace("−", "-"))
        return power, min(power, 1)
    scale = 10.0 ** int((found["exponent"] or "0").replace("−", "-"))
    return read[0] * scale, read[1] * scale


@lru_cache(maxsize=20_000)
def _decimal(digits: str) -> tuple[float, float] | None:
    """By the first locale whose way of grouping digits fits."""
    spaced = re.sub(r"[\s'’]", ",", digits)
    for locale in ("en", "en_IN", "de") if len(digits) < 30 else ():
        with suppress(NumberFormatError):
            number = parse_decimal(spaced, locale, strict="," in spaced or spaced.count(".") > 1)
            return float(number), 10.0 ** int(number.as_tuple().exponent)
    return None


def _unit_after(text: str, at: int) -> tuple[Unit | None, int]:
    """The longest run of words at a place that names a unit, and its length."""
    if not (found := _AFTER_UNIT.match(text, at)):
        return None, 0
    ends = [word.end() for word in re.finditer(r"[^ /-]*[^ ./-]", found[1])]
    for end in reversed(ends):
        opens_next = text[found.start(1) + end :][:1].isdigit()
        if not opens_next and (unit := unit_named(found[1][:end])):
            return unit, found.start(1) + end - at
    return None, 0


def _as_range(text: str, low: Value, high: Value) -> tuple[Value, Value]:
    """In "3-5 million euros" and "$3-5" both ends have the unit and the scale."""
    joint = text[low.end : high.start]
    if joint == ", " and high.is_one_of and low.kind == high.kind:
        return replace(low, is_one_of=" or " in text[high.end : high.end + 60]), high
    if not _RANGE.fullmatch(joint):
        return low, high
    if low.dates and re.fullmatch(r"\d\d", high.text) and joint in "-–":
        year = low.dates[0][0] // 100 * 100 + int(high.text)
        return low, replace(high, number=year, dates=((year, 0, 0),), version=(), loose=True)
    if low.dates or high.dates:
        return low, high
    opener = text[max(low.start - 20, 0) : low.start].rstrip().rpartition(" ")[2].lower()
    # "It rose 12% to $4 billion"
    if joint == " to " and (
        opener in _CHANGES or (low.unit and high.unit and low.kind != high.kind)
    ):
        return low, high
    if {" to ": opener != "from", " and ": opener == "between"}.get(joint, True):
        low, high = replace(low, is_one_of=True), replace(high, is_one_of=True)
    scale = _AFTER_SCALE.search(high.text)
    factor = _SCALE[scale[1]] if scale and low.number * _SCALE[scale[1]] <= high.number else 1
    unit = low.unit or high.unit
    if unit or factor != 1:
        low = replace(low, unit=unit, version=(), is_version=False)
        low = replace(low, number=low.number * factor, step=low.step * factor)
    is_money = low.unit and low.unit.dimension == MONEY and " " not in joint
    return low, replace(high, unit=high.unit or (low.unit if is_money else None))


def _as_sum(text: str, first: Value, second: Value) -> Value | None:
    """One value for "1 hour 35 minutes"."""
    if not (first.unit and second.unit) or text[first.end : second.start] not in (" ", " and "):
        return None
    part = first.unit.convert(second.number, second.unit)
    if part is None or not 0 < part < 1 or first.unit.factor <= second.unit.factor:
        return None
    whole, step = text[first.start : second.end], second.unit.factor / first.unit.factor
    return replace(first, text=whole, end=second.end, number=first.number + part, step=step)
