"""Checking a calculation: its formula, where its inputs come from, and the result that it gives."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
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
    1e3: r"thousand\b|(?<=\d)k\b",
    1e4: "万",
    1e6: r"million\b|mio\b|mn\b|(?<=\d)(?-i:M)\b",
    1e8: "亿",
    1e9: r"billion\b|mrd\b|bn\b|(?<=\d)(?-i:B)\b",
    1e12: r"trillion\b|tn\b",
}
_SCALED = {scale: re.compile(f" ?(?:{words})", re.I) for scale, words in _SCALES.items()}
_ARITHMETIC = re.compile(r"[-+*/().\d\s]+")
_NUMBER = re.compile(r"(?<![\w.])\.\d+|(?<![\d.])\d+(?:[.,'’\u00a0\u202f]\d+)*")
_SPACED_GROUPS = re.compile(r"(?<=\d) (?=\d{3}(?!\d))")
_COUNTING = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty"""
_WORDS = {word: str(number) for number, word in enumerate(_COUNTING.split())}
_WORDS |= {"half": "0.5", "twice": "2", "double": "2", "triple": "3"}
_WORD = re.compile(rf"\b(?:{'|'.join(_WORDS)})\b", re.I)
_WITH_POINT = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d+)?")
_WITH_COMMA = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?")
# Counts of things that a sentence names, and what turns one unit of time or size into another.
_CONSTANTS = {*range(13), 24, 30, 52, 60, 365, 1_024, 3_600, *(10**power for power in range(13))}
_ROUNDED_AT_MOST = 0.1


class _Figure(NamedTuple):
    value: float
    step: float
    """The place of its last digit that is not a trailing zero."""
    scale: float
    """What the word or sign after it multiplies it by. `value` and `step` are without that."""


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
    sources, others = list(_figures(quoted)), list(_figures(given))
    found = {number: _meant(number, sources) or _meant(number, others) for number in inputs}
    if unknown := [number for number in inputs if not (found[number] or number in _CONSTANTS)]:
        return f"{unknown[0]:,.15g} is in no cited quote, and not in the question or an assumption"
    if not any(_meant(number, sources) for number in inputs):
        return "no input of the formula is in a cited quote"
    # "18.2 / 5.4" may be of millions, and the text must then have the size right too.
    in_full = {n: own.value * own.scale for n, own in found.items() if own and own.scale > 1}
    results = [result]
    with suppress(ArithmeticError, ValueError):
        results.append(_value(_parse(formula), in_full))
    is_in_percent = 100 in inputs or any(own and own.scale < 1 for own in found.values())
    for figure in _figures(text):
        scales = (figure.scale, 1) if figure.scale < 1 and is_in_percent else (figure.scale,)
        if any(_rounds_to(abs(own) / scale, figure) for own in results for scale in scales):
            return ""
    return f"the formula gives {result:,.10g}, which the text does not state closely enough"


def count_inputs(formula: str) -> int:
    """How many of a formula's numbers are not plain constants."""
    nodes = ast.walk(_parse(formula))
    return sum(isinstance(node, ast.Constant) and node.value not in _CONSTANTS for node in nodes)


def _parse(formula: str) -> ast.expr:
    if len(formula) > _MAX_FORMULA_CHARS:
        raise ValueError(f"it is longer than {_MAX_FORMULA_CHARS:,} characters")
    plain = _PERCENT.sub(r"(\1/100)", _THOUSANDS.sub("", formula.translate(_SIGNS)))
    with suppress(SyntaxError, RecursionError, MemoryError):
        if _ARITHMETIC.fullmatch(plain):
            return ast.parse(plain.strip(), mode="eval").body
    raise ValueError("write only numbers, brackets and + - * / **")


def _value(node: ast.AST, instead: Mapping[float, float] | None = None) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return (instead or {}).get(number, float(number))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left, instead), _value(right, instead))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand, instead))
    raise ValueError("write only numbers, brackets and + - * / **")


def _figures(text: str) -> Iterator[_Figure]:
    """Each reading of each number, without its sign."""
    text = _WORD.sub(lambda word: _WORDS[word[0].casefold()], text)
    # "12 000" may be one number or two.
    for own in {text, _SPACED_GROUPS.sub("", text)}:
        for found in _NUMBER.finditer(own):
            scale = next((s for s, word in _SCALED.items() if word.match(own, found.end())), 1.0)
            for digits in _readings(re.sub(r"^(?=\.)", "0", re.sub(r"[^\d.,]", "", found[0]))):
                whole, _, decimals = digits.partition(".")
                zeros = len(whole) - len(whole.rstrip("0"))
                step = 10.0 ** (-len(decimals) if decimals else min(zeros, 15))
                yield _Figure(float(digits), step, scale)


def _readings(number: str) -> list[str]:
    """With a point for the decimals. Digits that are no one number, as in a date, are several."""
    with_point = [number.replace(",", "")] if _WITH_POINT.fullmatch(number) else []
    # "1,200" is far more often English than a number with three decimals.
    if _WITH_COMMA.fullmatch(number) and not (with_point and "," in number):
        return [*with_point, number.replace(".", "").replace(",", ".")]
    return with_point or re.split("[.,]", number)


def _meant(number: float, figures: Sequence[_Figure]) -> _Figure | None:
    """The figure that an input stands for. "2 billion" may be 2, 2,000 million or in full."""
    for figure in figures:
        sizes = [figure.scale / unit for unit in (1e3, 1e6) if unit < figure.scale]
        if any(math.isclose(number, figure.value * size) for size in (1, figure.scale, *sizes)):
            return figure
    return None


def _rounds_to(result: float, figure: _Figure) -> bool:
    gap = abs(result - figure.value)
    return gap <= min(figure.step / 2, _ROUNDED_AT_MOST * result) + 1e-9
