"""A table whose cells are text until a caller says what they are."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evals.tables import marks
from evals.tables.dates import counted_days, local_days
from evals.tables.header import column_name
from research_system.errors import InputError

# A fraction of the memory of Python's strings.
TEXT = np.dtypes.StringDType()
Column = NDArray[Any]

_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d\d")
_YEAR_FIRST = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    name: str
    columns: Mapping[str, Column]
    rows: Column
    """The number of each row, as a spreadsheet shows it."""
    separator: str | None = None
    nested: Mapping[int, Mapping[str, object]] = field(default_factory=dict)
    """JSON's lists, objects and padded text as they were given, by row and column."""

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str) -> "Table":
        """A table from rows that are already in memory."""
        if frame.empty:
            raise InputError(f"{name}: the table has no rows.")
        columns: dict[str, Column] = {}
        for header, cells in frame.items():
            if (column := column_name(str(header))) in columns:
                raise InputError(f'{name}: two columns are named "{column}"; keep one.')
            if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf":
                columns[column] = cells.to_numpy()
            else:
                # Without the cast, one missing id would turn all the others into floats.
                codes, values = pd.factorize(cells.astype(object).map(str, na_action="ignore"))
                columns[column] = np.array([*map(str.strip, values), ""], dtype=TEXT)[codes]
        return cls(name, columns, np.arange(1, len(frame) + 1))

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def __len__(self) -> int:
        return len(self.rows)

    def refuse(self, wrong: NDArray[np.bool_], column: str, cause: str) -> None:
        """Raise `InputError` if any row is wrong: "FILE, row N: COLUMN is VALUE; CAUSE."."""
        if wrong.any():
            at, count = int(wrong.argmax()), int(wrong.sum())
            others = f" (and {count - 1:,} more)" if count > 1 else ""
            value = f"{cell!r:.60}" if (cell := self.text(column)[at]) else "empty"
            raise InputError(
                f"{self.name}, row {self.rows[at]}{others}: {column} is {value}; {cause}."
            )

    def records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row with its number. A cell is text, unless JSON gave a list or an object."""
        columns = [self.text(column).tolist() for column in self.columns]
        for row, *cells in zip(self.rows.tolist(), *columns, strict=True):
            yield row, {**dict(zip(self.columns, cells, strict=True)), **self.nested.get(row, {})}

    def text(self, column: str) -> Column:
        cells = self._cells(column)
        if cells.dtype.kind == "f":
            text = [
                repr(cell).removesuffix(".0") if cell == cell else "" for cell in cells.tolist()
            ]
            return np.array(text, dtype=TEXT)
        return cells.astype(TEXT, copy=False)

    def labels(self, column: str, *, any_case: bool = False) -> tuple[NDArray[np.intp], list[str]]:
        """A code for each row, and the label of each code. 007 and 7 are two labels."""
        codes, found = pd.factorize(self.text(column).astype(object))
        rounded = np.array([bool(_ROUNDED_ID.fullmatch(label)) for label in found])
        self.refuse(rounded[codes], column, "a spreadsheet has rounded it, so export it as text")
        keys = [label_key(label, any_case=any_case) for label in found]
        merged, _ = pd.factorize(np.array(keys, dtype=object))
        return merged[codes], found[np.unique(merged, return_index=True)[1]].tolist()

    def number_text(self, column: str, *, points_are_decimal: bool = False) -> Column:
        """The cells, with points for decimal commas. The other columns settle what 1.200 means."""
        cells = marks.without_spaces(self._amounts(column))
        mark = marks.decimal_mark(cells)
        if mark is None and len(unsure := marks.marked(cells)):
            if not all(map(marks.EITHER.fullmatch, cells[unsure].tolist())):
                return cells
            texts = (other for other in self.columns.values() if other.dtype == TEXT)
            shown = set(map(marks.decimal_mark, texts)) - {None}
            if shown == {","}:
                mark = ","
            elif "," in shown or (
                not points_are_decimal
                and marks.may_be_thousands(cells, self.separator, "." in shown)
            ):
                cause = (
                    "its point may mark decimals or thousands, so write thousands with no mark"
                    " (1200), or decimals with a fourth digit (1.2000)"
                )
                self.refuse(np.strings.find(cells, ".") >= 0, column, cause)
            elif shown == {"."} and self.separator == ",":
                return marks.without_commas(cells)
        if mark != ",":
            return cells
        if self.separator is None:
            # Excel and JSON also have true numbers, whose point always marks decimals.
            doubtful = ["." in cell and bool(marks.EITHER.fullmatch(cell)) for cell in cells]
            cause = "other cells are text with a decimal comma, so store them all as numbers"
            self.refuse(np.array(doubtful), column, cause)
        return marks.with_points(cells)

    def numbers(self, column: str) -> NDArray[np.float64]:
        """NaN where a cell is empty, NULL or N/A. TRUE, 75%, $2 and 0,75 are numbers."""
        cells = self._cells(column)
        values = self._parse(column) if cells.dtype == TEXT else cells.astype(np.float64)
        self.refuse(np.isinf(values), column, "leave a cell empty if it has no value")
        return values

    def days(self, column: str) -> NDArray[np.datetime64]:
        """Dates or times, as days in UTC. Those that can be read in two ways are refused."""
        codes, found = pd.factorize(self.text(column).astype(object))
        if (counted := counted_days(found.tolist())) is not None:
            return np.asarray(counted.to_numpy(), dtype="datetime64[D]")[codes]
        if not _YEAR_FIRST.match(found[0]) and (local := local_days(found.tolist())) is not None:
            return np.asarray(local.to_numpy(), dtype="datetime64[D]")[codes]
        text = [cell.removesuffix(" UTC") if _YEAR_FIRST.match(cell) else "" for cell in found]
        times = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        unread = np.asarray(times.isna())[codes]
        self.refuse(unread, column, "write it as 2026-01-31 or 2026-01-31T09:30:00Z")
        return np.asarray(times.tz_localize(None).to_numpy(), dtype="datetime64[D]")[codes]

    def _cells(self, column: str) -> Column:
        if column not in self.columns:
            raise InputError(f'{self.name}: there is no column "{column}".')
        return self.columns[column]

    def _amounts(self, column: str) -> Column:
        """The cells without their currency, which must be one and the same."""
        cells = self.text(column)
        with suppress(ValueError):
            cells[cells != ""].astype(np.float64)
            return cells
        codes, found = pd.factorize(cells.astype(object))
        bare, signs = zip(*map(marks.without_currency, found), strict=True)
        meant = "$" if "usd" in column.split("_") else next(filter(None, signs), "")
        other = np.array([sign not in ("", meant) for sign in signs])
        self.refuse(other[codes], column, f"the column is in {meant}, so convert it")
        return np.array(bare, dtype=TEXT)[codes]

    def _parse(self, column: str) -> NDArray[np.float64]:
        cells = self.number_text(column)
        values, given = np.full(len(cells), np.nan), cells != ""
        with suppress(ValueError):
            values[given] = cells[given].astype(np.float64)
            return values
        # Imported here because it brings SciPy, which a table of text does not need.
        from evals.stats import StatsError
        from evals.stats.cells import Cells

        codes, found = pd.factorize(cells.astype(object))
        distinct = pd.DataFrame(
            {column: found},
            index=pd.Index(self.rows[np.unique(codes, return_index=True)[1]], name="row"),
        )
        try:
            return Cells(self.name, distinct).numbers(column)[codes]
        except StatsError as error:
            raise InputError(str(error)) from error


def label_key(label: str, *, any_case: bool = True) -> str:
    """What two spellings of one label have in common."""
    if any_case:
        return " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return unicodedata.normalize("NFC", label)
