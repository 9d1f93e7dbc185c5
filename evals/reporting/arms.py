"""The two arms' score tables, ready to be summed, and cut by kind of question."""

from dataclasses import dataclass

import pandas as pd

from evals.runs.columns import NUMBER_COLUMNS, TEXT_COLUMNS
from evals.stats.cells import Cells

ARMS = ("single", "multi")
KINDS = ("broad", "narrow")


@dataclass(frozen=True)
class Arms:
    single: pd.DataFrame
    multi: pd.DataFrame

    @classmethod
    def of(cls, single: pd.DataFrame, multi: pd.DataFrame) -> "Arms":
        """With every column present: absent numbers are NaN, and absent text is empty."""
        return cls(_complete(single), _complete(multi))

    def items(self) -> list[tuple[str, pd.DataFrame]]:
        return [("single", self.single), ("multi", self.multi)]

    def slices(self) -> dict[str, "Arms"]:
        """`overall`, and each kind that some question has."""
        found = {"overall": self}
        for kind in KINDS:
            single, multi = (scores[scores["kind"] == kind] for _, scores in self.items())
            if len(single) or len(multi):
                found[kind] = Arms(single, multi)
        return found

    def distinct_slices(self) -> dict[str, "Arms"]:
        """The slices, less a kind that only repeats `overall`."""
        return {
            name: arms
            for name, arms in self.slices().items()
            if name == "overall" or len(arms.single) < len(self.single)
        }


def _complete(scores: pd.DataFrame) -> pd.DataFrame:
    table = scores.reindex(columns=[*TEXT_COLUMNS, *NUMBER_COLUMNS]).reset_index(drop=True)
    text = table[list(TEXT_COLUMNS)].astype("string").fillna("").astype(str)
    cells = Cells(scores.attrs.get("name", "scores"), table.set_axis(scores.index))
    numbers = pd.DataFrame({column: cells.numbers(column) for column in NUMBER_COLUMNS})
    failed = text["status"].isin(["failed", "crashed"]).astype(float).where(text["status"] != "")
    return pd.concat([text, numbers.assign(failed=numbers["failed"].fillna(failed))], axis=1)
