"""Dates as a spreadsheet's locale writes them."""

import re
from collections.abc import Sequence

import pandas as pd

_TIME = re.compile(r",? \d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?$")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_FORMATS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%d %B %Y", "%B %d, %Y"),
)


def counted_days(cells: Sequence[str]) -> pd.DatetimeIndex | None:
    """Dates that are saved as numbers: Excel's serials, Unix times, or 20260131.

    Between 2000 and 2100 each kind has a range of its own. None unless all are in one.
    """
    if not all(map(_NUMBER.fullmatch, cells)):
        return None
    counts = pd.Index([float(cell.replace(",", ".")) for cell in cells])
    if counts.min() >= 36_526 and counts.max() < 73_051:
        return pd.to_datetime(counts, unit="D", origin="1899-12-30")
    for scale in (1, 1_000):
        if counts.min() >= 946_684_800 * scale and counts.max() < 4_102_444_800 * scale:
            return pd.to_datetime(counts / scale, unit="s")
    days = pd.to_datetime(list(cells), format="%Y%m%d", errors="coerce")
    return None if days.hasnans or min(map(len, cells)) < 8 else days


def local_days(cells: Sequence[str]) -> pd.DatetimeIndex | None:
    """None unless the cells can all be read in one way only: 01/02/2026 needs a 13th beside it."""
    codes, dates = pd.factorize(pd.Series([_TIME.sub("", cell) for cell in cells], dtype=object))
    tried = (pd.to_datetime(dates, format=form, errors="coerce") for form in _FORMATS)
    readings = [days for days in tried if not days.hasnans]
    if not readings or not all(days.equals(readings[0]) for days in readings):
        return None
    return readings[0][codes]
