"""What the API takes and gives."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from research_system.config import Mode, Route
from research_system.pipeline.plan import SubQuestion
from research_system.pipeline.run import MAX_QUESTION_CHARS
from research_system.report import Change, Claim, Confidence, Status
from research_system.service.release import Effort
from research_system.trace import Span

TASK_ID = r"^[0-9a-f]{32}$"
MAX_FILES = 20

TaskStatus = Status | Literal["queued", "running", "cancelled"]
_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")
]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Ask(_Body):
    question: Annotated[_Text, StringConstraints(max_length=MAX_QUESTION_CHARS)]
    mode: Mode | None = Field(None, description="auto, the default, follows triage.")
    max_usd: float | None = Field(None, gt=0, description="The cap, in place of the effort's.")
    sources: list[Annotated[_Text, StringConstraints(max_length=500)]] | None = Field(
        None, max_length=50, description="Collections or domains to keep to."
    )
    effort: Effort | None = Field(None, description="medium, the default, is the server's config.")
    follows: str | None = Field(
        None, pattern=TASK_ID, description="A task of yours that has ended, to build on."
    )
    updates: str | None = Field(
        None, pattern=TASK_ID, description="A task of yours on this question, to bring up to date."
    )
    clarify: bool | None = Field(None, description="Wait for a reply if the question is ambiguous.")
    review_plan: bool | None = Field(None, description="Wait for the plan to be reviewed.")


class File(_Body):
    name: Annotated[_Text, StringConstraints(max_length=255)]
    content: str = Field(description="The file's bytes, in Base64.")


class AskWithFiles(Ask):
    files: list[File] = Field(min_length=1, max_length=MAX_FILES)


class Attachment(BaseModel):
    name: str
    missing: str = Field(description="What part of the file gave no text, if any.")


class EditedStep(SubQuestion):
    model_config = ConfigDict(extra="forbid")

    text: Annotated[_Text, StringConstraints(max_length=MAX_QUESTION_CHARS)]


class Reply(_Body):
    """An empty object goes on with the assumption, or with the plan as it is."""

    answer: Annotated[_Text, StringConstraints(max_length=2_000)] | None = None
    steps: list[EditedStep] | None = Field(None, description="The plan, edited.")


class Waiting(BaseModel):
    kind: Literal["clarification", "plan"]
    question: str | None = None
    steps: list[SubQuestion] | None = None


class Feedback(_Body):
    rating: int | None = Field(None, ge=1, le=5, description="Replaces an earlier one.")
    citation: int | None = Field(None, ge=1, description="The number of the reference clicked.")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.rating is None and self.citation is None:
            raise ValueError("give a rating or a citation")
        return self


class Problem(BaseModel):
    detail: str


class Accepted(BaseModel):
    task_id: str


class TaskSummary(BaseModel):
    task_id: str
    question: str
    status: TaskStatus
    cancel_requested: bool
    max_usd: float = Field(validation_alias="cap_usd")
    cost_usd: float | None = Field(validation_alias="usd", description="Null until the task ends.")
    experiment: str | None
    variant: str | None
    created_at: datetime
    ended_at: datetime | None
    effort: Effort
    sources: list[str]
    follows: str | None
    updates: str | None
    rating: int | None
    is_waiting: bool = Field(description="Whether it waits for your reply.")


class TaskState(TaskSummary):
    spent_usd: float = Field(description="So far, with calls under way at their worst case.")
    files: list[Attachment]
    waiting: Waiting | None = Field(None, description="What a running task wants a reply to.")


class TaskList(BaseModel):
    tasks: list[TaskSummary]
    more: bool = Field(description="If so, give the last task's id as `after`.")


class Options(BaseModel):
    """What this user may ask for."""

    user: str
    has_keys: bool
    sources: list[str] = Field(description="Collections and domains that can be searched.")
    is_live: bool
    max_usd: dict[Effort, float]
    file_types: list[str]
    upload_bytes: int
    reply_seconds: float
    notes: list[str] = Field(description="What is generated or embedded on this server.")


class TaskView(BaseModel):
    """A report as the web client shows it. Its form may change between releases."""

    html: str
    claims: list[dict[str, Any]]
    spans: list[list[Any]]


class QuotedPage(BaseModel):
    text: str
    exact: str | None = Field(description="The finding's quote, as this text has it.")


class Quoted(BaseModel):
    finding_id: str
    agent_id: str
    claim: str
    source_url: str
    source_title: str
    source_date: str
    quote: str
    page_hash: str = Field(description="Also on the trace's fetch span.")


class TaskReport(BaseModel):
    report_id: str
    status: TaskStatus
    mode: Route | None
    markdown: str
    summary: str
    confidence: Confidence | None = Field(description="Null for a report of version 0.1.0.")
    assumptions: list[str]
    changes: list[Change] = Field(description="Against the task that this one updates.")
    claims: list[Claim]
    findings: list[Quoted]
    citations: list[str] = Field(description="The URLs of the references, from number 1.")
    unanswered: list[str]
    notes: list[str]
    cost_usd: float


class TaskEvidence(BaseModel):
    findings: list[Quoted]


class SpanTree(Span):
    children: list["SpanTree"]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
