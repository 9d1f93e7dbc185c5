"""Research with no agent: one search, its pages, and one call that notes what they say."""

from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from research_system.budget import Ledger
from research_system.models.protocol import Message, Request
from research_system.models.schemas import schema_of
from research_system.pipeline.actions import NewFinding
from research_system.pipeline.agent import AgentOutcome
from research_system.pipeline.task import Task, contained, why_stopped
from research_system.text import BYTES_PER_TOKEN, one_line, to_json

# In the trace it stands where the single agent would, so that all that reads a trace reads this.
_ID = "a"


class Extraction(BaseModel):
    findings: list[NewFinding] = Field(default_factory=list)
    action: Literal["finish"]
    gaps: list[str] = Field(default_factory=list)


async def run_workflow(task: Task) -> AgentOutcome:
    """The floor that an agent has to beat. Code decides every step, and no model can look again."""
    outcome = AgentOutcome(_ID, task.question)
    async with task.trace.span("agent", _ID, question=task.question, stop=None) as span:
        async with contained(span, task.deadline(lead_shares=1)):
            ledger = task.research_ledger()
            query = f"{task.question} {task.clarification.get('answer', '')}".strip()
            found = await task.tools.search(query, ledger)
            if found["hits"]:
                results, span.details["stop"] = await _read(task, found, ledger)
                request = _request(task, results)
                least = min(request.max_tokens, task.config.agent.max_output_tokens)
                room = min(request.max_tokens, task.caller.affordable_output(request, ledger))
                request = replace(request, max_tokens=max(room, least))
                said = await task.caller.structured(request, Extraction, ledger)
                await _note(task, said.findings, {hit["url"] for hit in found["hits"]})
                outcome.gaps = list(filter(None, map(one_line, said.gaps)))
        stop = span.details["stop"]
        outcome.status = "done" if stop is None else "failed" if stop == "error" else "partial"
        outcome.findings = task.evidence.of(_ID)
        outcome.note = why_stopped("The workflow", span)
        if not (outcome.gaps or outcome.findings):
            outcome.gaps = [task.question]
        span.details |= {"status": outcome.status, "gaps": outcome.gaps, "answer": []}
    return outcome


async def _read(
    task: Task, found: dict[str, Any], ledger: Ledger
) -> tuple[list[dict[str, Any]], str | None]:
    """The hits, then their pages, best first, while there is room. Also the limit that was hit."""
    results, config = [found], task.config
    room = task.caller.endpoints["worker"].context_tokens * config.agent.context_share
    for hit in found["hits"]:
        if hit["whole_page"]:
            continue
        # Decided before the fetch, or the trace would show a page that the model never saw.
        longest = {"text": " " * (config.tools.result_tokens * BYTES_PER_TOKEN)}
        request = _request(task, [*results, longest])
        if request.estimated_tokens > room:
            break
        reply = min(request.max_tokens, config.agent.max_output_tokens)
        if task.caller.affordable_output(request, ledger) < reply:
            return results, "budget"
        results.append(await task.tools.fetch(hit["url"], 0))
    return results, None


def _request(task: Task, results: list[dict[str, Any]]) -> Request:
    """An agent's last turn, with as much room to write as it would have had over one a page."""
    tokens = task.config.agent.max_output_tokens * len(results[0]["hits"])
    opening = task.caller.request("worker", "agent", task.asked, tokens)
    messages = (
        Message("system", f"{task.prompts['agent']}\n\n{task.prompts['json_actions']}"),
        *opening.messages[1:],
        Message("user", to_json({"results": results})),
        Message("user", task.prompts["last_step"]),
    )
    return replace(opening, messages=messages, output=schema_of(Extraction, opening.step))


async def _note(task: Task, findings: list[NewFinding], seen: set[str]) -> None:
    for new in findings:
        page, span_id = await task.tools.page(new.url) if new.url in seen else (None, 0)
        if not page or not task.evidence.add(_ID, page, span_id, **new.model_dump(exclude={"url"})):
            why = "the quote is not on that page" if page else "you have not seen that page"
            await task.trace.decision("reject", **new.model_dump(), why=why)
