"""A user's labelled pairs, from any table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError, field_validator

from evals.judges.judge import JudgeTask
from evals.judges.pairs import Pair
from evals.suites.question import NonBlank
from evals.tables import label_key, read_table, split_cell
from research_system.errors import InputError, describe

_YES = ("yes", "y", "true", "1", "1.0", "supported", "support", "completely support", "covered",
        "fully covered")  # fmt: skip
_PARTLY = ("partial", "partly", "partially supported", "partially support", "partially covered")
_NO = ("no", "n", "false", "0", "0.0", "unsupported", "not supported", "not covered", "refute",
       "refuted", "contradicted", "irrelevant")  # fmt: skip
_COLUMNS = ("claim", "evidence", "label")


class LabelledPair(Pair):
    label: str
    system: NonBlank | None = None
    """What wrote the text under judgment."""

    @field_validator("label", mode="before")
    @classmethod
    def _known(cls, label: object) -> str:
        name = " ".join(re.split(r"[\s_-]+", label_key(str(label)).removesuffix(".")))
        if name not in (*_YES, *_PARTLY, *_NO) or str(label).strip().startswith("-"):
            raise ValueError("use yes, no or partial")
        return name

    @field_validator("aliases", "values", mode="before")
    @classmethod
    def _listed(cls, cell: object) -> object:
        return split_cell(cell) if isinstance(cell, str) else cell


@dataclass(frozen=True)
class LabelledSet:
    name: str
    task: JudgeTask
    labelled_by: str
    human: bool
    rows: tuple[LabelledPair, ...]
    fitted: bool = False
    """Whether the judge's present thresholds may have been fitted on its fit split."""
    fit_limit: int | None = None
    """The most items to fit on, where no limit is asked for."""
    limit: int | None = None
    """The most items to measure on, where no limit is asked for."""

    def is_positive(self, row: LabelledPair) -> bool:
        """A citation must support all of its claim, but the main part of a fact is enough."""
        return row.label in _YES or (self.task == "coverage" and row.label in _PARTLY)


def read_labels(
    path: Path, task: JudgeTask, *, labelled_by: str = "unknown", human: bool = False
) -> LabelledSet:
    """Rows of `claim`, `evidence` and `label`. Raises `InputError` with the row and the cause."""
    return LabelledSet(path.name, task, labelled_by, human, tuple(_rows(path)))


def _rows(path: Path) -> Iterator[LabelledPair]:
    table = read_table(path, _COLUMNS, optional=LabelledPair.model_fields, typed=True)
    for row, cells in table.records():
        given = {name: cell for name, cell in cells.items() if cell or name in _COLUMNS}
        try:
            yield LabelledPair.model_validate(given)
        except ValidationError as error:
            raise InputError(f"{path}, row {row}: {describe(error)}.") from error
