"""Superscripts and LaTeX, as the text or the citation that a reader sees in them."""

import re
from functools import cache
from typing import Any

from evals.reading.wrappers import CODE

_FLAT, _HIGH = "0123456789-−–+n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁻⁺ⁿ"
_RAISE = str.maketrans(_FLAT, _HIGH)
_LOWER = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹˒⁻", "0123456789,-")
_UNITS = ("metre", "meter", "inch", "inche", "mile", "foot", "feet", "yard", "sec", "second")
_NOT_A_UNIT = "".join(f"(?<!{unit})(?<!{unit}s)" for unit in _UNITS)
# After a number that is no year, a bracket, a symbol or a unit, it is a power.
_NO_POWER = (
    r"(?:^|(?<=[.,;:!?。，；”\"%])|(?<=\b(?:19|20)\d\d)"
    rf"|(?<=[^\W\d⁰¹²³⁴-⁹]{{3}}){_NOT_A_UNIT})"
)
_CITING_TAG = re.compile(
    rf"(?= ?<sup>)(?:{_NO_POWER}|(?= ?<sup>\d+, ?\d)) ?<sup>(\d[\d,–\- ]{{0,40}})</sup>(?![A-Z]\b)",
    re.I | re.M,
)
_TAG = re.compile(r"(?<=[\w)])<(su[pb])>([-−–+]?[\w.]{1,12})</\1>", re.I)
_RAISED_NUMBER = re.compile(rf"(?=[¹²³⁴-⁹]){_NO_POWER}([¹²³⁴-⁹](?:[,˒⁻]?[⁰¹²³⁴-⁹]){{0,20}})", re.M)
_MATH = re.compile(
    rf"{CODE}|(?<!\\)(?:\\\((?P<round>[^\n]{{1,300}}?)\\\)|\$\$(?P<display>[^$]{{1,300}})\$\$"
    r"|\\\[(?P<square>(?=[^\]]{0,300}\\[a-zA-Z%])[^\[\]]{1,300})\\\]"
    r"|(?<![\w$])\$(?![\s$])(?P<inline>(?:\\\$|[^$\n]){1,300}?)(?<![\s\\(])\$(?![\w$]))",
    re.M,
)
_IS_MATH = re.compile(r"\\[a-zA-Z%,$]|[\^{=]|\w_\w|^ ?(?:[-+]?[\d.,]+%?|[a-zA-Z]) ?$")
# Text in which Markdown's own signs are escaped was meant to be shown as it is.
_IS_TEXT = re.compile(r"\\[\\_*]|://|\[\d{1,3}\]")
_POWER = re.compile(r"\^(?:\{([-+]?\d+|n)\}|(\d))")
_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<|~]")


def without_raised_tags(text: str) -> str:
    """Turn each `<sup>` into a marker or a superscript, and join each `<sub>` to its word."""
    return _TAG.sub(_raised, _CITING_TAG.sub(r"[\1]", text))


def raised_as_markers(text: str) -> str:
    """Turn the superscripts that are no powers into markers."""
    return _RAISED_NUMBER.sub(lambda found: f"[{found[1].translate(_LOWER)}]", text)


def without_latex(text: str) -> str:
    r"""Write each formula as plain text. Two prices are no formula.

    >>> without_latex(r"$20\%$ of \(10^{6}\) cost $5 to $7")
    '20% of 10⁶ cost $5 to $7'
    """
    return _MATH.sub(_plain, text) if "$" in text or "\\(" in text or "\\[" in text else text


def _raised(tag: re.Match[str]) -> str:
    if tag[1].lower() == "sub" or tag[2] in ("st", "nd", "rd", "th", "e", "er"):
        return tag[2]
    return tag[2].translate(_RAISE) if set(tag[2]) <= set(_FLAT) else f"^{tag[2]}"


def _plain(found: re.Match[str]) -> str:
    formula = found["round"] or found["display"] or found["square"] or found["inline"]
    if not formula or not _IS_MATH.search(formula) or _IS_TEXT.search(formula):
        return found[0]
    formula = _POWER.sub(lambda power: (power[1] or power[2]).translate(_RAISE), formula)
    formula = re.sub(r"(?<!\\)%", r"\\%", formula.replace(r"^\circ", "°").replace(r"^{\circ}", "°"))
    try:
        text = _converter().latex_to_text(formula)
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return found[0]  # A command that lacks its arguments.
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", " ".join(text.split())) or found[0]


@cache
def _converter() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text(strict_latex_spaces="based-on-source")
