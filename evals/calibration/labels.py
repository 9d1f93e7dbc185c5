"""A user's labelled pairs, as JSON Lines or CSV."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError, field_validator

from evals.judges.judge import Task
from evals.judges.pairs import Pair
from research_system.errors import InputError, describe
from research_system.files import read_jsonl, read_text

_YES = ("yes", "y", "true", "1", "1.0", "supported", "support", "completely support", "covered",
        "fully covered")  # fmt: skip
_PARTLY = ("partial", "partly", "partially supported", "partially support", "partially covered")
_NO = ("no", "n", "false", "0", "0.0", "unsupported", "not supported", "not covered", "refute",
       "refuted", "contradicted", "irrelevant")  # fmt: skip
_COLUMNS = ("claim", "evidence", "label")
_MAX_CELL_CHARS = 10_000_000


class Labelled(Pair):
    label: str

    @field_validator("label", mode="before")
    @classmethod
    def _known(cls, label: object) -> str:
        name = " ".join(re.split(r"[\s_-]+", str(label).strip().lower()))
        if name not in (*_YES, *_PARTLY, *_NO) or str(label).strip().startswith("-"):
            raise ValueError("use yes, no or partial")
        return name


@dataclass(frozen=True)
class LabelledSet:
    name: str
    task: Task
    labelled_by: str
    human: bool
    rows: tuple[Labelled, ...]
    fitted: bool = False
    """Whether the judge's present thresholds may have been fitted on its fit split."""

    def is_positive(self, row: Labelled) -> bool:
        """A citation must support all of its claim, but the main part of a fact is enough."""
        return row.label in _YES or (self.task == "coverage" and row.label in _PARTLY)


def read_labels(
    path: Path, task: Task, *, labelled_by: str = "unknown", human: bool = False
) -> LabelledSet:
    """Rows of `claim`, `evidence` and `label`. Raises `InputError` with the row and the cause."""
    if path.suffix.lower() in (".csv", ".tsv"):
        rows = tuple(_read_table(path))
    elif path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: save the sheet as CSV (UTF-8) first.")
    else:
        rows = tuple(row for _, row in read_jsonl(path, Labelled))
    if not rows:
        raise InputError(f"{path}: the file has no rows.")
    return LabelledSet(path.name, task, labelled_by, human, rows)


def _read_table(path: Path) -> Iterator[Labelled]:
    lines = read_text(path).split("\n")
    # Spreadsheets put titles above the header, and choose the delimiter by the user's country.
    headers = (
        (at, delimiter, [cell.strip(' "').lower() for cell in line.split(delimiter)])
        for at, line in enumerate(lines[:20])
        for delimiter in ",;\t|"
    )
    header = next((found for found in headers if set(_COLUMNS) <= set(found[2])), None)
    if header is None:
        raise InputError(f"{path}: the header must have the columns claim, evidence and label.")
    start, delimiter, columns = header
    if twice := [name for name in _COLUMNS if columns.count(name) > 1]:
        raise InputError(f'{path}, row {start + 1}: two columns are named "{twice[0]}".')
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARS))
    body = io.StringIO("\n".join(lines[start + 1 :]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
    row = start + 1
    try:
        for row, cells in enumerate(reader, start + 2):
            if any(map(str.strip, cells[len(columns) :])):
                raise InputError(
                    f"{path}, row {row}: {len(cells)} cells, but the header has {len(columns)};"
                    f' put quotes around text that holds "{delimiter}".'
                )
            if any(map(str.strip, cells)):
                given = dict(zip(columns, cells, strict=False))
                kept = given.keys() & {*_COLUMNS, "question", "subject"}
                yield Labelled.model_validate({key: given[key].strip() for key in kept})
    except ValidationError as error:
        raise InputError(f"{path}, row {row}: {describe(error)}.") from error
    except csv.Error as error:
        raise InputError(f"{path}, row {row + 1}: {error}; check its quotes.") from error
