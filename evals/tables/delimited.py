"""CSV and its kin. The separator is the one under which the header can be read."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from evals.tables.grid import from_grid
from evals.tables.header import HEAD_ROWS, WantedColumns, filled
from evals.tables.table import Table
from research_system.errors import InputError

MAX_CELL_CHARS = 10_000_000


def read_delimited(wanted: WantedColumns, lines: Iterator[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))
    first = list(islice(lines, HEAD_ROWS))
    heads = {separator: _head(first, separator) for separator in ",;\t|"}
    found = {
        separator: head[: at + 1]
        for separator, (head, _) in heads.items()
        if (at := wanted.find_header(head)) is not None
    }
    if not found:
        raise wanted.no_header([head for head, _ in heads.values()])
    separator = max(found, key=lambda separator: filled(found[separator][-1]))
    head = found[separator]
    below = chain(first[heads[separator][1][len(head) - 1] :], lines)
    return from_grid(wanted, head, _body(wanted, below, separator, head), separator)


def _head(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    with suppress(csv.Error):
        for cells in reader:
            rows.append(cells)
            ends.append(reader.line_num)
    return rows, ends


def _body(
    wanted: WantedColumns, lines: Iterable[str], separator: str, head: list[list[str]]
) -> Iterator[list[str]]:
    number, width, line = len(head), filled(head[-1]), "\n"
    short: list[int] = []

    def watched() -> Iterator[str]:
        nonlocal line
        for line in lines:  # noqa: UP028
            yield line

    # Strict, because an unclosed quote would otherwise swallow the rows below it.
    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            number += 1
            if len(cells) < width and not short and filled(cells):
                short.append(number)
            yield cells
    except csv.Error as error:
        raise InputError(
            f"{wanted.file}, row {number + 1}: not valid CSV ({error}); check the row's quotes."
        ) from error
    if short == [number] and not line.endswith("\n") and not wanted.typed:
        raise InputError(
            f"{wanted.file}, row {number}: the file stops in the middle of this row, so it may be"
            " cut short; export it again, or end the row with a line break."
        )
