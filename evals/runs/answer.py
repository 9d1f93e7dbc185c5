"""What is known of one task of an agent other than the pipeline."""

import re
from numbers import Real
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evals.grading import Quote
from evals.grading.sources import CitedText, read_sources
from evals.runs.columns import may_name_a_column
from evals.tables import column_name
from research_system.errors import describe
from research_system.text import encodable
from research_system.tools.page import Page
from research_system.trace import Span

MAX_REPORT_CHARS = 1_000_000
MAX_NUMBERS = 100
_NO_COLUMNS = {
    *("markdown", "error", "quotes", "pages", "sources", "had_only_corpus", "trace", "departure"),
    "numbers",
}


class BadReply(Exception):
    """The agent answered with something other than a report. It scores as a crash."""


class _Reply(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    markdown: str
    usd: Annotated[float, Field(ge=0)] | None = None
    tokens: Annotated[int, Field(ge=0)] | None = None


class AgentAnswer(BaseModel):
    """A field that shares its name with a column of `scores.csv` is that column."""

    markdown: str = ""
    status: Literal["done", "partial", "insufficient_evidence", "failed", "crashed", "missing"]
    error: str | None = None
    usd: float | None = None
    usd_source: Literal["measured", "reported"] | None = None
    tokens: int | None = None
    seconds: float | None = None
    searches: int | None = None
    fetches: int | None = None
    duplicate_fetches: int | None = None
    model_calls: int | None = None
    model_calls_replayed: int | None = None
    model_errors: int | None = None
    served_models: str | None = None
    cap_usd: float | None = None
    """Set where the gateway held the task to it."""
    web_calls: int | None = None
    web_errors: int | None = None
    hit_cap: int | None = None
    hit_other_limit: int | None = None
    quotes: list[Quote] | None = None
    """Only a run of the pipeline that is scored again has them."""
    pages: list[Page] = []
    """What the report's citations are held to on the live web."""
    sources: list[CitedText] = []
    """The texts that the report brought with it."""
    had_only_corpus: bool = False
    """Whether a cited page that is not in the suite's corpus was invented."""
    trace: list[Span] = []
    """Its searches, reads and model calls, under one span for the task. Empty if none was seen."""
    departure: str = ""
    """How its first live call differs from the recording that it was given."""
    numbers: dict[str, float] = {}
    """What it returned beside its report, by column."""

    @property
    def live_usd(self) -> float:
        replayed = sum(span.usd for span in self.trace if span.details.get("replayed"))
        return max((self.usd or 0.0) - replayed, 0.0)

    @classmethod
    def of(cls, reply: object) -> "AgentAnswer":
        """From what an agent returned: Markdown, or `{markdown, usd?, tokens?, sources?}`."""
        given = {"markdown": reply} if isinstance(reply, str) else reply
        if not isinstance(given, dict):
            raise BadReply(
                f'it returned {type(reply).__name__}; return text or {{"markdown": text}}'
            )
        if isinstance(text := given.get("markdown"), str):
            if len(text) > MAX_REPORT_CHARS:
                raise BadReply(f"its report is longer than {MAX_REPORT_CHARS:,} characters")
            given = given | {"markdown": encodable(text)}
        try:
            read = _Reply.model_validate(given)
            sources = read_sources(given.get("sources"))
        except ValidationError as error:
            raise BadReply(describe(error)) from None
        except ValueError as error:
            raise BadReply(str(error)) from None
        written = bool(read.markdown.strip())
        return cls(
            **dict(read),
            sources=sources,
            numbers=_numbers(given),
            status="done" if written else "failed",
            error=None if written else "The report is empty.",
            usd_source=None if read.usd is None else "reported",
        )

    def columns(self) -> dict[str, object]:
        failed = self.status in ("failed", "crashed", "missing")
        own = self.model_dump(exclude=_NO_COLUMNS)
        return own | {"failed": int(failed)}


def _numbers(reply: dict[Any, Any]) -> dict[str, float]:
    """An agent cannot set its own scores: a name that the harness uses gets `agent_` before it."""
    numbers = {}
    for key, value in reply.items():
        if key not in _Reply.model_fields and isinstance(value, Real) and abs(float(value)) < 1e300:
            name = re.sub(r"\W+", "_", column_name(str(key)))[:58]
            numbers[name if may_name_a_column(name) else f"agent_{name}"] = float(value)
    if len(numbers) > MAX_NUMBERS:
        raise BadReply(f"it returned more than {MAX_NUMBERS} numbers beside its report")
    return numbers
