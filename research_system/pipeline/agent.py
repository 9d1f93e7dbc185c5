"""Steps 4 to 6: the one loop that the single agent and every worker run."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from research_system.budget import Ledger
from research_system.evidence import Finding
from research_system.models.protocol import ContextOverflow, InvalidOutput, Message, Request
from research_system.pipeline.actions import (
    Action,
    Dialect,
    Fetch,
    Finish,
    JsonActions,
    NewFinding,
    Note,
    Search,
    ToolCalls,
)
from research_system.pipeline.conversation import Conversation
from research_system.pipeline.plan import notes
from research_system.pipeline.task import Task, contained, why_stopped
from research_system.text import cut, one_line, take

_LOOKS_PER_STEP = 4
_IDLE_STEPS = 3
_ENTRY_TOKENS = 80


@dataclass(frozen=True)
class Assignment:
    agent_id: str
    brief: dict[str, Any]
    """All that the agent is told. It has at least `question`."""
    ledger: Ledger
    max_steps: int
    deadline: float
    hand_off: bool = False
    """Stop when the context fills, rather than compact it."""


@dataclass
class Outcome:
    agent_id: str
    question: str
    status: Literal["done", "partial", "failed"] = "partial"
    findings: list[Finding] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    note: str | None = None
    handed_off: bool = False


async def run_agent(task: Task, assignment: Assignment) -> Outcome:
    """Research a brief. Whatever goes wrong, the findings made so far come back."""
    agent_id, question = assignment.agent_id, assignment.brief["question"]
    async with task.trace.span("agent", agent_id, question=question) as span:
        agent = _Agent(task, assignment)
        async with contained(span, assignment.deadline):
            span.details["stop"] = await agent.run()
        stop = span.details["stop"]
        outcome = Outcome(
            agent_id,
            question,
            "done" if stop is None else "failed" if stop == "error" else "partial",
            task.evidence.of(agent_id),
            _entries(agent.finish.answer if agent.finish else []),
            _entries(agent.finish.gaps if agent.finish else []),
            why_stopped("The agent" if agent_id == "a" else "A worker", span),
            handed_off=stop == "context",
        )
        if not outcome.gaps and not (agent.finish and outcome.findings):
            outcome.gaps = [question]
        span.details |= {"status": outcome.status, "gaps": outcome.gaps, "answer": outcome.answer}
        return outcome


def _entries(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (cut(one_line(t), _ENTRY_TOKENS) for t in texts))))


class _Agent:
    def __init__(self, task: Task, assignment: Assignment) -> None:
        self.finish: Finish | None = None
        self._task = task
        self._assignment = assignment
        self._endpoint = task.caller.endpoints["worker"]
        self._dialect: Dialect = ToolCalls()
        opening = task.caller.request(
            "worker", "agent", assignment.brief, task.config.agent.max_output_tokens
        )
        if self._endpoint.config.actions == "json":
            self._dialect = JsonActions()
            prompt = Message("system", f"{task.prompts['agent']}\n\n{task.prompts['json_actions']}")
            opening = replace(opening, messages=(prompt, *opening.messages[1:]))
        self._conversation = Conversation(opening)
        self._context = self._endpoint.context_tokens
        self._searched: list[str] = []
        self._read: list[str] = []
        self._seen_urls: set[str] = set()
        self._in_context: set[str] = set()

    async def run(self) -> str | None:
        """Loop until the agent finishes. Returns what stopped it, if anything did."""
        task, assignment, conversation = self._task, self._assignment, self._conversation
        faults = idle = 0
        for step in range(1, assignment.max_steps + 1):
            request = self._dialect.offer(conversation.request(), last=False)
            if self._full(request):
                if assignment.hand_off:
                    return "context"
                await self._compact(keep_last_turn=True)
                request = self._dialect.offer(conversation.request(), last=False)
            limit = self._limit(request, step)
            if limit:
                warning = Message("user", task.prompts["last_step"])
                request = self._dialect.offer(conversation.request(warning), last=True)
            try:
                reply = await task.caller.send(request, assignment.ledger, conversation.measured)
                actions = self._dialect.read(reply)
            except (ContextOverflow, InvalidOutput) as fault:
                faults += 1
                if isinstance(fault, ContextOverflow) and conversation.turns:
                    if assignment.hand_off:
                        return "context"
                    # The context is smaller than we were told, so remember where it ends.
                    self._context = min(self._context, conversation.tokens(request))
                    await self._compact(keep_last_turn=conversation.turns > 1)
                elif (
                    isinstance(fault, InvalidOutput) and faults <= self._endpoint.config.max_repairs
                ):
                    conversation.add(request, reply, list(task.caller.repair(reply, fault)))
                else:
                    raise
                continue
            faults, progress = 0, self._progress()
            results = await self._act(actions, may_look=not limit)
            if self.finish or limit:
                return limit
            idle = idle + 1 if self._progress() == progress else 0
            if idle >= _IDLE_STEPS:
                return "loop"
            conversation.add(request, reply, [reply.message, *self._dialect.answer(reply, results)])
        return "steps"

    def _full(self, request: Request) -> bool:
        room = self._context * self._task.config.agent.context_share
        return self._conversation.turns > 1 and self._conversation.tokens(request) >= room

    def _limit(self, request: Request, step: int) -> str | None:
        """The limit that makes this step the last, so that the agent can still note and finish."""
        if step == 1:
            return None
        if step == self._assignment.max_steps:
            return "steps"
        caller = self._task.caller
        now = self._conversation.tokens(request)
        bound = caller.input_bound(request, self._conversation.measured)
        both = caller.cost("worker", now + bound + request.max_tokens, request.max_tokens // 2)
        return None if self._assignment.ledger.left.covers(both) else "budget"

    def _progress(self) -> tuple[int, int]:
        return len(self._in_context), len(self._task.evidence.of(self._assignment.agent_id))

    async def _compact(self, *, keep_last_turn: bool) -> None:
        findings = self._task.evidence.of(self._assignment.agent_id)
        room = self._context // 20
        progress: dict[str, object] = {
            "noted": notes(findings[::-1], 3 * room),
            "searched": take(reversed(self._searched), room, str),
            "read": take(reversed(self._read), room, str),
        }
        self._conversation.compact(progress, keep_last_turn=keep_last_turn)
        self._in_context.clear()
        await self._task.trace.decision("compact")

    async def _act(self, actions: list[Action], *, may_look: bool) -> list[object]:
        results: list[object] = []
        looks = _LOOKS_PER_STEP if may_look else 0
        for action in actions:
            if isinstance(action, Note):
                results.append(await self._note(action.findings))
            elif isinstance(action, Finish):
                self.finish = action
                results.append({})
            elif repr(action) in self._in_context:
                results.append({"error": "you have done exactly this; its result is above"})
            elif looks:
                looks -= 1
                self._in_context.add(repr(action))
                results.append(await self._look(action))
            else:
                results.append({"error": f"at most {_LOOKS_PER_STEP} searches and fetches a turn"})
        return results

    async def _look(self, action: Search | Fetch) -> dict[str, Any]:
        if isinstance(action, Search):
            self._searched.append(action.query)
            result = await self._task.tools.search(action.query)
            self._seen_urls.update(hit["url"] for hit in result["hits"])
            return result
        self._read.append(action.url)
        self._seen_urls.add(action.url)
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
