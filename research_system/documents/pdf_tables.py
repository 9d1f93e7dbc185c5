"""The tables of a PDF's pages, with their columns: ruled ones, and those that only line up."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import groupby, pairwise
from typing import Any

from research_system.markdown import markdown_table
from research_system.text import one_line

logging.getLogger("pdfminer").addHandler(logging.NullHandler())

_GAP = 0.9
"""Between two cells, in heights of the type. A space is about a quarter."""
_SPACE = 0.15
_LINE_GAP = 2.5
_WIDER = 1.45
"""A row that is so much further down than the others begins another table."""
_MARGIN_LINES = 3
"""A table within so many lines of a page's edge may go on beyond it."""
_FIGURE = re.compile(r"\| (?!(?:19|20)\d\d )\W?\d[\d.,%]* (?=\|)")
_PROSE_WORDS = 7


@dataclass
class _Cell:
    text: str
    left: float
    right: float


@dataclass
class _Line:
    cells: list[_Cell]
    top: float
    height: float

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


def pages_with_tables(data: bytes, numbers: Sequence[int]) -> dict[int, str]:
    """The whole text of each of these pages that has a table."""
    texts: dict[int, str] = {}
    open_table = ""
    if not numbers:
        return texts
    import pdfplumber

    # It is stricter than the parser that has read the text, which then stands as it is.
    with suppress(Exception), pdfplumber.open(BytesIO(data), pages=list(numbers)) as pdf:
        for page in pdf.pages:
            blocks = list(_blocks(page))
            if tables := [at for at, block in enumerate(blocks) if block.startswith("\n|")]:
                if tables[0] < _MARGIN_LINES and page.page_number - 1 in texts:
                    blocks[tables[0]] = _continued(blocks[tables[0]], open_table)
                is_open = len(blocks) - tables[-1] <= _MARGIN_LINES
                open_table = blocks[tables[-1]] if is_open else ""
                texts[page.page_number] = "\n".join(blocks)
            page.close()
    return texts


def _continued(table: str, earlier: str) -> str:
    """Under the header of the last page's table, if its own first row holds figures."""
    first, rule, *rows = table.strip().split("\n")
    head = earlier.strip().split("\n")[:2]
    if head[1:] != [rule] or head[0] == first or not _FIGURE.search(first):
        return table
    return "\n".join(["", *head, first, *rows, ""])


def _blocks(page: Any) -> Iterator[str]:
    """In the order of drawing, which keeps the columns of a page's prose apart."""
    ruled = {table.bbox: rows for table in page.find_tables() if (rows := _ruled(table))}
    boxes = list(ruled)

    def box_of(word: dict[str, Any]) -> Any:
        x, y = (word["x0"] + word["x1"]) / 2, (word["top"] + word["bottom"]) / 2
        return next((b for b in boxes if b[0] <= x <= b[2] and b[1] <= y <= b[3]), None)

    words = page.extract_words(use_text_flow=True, x_tolerance_ratio=_SPACE)
    for box, run in groupby(words, box_of):
        if box is None:
            yield from _aligned(_lines(list(run)))
        elif box in ruled:
            yield _table(ruled.pop(box))


def _ruled(table: Any) -> list[list[str]]:
    """Its rows, with a merged cell in each place that it covers; none for a mere frame."""
    texts = {
        box: one_line(text or "")
        for row, cells in zip(table.rows, table.extract(x_tolerance_ratio=_SPACE), strict=True)
        for box, text in zip(row.cells, cells, strict=True)
        if box
    }
    lefts, tops = (sorted({box[axis] for box in texts if texts[box]}) for axis in (0, 1))
    rows = [
        [
            next((t for b, t in texts.items() if b[0] <= x < b[2] and b[1] <= y < b[3]), "")
            for x in lefts
        ]
        for y in tops
    ]
    return rows if len(tops) > 1 and len(lefts) > 1 else []


def _lines(words: list[dict[str, Any]]) -> list[_Line]:
    lines: list[_Line] = []
    for word in words:
        cell, height = _Cell(word["text"], word["x0"], word["x1"]), word["bottom"] - word["top"]
        if not lines or abs(word["top"] - lines[-1].top) > max(height, lines[-1].height) / 2:
            lines.append(_Line([cell], word["top"], height))
        elif abs(cell.left - (last := lines[-1].cells[-1]).right) > _GAP * height:
            lines[-1].cells.append(cell)
        else:
            last.text, last.right = f"{last.text} {cell.text}", cell.right
    return lines


def _aligned(lines: list[_Line]) -> Iterator[str]:
    start = 0
    while start < len(lines):
        end = start + 1
        while (
            len(lines[start].cells) > 1
            and end < len(lines)
            and _goes_on(lines[start:end], lines[end])
        ):
            end += 1
        while end > start + 1 and len(lines[end - 1].cells) < 2:
            end -= 1
        rows = _in_columns(lines[start:end])
        if _is_table(rows):
            yield _table(rows)
        else:
            yield from (line.text for line in lines[start:end])
        start = end


def _goes_on(rows: list[_Line], line: _Line) -> bool:
    """Whether a line stands close below the rows, and closes none of the gaps between columns."""
    pitches = [below.top - above.top for above, below in pairwise(rows)]
    most = _WIDER * max(pitches) if pitches else (1 + _LINE_GAP) * line.height
    is_close = 0 < line.top - rows[-1].top < most
    columns = max(len(row.cells) for row in (*rows, line))
    return is_close and len(_columns([*rows, line])) >= max(columns, len(_columns(rows)))


def _columns(lines: list[_Line]) -> list[float]:
    """Where each column ends."""
    ends: list[float] = []
    for cell in sorted((c for line in lines for c in line.cells), key=lambda cell: cell.left):
        if ends and cell.left < ends[-1]:
            ends[-1] = max(ends[-1], cell.right)
        else:
            ends.append(cell.right)
    return ends


def _in_columns(lines: list[_Line]) -> list[list[str]]:
    ends, rows = _columns(lines), list[list[str]]()
    for line in lines:
        row = [""] * len(ends)
        for cell in line.cells:
            at = next(at for at, end in enumerate(ends) if cell.left <= end)
            row[at] = f"{row[at]} {cell.text}".strip()
        # A cell that is wrapped goes on in a line with no first cell, and starts in lower case.
        if rows and not row[0] and "".join(row)[:1].islower():
            rows[-1] = [f"{a} {b}".strip() for a, b in zip(rows[-1], row, strict=True)]
        else:
            rows.append(row)
    return rows


def _is_table(rows: list[list[str]]) -> bool:
    """Not a list with its bullets or numbers set apart, nor prose in columns."""
    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    is_list = len(rows[0]) == 2 and not any(sum(map(str.isalpha, row[0])) > 1 for row in rows)
    lengths = (sum(len(cell.split()) for cell in column) for column in zip(*rows, strict=True))
    return not is_list and min(lengths) < _PROSE_WORDS * len(rows)


def _table(rows: list[list[str]]) -> str:
    head, *body = ([cell.replace("|", "¦") for cell in row] for row in rows)
    return f"\n{markdown_table(head, body)}\n"
