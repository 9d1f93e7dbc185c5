"""Step 8: the lead writes the claims, from findings alone."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

from pydantic import BaseModel, Field

from research_system.budget import BudgetExhausted, Ledger
from research_system.evidence import Finding
from research_system.models.protocol import ContextOverflow
from research_system.pipeline.agent import AgentOutcome
from research_system.pipeline.reserve import JSON_OVERHEAD, WRITING_SHARE
from research_system.pipeline.steps import StepText
from research_system.pipeline.task import Task
from research_system.report import Claim
from research_system.text import count_tokens, one_line, take, to_json


class DraftClaim(BaseModel):
    section: str = ""
    text: StepText
    finding_ids: list[str]
    disputed: bool = False


class Draft(BaseModel):
    claims: list[DraftClaim]
    unanswered: list[str] = Field(default_factory=list)


async def synthesize(task: Task, outcomes: Sequence[AgentOutcome]) -> tuple[list[Claim], list[str]]:
    """The claims, not yet verified, and the parts of the question that are unanswered."""
    gaps = list(dict.fromkeys(gap for outcome in outcomes for gap in outcome.gaps))
    findings = {f.finding_id: f for outcome in outcomes for f in outcome.findings}
    if not findings:
        return [], gaps
    # If the lead cannot write, the findings stand as they are.
    draft = Draft(claims=list(map(_verbatim, findings.values())))
    async with task.step("synthesis", task.deadline(lead_shares=0.4)):
        draft = await _write(task, [o.findings for o in outcomes if o.findings], gaps)
    claims: list[Claim] = []
    for written in draft.claims:
        cited = [name for name in dict.fromkeys(written.finding_ids) if name in findings]
        claims.append(
            Claim(
                claim_id=f"c{len(claims) + 1}",
                text=one_line(written.text),
                finding_ids=cited,
                section=one_line(written.section),
                disputed=written.disputed,
            )
        )
    # A small model copies the topics that it has just answered into `unanswered`.
    answered = {findings[name].topic for claim in claims for name in claim.finding_ids}
    left = [part for part in map(one_line, draft.unanswered) if part not in answered]
    return claims, list(dict.fromkeys(filter(None, gaps + left)))


async def _write(task: Task, by_agent: list[list[Finding]], gaps: list[str]) -> Draft:
    ledger = task.ledger.share(task.ledger.left * WRITING_SHARE)
    room = task.caller.endpoints["lead"].context_tokens // 2
    shown = [[finding.summary() for finding in findings] for findings in by_agent]
    try:
        return await _draft(task, await _fit(task, shown, room, ledger), gaps, ledger)
    except ContextOverflow:
        # The context is smaller than we were told.
        room = count_tokens(to_json(shown)) // 2
        return await _draft(task, await _fit(task, shown, room, ledger), gaps, ledger)


async def _draft(task: Task, shown: list[dict[str, Any]], gaps: list[str], ledger: Ledger) -> Draft:
    payload = {**task.asked, "findings": shown, "gaps": take(gaps, 500, str)}
    return await _ask(task, "synthesize", payload, task.config.report.max_tokens, ledger)


async def _ask(
    task: Task, step: str, payload: dict[str, Any], tokens: int, ledger: Ledger
) -> Draft:
    """Ask for claims of at most `tokens`, or of as many as the budget and the context allow."""
    caller = task.caller
    longest = round(tokens * JSON_OVERHEAD)
    request = caller.request("lead", step, payload | {"max_tokens": tokens}, longest, Draft)
    wanted = request.max_tokens
    room = min(wanted, caller.affordable_output(request, ledger))
    needed = min(wanted, count_tokens(to_json([f["claim"] for f in payload["findings"]])) * 2)
    if room < needed / 2:
        # The findings as they stand make a fuller report than the lead could pay for.
        raise BudgetExhausted
    if room < needed:
        task.notes.append("The report was shortened to fit the budget.")
    tokens = max(round(room / JSON_OVERHEAD), 1)
    request = caller.request("lead", step, payload | {"max_tokens": tokens}, room)
    draft = await caller.structured(request, Draft, ledger)
    for claim in draft.claims:
        claim.finding_ids = [name.strip() for ids in claim.finding_ids for name in ids.split(",")]
    return draft


async def _fit(
    task: Task, by_agent: list[list[dict[str, str]]], room: int, ledger: Ledger
) -> list[dict[str, Any]]:
    """The findings, condensed agent by agent where together they are longer than `room`."""
    total = count_tokens(to_json(by_agent))
    if total <= room:
        return list(chain(*by_agent))
    await task.trace.decision("condense", tokens=total, room=room)
    condensed = []
    for findings in by_agent:
        own: list[dict[str, Any]] = []
        by_id = {finding["id"]: finding for finding in findings}
        while batch := take(findings, room, dict) or findings[:1]:
            findings = findings[len(batch) :]
            target = count_tokens(to_json(batch)) * room // total
            payload = {**task.asked, "findings": batch}
            for claim in (await _ask(task, "condense", payload, max(target, 150), ledger)).claims:
                if ids := [name for name in claim.finding_ids if name in by_id]:
                    own.append(by_id[ids[0]] | {"id": ",".join(ids), "claim": claim.text})
        condensed.append(own)
    # In turns, so that a cut falls on every agent alike.
    return take(filter(None, chain(*zip_longest(*condensed))), room, dict)


def _verbatim(finding: Finding) -> DraftClaim:
    return DraftClaim(text=finding.claim, finding_ids=[finding.finding_id])
