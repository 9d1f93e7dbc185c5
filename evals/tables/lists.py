"""A list in one cell, as people type it and as programs export it."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

# \uf0b7 and \uf0a7 are what Word's bullets become when they are pasted.
_DOTS = "•◦▪▫‣⁃●○■□·・\uf0b7\uf0a7"
# A spreadsheet takes a leading dash for a formula, unless an apostrophe stands before it.
_BULLET = re.compile(rf"'?([{_DOTS}]|[-–—*+](?=\s|$))\s*")
_TIGHT_BULLET = re.compile(r"'?[-–—*](?=[^\W\d])")
_NUMBERED = re.compile(r"\(?(\d+)(?:\.\s|[)）、])\s*|\(?([a-z])\)\s*")
_EXPORTED = re.compile(r"""\[\s*(["'{].*)?\]""", re.DOTALL)


def split_cell(cell: str) -> list[Any]:
    """The items of a cell: one a line or with | between them, or a list in JSON or Python.

    Raises `ValueError` with the cause.
    """
    if _EXPORTED.fullmatch(cell):
        return _exported(cell)
    items = [item for line in cell.splitlines() for item in _items(line.strip())]
    if len(items) > 1 and all(map(_TIGHT_BULLET.match, items)):
        return [_TIGHT_BULLET.sub("", item, count=1) for item in items]
    return _unnumbered(items)


def _items(line: str) -> list[str]:
    parts = re.split("[|｜•]" if line.startswith("•") else "[|｜]", line)
    bare = (
        part[m.end() :] if (m := _BULLET.match(part)) else part for part in map(str.strip, parts)
    )
    return list(filter(None, bare))


def _unnumbered(items: list[str]) -> list[str]:
    """Only a count from 1 or from a is numbering, since an item may start with a number."""
    marks = [_NUMBERED.match(item) for item in items]
    for at, mark in enumerate(marks):
        if not mark or (mark[1] != str(at + 1) and mark[2] != chr(ord("a") + at)):
            return items
    return [rest for item in items if (rest := _NUMBERED.sub("", item, count=1))]


def _exported(cell: str) -> list[Any]:
    with suppress(ValueError, RecursionError):
        return list(json.loads(cell, parse_float=str))
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        items = ast.literal_eval(cell)
        # NumPy prints ['a' 'b'], which Python would read as the one item "ab".
        if repr(items).replace(" ", "") == cell.replace(" ", ""):
            return list(items)
    raise ValueError("it looks like a list, but is not valid JSON; write one item a line")
