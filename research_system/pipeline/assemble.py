"""Putting a task's claims, notes, spending and trace together as its report."""

from collections.abc import Sequence

from research_system.config import EMBEDDED_MODEL
from research_system.pipeline.confidence import ANSWER_REMOVED, rate
from research_system.pipeline.render import ReportLayout, ends_sentence
from research_system.pipeline.task import Task
from research_system.report import Claim, Report, Spend, Status
from research_system.text import take
from research_system.tools.web.outage import blackout

_EMBEDDED = (
    f"Made with {EMBEDDED_MODEL}, which copies sentences and reads no instructions:"
    " this is no evidence about prompts or LLMs."
)
_GENERATED = "The corpus is generated: its names and figures are invented."
_SUMMARY_TOKENS = 120
_NO_ANSWER = {
    "insufficient_evidence": "No evidence was found, so there is no answer.",
    "failed": "The research failed, so there is no answer.",
}
_RAN_OUT = {
    "budget": "The money ran out before an answer was found.",
    "time": "The time ran out before an answer was found.",
}


def assemble(task: Task, claims: Sequence[Claim], unanswered: Sequence[str]) -> Report:
    """The report of a task as it stands."""
    findings = {finding.finding_id: finding for finding in task.evidence}
    unanswered = list(dict.fromkeys(unanswered))
    notes = list(dict.fromkeys(task.notes))
    if dark := blackout(task.trace.spans):
        notes.append(dark.note)
        for span in dark.outage:
            span.details["outage"] = True
            task.trace.spans[0].details["outage"] = dark.note
    outage = any(span.details.get("outage") for span in task.trace.spans)
    if outage and not dark:
        notes.append("Some web searches went unanswered.")
    origin = [_EMBEDDED] if any(e.embedded for e in task.caller.endpoints.values()) else []
    origin += [_GENERATED] if task.generated else []
    status = _status(task, claims, notes)
    if status == "insufficient_evidence" and (outage or (dark and dark.unanswered)):
        status = "failed"
    no_answer = _NO_ANSWER.get(status, "")
    if status == "insufficient_evidence" and findings:
        no_answer = "No claim could be verified, so there is no answer."
    stops = {span.details.get("stop") for span in task.trace.spans}
    if status == "insufficient_evidence" and (ran_out := [s for s in _RAN_OUT if s in stops]):
        # The sources may well have the answer.
        status, no_answer = "partial", _RAN_OUT[ran_out[0]]
    limit, assumptions = task.config.report.max_tokens, list(dict.fromkeys(task.assumptions))

    def lay_out() -> ReportLayout:
        rated = rate(claims, findings, unanswered, notes) if claims else None
        told = list(filter(None, [no_answer, *origin, *notes]))
        return ReportLayout(task.question, findings, unanswered, told, assumptions, rated)

    layout = lay_out()
    if len(layout.fit(claims, limit)) < len(claims):
        status = "partial" if status == "done" else status
        notes.append("Some claims were left out to keep the report within its length.")
        layout = lay_out()
        fitting = layout.fit(claims, limit)
        task.trace.spans[0].details["left_out"] = [c.model_dump() for c in claims[len(fitting) :]]
        claims = fitting
    return Report(
        question=task.question,
        status=status,
        mode=task.route,
        triage_route=task.triage_route,
        markdown=layout.render(claims),
        summary=_summary(claims, notes) or (no_answer),
        confidence=layout.confidence[0] if layout.confidence else "low",
        assumptions=assumptions,
        changes=task.changes,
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
        sources=list(task.config.sources),
        pages=task.tools.web_pages,
    )


def _summary(claims: Sequence[Claim], notes: Sequence[str]) -> str:
    """The answer. Where the lead wrote none, the first claims stand for it."""
    verified = [claim for claim in claims if claim.verified]
    texts = [claim.text for claim in verified if claim.is_answer]
    if ANSWER_REMOVED in notes:
        texts.append(ANSWER_REMOVED)
    elif not texts:
        every = [claim.text for claim in verified]
        texts = take(every, _SUMMARY_TOKENS, str) or every[:1]
        texts += [f"The report has {len(every) - len(texts)} more."] * (len(texts) < len(every))
    return " ".join(text if ends_sentence(text) else f"{text}." for text in texts)


def _status(task: Task, claims: Sequence[Claim], notes: Sequence[str]) -> Status:
    # With no note, the verifier saw every claim: those that are not verified are unsupported.
    if any(claim.verified or (notes and claim.finding_ids) for claim in claims):
        return "partial" if notes else "done"
    if task.route is None:
        return "done" if task.triage_route else "failed"
    # Broken agents say nothing about the sources, so they must not read as "nothing found".
    stops = {span.details.get("stop") for span in task.trace.spans if span.kind == "agent"}
    calls = [s for s in task.trace.spans if s.kind == "model" and s.name == "agent"]
    silent = bool(calls) and all(span.error for span in calls)
    return "failed" if silent or "error" in stops else "insufficient_evidence"
