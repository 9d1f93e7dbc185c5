"""From numbered rows of text to columns, whatever the format."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from evals.tables.header import NOT_UTF8, UNDECODED, WantedColumns, filled
from evals.tables.table import TEXT, Column, Table
from research_system.errors import InputError

MAX_ROWS = 10_000_000
# Few enough Python strings at a time to stay in the processor's cache.
CHUNK_ROWS = 1_000
_TOTALS = re.compile(r"((?i:(grand )?totals?)|Sum|SUM|Average|AVERAGE|Mean|MEAN):?")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?%?")

Rows = Iterable[tuple[int, list[str]]]


def from_grid(
    wanted: WantedColumns,
    head: Sequence[list[str]],
    body: Iterable[list[str]],
    separator: str | None,
) -> Table:
    """A table from the rows down to its header, and the rows below it."""
    *above, header = head
    place = f"{wanted.file}, row {len(head)}"
    if _holds_data(above, filled(header)):
        raise InputError(f"{place}: rows of data stand above this header; move it to the top.")
    positions = wanted.positions(header, place)
    rows = _data_rows(wanted, header, positions, enumerate(body, len(head) + 1))
    columns, numbers = _collect(wanted.file, positions, rows)
    return Table(wanted.file, columns, numbers, separator=separator)


def _holds_data(above: Sequence[list[str]], width: int) -> bool:
    """Sorting a sheet can move its header down. Titles are narrower, or have no numbers."""
    wide = [cells for cells in above if filled(cells) >= max(min(3, width), width // 2 + 1, 2)]
    if len(wide) == 1 and wide[0] is above[-1]:
        return any(_NUMBER.fullmatch(cell.strip()) for cell in wide[0])
    return len(wide) > 1


def _collect(
    file: str, positions: Mapping[str, int], rows: Rows
) -> tuple[dict[str, Column], Column]:
    """The stripped cells of each column, and their row numbers."""
    parts: dict[str, list[Column]] = {name: [] for name in positions}
    numbers: list[Column] = []
    rows = iter(rows)
    while chunk := list(islice(rows, CHUNK_ROWS)):
        check_length(file, len(numbers) * CHUNK_ROWS + len(chunk))
        numbers.append(np.array([number for number, _ in chunk]))
        cells = list(zip(*(row for _, row in chunk), strict=False))
        for name, at in positions.items():
            parts[name].append(as_column(file, cells[at], numbers[-1]))
    if not numbers:
        raise InputError(f"{file}: the table has no rows.")
    return {name: np.concatenate(parts.pop(name)) for name in positions}, np.concatenate(numbers)


def check_length(file: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{file}: more than {MAX_ROWS:,} rows, which is the limit.")


def as_column(file: str, cells: Sequence[str], numbers: Column) -> Column:
    try:
        return np.array(list(map(str.strip, cells)), dtype=TEXT)
    except UnicodeEncodeError:
        at = next(at for at, cell in enumerate(cells) if UNDECODED.search(cell))
        raise InputError(f"{file}, row {numbers[at]}: {NOT_UTF8}.") from None


def _data_rows(
    wanted: WantedColumns, header: list[str], positions: Mapping[str, int], rows: Rows
) -> Iterator[tuple[int, list[str]]]:
    names = [wanted.rename(cell) for cell in header]
    width = max(at for at, name in enumerate(names) if name) + 1
    key = positions[wanted.needs[0]]
    # One cell alone is more likely a note below the table than a row of it.
    fewest = (
        0 if wanted.short_rows else min(width, max(2, *(positions[n] + 1 for n in wanted.needs)))
    )
    suspect = {"", *names, *map(str.strip, header)}
    last: tuple[int, list[str]] = (0, [])
    before = last
    for number, cells in rows:
        if len(cells) != len(header) or cells[key].strip("\ufeff ") in suspect:
            place = f"{wanted.file}, row {number}"
            if not filled(cells):
                continue
            if wanted.is_header(cells):
                if list(map(wanted.rename, cells[:width])) == names[:width]:
                    continue
                raise InputError(f"{place}: a second header, with other columns; keep one table.")
            count = f"{place}: {len(cells)} cells, but the header has {width}"
            if len(cells) != len(header) and filled(cells[width:]):
                raise InputError(f"{count}; put quotes around a cell that holds the separator.")
            if len(cells) < fewest:
                raise InputError(f"{count}; complete the row, or delete it.")
            cells += [""] * (width - len(cells))
        before, last = last, (number, cells)
        yield last
    if _TOTALS.fullmatch(word := _first(last[1])) and word != _first(before[1]):
        raise InputError(
            f"{wanted.file}, row {last[0]}: this looks like a row of totals; delete it."
        )


def _first(cells: list[str]) -> str:
    return next(filter(None, map(str.strip, cells)), "")
