"""Excel workbooks, with each cell as the text that it stands for."""

import re
import warnings
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from io import BytesIO
from itertools import chain, compress, islice
from math import ceil
from typing import Any
from zipfile import BadZipFile, ZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from evals.tables.grid import from_grid
from evals.tables.header import HEAD_ROWS, WantedColumns
from evals.tables.table import Table
from research_system.errors import InputError

MAX_UNPACKED_BYTES = 200_000_000
_ZERO_PADDED = re.compile("00+")
_DAMAGE = (
    BadZipFile, zlib.error, EOFError, OSError, RuntimeError,
    AttributeError, LookupError, SyntaxError, TypeError, ValueError,
)  # fmt: skip


class _Unsaved(str):
    """The address of a formula that no spreadsheet has worked out."""


def read_workbook(wanted: WantedColumns, content: bytes) -> Table:
    try:
        size = sum(part.file_size for part in ZipFile(BytesIO(content)).infolist())
        if size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{wanted.file}: it unpacks to {ceil(size / 1e6):,} MB, and the limit is"
                f" {MAX_UNPACKED_BYTES / 1e6:,.0f} MB; save it as CSV UTF-8."
            )
        with warnings.catch_warnings():
            # They are about styles and extensions that openpyxl would drop on saving.
            warnings.filterwarnings("ignore", module="openpyxl")
            return _read(wanted, content)
    except InputError:
        raise
    except _DAMAGE as e:
        raise InputError(
            f"{wanted.file}: not an Excel workbook, or damaged or locked ({e!s:.80}); save it"
            " again as .xlsx with no password."
        ) from e


def _read(wanted: WantedColumns, content: bytes) -> Table:
    book = openpyxl.load_workbook(BytesIO(content), read_only=True)
    sheets = {
        sheet.title: _rows(content, sheet)
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    heads = {title: list(islice(rows, HEAD_ROWS)) for title, rows in sheets.items()}
    found = {
        title: at for title, head in heads.items() if (at := wanted.find_header(head)) is not None
    }
    if not found:
        raise wanted.no_header(list(heads.values()))
    if len(found) > 1:
        raise InputError(
            f"{wanted.file}: the sheets {' and '.join(map(repr, found))} each hold such a table;"
            " hide all but one."
        )
    [(title, at)] = found.items()
    head, below = heads[title][: at + 1], chain(heads[title][at + 1 :], sheets[title])
    return from_grid(wanted, head, _body(wanted, head, below), None)


def _body(
    wanted: WantedColumns, head: list[list[str]], rows: Iterable[list[str]]
) -> Iterator[list[str]]:
    kept = [wanted.keeps(wanted.rename(cell)) for cell in head[-1]]
    for number, cells in enumerate(rows, len(head) + 1):
        for cell in compress(cells, kept):
            if isinstance(cell, _Unsaved):
                raise InputError(
                    f"{wanted.file}, row {number}: the formula in {cell} has no saved value; open"
                    " the file in a spreadsheet, recalculate it and save it."
                )
        # A sheet's cells cannot slip into the next column, so notes beside the table do no harm.
        yield (cells + [""] * len(kept))[: len(kept)]


def _rows(content: bytes, sheet: Any) -> Iterator[list[str]]:
    @cache
    def calculated() -> list[Any]:
        book = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True)
        return list(_cells(book[sheet.title]))

    # A program that cannot calculate may save 0 for each formula, and ask for a recalculation.
    archive = ZipFile(BytesIO(content))
    parts = (name for name in archive.namelist() if name.startswith("xl/workbook"))
    stale = any(b'fullCalcOnLoad="1"' in archive.read(name) for name in parts)
    for at, row in enumerate(_cells(sheet)):
        cells = list(map(_text, row))
        for column, cell in enumerate(row):
            if cell.data_type == "f":
                saved = calculated()[at][column]
                unsaved = saved.data_type == "n" and (
                    not saved.value if stale else saved.value is None
                )
                cells[column] = _Unsaved(cell.coordinate) if unsaved else _text(saved)
        yield cells


def _cells(sheet: Any) -> Any:
    # Some programs state too small a size, and openpyxl would stop there.
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        # Excel stores a carriage return as _x000D_, and openpyxl leaves it so.
        return unescape(value).replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and _ZERO_PADDED.fullmatch(cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}}"
    return "" if value is None else str(value)
