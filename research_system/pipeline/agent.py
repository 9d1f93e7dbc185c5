"""Steps 4 to 6: the one loop that the single agent and every worker run."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from research_system.budget import Amount, Ledger
from research_system.evidence import Finding
from research_system.models.estimates import Cost
from research_system.models.protocol import ContextOverflow, InvalidOutput, Message, Request
from research_system.pipeline.actions import (
    Action,
    Dialect,
    Find,
    Finish,
    Look,
    NewFinding,
    Note,
    Run,
    Search,
    ToolCalls,
)
from research_system.pipeline.conversation import Conversation
from research_system.pipeline.json_actions import JsonActions
from research_system.pipeline.plan import notes
from research_system.pipeline.pool import BudgetPool, Need
from research_system.pipeline.task import Task, contained, why_stopped
from research_system.text import BYTES_PER_TOKEN, cut, one_line, take

ALREADY_NOTED = "already_noted"
"""In the brief of a follow-up: findings that will reach the report without being noted again."""

_LOOKS_PER_STEP = 4
_IDLE_STEPS = 3
_ENTRY_TOKENS = 80


@dataclass(frozen=True)
class Assignment:
    agent_id: str
    brief: dict[str, Any]
    """All that the agent is told. It has at least `question`."""
    ledger: Ledger
    pool: BudgetPool
    max_steps: int
    deadline: float
    hand_off: bool = False
    """Stop when the context fills, rather than compact it."""


@dataclass
class AgentOutcome:
    agent_id: str
    question: str
    status: Literal["done", "partial", "failed"] = "partial"
    findings: list[Finding] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    note: str | None = None
    handed_off: bool = False
    part: str = ""
    """The sub-question that the report owes an answer to. A look-up for others has none."""
    searched: list[str] = field(default_factory=list)


async def run_agent(task: Task, assignment: Assignment) -> AgentOutcome:
    """Research a brief. Whatever goes wrong, the findings made so far come back."""
    work = partial(_research, task, assignment)
    try:
        return await task.unit(assignment.agent_id, assignment.ledger, AgentOutcome, work)
    finally:
        assignment.pool.leave(assignment.agent_id)


async def run_single_agent(task: Task, brief: dict[str, Any], *, hand_off: bool) -> AgentOutcome:
    """One agent, with all the money that is not kept for the lead."""
    ledger = task.research_ledger()
    assignment = Assignment(
        agent_id="a",
        brief=brief,
        ledger=ledger,
        pool=BudgetPool(task, {"a": ledger}, is_last=True),
        max_steps=task.config.single.max_steps,
        deadline=task.deadline(lead_shares=1),
        hand_off=hand_off,
    )
    return await run_agent(task, assignment)


async def _research(task: Task, assignment: Assignment) -> AgentOutcome:
    agent_id, question = assignment.agent_id, assignment.brief["question"]
    async with task.trace.span("agent", agent_id, question=question) as span:
        agent = _Agent(task, assignment)
        async with contained(span, assignment.deadline):
            span.details["stop"] = await agent.run()
        stop = span.details["stop"]
        outcome = AgentOutcome(
            agent_id,
            question,
            "done" if stop is None else "failed" if stop == "error" else "partial",
            task.evidence.of(agent_id),
            _entries(agent.finish.answer if agent.finish else []),
            _entries(agent.finish.gaps if agent.finish else []),
            why_stopped("The agent" if agent_id == "a" else "A worker", span),
            handed_off=stop == "context",
            searched=agent.searched,
        )
        informed = outcome.findings or assignment.brief.get(ALREADY_NOTED)
        if not outcome.gaps and not (agent.finish and informed):
            outcome.gaps = [question]
        span.details |= {"status": outcome.status, "gaps": outcome.gaps, "answer": outcome.answer}
        return outcome


def least_useful_share(task: Task) -> Amount:
    """About what it costs to look once and note the result."""
    opening = task.caller.request("worker", "agent", {}, task.config.agent.max_output_tokens)
    return _two_steps(task, ToolCalls(task.config.tools), Conversation(opening)).likely


def _two_steps(task: Task, dialect: Dialect, conversation: Conversation) -> Cost:
    """The cost of a look, and then of a turn in which to note what it showed."""
    request, measured = dialect.offer(conversation.request(), last=False), conversation.measured
    # Until a result has been seen, and at worst, it is as long as a result may be.
    longest = task.config.tools.result_tokens * BYTES_PER_TOKEN
    sizes = conversation.longest_turn or longest, max(conversation.longest_turn, longest)
    look, likely, worst = (
        task.caller.cost(request, request.max_tokens // 4, measured, added) for added in (0, *sizes)
    )
    return look.then(Cost(likely.likely, worst.peak))


def _entries(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (cut(one_line(t), _ENTRY_TOKENS) for t in texts))))


class _Agent:
    def __init__(self, task: Task, assignment: Assignment) -> None:
        self.finish: Finish | None = None
        self._task = task
        self._assignment = assignment
        self._endpoint = task.caller.endpoints["worker"]
        self._dialect: Dialect = ToolCalls(
            task.config.tools, narrow_at_last=self._endpoint.embedded
        )
        opening = task.caller.request(
            "worker", "agent", assignment.brief, task.config.agent.max_output_tokens
        )
        if self._endpoint.config.actions == "json":
            self._dialect = JsonActions(task.config.tools)
            prompt = Message("system", f"{task.prompts['agent']}\n\n{task.prompts['json_actions']}")
            opening = replace(opening, messages=(prompt, *opening.messages[1:]))
        self._conversation = Conversation(opening)
        self._context = self._endpoint.context_tokens
        self.searched: list[str] = []
        self._read: list[str] = []
        self._seen_urls: set[str] = set()
        self._in_context: set[str] = set()

    async def run(self) -> str | None:
        """Loop until the agent finishes. Returns what stopped it, if anything did."""
        caller, assignment = self._task.caller, self._assignment
        faults = idle = 0
        for step in range(1, assignment.max_steps + 1):
            if self._full():
                if assignment.hand_off:
                    return "context"
                await self._compact()
            request, limit = await self._next_request(step)
            conversation = self._conversation
            try:
                reply = await caller.send(request, assignment.ledger, conversation.measured)
                actions = self._dialect.read(reply)
            except ContextOverflow:
                if not conversation.turns:
                    raise
                if assignment.hand_off:
                    return "context"
                # The context is smaller than we were told, so remember where it ends.
                self._context = min(self._context, conversation.tokens(request))
                if not await self._shrink():
                    raise
                continue
            except InvalidOutput as fault:
                faults += 1
                if faults > self._endpoint.config.max_repairs:
                    raise
                conversation.add(request, reply, list(caller.repair(reply, fault)))
                continue
            faults, progress = 0, self._progress()
            results, finished = await self._act(actions, may_look=not limit)
            if finished or limit:
                return limit
            idle = idle + 1 if self._progress() == progress else 0
            if idle >= _IDLE_STEPS:
                return "loop"
            conversation.add(request, reply, [reply.message, *self._dialect.answer(reply, results)])
        return "steps"

    def _full(self) -> bool:
        conversation = self._conversation
        if len(conversation.turns) < 2:
            return False
        length = conversation.tokens(self._dialect.offer(conversation.request(), last=False))
        return length >= self._context * self._task.config.agent.context_share

    async def _next_request(self, step: int) -> tuple[Request, str | None]:
        """The request, and the limit that makes it the last: a turn to note and finish."""
        limit = None
        if step > 1 and step == self._assignment.max_steps:
            limit = "steps"
        elif not await self._can_go_on() and step > 1:
            limit = "budget"
        if not limit:
            return self._dialect.offer(self._conversation.request(), last=False), None
        while True:
            request = self._last_request()
            ledger, measured = self._assignment.ledger, self._conversation.measured
            if self._task.caller.affords(request, ledger, measured) or not await self._shrink():
                return request, limit

    def _last_request(self) -> Request:
        warning = Message("user", self._task.prompts["last_step"])
        return self._dialect.offer(self._conversation.request(warning), last=True)

    async def _can_go_on(self) -> bool:
        """Whether there is money for two more steps, if need be by compacting or from the pool."""
        task, own, conversation = self._task, self._assignment, self._conversation
        cost = as_it_is = _two_steps(task, self._dialect, conversation)
        if cost.fits(own.ledger):
            return True
        # A long context can cost more than is left, where a compacted one still buys steps.
        # But an agent that has noted nothing yet would lose all that it has read.
        if self._findings and len(conversation.turns) > 1:
            compacted = _two_steps(task, self._dialect, self._compacted())
            if compacted.fits(own.ledger) or as_it_is.peak.covers(compacted.peak):
                cost = compacted
        if not cost.fits(own.ledger):
            last = self._last_request()
            finish = task.caller.cost(last, last.max_tokens // 4, conversation.measured)
            need = Need(cost, finish if conversation.turns else None)
            granted = await own.pool.top_up(own.agent_id, need, own.deadline)
            await task.trace.decision("top-up", granted=granted, max_usd=own.ledger.cap.usd)
            if not granted:
                return False
        if cost is not as_it_is and not as_it_is.fits(own.ledger):
            await self._compact()
        return True

    @property
    def _findings(self) -> list[Finding]:
        return self._task.evidence.of(self._assignment.agent_id)

    def _progress(self) -> tuple[int, int]:
        return len(self._in_context), len(self._findings)

    def _compacted(self) -> Conversation:
        room = self._context // 20
        progress: dict[str, object] = {
            "noted": notes(self._findings[::-1], 3 * room),
            "searched": take(reversed(self.searched), room, str),
            "read": take(reversed(self._read), room, str),
        }
        return self._conversation.compacted(progress)

    async def _compact(self) -> None:
        self._conversation = self._compacted()
        self._in_context.clear()
        await self._task.trace.decision("compact")

    async def _shrink(self) -> bool:
        """Compact, or else give up the last results. False when there is nothing left to cut."""
        if len(self._conversation.turns) > 1:
            await self._compact()
            return True
        self._in_context.clear()
        return self._conversation.drop_results()

    async def _act(self, actions: list[Action], *, may_look: bool) -> tuple[list[object], bool]:
        """A result for each action, and whether the agent has finished."""
        results: list[object] = []
        # One turn's results must leave room in a small context.
        fitting = self._context // (2 * self._task.config.tools.result_tokens)
        most = min(max(fitting, 1), _LOOKS_PER_STEP)
        looks = most if may_look else 0
        first_try, finished, rejected = self.finish is None, False, False
        for action in actions:
            if isinstance(action, Note):
                result = await self._note(action.findings)
                rejected = rejected or bool(result["rejected"])
                results.append(result)
            elif isinstance(action, Finish):
                self.finish, finished = action, True
                results.append({"error": "correct the rejected findings, then finish again"})
            elif repr(action) in self._in_context:
                results.append({"error": "you have done exactly this; its result is above"})
            elif looks:
                looks -= 1
                self._in_context.add(repr(action))
                results.append(await self._look(action))
            else:
                results.append({"error": f"at most {most} searches and fetches a turn"})
        # A slip in a quote would otherwise lose a finding, with no gap to show for it.
        return results, finished and not (rejected and first_try)

    async def _look(self, action: Look) -> dict[str, Any]:
        if isinstance(action, Run):
            return await self._task.tools.run(action.code, sorted(self._seen_urls))
        if isinstance(action, Search):
            self.searched.append(action.query)
            result = await self._task.tools.search(action.query, self._assignment.ledger)
            self._seen_urls.update(hit["url"] for hit in result["hits"])
            return result
        self._seen_urls.add(action.url)
        if isinstance(action, Find):
            return await self._task.tools.find(action.url, action.query)
        self._read.append(action.url)
        return await self._task.tools.fetch(action.url, action.offset)

    async def _note(self, findings: list[NewFinding]) -> dict[str, object]:
        task, rejected = self._task, []
        for new in findings:
            # A quote may come from a search hit. Its page is then fetched to check it.
            page, span_id = (
                await task.tools.page(new.url) if new.url in self._seen_urls else (None, 0)
            )
            if not page or not task.evidence.add(
                self._assignment.agent_id, page, span_id, **new.model_dump(exclude={"url"})
            ):
                why = "the quote is not on that page" if page else "you have not seen that page"
                rejected.append({"claim": cut(new.claim, _ENTRY_TOKENS), "why": why})
                await task.trace.decision("reject", **new.model_dump(), why=why)
        return {"noted": len(findings) - len(rejected), "rejected": rejected}
