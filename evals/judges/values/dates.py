"""Dates and times of day, by dateutil."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from dateutil import parser as dateutil

from evals.judges.values.units import TIME_OF_DAY, Unit
from evals.judges.values.value import Date, Value

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t(?:ember)?)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_DAY, YEAR = r"[0-3]?\d(?:st|nd|rd|th)?\b", r"(?:1\d{3}|2[01]\d\d)(?!\d)"
_DATE = re.compile(
    rf"(?<![\w.,])(?:{_DAY} (?:of )?{_MONTH}(?:,? {YEAR})?|{_MONTH} {_DAY}(?![,.]\d)"
    rf"(?:,? {YEAR})?|{_MONTH},? (?:of )?{YEAR}"
    rf"|{YEAR}[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.]{YEAR}|20[1-9]\d-0[1-9](?![\d-]))"
)
_OTHER_DATES = re.compile(r"\d ?[-–]|\d [A-Z]{3}")
_DASHED_DATE = re.compile(rf"\b(\d\d?)[ -]((?i:{_MONTH}))(?<=[A-Z.]|.(?=-))[ -]({YEAR})")
_DAYS_FIRST = re.compile(rf"\b({_DAY}) ?[-–] ?({_DAY}) ({_MONTH}(?: {YEAR})?)")
_DAYS_LAST = re.compile(rf"\b({_MONTH}) ({_DAY}) ?[-–] ?({_DAY})((?:, {YEAR})?)")
_TIME = re.compile(r"(?<![\w.:])(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b\.?|\d\d?:\d\d(?![:\d]))", re.I)


def plain_dates(text: str) -> str:
    """With "05-Mar-2024" and "3-5 May" written out."""
    if not _OTHER_DATES.search(text):
        return text
    text = _DASHED_DATE.sub(lambda m: f"{m[1]} {m[2].title()} {m[3]}", text)
    return _DAYS_FIRST.sub(r"\1 \3 to \2 \3", _DAYS_LAST.sub(r"\1 \2\4 to \1 \3\4", text))


def find_dates(text: str) -> Iterator[Value]:
    for found in _DATE.finditer(text):
        spelt = found[0].rstrip(".")
        orders = [True] if "." in spelt else [False, True] if "/" in spelt[:3] else [False]
        if dates := tuple(filter(None, (_date(spelt, order) for order in orders))):
            year, month, _ = dates[0]
            span = found.start(), found.start() + len(spelt)
            yield Value(spelt, *span, number=year and year + (month - 1) / 12, dates=dates)


def _date(text: str, day_first: bool) -> Date | None:
    """The parts that a date gives are those that do not follow the parser's default."""
    try:
        one, other = (
            dateutil.parse(text, dayfirst=day_first, default=default)
            for default in (datetime(4, 1, 1), datetime(8, 3, 3))
        )
    except (ValueError, OverflowError):
        return None
    year, month, day = (
        a * (a == b) for a, b in zip(one.timetuple()[:3], other.timetuple()[:3], strict=True)
    )
    return year, month, day


def find_times(text: str) -> Iterator[Value]:
    for found in _TIME.finditer(text):
        with suppress(ValueError, OverflowError):
            time = dateutil.parse(re.sub(r"(?<=\d)\.(?=\d)", ":", found[0]).replace(".", ""))
            hours = time.hour + time.minute / 60
            yield Value(found[0], *found.span(), hours, Unit(TIME_OF_DAY), step=1e-3)
