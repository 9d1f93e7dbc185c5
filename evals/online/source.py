"""What rows of tasks and per-arm aggregates have in common."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from evals.stats.cells import Codes, Floats
from evals.tables import Table, label_key, read_table
from research_system.errors import InputError

MAX_DAYS = 400
MAX_VALUE = 1e50

TaskSource = str | os.PathLike[str] | pd.DataFrame | Iterable[Mapping[str, object]]


@dataclass(frozen=True)
class ColumnLayout:
    variant: str
    control: str
    treatment: str | None
    day: str | None

    @property
    def columns(self) -> list[str]:
        return [self.variant, self.day] if self.day else [self.variant]

    def arms(self, table: Table) -> tuple[Codes, list[str], tuple[int, int]]:
        """Each row's arm, the arms' names, and which are the control and the treatment."""
        codes, names = identifiers(table, self.variant, "every row needs its arm", any_case=True)
        keys = [label_key(name) for name in names]
        listed = ", ".join(f"{name!r:.40}" for name in names[:10]) + ", ..." * (len(names) > 10)
        found = f"{table.name}: {self.variant} holds {listed}"
        for role, name in (("control", self.control), ("treatment", self.treatment)):
            if name is not None and label_key(name) not in keys:
                raise InputError(f"{found}, but not {name!r}; name one of them as --{role}.")
        control = keys.index(label_key(self.control))
        others = [at for at in range(len(keys)) if at != control]
        if self.treatment is not None:
            others = [at for at in others if keys[at] == label_key(self.treatment)]
        if not others:
            raise InputError(f"{found}; the treatment must be another arm than the control.")
        if len(others) > 1:
            raise InputError(f"{found}; say which to compare with the control, as --treatment.")
        return codes, names, (control, others[0])

    def days(self, table: Table) -> tuple[Codes, Sequence[str | None]]:
        """Each row's place among the days, and the days in order."""
        if self.day is None:
            return np.zeros(len(table), np.intp), [None]
        days, codes = np.unique(table.days(self.day), return_inverse=True)
        if len(days) > MAX_DAYS:
            raise InputError(
                f"{table.name}: {self.day} holds {len(days):,} days, and the limit is {MAX_DAYS};"
                " export fewer."
            )
        return codes, [str(day) for day in days]


def load(source: TaskSource, needs: Sequence[str], optional: Collection[str]) -> Table:
    if isinstance(source, str | os.PathLike):
        return read_table(Path(source), needs, optional=optional)
    # As objects, or one missing value would turn long ids into rounded floats.
    frame = source if isinstance(source, pd.DataFrame) else pd.DataFrame(list(source), dtype=object)
    return Table.of(frame, "rows")


def identifiers(
    table: Table, column: str, cause: str, *, any_case: bool = False
) -> tuple[Codes, list[str]]:
    codes, names = table.labels(column, any_case=any_case)
    # "none" is left alone, because it is a likely name for a control.
    blank = np.array([name in ("", "NULL", "null", "\\N", "NaN") for name in names])
    table.refuse(blank[codes], column, cause)
    return codes, names


def numbers(table: Table, column: str) -> Floats:
    values = table.numbers(column)
    table.refuse(np.abs(values) > MAX_VALUE, column, f"the limit is {MAX_VALUE:g}")
    return values
