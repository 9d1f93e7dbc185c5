"""What the steps of one task share."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from research_system.budget import Amount, BudgetExhausted, Ledger
from research_system.config import Config, Role, Route
from research_system.deadlines import until
from research_system.errors import FatalError
from research_system.evidence import Evidence, Finding
from research_system.models.caller import Caller
from research_system.models.catalog import Endpoint
from research_system.prompts import Prompts
from research_system.recording.tape import Player
from research_system.report import Change, Report
from research_system.text import encodable
from research_system.tools.corpus import Corpus
from research_system.tools.toolbox import open_toolbox
from research_system.trace import Mirror, Span, Trace

if TYPE_CHECKING:
    from research_system.pipeline.plan import SubQuestion

T = TypeVar("T")
Shown = TypeVar("Shown")

UserReply = Callable[[Shown], T | Awaitable[T | None] | None]
"""A plain or async function that shows the user something, and gives their reply or None."""

LIMITS = {"budget": "the budget", "steps": "the step limit", "time": "the time limit"}
"""The `stop` of a span that a limit ended. A fault's is "error"; a clean end has none."""


@dataclass(frozen=True)
class Resources:
    """What is checked and loaded once, for any number of tasks."""

    endpoints: Mapping[Role, Endpoint]
    prompts: Prompts
    corpus: Corpus


@dataclass(frozen=True)
class EarlierTask:
    """The task that a follow-up builds on."""

    question: str
    findings: Sequence[Finding]


class Task:
    def __init__(
        self,
        question: str,
        config: Config,
        resources: Resources,
        mirror: Mirror = nullcontext,
        player: Player | None = None,
    ) -> None:
        self.question = encodable(question)
        self.config = config
        self.prompts = resources.prompts
        self.generated = resources.corpus.generated
        self.trace = Trace(mirror)
        self.ledger = Ledger(Amount.of(config.budget.max_usd, config.budget.max_tokens))
        self.evidence = Evidence()
        self.tools = open_toolbox(config, resources.corpus, self.trace, self.ledger, player)
        self.caller = Caller(resources.endpoints, self.prompts, self.trace, config.seed, player)
        self.triage_route: Route | None = None
        self.route: Route | None = None
        self.notes: list[str] = []
        """Why the report may be incomplete. Any note makes it partial."""
        self.earlier: EarlierTask | None = None
        self.updates: Report | None = None
        """The report to bring up to date, in place of new research."""
        self.ask_user: UserReply[str, str] | None = None
        self.review_plan: UserReply[list[SubQuestion], list[SubQuestion]] | None = None
        self.clarification: dict[str, str] = {}
        self.assumptions: list[str] = []
        self.changes: list[Change] = []
        self.reached = 0.0
        """When the latest unit of work ended, in seconds since the task began.

        Decisions read this and not the clock, so that a resumed task makes them again alike.
        """

    @property
    def asked(self) -> dict[str, object]:
        """The question, as models are shown it."""
        context = {
            "earlier_question": self.earlier and self.earlier.question,
            "clarification": self.clarification,
        }
        return {"question": self.question} | {key: own for key, own in context.items() if own}

    async def wait_for_user(self, ask: UserReply[Shown, T], shown: Shown) -> T | None:
        """The user's reply. The task's clock stands still until it comes."""
        before = self.trace.elapsed()
        reply = ask(shown)
        said: T | None = await reply if inspect.isawaitable(reply) else reply
        self.trace.began += self.trace.elapsed() - before
        return said

    async def unit(
        self, name: str, ledger: Ledger, kind: object, work: Callable[[], Awaitable[T]]
    ) -> T:
        """Do a stage or an agent run, which spends from `ledger` and gives a value of type `kind`.

        No name comes twice in a task. The service overrides this, to do each once across crashes.
        """
        result = await work()
        self.reached = self.trace.elapsed()
        return result

    def deadline(self, *, lead_shares: float = 0.0) -> float:
        """The task's last moment on the loop's clock, less some of the time kept for the lead."""
        budget = self.config.budget
        return self.trace.began + budget.max_seconds * (1 - lead_shares * budget.lead_share)

    def research_ledger(self) -> Ledger:
        """All that is left, except what is kept for the lead to write and verify the report."""
        return self.ledger.share(self.ledger.left - self.ledger.cap * self.config.budget.lead_share)

    @asynccontextmanager
    async def step(
        self, name: str, deadline: float, *, essential: bool = True
    ) -> AsyncIterator[Span]:
        """When the block fails, the code after it runs. If it was essential, the reader is told."""
        async with self.trace.span("step", name) as span:
            async with contained(span, deadline):
                yield span
            if essential and (note := why_stopped(f"The {name} step", span)):
                self.notes.append(note)


@asynccontextmanager
async def contained(span: Span, deadline: float) -> AsyncIterator[None]:
    """End the block at its deadline or its first fault, and say which in the span."""
    try:
        async with until(deadline):
            yield
    except FatalError:
        raise
    except TimeoutError:
        span.details["stop"] = "time"
    except BudgetExhausted:
        span.details["stop"] = "budget"
    except Exception as error:
        span.details["stop"] = "error"
        span.error = encodable(f"{type(error).__name__}: {error}"[:500])


def why_stopped(who: str, span: Span) -> str | None:
    stop = span.details.get("stop")
    if stop in LIMITS:
        return f"{who} stopped at {LIMITS[stop]}."
    if stop == "loop":
        return f"{who} was stopped for repeating itself."
    return f"{who} failed ({span.error})." if stop == "error" else None
