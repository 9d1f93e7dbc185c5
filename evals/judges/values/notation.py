"""Figures in plain notation, which both the parser and a model can read."""

import re

from evals.judges.values.dates import plain_dates
from evals.judges.values.parse import find_values
from evals.judges.values.units import currency_signs

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_POWER = re.compile(r"(?<![\d.,])(10|2)([⁻⁰¹²³⁴-⁹]+)|(?<=\d)[⁰¹²³⁴-⁹]+")
_FISCAL_YEAR = re.compile(r"\bFY ?['’]?(?:20)?(\d\d)\b")
_MATH = re.compile(r"\$\$?(?=\S)([^$\n]{1,200}?)(?<=\S)\$\$?(?!\d)|\\\((.{1,200}?)\\\)")
_LABEL_UNIT = re.compile(r" ?[(\[](?:in )?([^()\[\]]{1,24})[)\]](.{0,200}: )([-−+~]?\d[\d,.–-]*)$")


def plain_figures(text: str) -> str:
    """A text without LaTeX and footnote digits, and with a label's unit beside its number.

    >>> plain_figures("Revenue ($M): 5")
    'Revenue: $5M'
    """
    if "$" in text or "\\(" in text:
        text = _MATH.sub(_without_latex, text)
    if "FY" in text:
        text = _FISCAL_YEAR.sub(r"fiscal year 20\1", text)
    if not text.isascii():
        text = _POWER.sub(lambda m: f"{m[1]}^{m[2].translate(_RAISED)}" if m[1] else "", text)
    text = plain_dates(text)
    return _LABEL_UNIT.sub(_with_unit, text) if ": " in text else text


def _without_latex(found: re.Match[str]) -> str:
    math = found[1] or found[2]
    if found[1] and " " in math and "\\" not in math:
        return found[0]
    from pylatexenc.latex2text import LatexNodes2Text

    try:
        return str(LatexNodes2Text().latex_to_text(re.sub(r"\\?%", r"\\%", math)))
    except Exception:  # A command that lacks its arguments fails in many ways.
        return found[0]


def _with_unit(found: re.Match[str]) -> str:
    unit, between, number = found.groups()
    sign = re.match(rf"(?:{currency_signs()}) ?", unit)
    rest = unit[sign.end() :] if sign else unit
    gap = "" if rest in ("", "%", "M", "B", "b", "T", "k", "K") else " "
    spelt = f"{sign[0] if sign else ''}{number}{gap}{rest}"
    is_unit = any(value.unit or value.text[-1].isalpha() for value in find_values(spelt))
    return f"{between}{spelt}" if is_unit else found[0]
