"""A finished run, as it is kept on disk."""

from dataclasses import dataclass

import pandas as pd
from pydantic import BaseModel

from evals.runs.manifest import Manifest


class ReportRow(BaseModel):
    """One row of `reports.jsonl`."""

    id: str
    repeat: int = 1
    question: str = ""
    markdown: str


@dataclass(frozen=True)
class Run:
    manifest: Manifest
    scores: pd.DataFrame
    reports: list[ReportRow]
