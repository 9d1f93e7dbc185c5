"""Whether a point or a comma marks decimals. 1.200 alone can be read either way."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3} ?%?")
_SPACES = " \u00a0\u202f"
_END = rf"([eE][+-]?\d+)?[{_SPACES}]?%?"
_WITH_COMMA = re.compile(rf"[+-]?([1-9]\d{{0,2}}([.{_SPACES}]\d{{3}})+|\d*)(,\d+)?{_END}")
_WITH_POINT = re.compile(rf"[+-]?([1-9]\d{{0,2}}(,\d{{3}})+|\d*)(\.\d+)?{_END}")
_SPACED = re.compile(rf"[+-]?[1-9]\d{{0,2}}([{_SPACES}]\d{{3}})+([.,]\d+)?")
_SIGN = r"(?:US\$|USD|EUR|GBP|JPY|CHF|[$€£¥₹])"
_AMOUNT = re.compile(
    rf"(?P<bracket>\()?(?P<minus>[-−])?\s*(?P<before>{_SIGN})?\s*(?P<inner>[-−(])?"
    rf"(?P<number>[.,]?\d[\d.,{_SPACES}]*?)\s*(?P<after>{_SIGN})?(?P<closed>\))?"
)
_SAME_CURRENCY = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥"}
_TO_POINT = str.maketrans(",", ".", "." + _SPACES)


def marked(cells: NDArray[Any]) -> NDArray[np.intp]:
    return np.flatnonzero((np.strings.find(cells, ",") >= 0) | (np.strings.find(cells, ".") >= 0))


def decimal_mark(cells: NDArray[Any]) -> str | None:
    """By the first cell that shows it. None for a column of text, or where no cell does."""
    for cell in (without_currency(cell)[0] for cell in _each_marked(cells)):
        if not EITHER.fullmatch(cell):
            return (
                "," if _WITH_COMMA.fullmatch(cell) else "." if _WITH_POINT.fullmatch(cell) else None
            )
    return None


def may_be_thousands(cells: NDArray[Any], separator: str | None, others_use_points: bool) -> bool:
    """For a column in which every point has three digits after it, as in 950, 1.200, 2.400."""
    pointed = [cell for cell in cells[marked(cells)].tolist() if "." in cell]
    bare = np.strings.lstrip(cells, "+-")
    whole = np.strings.lstrip(bare[np.strings.isdecimal(bare)], "0")
    digits = int(np.strings.str_len(whole).max(initial=0))
    if not pointed or digits > 3:
        return False
    if separator is None:
        # Excel and JSON have true numbers too, and those never end in a needless zero.
        return bool(digits) and any(cell.endswith("0") for cell in pointed)
    return bool(digits) or not (others_use_points or separator == ",")


def without_currency(cell: str) -> tuple[str, str]:
    """An amount and its currency: "($1.20)" is -1.20 and $. Any other cell stays as it is."""
    if not (found := _AMOUNT.fullmatch(cell)):
        return cell, ""
    sign = found["before"] or found["after"] or ""
    opened = (found["bracket"] or found["inner"]) == "("
    if opened != bool(found["closed"]) or (opened and not sign):
        return cell, ""
    is_negative = opened or found["minus"] or found["inner"]
    return "-" * bool(is_negative) + found["number"], _SAME_CURRENCY.get(sign, sign)


def with_points(cells: NDArray[Any]) -> NDArray[Any]:
    """A column that has decimal commas, rewritten. One that mixes the marks is left as it is."""
    rewritten = []
    for cell in cells.tolist():
        if _WITH_COMMA.fullmatch(cell):
            cell = cell.translate(_TO_POINT)
        elif _WITH_POINT.fullmatch(cell):
            return cells
        rewritten.append(cell)
    return np.array(rewritten, dtype=cells.dtype)


def without_commas(cells: NDArray[Any]) -> NDArray[Any]:
    """A column whose commas mark thousands. One that also has a 1.200 is left as it is."""
    return cells if (np.strings.find(cells, ".") >= 0).any() else np.strings.replace(cells, ",", "")


def without_spaces(cells: NDArray[Any]) -> NDArray[Any]:
    """1 200 can only be read one way."""
    spaced = np.flatnonzero(np.any([np.strings.find(cells, gap) >= 0 for gap in _SPACES], axis=0))
    if not len(spaced) or not all(_SPACED.fullmatch(cell) for cell in cells[spaced]):
        return cells
    cells = cells.copy()
    cells[spaced] = ["".join(cell.split()) for cell in cells[spaced].tolist()]
    return cells


def _each_marked(cells: NDArray[Any]) -> Iterator[str]:
    # In blocks, because the first one nearly always settles it.
    for start in range(0, len(cells), 10_000):
        block = cells[start : start + 10_000]
        yield from block[marked(block)].tolist()
