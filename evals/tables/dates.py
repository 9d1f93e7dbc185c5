"""Dates as a spreadsheet's locale writes them."""

import re
from collections.abc import Sequence

import pandas as pd

_TIME = re.compile(r",? \d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?$")
_FORMATS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"),
)


def local_days(cells: Sequence[str]) -> pd.DatetimeIndex | None:
    """None unless the cells can all be read in one way only: 01/02/2026 needs a 13th beside it."""
    codes, dates = pd.factorize(pd.Series([_TIME.sub("", cell) for cell in cells], dtype=object))
    tried = (pd.to_datetime(dates, format=form, errors="coerce") for form in _FORMATS)
    readings = [days for days in tried if not days.hasnans]
    if not readings or not all(days.equals(readings[0]) for days in readings):
        return None
    return readings[0][codes]
