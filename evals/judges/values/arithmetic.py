"""Figures that a claim works out from those of its evidence."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

from evals.judges.values.value import Value

# Among enough figures some two give any other by chance, so the claim must say what it did.
_SUM = re.compile(r"combin|total|together|\bsum|\bboth\b|\ball\b|overall|between them|\badd|\bplus")
_MEAN = re.compile(r"average|\bmean\b")
_CHANGE = re.compile(
    r"\b(?:than|by|gap|differ\w*|apart|margin|after|before|later|earlier|up|down|rose|fell|grew"
    r"|r[ia]ise\w*|drop\w*|cut\w*|(?:in|de)creas\w*|reduc\w*|sav\w*|extra|more|less|fewer|lasted"
    r"|spann?\w*|took|gain\w*|add\w*|remain\w*|leav\w*)\b"
)
_MAX_OPERANDS = 12


def derivation(value: Value, claim: str, given: Sequence[Value]) -> str:
    """A sentence that works `value` out from the values `given`. Empty if none does."""
    operands = [v for v in given if not (v.loose or v.is_version)][:_MAX_OPERANDS]
    for result, sentence in () if value.dates else _results(value, claim.lower(), operands):
        if value.bound not in ("above", "below") and value.is_given_as(result):
            return sentence
    return ""


def _results(value: Value, claim: str, given: Sequence[Value]) -> Iterator[tuple[float, str]]:
    alike = [(value.converted(v), v.text) for v in given if v.kind in (value.kind, "number")]
    terms = [(number, text) for number, text in alike if number is not None]
    for size in (2, 3, 4):
        for group in combinations(terms, size):
            total, texts = sum(n for n, _ in group), " and ".join(text for _, text in group)
            if _SUM.search(claim):
                yield total, f"The combined total of {texts} is {value.text}."
            if _MEAN.search(claim):
                yield total / size, f"The average of {texts} is {value.text}."
    changes = _CHANGE.search(claim)
    for (a, more), (b, less) in permutations(terms, 2) if changes else ():
        yield a - b, f"{more} is {value.text} more than {less}, a difference of {value.text}."
    for one, other in permutations(given, 2):
        if one.kind != other.kind or not (base := one.converted(other)):
            continue
        if one.dates:
            if changes and "year" in value.text:
                yield one.number - base, f"{one.text} is {value.text} after {other.text}."
        elif value.kind == "fold":
            yield one.number / base, f"{one.text} is {value.text} as much as {other.text}."
        elif value.kind == "percent":
            yield 100 * one.number / base, f"{one.text} is {value.text} of {other.text}."
            way = "more" if one.number > base else "less"
            if changes:
                change = abs(100 * (one.number - base) / base)
                yield change, f"{one.text} is {value.text} {way} than {other.text}."
