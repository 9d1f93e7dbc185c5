"""Putting a task's claims, notes, spending and trace together as its report."""

from collections.abc import Sequence

from research_system.config import EMBEDDED_MODEL
from research_system.pipeline.render import Layout
from research_system.pipeline.task import Task
from research_system.report import Claim, Report, Spend, Status

_EMBEDDED = (
    f"Made with {EMBEDDED_MODEL}, which copies sentences and reads no instructions:"
    " this is no evidence about prompts or LLMs."
)
_GENERATED = "The bundled corpus is generated: its names and figures are invented."


def assemble(task: Task, claims: Sequence[Claim], unanswered: Sequence[str]) -> Report:
    """The report of a task as it stands."""
    findings = {finding.finding_id: finding for finding in task.evidence}
    unanswered = list(dict.fromkeys(unanswered))
    notes = list(dict.fromkeys(task.notes))
    origin = [_EMBEDDED] if any(e.embedded for e in task.caller.endpoints.values()) else []
    origin += [_GENERATED] if task.generated else []
    origin += [] if claims else ["No evidence was found, so there is no answer."]
    limit = task.config.report.max_tokens
    layout = Layout(task.question, findings, unanswered, [*origin, *notes])
    if len(layout.fit(claims, limit)) < len(claims):
        notes.append("Some claims were left out to keep the report within its length.")
        layout = Layout(task.question, findings, unanswered, [*origin, *notes])
        claims = layout.fit(claims, limit)
    return Report(
        question=task.question,
        status=_status(task, claims, notes),
        mode=task.route,
        triage_route=task.triage_route,
        markdown=layout.render(claims),
        claims=list(claims),
        findings=list(findings.values()),
        unanswered=unanswered,
        notes=notes,
        cost_usd=task.ledger.spent.usd,
        cost_by_role={
            role: Spend(usd=amount.usd, tokens=amount.tokens)
            for role, amount in task.ledger.by_role.items()
        },
        seconds=task.trace.elapsed(),
        trace=task.trace.spans,
    )


def _status(task: Task, claims: Sequence[Claim], notes: Sequence[str]) -> Status:
    if claims:
        return "partial" if notes else "done"
    if task.route is None:
        return "done" if task.triage_route else "failed"
    # Broken agents say nothing about the sources, so they must not read as "nothing found".
    agents = [span for span in task.trace.spans if span.kind == "agent"]
    broken = any(span.details.get("stop") == "error" for span in agents)
    return "failed" if broken else "insufficient_evidence"
