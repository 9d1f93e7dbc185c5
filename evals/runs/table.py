"""Score tables as CSV files."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from evals.runs.columns import NUMBER_COLUMNS, TEXT_COLUMNS
from research_system.errors import InputError
from research_system.files import read_text, write_text

_LEADING = ("question_id", "repeat")
# A spreadsheet runs a cell that starts with one of these. An apostrophe before it makes it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_DECIMAL_COMMA = re.compile(r"-?(?:0,\d+|[\d.]+,(?:\d\d?|\d{4,}))")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")


def as_text(cell: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """The reverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def column_name(header: str) -> str:
    return "_".join(header.lower().split())


def write_scores(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    text = io.StringIO()
    columns = list(dict.fromkeys([*_LEADING, *TEXT_COLUMNS, *NUMBER_COLUMNS]))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({k: as_text(v) if isinstance(v, str) else v for k, v in row.items()})
    write_text(path, text.getvalue())


def read_scores(path: Path) -> pd.DataFrame:
    """A score table, ours or a user's. Ids stay text: 007 is not 7, and NA is not missing."""
    text = read_text(path)
    header = text.lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=header.count))
    try:
        rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row))]
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}.") from error
    if len(rows) < 2:
        raise InputError(f"{path}: the table has no rows.")
    columns = [column_name(name) for name in rows[0][1]]
    if "question_id" not in columns:
        raise InputError(f"{path}, row {rows[0][0]}: the header has no question_id column.")
    for number, row in rows[1:]:
        if len(row) < len(columns) or any(map(str.strip, row[len(columns) :])):
            raise InputError(
                f"{path}, row {number}: {len(row)} cells, but the header has {len(columns)}."
            )
    named = [at for at, name in enumerate(columns) if name]
    if twice := [columns[at] for at in named if columns.count(columns[at]) > 1]:
        raise InputError(f'{path}, row {rows[0][0]}: two columns are named "{twice[0]}".')
    cells = {columns[at]: [from_text(row[at].strip()) for _, row in rows[1:]] for at in named}
    numeric = [name for name in cells if name not in TEXT_COLUMNS]
    if any(_DECIMAL_COMMA.fullmatch(cell) for name in numeric for cell in cells[name]):
        # Where a comma marks decimals, 119.765 is a whole number.
        for name in numeric:
            cells[name] = [c.replace(".", "") if _GROUPED.fullmatch(c) else c for c in cells[name]]
    table = pd.DataFrame({name: _column(name, column) for name, column in cells.items()})
    table.attrs["name"] = str(path)
    return table.set_axis(pd.Index([number for number, _ in rows[1:]], name="row"))


def _column(name: str, cells: list[str]) -> "pd.Series[float] | pd.Series[str]":
    """Numbers where every cell is one. Text in a metric is refused when the metric is used."""
    column = pd.Series([cell or None for cell in cells], dtype=object)
    if name in TEXT_COLUMNS:
        return column
    try:
        return pd.to_numeric(column)
    except ValueError:
        return column
