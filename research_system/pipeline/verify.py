"""Step 9: check each claim against its quotes."""

from collections.abc import Sequence

from pydantic import BaseModel

from research_system.budget import BudgetExhausted
from research_system.evidence import Finding
from research_system.models.protocol import ContextOverflow
from research_system.pipeline.task import Task
from research_system.report import Claim
from research_system.text import take

_BATCH_TOKENS = 3_000
_TOKENS_PER_CHECK = 20


class ClaimCheck(BaseModel):
    id: str
    supported: bool


class Checks(BaseModel):
    checks: list[ClaimCheck]


async def verify(task: Task, claims: Sequence[Claim]) -> list[Claim]:
    """The claims that stay. One that could not be checked stays, marked as unverified."""
    findings = {finding.finding_id: finding for finding in task.evidence}
    supported = {claim.claim_id: False for claim in claims if not claim.finding_ids}
    waiting: list[dict[str, object]] = [
        {
            "id": claim.claim_id,
            "claim": claim.text,
            "quotes": [_show(findings[finding_id]) for finding_id in claim.finding_ids],
        }
        for claim in claims
        if claim.finding_ids
    ]
    if waiting:
        async with task.step("verification", task.deadline(lead_shares=0.02)):
            await _check(task, waiting, supported)
            if len(supported) < len(claims):
                task.notes.append("The verifier passed over some claims.")
    if rejected := [claim for claim in claims if supported.get(claim.claim_id) is False]:
        await task.trace.decision("unsupported", claims=[c.model_dump() for c in rejected])
    return [
        claim.model_copy(update={"verified": supported.get(claim.claim_id, False)})
        for claim in claims
        if supported.get(claim.claim_id, True)
    ]


async def _check(task: Task, waiting: list[dict[str, object]], supported: dict[str, bool]) -> None:
    """Fill in `supported` batch by batch, so that a failure keeps what was checked before it."""
    room = min(_BATCH_TOKENS, task.caller.endpoints["verifier"].context_tokens // 2)
    while batch := take(waiting, room, dict) or waiting[:1]:
        tokens = 100 + _TOKENS_PER_CHECK * len(batch)
        request = task.caller.request("verifier", "verify", {"claims": batch}, tokens, Checks)
        try:
            # A reply that the budget cuts short would check nothing; a smaller batch may fit.
            if task.caller.affordable_output(request, task.ledger) < tokens:
                raise BudgetExhausted
            checks = (await task.caller.structured(request, Checks, task.ledger)).checks
        except (ContextOverflow, BudgetExhausted):
            if len(batch) == 1:
                raise
            room //= 2
            continue
        asked = {claim["id"] for claim in batch}
        for check in checks:
            if check.id in asked:
                supported[check.id] = check.supported and supported.get(check.id, True)
        waiting = waiting[len(batch) :]


def _show(finding: Finding) -> dict[str, str]:
    header = {"table_header": finding.table_header} if finding.table_header else {}
    return {"page": finding.source_title, **header, "quote": finding.quote}
