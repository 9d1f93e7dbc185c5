"""The cells of a table row, each with its labels and its citations."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evals.reading import cues
from evals.reading.blocks import MarkdownBlock
from evals.reading.markers import FILE, Citation, Line

MAX_CONTEXT_CHARS = 300
MAX_SHARED = 60
"""The most citations that one lead-in, heading, row or credit gives to other claims."""

_VALUE_HEADER = re.compile(r"(?:value|answer|finding|detail|result|figure|amount|claim)s?|", re.I)
_SOURCE_HEADER = re.compile(
    r"(?:data )?(?:source|reference|ref|citation|link|url)(?:s|\(s\))?\.?"
    r"|(?:数据|资料|信息|参考)?来源|出处|引用|参考(?:文献|资料)?|链接",
    re.I,
)
_DATE_HEADER = re.compile(r"(?:source |page )?dated?|as of|published|updated", re.I)
_RANK_HEADER = re.compile(r"#|no\.?|rank|序号|排名", re.I)
_FILE_NAME = re.compile(rf"[^,;]{{1,200}}{FILE}")


class TableCell(NamedTuple):
    text: str
    """Reads "row: column: value"."""
    citations: tuple[Citation, ...] = ()
    under: str = ""
    """The header of the column that names the rows."""
    attributed: bool = False
    is_empty: bool = False
    """It says "n/a" or the like, and `text` has only its labels."""


def read_cells(block: MarkdownBlock, inherited: Sequence[Citation]) -> Iterator[TableCell]:
    """The cells that hold a value. `inherited` are the citations of the table's lead-in."""
    shared, source, date = list(inherited), "", ""
    cells: list[tuple[Line, Line]] = []
    is_sources = [_SOURCE_HEADER.fullmatch(head.plain) for head in block.header]
    has_source = any(is_sources)
    for head, cell, is_source in zip(block.header, block.lines, is_sources, strict=False):
        if is_source and not cell.cited and _FILE_NAME.fullmatch(cell.plain):
            shared.append(Citation(url=cell.plain))
        if is_source or not cell.plain:
            shared += cell.cited
        if is_source:
            source = cell.text
        elif has_source and _DATE_HEADER.fullmatch(head.plain):
            date = cell.plain
        elif cells or not _RANK_HEADER.fullmatch(head.plain):
            cells.append((head, cell))
    attributed = bool(source) and cues.is_attributed(f"according to {source} {date}")
    corner, name = cells[0] if len(cells) > 1 else (Line(""), Line(""))
    shared = [*shared, *name.cited][:MAX_SHARED]
    for index, (head, cell) in list(enumerate(cells))[len(cells) > 1 :]:
        labels = [name.plain, head.plain]
        if _VALUE_HEADER.fullmatch(head.plain):
            labels = [other.plain for _, other in cells[: min(index, 3)]]
        labels = [label[:MAX_CONTEXT_CHARS] for label in labels if label]
        if not cues.EMPTY_CELL.fullmatch(cell.plain):
            # A row's source is for what was found.
            inherited = () if cues.only_gaps(cell.plain) else (*shared, *head.cited[:MAX_SHARED])
            citations = cell.cited or inherited
            under = corner.plain[:MAX_CONTEXT_CHARS]
            yield TableCell(": ".join([*labels, cell.plain]), citations, under, attributed)
        elif cell.plain:
            yield TableCell(": ".join(labels), is_empty=True)
