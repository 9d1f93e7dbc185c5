"""The two arms' score tables, ready to be summed, and cut by kind of question."""

from dataclasses import dataclass
from typing import get_args

import pandas as pd

from evals.runs.columns import NUMBER_COLUMNS, TEXT_COLUMNS, own_columns
from evals.runs.folder import DEFAULT_ARMS
from evals.stats.cells import Cells
from research_system.config import Mode

KINDS = ("broad", "narrow")

ArmNames = tuple[str, ...]
"""The baseline's, then the candidate's."""


def title(name: str) -> str:
    """An arm's name at the start of a line. A user's own keeps its spelling."""
    return name.capitalize() if name in (*get_args(Mode), "baseline", "candidate") else name


@dataclass(frozen=True)
class ArmTables:
    baseline: pd.DataFrame
    candidate: pd.DataFrame
    names: ArmNames = DEFAULT_ARMS

    @classmethod
    def of(
        cls, baseline: pd.DataFrame, candidate: pd.DataFrame, names: ArmNames = DEFAULT_ARMS
    ) -> "ArmTables":
        """With every column present: absent numbers are NaN, and absent text is empty."""
        numbers = [*NUMBER_COLUMNS, *own_columns(baseline, candidate)]
        return cls(_complete(baseline, numbers), _complete(candidate, numbers), names)

    def items(self) -> list[tuple[str, pd.DataFrame]]:
        return list(zip(self.names, (self.baseline, self.candidate), strict=True))

    def slices(self) -> dict[str, "ArmTables"]:
        """`overall`, and each kind that some question has."""
        found = {"overall": self}
        for kind in KINDS:
            old, new = (scores[scores["kind"] == kind] for _, scores in self.items())
            if len(old) or len(new):
                found[kind] = ArmTables(old, new, self.names)
        return found

    def distinct_slices(self) -> dict[str, "ArmTables"]:
        """The slices, less a kind that only repeats `overall`."""
        return {
            name: arms
            for name, arms in self.slices().items()
            if name == "overall" or len(arms.baseline) < len(self.baseline)
        }


def _complete(scores: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    table = scores.reindex(columns=[*TEXT_COLUMNS, *columns]).reset_index(drop=True)
    text = table[list(TEXT_COLUMNS)].astype("string").fillna("").astype(str)
    cells = Cells(scores.attrs.get("name", "scores"), table.set_axis(scores.index))
    numbers = pd.DataFrame({column: cells.numbers(column) for column in columns})
    failed = text["status"].isin(["failed", "crashed"]).astype(float).where(text["status"] != "")
    return pd.concat([text, numbers.assign(failed=numbers["failed"].fillna(failed))], axis=1)
