"""The cells of a table as labels and numbers. An error names the file and row that hold them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evals.stats.errors import StatsError, UndefinedMetricError

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

NO_VALUE = ("null", "none", "nan", "na", "n/a", "#n/a", "<na>", "\\n")
"""How programs write an empty cell, in lower case."""

_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


@dataclass(frozen=True)
class Cells:
    name: str
    table: pd.DataFrame

    @classmethod
    def of(cls, name: str, table: pd.DataFrame) -> "Cells":
        """A table that was read from a file goes by the `name` in its `attrs`."""
        if not isinstance(table, pd.DataFrame):
            raise StatsError(f"{name}: got a {type(table).__name__}; give a pandas DataFrame.")
        name = str(table.attrs.get("name", name))
        if table.columns.has_duplicates:
            twice = table.columns[table.columns.duplicated()][0]
            raise StatsError(f'{name}: two columns are named "{twice}"; drop one.')
        if table.empty:
            raise UndefinedMetricError(f"{name}: the table has no rows.")
        return cls(name, table)

    def refuse(self, wrong: NDArray[np.bool_], cause: str) -> None:
        if wrong.any():
            at, index = int(wrong.argmax()), self.table.index
            row = index[at] if index.name == "row" else at + 1
            others = f" (and {wrong.sum() - 1:,} more)" if wrong.sum() > 1 else ""
            raise StatsError(f"{self.name}, row {row}{others}: {cause}.")

    def labels(self, column: str, *, optional: bool = False) -> NDArray[np.object_]:
        """Text, so that 1, 1.0 and "1" are one label. A missing one is empty."""
        if optional and column not in self.table:
            return np.full(len(self.table), "", dtype=object)
        codes, values = pd.factorize(self._column(column))
        labels = [
            str(int(v) if isinstance(v, float) and v.is_integer() else v).strip()
            for v in values.tolist()
        ]
        # A missing value has the code -1.
        return np.array([*labels, ""], dtype=object)[codes]

    def numbers(self, column: str) -> Floats:
        """NaN where a cell is empty."""
        cells = self._column(column)
        if pd.api.types.is_numeric_dtype(cells):
            values = cells.to_numpy(dtype=float, na_value=np.nan)
        else:
            values = self._parse(column)
        self.refuse(np.isinf(values), f"{column} is infinite")
        return np.asarray(values, dtype=np.float64)

    def _column(self, column: str) -> "pd.Series[float]":
        if column not in self.table:
            known = ", ".join(map(str, self.table.columns))
            raise StatsError(
                f'{self.name}: there is no column "{column}"; the columns are {known}.'
            )
        return self.table[column]

    def _parse(self, column: str) -> Floats:
        """Numbers as spreadsheets write them: TRUE, 75%, 0,75 and 1,200.5."""
        given = self.labels(column)

        def refuse(wrong: "pd.Series[bool]", cause: str) -> None:
            flags = wrong.to_numpy(dtype=bool)
            self.refuse(flags, f"{column} is {given[flags.argmax()]!r:.60}, {cause}")

        text = pd.Series(given, dtype=object).str.lower().replace({"true": "1", "false": "0"})
        text = text.mask(text.isin(NO_VALUE), "")
        filled, percent = text != "", text.str.endswith("%")
        text = text.str.removesuffix("%").str.strip()

        # 1,200 can be read either way; the column's other cells must show which is meant.
        decimal, thousands = text.str.fullmatch(_DECIMAL_COMMA), text.str.fullmatch(_THOUSANDS)
        if (decimal & ~thousands).any():
            other = text.str.contains(".", regex=False) | (thousands & ~decimal)
            refuse(other, "but other rows have a decimal comma; write all alike")
            text = text.mask(decimal, text.str.replace(",", "."))
        elif (thousands & ~decimal).any():
            text = text.mask(thousands, text.str.replace(",", ""))
        else:
            refuse(decimal, "and its comma may mark decimals or thousands; write it with no comma")

        numbers = pd.to_numeric(text, errors="coerce").astype(float)
        refuse(numbers.isna() & filled, "not a number; leave a cell empty if it has no value")
        if percent.any():
            refuse(
                ~percent & (numbers.abs() > 1), "but other rows are percentages; write all alike"
            )
        return np.where(percent, numbers / 100, numbers)
