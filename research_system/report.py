"""What a research task returns."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from research_system.config import Route
from research_system.errors import InputError, describe
from research_system.evidence import Finding
from research_system.files import read_text
from research_system.tools.page import Page
from research_system.trace import Span

Status = Literal["done", "partial", "insufficient_evidence", "failed"]
Confidence = Literal["high", "medium", "low"]
ClaimKind = Literal["fact", "calculation", "judgment"]


class Cell(BaseModel):
    row: str
    column: str
    value: str


class Claim(BaseModel):
    claim_id: str
    text: str
    finding_ids: list[str]
    verified: bool = False
    section: str = ""
    disputed: bool = False
    """Another source says otherwise, and the report shows both."""
    kind: ClaimKind = "fact"
    formula: str = ""
    """How a calculation comes to its figure."""
    is_answer: bool = False
    """Part of the answer with which the brief opens."""
    new_paragraph: bool = False
    cell: Cell | None = None
    """Its place in its section's table. `text` then reads "row: column: value"."""


class Change(BaseModel):
    """What an update did to a claim."""

    kind: Literal["added", "updated", "removed"]
    text: str
    was: str | None
    """The earlier wording; None for a claim that was added."""


class Spend(BaseModel):
    usd: float
    tokens: int


class Report(BaseModel):
    """A cited report, with all that is needed to audit it."""

    format_version: Literal[1] = 1
    question: str
    status: Status
    mode: Route | None = None
    """The path that ran; None when the task stopped before any research."""
    triage_route: Route | None = None
    """What triage chose; None when it failed."""
    markdown: str
    summary: str = ""
    """The answer in a few sentences, or why there is none."""
    confidence: Confidence | None = None
    """None only in a report that version 0.1.0 wrote."""
    assumptions: list[str] = []
    changes: list[Change] = []
    """Against the report that this one updates."""
    claims: list[Claim]
    findings: list[Finding]
    unanswered: list[str]
    notes: list[str]
    """Limits that were hit and faults that were survived."""
    cost_usd: float
    cost_by_role: dict[str, Spend]
    seconds: float
    trace: list[Span]
    sources: list[str] = []
    """The collections or domains that the task was limited to, if any."""
    pages: list[Page] = []
    """What the task fetched from the live web. A corpus keeps its own pages."""

    @property
    def live_usd(self) -> float:
        """What this task really cost: its model calls and searches, less those replayed."""
        return sum(span.usd for span in self.trace if not span.details.get("replayed"))

    def _repr_markdown_(self) -> str:
        return self.markdown


def read_report(path: Path) -> Report:
    """A report that `research ask --json` wrote. Raises `InputError`."""
    try:
        report = Report.model_validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(
            f"{path}: this is not what `research ask --json` writes: {describe(error)}."
        ) from error
    cited = {name for claim in report.claims for name in claim.finding_ids}
    if lacking := cited - {finding.finding_id for finding in report.findings}:
        raise InputError(f"{path}: a claim cites the finding {min(lacking)}, which is not there.")
    return report
