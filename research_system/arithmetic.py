"""Checking a calculation: its formula, where its inputs come from, and the result that it gives."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_MAX_FORMULA_CHARS = 2_000
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
}
_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"} | dict.fromkeys("$€£¥"))
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_PERCENT = re.compile(r"([\d.]+) ?%")
_SCALES = {
    1e-2: r"%|¢|percent\b|per cent\b|cents?\b|p\b",
    1e3: r"thousand\b|k\b",
    1e4: "万",
    1e6: r"million\b|mio\b|mn?\b",
    1e8: "亿",
    1e9: r"billion\b|mrd\b|bn?\b",
    1e12: r"trillion\b|tn\b",
}
_SCALED = {scale: re.compile(f" ?(?:{words})", re.I) for scale, words in _SCALES.items()}
_NUMBER = re.compile(r"(?<![\d.])\d+(?:[.,'’\u00a0\u202f]\d+)*")
_WITH_POINT = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d+)?")
_WITH_COMMA = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?")
# Counts of things that a sentence names, and what turns one unit of time or size into another.
_CONSTANTS = {*range(13), 24, 52, 60, 365, 1_024, 3_600, *(10**power for power in range(13))}
_ROUNDED_AT_MOST = 0.05


class _Figure(NamedTuple):
    value: float
    step: float
    """The place of its last digit that is not a trailing zero."""


def evaluate(formula: str) -> float:
    """The value of numbers joined by + - * / and **. Raises `ValueError` for anything else.

    >>> evaluate("10,000 × (50 * 2.9% + 0.30)")
    17500.0
    """
    try:
        result = _value(_parse(formula))
    except (ArithmeticError, RecursionError) as error:
        raise ValueError(f"it cannot be worked out: {error}") from error
    if not math.isfinite(result):
        raise ValueError("its result is too large")
    return result


def calculation_fault(formula: str, text: str, *, quoted: str, given: str) -> str:
    """Why `formula` does not bear out `text`. Empty if it does.

    Each input must be a figure of the cited sources (`quoted`), a figure of the question or of a
    stated assumption (`given`), or a plain constant such as 12 or 100.
    """
    try:
        result, nodes = evaluate(formula), list(ast.walk(_parse(formula)))
    except ValueError as error:
        return f"the formula cannot be used: {error}"
    inputs = [_value(node) for node in nodes if isinstance(node, ast.Constant)]
    if len(inputs) < 2:
        return "the formula works nothing out"
    sourced = [number for number in inputs if _has(quoted, number)]
    for number in inputs:
        if not (number in sourced or number in _CONSTANTS or _has(given, number)):
            return f"{number:,.15g} is in no cited quote, and not in the question or an assumption"
    if not sourced:
        return "no input of the formula is in a cited quote"
    if not any(_rounds_to(abs(result), figure) for figure in _figures(text)):
        return f"the formula gives {result:,.10g}, which the text does not state"
    return ""


def _parse(formula: str) -> ast.expr:
    if len(formula) > _MAX_FORMULA_CHARS:
        raise ValueError(f"it is longer than {_MAX_FORMULA_CHARS:,} characters")
    plain = _PERCENT.sub(r"(\1/100)", _THOUSANDS.sub("", formula.translate(_SIGNS)))
    try:
        return ast.parse(plain.strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("write only numbers, brackets and + - * / **") from None


def _value(node: ast.AST) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand))
    raise ValueError("write only numbers, brackets and + - * / **")


def _figures(text: str) -> Iterator[_Figure]:
    """Each reading of each number, without its sign: "2.9%" is 2.9 and 0.029."""
    for found in _NUMBER.finditer(text):
        scales = [scale for scale, word in _SCALED.items() if word.match(text, found.end())]
        for digits in _readings(re.sub(r"[^\d.,]", "", found[0])):
            whole, _, decimals = digits.partition(".")
            zeros = len(whole) - len(whole.rstrip("0"))
            step = 10.0 ** (-len(decimals) if decimals else min(zeros, 15))
            yield from (_Figure(float(digits) * scale, step * scale) for scale in (1, *scales))


def _readings(number: str) -> list[str]:
    """With a point for the decimals. Digits that are no one number, as in a date, are several."""
    with_point = [number.replace(",", "")] if _WITH_POINT.fullmatch(number) else []
    # "1,200" is far more often English than a number with three decimals.
    if _WITH_COMMA.fullmatch(number) and not (with_point and "," in number):
        return [*with_point, number.replace(".", "").replace(",", ".")]
    return with_point or re.split("[.,]", number)


def _has(text: str, number: float) -> bool:
    return any(math.isclose(number, figure.value) for figure in _figures(text))


def _rounds_to(result: float, figure: _Figure) -> bool:
    gap = abs(result - figure.value)
    return gap <= min(figure.step / 2 * (1 + 1e-9), _ROUNDED_AT_MOST * result)
