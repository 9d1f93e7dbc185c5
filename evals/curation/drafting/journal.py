"""`draft.jsonl`: every attempt and payment of a draft, so that it resumes."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from evals.curation.drafting.proposal import Proposal

NAME = "draft.jsonl"


class Row(BaseModel):
    """An attempt, a payment, or hashes: of a spreadsheet, or of documents and their origin."""

    key: str = ""
    proposal: Proposal | None = None
    dropped: str = ""
    usd: float = 0.0
    sheet: str = ""
    origin: str = ""
    copies: dict[str, str] = {}


class DraftJournal:
    def __init__(self, folder: Path) -> None:
        self._path = folder / NAME
        self.rows: list[Row] = []
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else ():
            # A line that was cut short is done again.
            with suppress(ValidationError):
                self.rows.append(Row.model_validate_json(line))
        self.attempts = {row.key: row for row in self.rows if row.key}

    def add(self, row: Row) -> None:
        self.rows.append(row)
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{row.model_dump_json(exclude_defaults=True)}")
