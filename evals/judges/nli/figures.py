"""The exact values of a statement, held against those of a text."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from evals.judges.excerpts import Excerpt
from evals.judges.sentences import Sentence
from evals.judges.values import Value, derivation, find_values

_REACH = 5
_WORD = re.compile(r"[A-Za-z]{3,}")


def missing_values(
    statement: str, anywhere: Sequence[Sentence], near: Sequence[Sentence]
) -> list[Value]:
    """Those that no sentence gives, and that cannot be worked out from the sentences `near`."""
    own = find_values(statement)
    wanted = [v for v in own if not v.loose or _is_ratio(v, statement, _values(near))]
    given = _values(anywhere) if wanted else []
    text = " ".join(sentence.text for sentence in near)
    missing = [
        value
        for value in wanted
        if not any(_settles(other, value) for other in given)
        and not _is_spread(value, given, text)
        and not derivation(value, statement, _values(near))
    ]
    return missing + _miscounts(statement, text)


def _is_ratio(value: Value, statement: str, given: Sequence[Value]) -> bool:
    """Whether a word such as "twice" compares two figures, and the text has such a pair."""
    compares = statement.startswith((" as ", " the "), value.end) or statement.endswith(
        ("by a ", "by "), 0, value.start
    )
    kinds = [v.kind for v in given if v.unit and not v.loose]
    return compares and value.kind in ("fold", "percent") and len(set(kinds)) < len(kinds)


def operands(statement: str, excerpt: Excerpt, sentences: Sequence[Sentence]) -> list[Sentence]:
    """The sentences beside an excerpt from which the statement works out a figure.

    They often share no word with it, as the other row of a comparison does not.
    """
    places = [sentence.place for sentence in excerpt]
    beside = sentences[max(min(places) - _REACH, 0) : max(places) + _REACH + 1]
    beside = [s for s in beside if s.values and s not in excerpt][: 2 * _REACH]
    found: list[Sentence] = []
    for value in missing_values(statement, sentences, excerpt):
        groups = (group for size in (1, 2) for group in combinations(beside, size))
        enough = (g for g in groups if derivation(value, statement, _values([*g, *excerpt])))
        found += next(enough, ())
    return found


def has_other_value(statement: str, missing: Sequence[Value], near: Sequence[Sentence]) -> bool:
    """Whether a value of a missing one's kind is there, for which the statement has no use."""
    own = find_values(statement)
    spare = [
        value
        for sentence in near
        for value in sentence.values
        if not value.loose and not any(ours.is_stated_by(value) for ours in own)
    ]
    # Whether the end of a range is meant, as in "the cheapest costs $10", is the model's to say.
    missing = [v for v in missing if v.loose or not any(map(v.is_given_by, _values(near)))]
    return any(
        (lack.loose and not lack.unit)
        or any(v.kind == lack.kind or abs(v.number) == abs(lack.number) for v in spare)
        for lack in missing
    )


def with_values_of(statement: str, text: str) -> str:
    """A text with its values spelt as the statement spells them, and with the sums that it needs.

    A model cannot convert or round, and would take "600 seconds" to rule out "10 minutes".
    """
    wanted, given = find_values(statement), find_values(text)
    unmet = [value for value in wanted if not any(map(value.is_given_by, given))]
    sums = [derivation(value, statement, given) for value in unmet]
    for value in reversed(given):
        same = [own for own in wanted if not own.loose and own.is_given_by(value)]
        if same and not value.loose and _may_stand_for(own := same[0], value):
            is_equal = bool(own.dates) or math.isclose(own.number, own.converted(value) or 0)
            hedge = "" if is_equal or value.hedge else own.hedge
            peers = sum(other.unit == value.unit for other in given)
            if own.unit != value.unit and peers > 1:
                # In another unit than its neighbours, it could no longer be compared with them.
                sums.append(f"{value.text} is {hedge}{own.text}.")
            else:
                text = text[: value.start] + hedge + own.text + text[value.end :]
    return " ".join(filter(None, [text, *sums]))


def _may_stand_for(own: Value, given: Value) -> bool:
    """Whether writing one for the other hides no difference that the model should see."""
    if own.dates != given.dates or own.is_version or given.is_version:
        return False
    if own.unit and given.unit and own.unit.is_points != given.unit.is_points:
        return False
    return own.kind == given.kind and own.number * given.number >= 0


def _settles(given: Value, wanted: Value) -> bool:
    """An end of a range, or one of several choices, gives only a bound or another such."""
    is_open = given.is_one_of and not (wanted.is_one_of or wanted.bound)
    return not is_open and (wanted.is_given_by(given) or wanted.is_kept_by(given))


def _values(sentences: Sequence[Sentence]) -> list[Value]:
    headings = dict.fromkeys(heading for sentence in sentences for heading in sentence.headings)
    return [v for text in (*(s.text for s in sentences), *headings) for v in find_values(text)]


def _is_spread(date: Value, given: Sequence[Value], text: str) -> bool:
    """Whether a date is given in two places, as in "2023 highlights: it opened in August"."""
    if not date.dates or not all(date.dates[0][:2]):
        return False
    year, month, day = date.dates[0]
    in_year, on_day = (replace(date, dates=(part,)) for part in ((year, 0, 0), (0, month, day)))
    yearless = [v for v in given if v.dates and not v.dates[0][0]]
    name = _WORD.search(date.text)
    alone = not day and name and re.search(rf"\b{name[0][:3]}[a-z]*\b(?!,? \d)", text)
    return any(map(in_year.is_given_by, given)) and bool(
        alone or any(map(on_day.is_given_by, yearless))
    )


def _miscounts(statement: str, text: str) -> list[Value]:
    """Small numbers in words, such as "eight novels", where the text counts that noun otherwise."""

    def noun(value: Value, source: str) -> str:
        found = _WORD.match(source, value.end + 1)
        return found[0] if found and found[0].endswith("s") and not value.unit else ""

    found = []
    for value in find_values(statement):
        if value.loose and value.text.isalpha() and (counted := noun(value, statement)):
            counts = [other for other in find_values(text) if noun(other, text) == counted]
            if len(counts) == 1 and not value.is_given_by(counts[0]):
                found.append(value)
    return found
