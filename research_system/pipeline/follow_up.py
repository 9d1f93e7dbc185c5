"""Starting a follow-up from the findings of the task that it follows."""

from collections.abc import Iterable
from functools import partial

from research_system.evidence import Finding
from research_system.pipeline.agent import AgentOutcome
from research_system.pipeline.task import Task
from research_system.text import take, terms
from research_system.trace import Span

AGENT_ID = "e"
"""Stands for the earlier task, where a finding names its agent."""
_RETURNS = 2
"""How many workers' returns the reused findings may be as long as."""


async def reuse(task: Task) -> AgentOutcome:
    """The earlier findings, as this task's own."""
    outcome = AgentOutcome(AGENT_ID, task.question, "done")
    if task.earlier:
        # A unit, because what may be reused can change while a crashed task waits.
        choose = partial(_choose, task, task.earlier.findings)
        outcome.findings = bring_back(
            task, await task.unit("reuse", task.ledger, list[Finding], choose)
        )
    return outcome


async def _choose(task: Task, findings: Iterable[Finding]) -> list[Finding]:
    """Those closest to the question first."""
    wanted = set(terms(task.question))
    ranked = sorted(findings, key=lambda f: -len(wanted & set(terms(f"{f.topic} {f.claim}"))))
    kept = take(ranked, _RETURNS * task.config.workers.return_tokens, Finding.summary)
    return [
        finding.model_copy(update={"agent_id": AGENT_ID, "finding_id": f"{AGENT_ID}-{number}"})
        for number, finding in enumerate(kept, start=1)
    ]


def bring_back(task: Task, findings: Iterable[Finding]) -> list[Finding]:
    """Add findings from another trace to the evidence, each with a fetch span in this one."""
    trace, brought = task.trace, []
    for finding in findings:
        page = {"url": finding.source_url, "page_hash": finding.page_hash}
        fetches = (s for s in trace.spans if (s.kind, s.name) == ("tool", "fetch"))
        span = next((s for s in fetches if page.items() <= s.details.items()), None)
        if span is None:
            details = page | {"earlier": True}
            trace.adopt(
                [Span(span_id=0, kind="tool", name="fetch", start=trace.elapsed(), details=details)]
            )
            span = trace.spans[-1]
        brought.append(finding.model_copy(update={"fetch_span_id": span.span_id}))
    task.evidence.restore(brought)
    return brought
