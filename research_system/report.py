"""What a research task returns."""

from typing import Literal

from pydantic import BaseModel

from research_system.config import Route
from research_system.evidence import Finding
from research_system.tools.page import Page
from research_system.trace import Span

Status = Literal["done", "partial", "insufficient_evidence", "failed"]


class Claim(BaseModel):
    claim_id: str
    text: str
    finding_ids: list[str]
    verified: bool = False
    section: str = ""
    disputed: bool = False
    """Another source says otherwise, and the report shows both."""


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
