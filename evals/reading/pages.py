"""The lines of a page or of evidence, each with what a reader needs to understand it.

Pages are plain text with, at most, Markdown's headings and tables. They are read line by line,
which keeps every line as it was written and is many times faster than a full parse.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEADING = re.compile(r"(#{1,6}) +(.*)")
_RULE = re.compile(r"[-|:+= ]+")
_PLAIN_HEADING_LEVEL = 7


class PageLine(NamedTuple):
    text: str
    headings: tuple[str, ...]
    """Outermost first."""
    header: str = ""
    """The first row of the table in which this is a later row."""
    is_heading: bool = False


def read_lines(text: str) -> Iterator[PageLine]:
    """Every line that is not blank."""
    headings: list[tuple[int, str]] = []
    titles: tuple[str, ...] = ()
    header = ""
    lines = [line.strip() for line in text.split("\n")]
    for index, line in enumerate(lines):
        is_row = "|" in line
        if heading := _heading(line, not index or not lines[index - 1], index == len(lines) - 1):
            headings = [outer for outer in headings if outer[0] < heading[0]]
            yield PageLine(line, tuple(title for _, title in headings), is_heading=True)
            headings.append(heading)
            titles, is_row = tuple(title for _, title in headings), False
        elif line:
            yield PageLine(line, titles, header if is_row else "")
        header = (header or line) if is_row else ""


def cells_as_text(row: str, header: str) -> list[str]:
    """Each cell of a table row as "row: column: value"."""
    if _RULE.fullmatch(row):
        return []
    name, *values = _cells(row)
    columns = _cells(header)[1:]
    columns += [""] * (len(values) - len(columns))
    return [
        ": ".join(filter(None, (name, column, value)))
        for column, value in zip(columns, values, strict=False)
    ] or [name]


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.removeprefix("|").removesuffix("|").split("|")]


def _heading(line: str, after_blank: bool, is_last: bool) -> tuple[int, str] | None:
    if found := _HEADING.match(line):
        return len(found[1]), found[2]
    is_short = 0 < len(line) <= 60 and line.count(" ") < 6 and line[0].isupper()
    if after_blank and not is_last and is_short and not re.search(r"[.!|\d]|: ", line):
        return _PLAIN_HEADING_LEVEL, line
    return None
