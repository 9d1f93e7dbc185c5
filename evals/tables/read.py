"""Choosing the format of a file, and refusing one that is too large."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import chain, islice
from pathlib import Path

from evals.tables.delimited import read_delimited
from evals.tables.header import HEAD_ROWS, Wanted, column_name
from evals.tables.objects import read_json, read_json_lines
from evals.tables.table import Table
from research_system.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_WHOLE_BYTES = 200_000_000
"""For the formats that cannot be read a row at a time."""

_WORKBOOKS = (".xlsx", ".xlsm")
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".gz", ".zip")
_OBJECT = re.compile(r'\s*\{\s*"')


def read_table(
    path: Path,
    needs: Sequence[str],
    *,
    optional: Collection[str] | None = None,
    rename: Callable[[str], str] = column_name,
    short_rows: bool = False,
    lossy: bool = False,
) -> Table:
    """Read a CSV, TSV, Excel, JSON or JSON Lines file. Raises `InputError` with row and cause.

    The header is the row that has all of `needs`, which names at least one column. Of the other
    columns, those in `optional` are kept, or all if it is None. Both hold names as `rename` gives
    them. `short_rows` lets a row end early. With `lossy`, a byte that is not UTF-8 becomes U+FFFD;
    otherwise it is refused, if it is in a column that is kept.
    """
    wanted = Wanted(str(path), needs, optional, rename, short_rows)
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{path}: {suffix} files are not read; save it as .xlsx or as CSV UTF-8.")
    limit = MAX_WHOLE_BYTES if suffix in (".json", *_WORKBOOKS) else MAX_BYTES
    try:
        if (size := path.stat().st_size) > limit:
            fix = "export fewer rows or columns" if limit == MAX_BYTES else "use .csv or .jsonl"
            raise InputError(
                f"{path}: {size / 1e6:,.0f} MB, and the limit is {limit / 1e6:,.0f} MB; {fix}."
            )
        if suffix in _WORKBOOKS:
            from evals.tables.workbook import read_workbook

            return read_workbook(wanted, path.read_bytes())
        with path.open(encoding="utf-8-sig", errors="replace" if lossy else "surrogateescape") as f:
            if suffix == ".json":
                return read_json(wanted, f.read())
            first = list(islice(f, HEAD_ROWS))
            # A pipe has no extension.
            if suffix in (".jsonl", ".ndjson") or _OBJECT.match("".join(first)):
                return read_json_lines(wanted, chain(first, f))
            return read_delimited(wanted, chain(first, f))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except RecursionError:
        raise InputError(f"{path}: its JSON is nested too deeply to be a table.") from None
