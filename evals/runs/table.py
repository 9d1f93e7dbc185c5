"""Score tables as CSV files."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from evals.runs.columns import NUMBER_COLUMNS, TEXT_COLUMNS
from evals.stats.cells import NO_VALUE
from evals.tables import Table, read_table
from research_system.files import write_text

_LEADING = ("question_id", "repeat")
# A spreadsheet runs a cell that starts with one of these. An apostrophe before it makes it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def as_text(cell: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """The reverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_scores(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    text = io.StringIO()
    own = (name for row in rows for name in row)
    columns = list(dict.fromkeys([*_LEADING, *TEXT_COLUMNS, *NUMBER_COLUMNS, *own]))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({k: as_text(v) if isinstance(v, str) else v for k, v in row.items()})
    write_text(path, text.getvalue())


def read_scores(path: Path) -> pd.DataFrame:
    """A score table, ours or a user's. Ids stay text: 007 is not 7, and NA is not missing."""
    given = read_table(path, ["question_id"])
    is_ours = given.separator == "," and path.with_name("manifest.json").is_file()
    numbers = partial(given.number_text, points_are_decimal=is_ours)
    cells = {
        name: (given.text(name) if name in TEXT_COLUMNS else numbers(name)).tolist()
        for name in given.columns
    }
    if "kind" in given:
        cells["kind"] = _kinds(given)
    table = pd.DataFrame({name: _column(name, column) for name, column in cells.items()})
    table.attrs["name"] = str(path)
    return table.set_axis(pd.Index(given.rows, name="row"))


def _kinds(given: Table) -> list[str]:
    """One for each question, or its repeats would fall into different slices."""
    codes, names = given.labels("kind", any_case=True)
    kinds = pd.Series([names[code] or None for code in codes], dtype="string")
    first = kinds.groupby(given.text("question_id").astype(object)).transform("first")
    other = (kinds != first).to_numpy(bool, na_value=False)
    given.refuse(other, "kind", "an earlier row of this question has another, so write all alike")
    return first.fillna("").tolist()


def _column(name: str, cells: list[str]) -> "pd.Series[float] | pd.Series[str]":
    """Numbers where every cell is one. Text in a metric is refused when the metric is used."""
    column = pd.Series([from_text(cell) or None for cell in cells], dtype=object)
    if name in TEXT_COLUMNS:
        return column
    try:
        return pd.to_numeric(column.mask(column.str.lower().isin(NO_VALUE)))
    except ValueError:
        return column
