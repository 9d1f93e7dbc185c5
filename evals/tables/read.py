"""Choosing the format of a file, and refusing one that is too large."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from io import TextIOWrapper
from itertools import chain, islice
from math import ceil
from pathlib import Path

from evals.tables.delimited import read_delimited
from evals.tables.header import HEAD_ROWS, NOT_UTF8, WantedColumns, column_name
from evals.tables.objects import read_json, read_json_lines
from evals.tables.table import Table
from research_system.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_WHOLE_BYTES = 200_000_000
"""For the formats that cannot be read a row at a time."""

_WORKBOOKS = (".xlsx", ".xlsm")
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".gz", ".zip")
_OBJECT = re.compile(r'\s*\{\s*"')
_LIST = re.compile(r'\s*\[\s*\{\s*"')


def read_table(
    path: Path,
    needs: Sequence[str],
    *,
    optional: Collection[str] | None = None,
    rename: Callable[[str], str] = column_name,
    short_rows: bool = False,
    typed: bool = False,
    lossy: bool = False,
    max_bytes: int = MAX_BYTES,
) -> Table:
    """Read a CSV, TSV, Excel, JSON or JSON Lines file. Raises `InputError` with row and cause.

    The header is the row that has all of `needs`, which names at least one column. Of the other
    columns, those in `optional` are kept, or all if it is None. Both hold names as `rename` gives
    them. A row may end before its optional cells, and with `short_rows` before needed ones too.
    An export that stops in the middle of a row is refused, unless its kind is often `typed` by
    hand. With `lossy`, a byte that cannot be decoded becomes U+FFFD; otherwise it is refused, if
    it is in a column that is kept.
    """
    wanted = WantedColumns(str(path), needs, optional, rename, short_rows, typed or short_rows)
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{path}: {suffix} files are not read; save it as .xlsx or as CSV UTF-8.")
    limit = min(max_bytes, MAX_WHOLE_BYTES if suffix in (".json", *_WORKBOOKS) else MAX_BYTES)
    try:
        if (size := path.stat().st_size) > limit:
            fix = "export fewer rows or columns" if limit == max_bytes else "use .csv or .jsonl"
            raise InputError(
                f"{path}: {ceil(size / 1e6):,} MB, and the limit is {limit / 1e6:,.0f} MB; {fix}."
            )
        if suffix in _WORKBOOKS:
            from evals.tables.workbook import read_workbook

            return read_workbook(wanted, path.read_bytes())
        errors = "replace" if lossy else "surrogateescape"
        with (
            path.open("rb") as raw,
            TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors) as text,
        ):
            if suffix == ".json":
                return read_json(wanted, text.read())
            first = list(islice(text, HEAD_ROWS))
            if _LIST.match(start := "".join(first)) and size <= MAX_WHOLE_BYTES:
                return read_json(wanted, start + text.read())
            # A pipe has no extension.
            if suffix in (".jsonl", ".ndjson") or _OBJECT.match(start):
                return read_json_lines(wanted, chain(first, text))
            return read_delimited(wanted, chain(first, text))
    except UnicodeError as error:
        raise InputError(f"{path}: {NOT_UTF8}.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except RecursionError:
        raise InputError(f"{path}: its JSON is nested too deeply to be a table.") from None
