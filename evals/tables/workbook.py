"""Excel workbooks, with each cell as the text that it stands for."""

import re
import warnings
import zlib
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from itertools import chain, islice
from typing import Any
from zipfile import BadZipFile, ZipFile

import openpyxl

from evals.tables.grid import from_grid
from evals.tables.header import HEAD_ROWS, Wanted
from evals.tables.table import Table
from research_system.errors import InputError

MAX_UNPACKED_BYTES = 200_000_000
_ZERO_PADDED = re.compile("00+")


def read_workbook(wanted: Wanted, content: bytes) -> Table:
    try:
        size = sum(part.file_size for part in ZipFile(BytesIO(content)).infolist())
        if size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{wanted.file}: it unpacks to {size / 1e6:,.0f} MB, and the limit is"
                f" {MAX_UNPACKED_BYTES / 1e6:,.0f} MB; save it as CSV UTF-8."
            )
        with warnings.catch_warnings():
            # They are about styles and extensions that openpyxl would drop on saving.
            warnings.filterwarnings("ignore", module="openpyxl")
            return _read(wanted, content)
    except InputError:
        raise
    except (BadZipFile, zlib.error, OSError, LookupError, SyntaxError, TypeError, ValueError) as e:
        raise InputError(
            f"{wanted.file}: not an Excel workbook, or damaged or locked ({e!s:.80}); save it"
            " again as .xlsx with no password."
        ) from e


def _read(wanted: Wanted, content: bytes) -> Table:
    book = openpyxl.load_workbook(BytesIO(content), read_only=True)
    sheets = {
        sheet.title: _rows(wanted.file, content, sheet)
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
    head, width = heads[title], len(heads[title][at])
    # A sheet's cells cannot slip into the next column, so notes beside the table do no harm.
    body = ((cells + [""] * width)[:width] for cells in chain(head[at + 1 :], sheets[title]))
    return from_grid(wanted, head[: at + 1], body, None)


def _rows(file: str, content: bytes, sheet: Any) -> Iterator[list[str]]:
    @cache
    def calculated() -> list[Any]:
        book = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True)
        return list(_cells(book[sheet.title]))

    for at, row in enumerate(_cells(sheet)):
        cells = list(row)
        for column, cell in enumerate(row):
            if cell.data_type == "f":
                cells[column] = saved = calculated()[at][column]
                if saved.value is None and saved.data_type == "n":
                    raise InputError(
                        f"{file}, row {at + 1}: the formula in {cell.coordinate} has no saved"
                        " value; open the file in a spreadsheet and save it."
                    )
        yield list(map(_text, cells))


def _cells(sheet: Any) -> Any:
    # Some programs state too small a size, and openpyxl would stop there.
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and _ZERO_PADDED.fullmatch(cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}}"
    return "" if value is None else str(value)
