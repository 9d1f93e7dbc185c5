"""Figures that a claim works out from those of its evidence."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, permutations

from evals.judges.values.parse import find_values
from evals.judges.values.units import TIME_OF_DAY, unit_named
from evals.judges.values.value import Value

Derived = tuple[float, str]
"""A figure, and a sentence that says how it comes about."""

# Among enough figures some two give any other by chance, so the claim must say what it did.
_SUM = re.compile(
    r"combin|total|together|overall|between them|\b(?:sum|both\b|all\b|across|add|plus)"
)
_MEAN = re.compile(r"average|\bmean\b")
_CHANGE = re.compile(
    r"\b(?:than|by|gap|differ\w*|apart|margin|after|before|later|earlier|up|down|rose|fell|grew"
    r"|r[ia]ise\w*|drop\w*|cut\w*|(?:in|de)creas\w*|reduc\w*|sav\w*|extra|more|less|fewer|lasted"
    r"|spann?\w*|took|gain\w*|add\w*|remain\w*|leav\w*|above|below|beat\w*|ahead|behind)\b"
)
_BY_YEAR = re.compile(r"\byear|annual")
_COMPARATIVE = r" (?:\w+er|more|less)\b"
_MAX_OPERANDS = 12
_TELLING_DIGITS = 3


def derivation(value: Value, claim: str, given: Sequence[Value]) -> str:
    """A sentence that works `value` out from the values `given`. Empty if none does."""
    if value.dates or value.is_version or value.bound in ("above", "below"):
        return ""
    operands = [v for v in given if _is_operand(v)][:_MAX_OPERANDS]
    ways = (_sums, _changes, _products, _spans)
    results = chain(*(work(value, claim.lower(), operands) for work in ways))
    return next((sentence for result, sentence in results if value.is_given_as(result)), "")


def _is_operand(value: Value) -> bool:
    """A count in words is one, though it is loose. "One" is mostly no count at all."""
    is_count = value.text.isalpha() and not value.unit and value.number > 1
    return not value.is_version and (is_count or not value.loose)


def _terms(value: Value, given: Sequence[Value]) -> list[tuple[float, str]]:
    """The values of a like kind, in the unit of the one that is sought."""
    alike = (v for v in given if not v.dates and value.kind in (v.kind, "number"))
    return [(n, v.text) for v in alike if (n := value.converted(v)) is not None]


def _sums(value: Value, claim: str, given: Sequence[Value]) -> Iterator[Derived]:
    for size in (2, 3, 4):
        for group in combinations(_terms(value, given), size):
            total, texts = sum(n for n, _ in group), " and ".join(text for _, text in group)
            if _SUM.search(claim) or (size == 2 and _is_telling(value)):
                yield total, f"The combined total of {texts} is {value.text}."
            if _MEAN.search(claim):
                yield total / size, f"The average of {texts} is {value.text}."


def _is_telling(value: Value) -> bool:
    """Whether a figure has too many digits to be a sum by chance."""
    return not value.bound and len(re.sub(r"\D", "", value.text).strip("0")) >= _TELLING_DIGITS


def _changes(value: Value, claim: str, given: Sequence[Value]) -> Iterator[Derived]:
    changes = _CHANGE.search(claim)
    for (a, more), (b, less) in permutations(_terms(value, given), 2) if changes else ():
        yield a - b, f"{more} is {value.text} more than {less}, a difference of {value.text}."
    if changes and f"from {value.text.lower()}" in claim:
        for (a, part), (b, rest) in combinations(_terms(value, given), 2):
            yield a + b, f"It was {value.text} before, which is {part} and {rest}."
    for share, text in _terms(value, given) if value.kind == "percent" and changes else ():
        yield 100 - share, f"{text} is {value.text} less than the whole."
    # "60% less" is not "60% of".
    is_change = re.search(re.escape(value.text.lower()) + _COMPARATIVE, claim)
    for one, other in permutations(given, 2):
        if one.dates or one.kind != other.kind or not (base := one.converted(other)):
            continue
        if value.kind == "fold":
            yield one.number / base, f"{one.text} is {value.text} as much as {other.text}."
        elif value.kind == "percent":
            if not is_change:
                yield 100 * one.number / base, f"{one.text} is {value.text} of {other.text}."
            way = "more" if one.number > base else "less"
            if changes:
                change = abs(100 * (one.number - base) / base)
                yield change, f"{one.text} is {value.text} {way} than {other.text}."


def _products(value: Value, claim: str, given: Sequence[Value]) -> Iterator[Derived]:
    """A price or a size times a count. Only an exact product is taken for one."""
    counts = [(v.number, v.text) for v in (*given, *find_values(claim)) if v.kind == "number"]
    counts += [(12, "12 months")] if _BY_YEAR.search(claim) else []
    for number, text in _terms(value, given) if value.unit and not value.loose else ():
        for count, counted in counts:
            if count > 1 and math.isclose(number * count, value.number):
                yield value.number, f"{counted} at {text} each come to {value.text}."


def _spans(value: Value, claim: str, given: Sequence[Value]) -> Iterator[Derived]:
    """The time between two dates, or between two times of day."""
    for kind, name in (("date", "year"), (TIME_OF_DAY, "hour")):
        points = [v for v in given if v.kind == kind and v.number]
        unit = unit_named(name) if len(points) > 1 else None
        for late, early in permutations(points, 2) if unit and value.unit else ():
            length = late.number - early.number
            for span in (length, round(length)) if kind == "date" else (length,):
                if unit and value.unit and (own := value.unit.convert(span, unit)):
                    yield own, f"{late.text} is {value.text} after {early.text}."
