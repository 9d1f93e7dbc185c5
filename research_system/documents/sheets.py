"""Excel and CSV files as Markdown tables, with each value as its sheet shows it."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from io import StringIO
from itertools import compress, groupby, zip_longest
from typing import Any

from babel.numbers import format_decimal

from research_system.documents import limits
from research_system.documents.extracted import Extracted, Unreadable, parsing
from research_system.documents.office import opened
from research_system.markdown import markdown_table
from research_system.text import one_line

_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|([^#0.,%])')
_DIGITS = re.compile(r"[#0,]*[#0](?:\.[#0]+)?|\.[#0]+")
_CONDITION = re.compile(r"\[[<>=]")
_WORDS = re.compile(r"[^\W\d]+")
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)\W*\d[\d\W]*")
_ROWS_SNIFFED = 50


def read_csv(text: str) -> Extracted:
    def rows(separator: str) -> Iterator[list[str]]:
        return csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True)

    def fit(separator: str) -> tuple[int, int]:
        """How many rows have the commonest width above one, and that width."""
        widths = [len(row) for row, _ in zip(rows(separator), range(_ROWS_SNIFFED), strict=False)]
        return max(((widths.count(width), width) for width in widths if width > 1), default=(0, 0))

    text = re.sub(r"\Asep=.\n", "", text)
    with parsing("CSV file"):
        return Extracted("", _tables(list(rows(max("\t;|,", key=fit)))))


def read_sheets(data: bytes) -> Extracted:
    import openpyxl

    with parsing("Excel file"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        values = openpyxl.load_workbook(opened(data), data_only=True, rich_text=True)
        formulas = openpyxl.load_workbook(opened(data))
        sheets = [sheet for sheet in values.worksheets if sheet.sheet_state == "visible"]
        texts = {sheet.title: _tables(_cells(sheet)) for sheet in sheets}
        unsaved = [
            f"{sheet.title}!{cell.coordinate}"
            for sheet in sheets
            for cell in formulas[sheet.title]._cells.values()
            if cell.data_type == "f"
            and sheet[cell.coordinate].value is None
            and sheet[cell.coordinate].data_type == "n"
        ]
    text = "\n\n".join(f"## {name}\n\n{text}" for name, text in texts.items() if text)
    missing = unsaved and f"formulas such as {unsaved[0]} have no saved value; recalculate and save"
    return Extracted("", text, missing=missing or "")


def as_shown(value: object, number_format: str) -> str:
    """A value with the sign and unit of its Excel format: 0.029 as "0.0%" is 2.9%."""
    if isinstance(value, list):
        return "".join(
            f"~~{run}~~" if getattr(run, "font", None) and run.font.strike else str(run)
            for run in value
        )
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    general = re.sub("General", "0", number_format, flags=re.I)
    parts = _LITERAL.sub(lambda found: f"\0{''.join(found.groups(''))}\1", general)
    positive, *others = parts.split("\0;\1")
    pattern = others[0] if value < 0 and others and others[0] else positive
    masked = re.sub("\0[^\1]*\1", lambda found: " " * len(found[0]), pattern)
    digits = _DIGITS.search(masked)
    if not digits or _CONDITION.search(number_format):
        return f"{value:.15g}"
    before, after = pattern[: digits.start()], pattern[digits.end() :]
    size = f"{abs(value) * (100 if '%' in masked else 1):.15g}"
    # A comma after the digits divides by 1,000; then come fractions and exponents.
    if re.match(",|.*[#0]", masked[digits.end() :]) or "\0/\1" in after:
        after = ""
    else:
        size = format_decimal(size, re.sub(r"^\.", "0.", digits[0]), "en", False)
    shown = re.sub("[\0\1()]", "", f"{before}{size}{after}").strip()
    # A negative number's own section may show its sign by a word, brackets or only a colour.
    is_signed = "-" in pattern or _WORDS.findall(pattern) != _WORDS.findall(positive)
    return "-" * (value < 0 and not is_signed) + shown


def _cells(sheet: Any) -> list[list[str]]:
    """A merged cell is repeated in each place that it covers, unless it is a title of its own."""
    filled = {place: cell for place, cell in sheet._cells.items() if cell.value is not None}
    texts = {place: as_shown(cell.value, cell.number_format) for place, cell in filled.items()}
    texts |= {place: f"~~{texts[place]}~~" for place, cell in filled.items() if cell.font.strike}
    height, width = (max((place[axis] for place in texts), default=0) for axis in (0, 1))
    if height * width > limits.TABLE_CELLS:
        raise Unreadable(f"a sheet has over {limits.TABLE_CELLS:,} cells; split it")
    rows = [[texts.get((r + 1, c + 1), "") for c in range(width)] for r in range(height)]
    for merged in sheet.merged_cells.ranges:
        text = texts.get((merged.min_row, merged.min_col), "")
        for row in rows[merged.min_row - 1 : merged.max_row] if text else ():
            if sum(map(bool, row)) > (row is rows[merged.min_row - 1]):
                covered = slice(merged.min_col - 1, merged.max_col)
                row[covered] = [text] * len(row[covered])
    return rows


def _tables(rows: Iterable[Sequence[str]]) -> str:
    """Tables stand between empty rows. A lone cell above one is its caption."""
    cleaned = ([one_line(cell).replace("|", "¦") for cell in row] for row in rows)
    blocks: list[str] = []
    header: list[str] = []
    above: list[str] = []
    for run in (list(run) for is_filled, run in groupby(cleaned, any) if is_filled):
        while run and _is_caption(*run[:2]):
            blocks.append("".join(run.pop(0)))
        if not run:
            continue
        header = _header(run, header, above)
        body = run[run[0] is header :]
        above = body[-1] if body else []
        columns = list(zip_longest(header, *body, fillvalue=""))
        head, *shown = zip(*compress(columns, map(any, columns)), strict=True)
        blocks.append(markdown_table(head, shown))
    return "\n\n".join(blocks)


def _is_caption(row: list[str], below: Sequence[str] = ()) -> bool:
    """A lone cell to the right of where the next row begins is a header with an empty corner."""
    [first, *others], under = ([at for at, cell in enumerate(own) if cell] for own in (row, below))
    return not others and not (len(under) > 1 and under[0] < first)


def _header(run: list[list[str]], earlier: list[str], above: list[str]) -> list[str]:
    """An empty row may part two tables, or only space one out. In doubt, there is no header."""
    first, last, before = (_figures(row) for row in (run[0], run[-1], above))
    if not (earlier or above):
        return run[0]
    if not above or (first and first == before):
        return earlier
    return run[0] if not first and (last or len(run[0]) != len(earlier) or before) else []


def _figures(row: Sequence[str]) -> list[int]:
    """The columns that hold one. A year may well be a column's name."""
    return [at for at, cell in enumerate(row) if _FIGURE.fullmatch(cell)]
